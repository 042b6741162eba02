"""``report --against``: the tolerance and Holm's family."""

import pytest
from samples import run_cli, write_vertical

import benchkit


def score_error_counts(directory, name, error_counts, sentence_count):
    """Return a run in which each system has its error count in ``sentence_count`` one-word sentences."""
    gold = write_vertical(directory / "gold.tsv", ["ja/PTKANT"] * sentence_count)
    files = {
        system: write_vertical(
            directory / f"{system}.tsv", ["ja/ADV"] * count + ["ja/PTKANT"] * (sentence_count - count)
        )
        for system, count in error_counts.items()
    }
    return benchkit.score(gold, files, out=directory / name)


@pytest.mark.parametrize(
    ("sentence_count", "error_count", "options", "expected_status"),
    [
        (20, 6, {}, "dropped"),
        (100, 2, {}, "lower"),
        (100, 1, {}, "same"),
        (100, 1, {"tolerance": 0}, "lower"),
        (100, 2, {"tolerance": 2}, "same"),
        (1000, 8, {}, "dropped"),
    ],
)
def test_drop_fails_if_significant_or_above_tolerance(tmp_path, sentence_count, error_count, options, expected_status):
    old = score_error_counts(tmp_path, "old", {"a": 0}, sentence_count)
    new = score_error_counts(tmp_path, "new", {"a": error_count}, sentence_count)
    table = benchkit.regressions(new, old, **options).set_index("level")
    assert (table.loc["xpos", "status"], table["regression"].any()) == (expected_status, expected_status != "same")
    assert not benchkit.regressions(old, new, **options)["regression"].any()


def test_unchanged_scores_are_not_in_holms_family(tmp_path):
    old = score_error_counts(tmp_path, "old", {"a": 0, "b": 3, "c": 5}, 100)
    new = score_error_counts(tmp_path, "new", {"a": 7, "b": 3, "c": 5}, 100)
    table = benchkit.regressions(new, old)
    [changed] = table.query("status != 'same'").itertuples()
    assert (changed.system, changed.status, changed.p_holm) == ("a", "dropped", changed.p)
    assert set(table.query("status == 'same'")["p_holm"]) == {1}


def test_tolerance_option_sets_the_exit_status(tmp_path):
    for name, error_count in (("old", 0), ("new", 2)):
        score_error_counts(tmp_path, name, {"a": error_count}, 100)
    for options, expected_status in (("--against old", 1), ("--against old --tolerance 3", 0), ("--tolerance 3", 2)):
        assert run_cli("report", "new", *options.split(), cwd=tmp_path).returncode == expected_status


@pytest.mark.parametrize("tolerance", [-1, 101, float("nan")])
def test_invalid_tolerance_is_an_error(tolerance):
    with pytest.raises(benchkit.BenchkitError, match="'tolerance' must be between 0 and 100"):
        benchkit.regressions("new", "old", tolerance=tolerance)
