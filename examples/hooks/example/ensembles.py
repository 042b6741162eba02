import benchkit


class Unanimous(benchkit.EnsembleMethod):
    name = "unanimous"
    description = "The tag on which {members} agree."

    def combine(self, inputs):
        rows = zip(*(inputs.get_tags(name) for name in inputs.member_names), strict=True)
        return [tags[0] if len(set(tags)) == 1 else None for tags in rows]


@benchkit.hookimpl
def register_ensemble_methods(register):
    register(Unanimous())
