"""Ensemble methods of a plugin in every command, and the selection of members after a failure."""

import io
import sys

import pytest

import benchkit
from benchkit.ensembles.method import validate_ensemble_method
from benchkit.hooks import registry

PLUGIN_SOURCE = """
import benchkit

class Unanimous(benchkit.EnsembleMethod):
    name = "unanimous"
    description = "The tag on which {members} agree."

    def combine(self, inputs):
        rows = zip(*(inputs.get_tags(name) for name in inputs.member_names))
        return [tags[0] if len(set(tags)) == 1 else "XY" for tags in rows]

class Raising(benchkit.EnsembleMethod):
    name = "raising"

    def combine(self, inputs):
        return inputs.gold.tags

class Truncating(benchkit.EnsembleMethod):
    name = "truncating"

    def combine(self, inputs):
        return ["NN"]

@benchkit.hookimpl
def register_ensemble_methods(register):
    for method in (Unanimous(), Raising(), Truncating()):
        register(method)
"""


class NounTagger(benchkit.Tagger):
    name, tagset = "nouns", "stts"

    def tag(self, sentences):
        return [["NN"] * len(sentence) for sentence in sentences]


class CapitalisationTagger(benchkit.Tagger):
    name, tagset = "capitals", "stts"

    def tag(self, sentences):
        return [["NN" if form.istitle() else "ADV" for form in sentence] for sentence in sentences]


class FailingLemmatizer(benchkit.Lemmatizer):
    name = "failing-lemmatizer"

    def lemmatize(self, sentences, tags):
        raise RuntimeError("no lemmas")


class FailingTagger(benchkit.Tagger):
    name, tagset = "failing-tagger", "stts"

    def tag(self, sentences):
        raise RuntimeError("no tags")


SENTENCES = [[form + suffix for form in ("Hunde", "bellen", "oft", "Katzen", "an")] for suffix in "abcdef"]
GOLD_TAGS = ["NN", "VVFIN", "ADV", "NN", "PTKVZ"]
EXPECTED_TAGS = ["NN", "XY", "XY", "NN", "XY"] * len(SENTENCES)


def write_conllu(path, tags):
    """Write ``SENTENCES``, each with the same ``tags``."""
    lines = []
    for sentence in SENTENCES:
        for index, (form, tag) in enumerate(zip(sentence, tags, strict=True), 1):
            lines.append(f"{index}\t{form}\t{form}\t_\t{tag}\t_\t_\t_\t_\t_\n")
        lines.append("\n")
    path.write_text("".join(lines))
    return path


def get_record(run, name):
    return next(record for record in run.gold().systems if record.name == name)


@pytest.fixture
def gold(tmp_path):
    return write_conllu(tmp_path / "gold.conllu", GOLD_TAGS)


@pytest.fixture
def prediction_files(tmp_path):
    tags = {"a": GOLD_TAGS, "b": ["NN"] * len(GOLD_TAGS)}
    return [write_conllu(tmp_path / f"{name}.conllu", column) for name, column in tags.items()]


@pytest.fixture
def uninstall_plugin(tmp_path):
    """Install the plugin through an entry point, and yield a function that removes it."""
    directory = tmp_path / "site"
    metadata = directory / "ensemble_plugin-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: ensemble-plugin\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[benchkit.extensions]\nensemble_plugin = ensemble_plugin\n")
    (directory / "ensemble_plugin.py").write_text(PLUGIN_SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        patch.setattr(registry, "_registry_cache", {})
        yield patch.undo
    sys.modules.pop("ensemble_plugin", None)


@pytest.mark.usefixtures("uninstall_plugin")
def test_plugin_method_gives_the_same_tags_in_run_experiment_and_tag(gold):
    run = benchkit.run([NounTagger, CapitalisationTagger], gold, ensemble="unanimous", trials=1)
    assert run.answers().tags["unanimous"].to_pylist() == EXPECTED_TAGS
    assert get_record(run, "unanimous").description == "The tag on which capitals, nouns agree."

    design = {
        "format": 1,
        "gold": str(gold),
        "plugins": [NounTagger, CapitalisationTagger],
        "ensemble": "unanimous",
        "language": "de",
    }
    experiment = benchkit.experiment(design, jobs=1)
    assert experiment.run.answers().tags["unanimous"].to_pylist() == EXPECTED_TAGS

    output = io.BytesIO()
    benchkit.tag([NounTagger, CapitalisationTagger], gold, out=output, ensemble="unanimous")
    lines = output.getvalue().decode().splitlines()
    assert [line.split("\t")[4] for line in lines if line[:1].isdigit()] == EXPECTED_TAGS


def test_stored_run_is_rescored_without_the_plugin(gold, prediction_files, uninstall_plugin, tmp_path):
    benchkit.score(gold, prediction_files, out=tmp_path / "plain")
    run = benchkit.rescore(tmp_path / "plain", ensemble="unanimous", out=tmp_path / "combined")
    assert run.answers().tags["unanimous"].to_pylist() == EXPECTED_TAGS
    assert get_record(run, "unanimous").caveat is None

    uninstall_plugin()
    rescored = benchkit.rescore(tmp_path / "combined", ensemble="vote", out=tmp_path / "rescored")
    assert rescored.answers().tags["unanimous"].to_pylist() == EXPECTED_TAGS
    assert "'unanimous' is not installed" in get_record(rescored, "unanimous").caveat
    assert get_record(rescored, "vote").combines == ["a", "b"]
    with pytest.raises(benchkit.BenchkitError, match="There is no ensemble 'unanimous'"):
        benchkit.rescore(tmp_path / "combined", ensemble="unanimous")


@pytest.mark.usefixtures("uninstall_plugin")
def test_faulty_method_fails_only_its_ensemble(gold, prediction_files):
    run = benchkit.score(gold, prediction_files, ensemble="raising,truncating,unanimous")
    assert "raised AttributeError in ensemble_plugin.py" in get_record(run, "raising").failure.detail
    assert "returned 1 tags for 30 words" in get_record(run, "truncating").failure.detail
    assert run.answers().tags["unanimous"].to_pylist() == EXPECTED_TAGS


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"name": "a:b"}, "name must be"),
        ({"name": "none"}, "name must be"),
        ({"name": "valid", "min_member_count": 0}, "at least 1; got 0"),
        ({"name": "valid", "uses_alternatives": True}, "requires is_upper_bound"),
    ],
)
def test_invalid_method_is_rejected(attributes, message):
    method_class = type("Method", (benchkit.EnsembleMethod,), attributes | {"combine": lambda *_: []})
    with pytest.raises(benchkit.BenchkitError, match=message):
        validate_ensemble_method(method_class())


def test_failed_lemmatizer_is_not_a_missing_member(gold, tmp_path):
    tools = [NounTagger, CapitalisationTagger, FailingLemmatizer, FailingTagger]
    run = benchkit.run(tools, gold, ensemble="vote", trials=1, out=tmp_path / "run")
    assert sorted(run.failed) == ["failing-lemmatizer", "failing-tagger"]
    for result in (run, benchkit.rescore(tmp_path / "run")):
        assert get_record(result, "vote").caveat == "lacks failing-tagger, which failed"
