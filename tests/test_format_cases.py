"""Files as other tools write them give the counts in their ``expected.txt``."""

import re
from pathlib import Path

import pytest

import benchkit

CASE_DIRECTORY = Path(__file__).parent / "format-cases"
CASE_NAMES = {path.name for path in CASE_DIRECTORY.iterdir() if path.is_dir()}


def score_case(name):
    return benchkit.score(*(next((CASE_DIRECTORY / name).glob(pattern)) for pattern in ("gold.*", "system.*")))


@pytest.mark.parametrize("name", sorted(CASE_NAMES))
def test_case_gives_the_expected_counts(name):
    scores = score_case(name).scores.query("slice == 'all'").set_index(["level", "variant", "metric"])
    expected = re.findall(r"(?m)^(\w+) (\d+)/(\d+) ?(\w*)", (CASE_DIRECTORY / name / "expected.txt").read_text())
    assert expected
    for level, correct, total, variant in expected:
        row = scores.loc[level, variant or "raw", "recall" if level == "tokens" else "accuracy"]
        assert (row["correct"], row["total"]) == (int(correct), int(total))


@pytest.mark.parametrize(
    "text",
    [
        "word\ttag\tpred\nHunde\tNN\tNN\nbellen\tVVFIN\tNN\n",
        "sentence,form,xpos,predicted_tag\n1,Hunde,NN,NN\n1,bellen,VVFIN,NN\n",
        "form\tupos\tupos_pred\nHunde\tNOUN\tNOUN\nbellen\tVERB\tNOUN\n",
    ],
)
def test_one_table_gives_gold_and_predictions(tmp_path, text):
    (tmp_path / "table.txt").write_text(text)
    run = benchkit.score(tmp_path / "table.txt", tmp_path / "table.txt", out=tmp_path / "run")
    for result in (run, benchkit.rescore(tmp_path / "run")):
        assert result.ranking()["score"].tolist() == [0.5]


def test_docstart_lines_start_documents(tmp_path):
    (tmp_path / "gold.tsv").write_text("-DOCSTART-\t-X-\n\na\tDT\n\nb\tNN\n\n-DOCSTART-\t-X-\n\nc\tNN\n")
    assert benchkit.read_corpus(tmp_path / "gold.tsv").document_of_sentence.tolist() == [0, 0, 1]


def test_a_list_of_numbers_with_tags_is_not_an_index_column(tmp_path):
    (tmp_path / "gold.tsv").write_text("0\tCARD\t0\n5\tCARD\t5\n")
    assert benchkit.read_corpus(tmp_path / "gold.tsv").by_sentence() == [["0", "5"]]
