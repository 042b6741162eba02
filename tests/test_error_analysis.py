"""Error analysis: slices, scores by tag, causes, ambiguity and the concordance."""

from collections import Counter, defaultdict

import pandas as pd
import pytest
from samples import get_score_counts, run_cli, write_conllu_text, write_vertical
from sklearn.metrics import precision_recall_fscore_support

import benchkit

GOLD = [
    "Die/ART Kinder/NN spielen/VVFIN mit/APPR Paul/NE ./$.",
    "Sie/PPER wollen/VMFIN spielen/VVINF :-)/EMOASC",
    "Das/PDS ist/VAFIN Essen/NE ./$.",
]
FIRST = [
    "Die/ART Kinder/NE spielen/VVINF mit/APPR Paul/NN ./$.",
    "Sie/PPER wollen/_ spielen/VVINF :/$. -)/$(",
    "Das/ART ist/KOPULA Essen/NN ./$.",
]
SECOND = [GOLD[0].replace("mit/APPR", "mit/ADV"), GOLD[1], GOLD[2].replace("NE", "NN")]
TRAIN = ["Die/ART spielen/VVFIN Das/ART Essen/NN ./$.", "Die/PDS spielen/VVINF Das/PDS mit/APPR mit/PTKVZ mit/ADV"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("errors")
    gold, train = write_vertical(directory / "chat.tsv", GOLD), write_vertical(directory / "train.tsv", TRAIN)
    systems = [write_vertical(directory / "first.tsv", FIRST), write_vertical(directory / "second.tsv", SECOND)]
    return benchkit.score(gold, systems, train=train, system_tagset="stts-ibk", out=directory / "run")


def select_rows(table, *columns, **filters):
    for column, value in filters.items():
        table = table[table[column] == value]
    return [tuple(row[column] for column in columns) for row in table.to_dict("records")]


def test_known_words_and_extended_tags_have_slices(run):
    parts = ("vocabulary=known", "vocabulary=unknown", "tags=standard", "tags=extended", "sentences=standard")
    assert [get_score_counts(run, "first", slice=part) for part in parts] == [(5, 8), (1, 6), (6, 13), (0, 1), (4, 10)]
    assert select_rows(run.slices, "words", "sentences", slice="sentences=standard") == [(10, 2)]


def test_score_keeps_training_sentences_that_overlap_gold(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", GOLD)
    run = benchkit.score(gold, gold, train=gold)
    assert get_score_counts(run, slice="vocabulary=known") == (14, 14)
    assert "in both gold and the training data: 1" in benchkit.markdown_report(run)


def test_each_error_has_one_cause(run):
    assert select_rows(
        run.causes, "cause", "count", "within_major", "across_major", system="first", variant="mapped"
    ) == [
        ("segmentation", 1, None, None),
        ("no answer", 1, None, None),
        ("convention", 1, None, None),
        ("mistake", 5, 5, 0),
    ]
    assert select_rows(run.causes, "within_major", "across_major", system="second", variant="raw", cause="mistake") == [
        (1, 1)
    ]


def test_raw_error_accepted_by_a_rule_has_cause_convention(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", ["Anna/NE wartet/VVFIN darauf/PAV"])
    run = benchkit.score(gold, write_vertical(tmp_path / "s.tsv", ["Anna/NN wartet/VVFIN darauf/PROAV"]))
    assert select_rows(run.causes, "variant", "count", cause="convention") == [("raw", 1), ("mapped", 0)]
    assert select_rows(run.causes, "count", cause="mistake") == [(1,), (1,)]


def test_undirected_confusions_add_both_directions(run):
    rows = select_rows(run.confusion_pairs, "system", "tag", "other_tag", "count", "all_systems", variant="mapped")
    assert rows[:2] == [("first", "NE", "NN", 3, 4), ("second", "NE", "NN", 1, 4)]


def test_ambiguity_classes_and_errors_by_their_size(run):
    assert run.gold().ambiguity_rate == (2 + 2 + 3 + 1 + 2 + 2 + 1 + 1) / 8
    assert select_rows(run.ambiguity, "tags", "words", "across_major", "examples", class_size=2) == [
        ("ART PDS", 2, False, "Die Das"),
        ("VVFIN VVINF", 2, False, "spielen"),
    ]
    assert select_rows(run.ambiguity, "across_major", class_size=3) == [(True,)]
    assert select_rows(run.ambiguity_errors, "class_size", "has_gold_tag", "words", "errors", system="first") == [
        (0, False, 6, 5),
        (1, False, 1, 1),
        (1, True, 2, 0),
        (2, True, 4, 2),
        (3, True, 1, 0),
    ]


def test_tables_agree_with_scikit_learn_and_direct_counts(tmp_path):
    run = benchkit.run("baseline", trials=1, out=tmp_path / "run")
    gold, train = benchkit.read_corpus("starter:test"), benchkit.read_corpus("starter:train")
    expected = gold.column("xpos").to_pylist()
    predicted = benchkit.read_corpus(tmp_path / "run/predictions/baseline").column("xpos").to_pylist()
    tags = run.tags.query("level == 'xpos'")
    sklearn_scores = precision_recall_fscore_support(expected, predicted, labels=list(tags["tag"]), zero_division=0)
    for column, values in zip(("precision", "recall", "f1", "gold_count"), sklearn_scores, strict=True):
        assert tags[column].fillna(0).tolist() == pytest.approx(values)

    lexicon = defaultdict(set)
    for word in train.words.to_pylist():
        lexicon[word["form"]].add(word["xpos"])
    classes = [lexicon[form] for form in gold.column("form").to_pylist()]
    error_counts = Counter(
        (len(ambiguity_class), gold_label in ambiguity_class)
        for ambiguity_class, gold_label, predicted_label in zip(classes, expected, predicted, strict=True)
        if gold_label != predicted_label
    )
    rows = select_rows(run.ambiguity_errors, "class_size", "has_gold_tag", "errors")
    assert {(size, has_gold_tag): errors for size, has_gold_tag, errors in rows if errors} == error_counts
    for gold_tag, tag, count in select_rows(run.confusions, "gold_tag", "predicted_tag", "count", variant="mapped")[:5]:
        assert len(benchkit.concordance(run, gold_tag=gold_tag, predicted_tag=tag)) == count


DATED_CONLLU = """
    # newdoc id = old
    # meta::domain = sermon
    # date = 3 May 1699
    # speaker = A
    # text = Gott
    1 Gott _ _ NN

    # speaker = B
    1 Amen _ _ ITJ

    # newdoc id = new
    # meta::domain = letter
    # date = 1700-01-01
    # speaker = B
    1 Anna _ _ NE

    # newdoc id = undated
    # meta::domain = letter
    1 Haus _ _ NN
"""


@pytest.fixture
def dated_files(tmp_path):
    return write_conllu_text(tmp_path / "gold.conllu", DATED_CONLLU), write_vertical(
        tmp_path / "s.tsv", ["Gott/NN Amen/NN Anna/NE Haus/NN"]
    )


def test_default_and_requested_metadata_keys_create_slices(dated_files):
    def get_slice_counts(run):
        return {name: get_score_counts(run, slice=name) for name in run.slices["slice"][2:]}

    default_slices = {
        "century=17": (1, 2),
        "century=18": (1, 1),
        "meta::domain=letter": (2, 2),
        "meta::domain=sermon": (1, 2),
    }
    assert get_slice_counts(benchkit.score(*dated_files)) == default_slices
    assert get_slice_counts(benchkit.score(*dated_files, slices="speaker")) == default_slices | {
        "speaker=A": (1, 1),
        "speaker=B": (1, 2),
    }
    assert get_score_counts(benchkit.score(*dated_files, slices=["decade"]), slice="decade=1690s") == (1, 2)


@pytest.mark.parametrize(
    ("key", "message"),
    [("speeker", "Did you mean 'speaker'"), ("text", "against --no-text"), ("tags", "benchkit's own")],
)
def test_invalid_slice_keys_are_rejected(dated_files, key, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.score(*dated_files, slices=key, text=False)


def test_catalogue_metadata_creates_century_slices(mirror):
    sizes = benchkit.score("dta-gold", benchkit.read_corpus("dta-gold")).slices.query("slice.str.startswith('century')")
    assert (sizes["slice"].tolist(), sizes["words"].sum()) == ([f"century={n}" for n in range(16, 21)], 18885)


def test_concordance_line_has_location_context_and_predictions(run):
    [line] = benchkit.concordance(run, word="spielen", context=3).to_dict("records")
    assert line.pop("file").endswith("chat.tsv")
    assert line == {
        "line": 3,
        "register": "chat",
        "left": "Die Kinder",
        "word": "spielen",
        "right": "mit Paul .",
        "gold_tag": "VVFIN",
        "wrong": 1,
        "system=first": "VVINF",
        "system=second": "VVFIN",
    }


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ({"gold_tag": "NE", "predicted_tag": "NN"}, ["Paul", "Essen"]),
        ({"gold_tag": "NE", "predicted_tag": "NN", "both_ways": True}, ["Kinder", "Paul", "Essen"]),
        ({"system": "second", "register": "chat"}, ["mit", "Essen"]),
        ({"cause": "segmentation"}, [":-)"]),
        ({"unanimous": True}, ["Essen"]),
        ({"word": "spielen", "right_too": True}, ["spielen", "spielen"]),
        ({"word": "absent"}, []),
    ],
)
def test_in_memory_and_stored_runs_have_equal_concordances(run, conditions, words):
    lines = benchkit.concordance(run, **conditions)
    assert lines["word"].tolist() == words
    pd.testing.assert_frame_equal(benchkit.concordance(run.folder, **conditions), lines)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [({"gold_tag": "ne"}, "Did you mean 'NE'"), ({"system": "frist"}, "'first'"), ({"level": "tokens"}, "shows tags")],
)
def test_invalid_concordance_filters_are_rejected(run, conditions, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.concordance(run, **conditions)


def test_a_run_without_text_has_no_concordance_and_no_examples(run):
    textless_run = benchkit.rescore(run, text=False)
    assert textless_run.ambiguity["examples"].isna().all()
    with pytest.raises(benchkit.BenchkitError, match="--no-text"):
        textless_run.answers()


def test_errors_command_prints_and_exports_concordance(run, tmp_path):
    output = run_cli("errors", run.folder, "--cause", "no-answer", cwd=tmp_path).stdout
    assert all(
        part in output for part in ("chat.tsv:9 (chat)", "Sie [wollen] spielen :-)", "no tag: first; VMFIN: second")
    )
    assert run_cli("errors", run.folder, "--out", "lines.csv", cwd=tmp_path).returncode == 0
    assert len(pd.read_csv(tmp_path / "lines.csv")) == 9
