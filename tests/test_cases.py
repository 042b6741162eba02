"""Common edge cases in pairs of files, through ``benchkit score``. Their sentences are model-labelled."""

from pathlib import Path

import pytest
from samples import get_score_counts, run_cli

import benchkit

CASES = Path(__file__).parent / "cases"


def get_case_files(case):
    return CASES / case / "gold.conllu", next((CASES / case).glob("system.*"))


def get_raw_counts(run, **filters):
    return get_score_counts(run, variant="raw", **filters)


def list_confusions(run):
    pairs = run.confusions[run.confusions["variant"] == "raw"]
    return pairs[["gold_tag", "predicted_tag", "count"]].fillna("").to_numpy().tolist()


@pytest.mark.parametrize(
    ("case", "xpos", "expected_confusions", "system_words", "repairs"),
    [
        ("bom", (6, 7), [["NN", "NNP", 1]], 7, 0),
        ("crlf", (6, 7), [["NN", "NNP", 1]], 7, 0),
        ("empty-node", (6, 7), [["VBP", "IN", 1]], 7, 0),
        ("invisible-characters-dropped", (3, 4), [["EMOIMG", "XY", 1]], 4, 3),
        ("mwt-gold-split", (4, 6), [], 5, 0),
        ("mwt-range-line-dropped", (5, 6), [["NN", "NE", 1]], 6, 0),
        ("ptb-escapes", (7, 8), [["UH", "NN", 1]], 8, 4),
        ("space-in-form", (4, 5), [], 6, 0),
    ],
)
def test_raw_scores_confusions_and_repairs_match_expected(case, xpos, expected_confusions, system_words, repairs):
    run = benchkit.score(*get_case_files(case))
    assert (get_raw_counts(run), list_confusions(run)) == (xpos, expected_confusions)
    assert get_raw_counts(run, level="words", metric="precision")[1] == system_words
    assert run.gold().systems[0].repairs == repairs


def test_carriage_returns_end_sentences():
    assert get_raw_counts(benchkit.score(*get_case_files("crlf")), level="sentences", metric="f1") == (2, 2)


def test_contraction_is_correct_after_mapping():
    assert get_score_counts(benchkit.score(*get_case_files("mwt-gold-split"))) == (6, 6)


def test_unlabelled_gold_words_are_excluded():
    run = benchkit.score(*get_case_files("partial-gold"))
    assert (get_raw_counts(run), get_raw_counts(run, level="upos"), get_raw_counts(run, level="lemma")) == (
        (2, 3),
        (3, 4),
        None,
    )
    assert run.gold().unlabelled == {"xpos": 2, "upos": 1}


def test_tag_variant_is_mapped_by_default_rules():
    run = benchkit.score(*get_case_files("tagset-variant"))
    assert (get_raw_counts(run), get_score_counts(run)) == ((3, 5), (4, 5))
    assert benchkit.score(*get_case_files("tagset-variant"), rules="none").gold().systems[0].uncovered == {"PROAV": 1}


@pytest.mark.parametrize(
    ("case", "options", "status", "expected_phrases"),
    [
        ("latin1-output", [], 2, ["system.tsv, line 1", "F6", "--encoding"]),
        ("latin1-output", ["--system-encoding", "latin-1"], 0, ["xpos"]),
        ("missing-sentence-break", [], 2, ["gold.conllu, line 6", "blank line is missing"]),
        ("spaces-for-tabs", [], 2, ["gold.conllu, line 4", "spaces and no tabs"]),
        ("truncated-output", [], 2, ["gold.conllu, line 9", "follows", "system.tsv", "line 6", "--incomplete"]),
        ("truncated-output", ["--incomplete"], 0, ["5/7", "is incomplete"]),
        ("tags-in-wrong-column", [], 0, ["0/4", "XPOS values that look like UPOS", "(the system gives none): upos"]),
        ("tagset-variant", [], 0, ["3/5", "not in gold's tagset", "'PROAV' to 'PAV' (1)"]),
        ("token-left-untagged", [], 0, ["3/4", "system.tsv, line 2"]),
        ("partial-gold", [], 0, ["2/3", "3/4", "xpos 2, upos 1", "(no gold): morph, lemma"]),
        ("ptb-escapes", [], 0, ["7/8", "4 forms were rewritten"]),
    ],
)
def test_score_command_exit_status_and_output(tmp_path, case, options, status, expected_phrases):
    result = run_cli("score", *get_case_files(case), *options, cwd=tmp_path)
    assert result.returncode == status, result.stderr
    assert [phrase for phrase in expected_phrases if phrase not in (result.stderr if status else result.stdout)] == []
    assert len(list(tmp_path.glob("runs/*/report.md"))) == (status == 0)
