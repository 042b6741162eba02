"""``data agreement`` states when its interval does not generalise to other documents."""

from pathlib import Path

import pytest
from samples import run_cli


def write_annotation(path: Path, document_count: int, last_tag: str) -> Path:
    words = [("Der", "ART"), ("Hund", "NN"), ("bellt", last_tag)]
    sentence = "".join(f"{index}\t{form}\t_\t_\t{tag}\t_\t_\t_\t_\t_\n" for index, (form, tag) in enumerate(words, 1))
    path.write_text("".join(f"# newdoc id = d{index}\n{sentence}\n" for index in range(document_count)))
    return path


@pytest.mark.parametrize(("document_count", "has_caveat"), [(4, True), (5, False)])
def test_caveat_is_printed_below_five_documents(tmp_path: Path, document_count: int, has_caveat: bool) -> None:
    first = write_annotation(tmp_path / "a.conllu", document_count, "VVFIN")
    second = write_annotation(tmp_path / "b.conllu", document_count, "VVINF")

    process = run_cli("data", "agreement", first, second, cwd=tmp_path)

    assert process.returncode == 0, process.stderr
    assert ("holds for these texts only" in process.stdout) is has_caveat
