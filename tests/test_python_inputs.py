"""Corpora and predictions as Python objects give the same results as the equivalent files."""

import io
import random

import pandas as pd
import pyarrow as pa
import pytest

import benchkit

WORDS = [["The", "ferry", "leaves", "."], ["We", "packed", "."]]
GOLD_TAGS = [["DT", "NN", "VBZ", "."], ["PRP", "VBD", "."]]
PREDICTED_TAGS = [["DT", "NN", "NNS", "."], ["PRP", "VBD", "."]]


def build_pairs(tags):
    return [list(zip(*sentence, strict=True)) for sentence in zip(WORDS, tags, strict=True)]


def build_text(tags):
    return "\n".join("".join(f"{word}\t{tag}\n" for word, tag in sentence) for sentence in build_pairs(tags))


def build_rows(tags):
    return [
        {"sentence": index, "word": word, "tag": tag}
        for index, sentence in enumerate(build_pairs(tags))
        for word, tag in sentence
    ]


BUILDERS = {
    "pairs": build_pairs,
    "pair iterator": lambda tags: iter(build_pairs(tags)),
    "word records": build_rows,
    "word DataFrame": lambda tags: pd.DataFrame(build_rows(tags)),
    "indexed DataFrame": lambda tags: pd.DataFrame(build_rows(tags)).set_index("sentence"),
    "sentence records": lambda tags: pa.table({"tokens": WORDS, "pos_tags": tags}).to_pylist(),
    "sentence DataFrame": lambda tags: pd.DataFrame({"tokens": WORDS, "pos_tags": tags}),
    "Arrow table": lambda tags: pa.table({"tokens": WORDS, "pos_tags": tags}),
    "text file": lambda tags: io.StringIO(build_text(tags)),
    "binary file": lambda tags: io.BytesIO(build_text(tags).encode()),
}


def get_mapped_accuracy(run, level="xpos"):
    query = f"slice == 'all' and variant == 'mapped' and metric == 'accuracy' and level == '{level}'"
    return run.scores.query(query)["value"].tolist()


@pytest.mark.parametrize("name", BUILDERS)
def test_object_is_read_and_scored(name):
    build = BUILDERS[name]
    corpus = benchkit.read_corpus(build(GOLD_TAGS))
    assert (corpus.by_sentence(), corpus.by_sentence("xpos")) == (WORDS, GOLD_TAGS)
    assert get_mapped_accuracy(benchkit.score(build(GOLD_TAGS), build(PREDICTED_TAGS))) == pytest.approx([6 / 7])


@pytest.mark.parametrize(
    "systems",
    [PREDICTED_TAGS, [*PREDICTED_TAGS[0], *PREDICTED_TAGS[1]], {"a": PREDICTED_TAGS}, [PREDICTED_TAGS]],
)
def test_tags_are_predictions_for_gold_words(tmp_path, systems):
    (tmp_path / "gold.tsv").write_text(build_text(GOLD_TAGS))
    run = benchkit.score(tmp_path / "gold.tsv", systems, out=tmp_path / "run")
    for result in (run, benchkit.rescore(tmp_path / "run")):
        assert get_mapped_accuracy(result) == pytest.approx([6 / 7])


def test_list_of_paths_with_gold_word_count_is_not_tags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DT", "NN"):
        (tmp_path / name).write_text("The\tDT\nferry\tNN\n")
    assert get_mapped_accuracy(benchkit.score("DT", ["DT", "NN"])) == [1, 1]
    with pytest.raises(benchkit.BenchkitError, match=r"a\.tsv"):
        benchkit.score("DT", ["a.tsv", "b.tsv"])


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        (["DT", "NN", "NN"], "3 items for 7 gold words"),
        ([["DT", "NN", "NNS"], [".", "PRP", "VBD", "."]], "Sentence 1 has 3 items"),
        ([1, 2, 3, 4, 5, 6, 7], "integer labels"),
        ({"tokens": WORDS, "tags": PREDICTED_TAGS}, "a system or a column"),
        ([{"tokens": ["a"], "pos_tags": [1]}], "not their names"),
        (pd.DataFrame({"x": ["a"]}), "no column such as"),
        ([[("The", "DT"), ("ferry", "NN", "B-NP")]], "sentence 1 has the tuple"),
    ],
)
def test_invalid_predictions_are_rejected(systems, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.score(build_pairs(GOLD_TAGS), systems)


@pytest.mark.parametrize("source", [GOLD_TAGS, ["a", "b"], [], 3, [[]]])
def test_object_without_tagged_words_is_rejected(source):
    with pytest.raises(benchkit.BenchkitError):
        benchkit.read_corpus(source)


def test_function_tagger_may_return_pairs():
    taggers = {
        "pairs": lambda words: [(word, "." if word == "." else "NN") for word in words],
        "swapped": lambda words: [("NN", word) for word in words],
    }
    run = benchkit.run(taggers, build_pairs(GOLD_TAGS))
    assert list(run.failed) == ["swapped"]
    assert get_mapped_accuracy(run) == pytest.approx([3 / 7])


@pytest.mark.parametrize("seed", range(2))
def test_accuracy_equals_mapped_score(seed):
    gold = benchkit.read_corpus("starter:test")
    tags, generator = gold.column("xpos").to_pylist(), random.Random(seed)
    spellings = {"PROAV": "PAV", "PAV": "PROAV", "APPRART": "APPR+ART"}
    predicted = [spellings.get(tag, tag) if generator.random() < 0.9 else generator.choice(tags) for tag in tags]
    accuracy = benchkit.compute_accuracy(tags, predicted)
    assert [accuracy] == pytest.approx(get_mapped_accuracy(benchkit.score(gold, predicted)))
    assert accuracy > sum(map(str.__eq__, tags, predicted, strict=True)) / len(tags)


def test_accuracy_requires_words_for_form_rules():
    predicted = [["AT0", "NN1", "NN2", "PUN"], ["PNP", "VVD", "PUN"]]
    with pytest.raises(benchkit.BenchkitError, match="Pass 'words'"):
        benchkit.compute_accuracy(GOLD_TAGS, predicted)
    expected = get_mapped_accuracy(benchkit.score(build_pairs(GOLD_TAGS), predicted))
    assert [benchkit.compute_accuracy(GOLD_TAGS, predicted, words=WORDS)] == pytest.approx(expected)


def test_accuracy_of_constant_predictions_ignores_padding():
    assert benchkit.compute_accuracy([*GOLD_TAGS[0], None], ["NN"] * 5) == 1 / 4
    assert benchkit.compute_accuracy(["ART", "NN", "VVFIN", "$."], ["NN"] * 4) == 1 / 4
    assert benchkit.compute_accuracy(["DET", "NOUN", "ADV", "PUNCT"], ["ADV"] * 4) == 1 / 4


@pytest.mark.parametrize("predicted", [["DT"], [["DT"] * 3, ["DT"] * 4], [0] * 7, "DT"])
def test_accuracy_rejects_invalid_predictions(predicted):
    with pytest.raises(benchkit.BenchkitError, match="'predicted'"):
        benchkit.compute_accuracy(GOLD_TAGS, predicted)
