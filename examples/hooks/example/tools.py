import benchkit


class Capitals(benchkit.Tagger):
    """Tags each capitalised word as a noun."""

    name, language, tagset = "capitals", "de", "stts"

    def tag(self, sentences):
        return [["NN" if word.istitle() else "ADV" for word in words] for words in sentences]


@benchkit.hookimpl
def register_tools(register):
    register(Capitals)
