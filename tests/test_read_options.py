"""``--format`` and ``--columns`` apply to one input each, and are never ignored."""

import pytest
from samples import get_score_counts

import benchkit
from benchkit.schema.read_options import parse_columns

GOLD_ROWS = [("Der", "ART", "B-NP"), ("Hund", "NN", "I-NP"), ("bellt", "VVFIN", "B-VP"), ("laut", "ADJD", "B-AP")]
TRAINING_ROWS = GOLD_ROWS[::-1]


def write_table(path, rows, column_indices):
    path.write_text("".join("\t".join(row[index] for index in column_indices) + "\n" for row in rows) + "\n")
    return path


@pytest.fixture
def gold(tmp_path):
    return write_table(tmp_path / "gold.tsv", GOLD_ROWS, (2, 1, 0))


@pytest.fixture
def train(tmp_path):
    return write_table(tmp_path / "train.tsv", TRAINING_ROWS, (1, 0, 2))


def test_string_and_mapping_are_equivalent():
    expected = {"form": 1, "xpos": "POS tag"}
    assert parse_columns(" FORM=1, xpos=POS tag") == parse_columns(expected) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("", "expected NAME=NUMBER"),
        ("1,3", "expected NAME=NUMBER"),
        ("form=1,xpso=2", "unknown column name 'xpso'"),
        ("form=0", "start at 1"),
        ("form=-1", "start at 1"),
        ("form=1,form=2", "assigned twice"),
        ("form=1,xpos=1", "assigned to 2 names"),
        ({"form": "a,xpos=2"}, "without commas"),
        ({"form": True}, "must be a column number"),
        (["form"], "a string or a mapping"),
    ],
)
def test_invalid_columns_are_rejected(gold, columns, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.read_corpus(gold, columns=columns)
    with pytest.raises(benchkit.BenchkitError, match=f"--system-columns.*{message}"):
        benchkit.score(gold, gold, system_columns=columns)


def test_format_without_column_support_raises(tmp_path):
    (tmp_path / "trees.mrg").write_text("(S (NP (DT The) (NN dog)) (VP (VBZ barks)))\n")
    with pytest.raises(benchkit.BenchkitError, match="columns cannot be selected"):
        benchkit.read_corpus(tmp_path / "trees.mrg", columns="form=1,xpos=2")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"columns": "form=1"}, "--columns applies to files"),
        ({"system_format": "vertical"}, "--system-format applies to files"),
        ({"train_columns": "form=1"}, "require --train"),
        ({"train": "starter", "train_columns": "form=1"}, "--train-columns applies to files"),
    ],
)
def test_option_without_file_input_raises(keywords, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.score("starter", benchkit.read_corpus("starter:test"), **keywords)


def test_each_input_is_read_with_its_own_columns(tmp_path, gold, train):
    system = write_table(tmp_path / "system.tsv", [*GOLD_ROWS[:3], ("laut", "ADV", "B-AP")], (0, 2, 1))
    options = {"columns": {"form": 3, "xpos": 2}, "train_columns": "form=2,xpos=1", "train_format": "vertical"}

    run = benchkit.run("baseline", gold, train, trials=1, **options)
    scored = benchkit.score(gold, system, train=train, system_columns="form=1,xpos=3", **options)
    statistics = benchkit.corpus_stats(gold, train, **options)

    assert get_score_counts(run) == (4, 4)
    assert get_score_counts(scored) == (3, 4)
    assert "--columns form=3,xpos=2" in scored.record.settings.command
    assert statistics.filter(like="oov:").iloc[0].tolist() == [0]


def test_train_and_agreement_apply_columns(tmp_path, gold):
    manifest = benchkit.train("baseline", gold, columns="form=3,xpos=1", out=tmp_path / "model")
    assert set(manifest.tags) == {row[2] for row in GOLD_ROWS}
    assert benchkit.agreement(gold, gold, columns="form=3,xpos=2").scores["words"].iloc[0] == 4


def test_experiment_keys_select_format_and_columns(gold, train):
    design = {
        "format": 1,
        "plugins": "baseline",
        "gold": str(gold),
        "gold_format": "vertical",
        "gold_columns": {"form": 3, "xpos": 2},
        "training": {"own": str(train)},
        "train_columns": "form=2,xpos=1",
    }
    assert get_score_counts(benchkit.experiment(design, jobs=1).run) == (4, 4)


def test_stored_run_with_system_columns_rescores_identically(tmp_path, gold):
    system = tmp_path / "system.conllu"
    rows = [f"{number}\t{form}\t_\t_\tXY\t_\t_\t_\t_\t{tag}\n" for number, (form, tag, _) in enumerate(GOLD_ROWS, 1)]
    system.write_text("".join(rows) + "\n")

    scored = benchkit.score(
        gold, system, columns="form=3,xpos=2", system_columns="form=2,xpos=10", out=tmp_path / "run"
    )

    assert get_score_counts(scored) == get_score_counts(benchkit.rescore(tmp_path / "run")) == (4, 4)
