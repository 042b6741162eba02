"""``benchkit data show`` and ``benchkit data convert``."""

import conllu
import pytest
from samples import write_vertical
from typer.testing import CliRunner

import benchkit
from benchkit.cli import app

SENTENCES = ["Der/ART Hund/NN bellt/VVFIN", "Müller/NE &/KON Söhne/NN", "Der/ART Fuchs/NN"]


@pytest.fixture
def source(tmp_path):
    return write_vertical(tmp_path / "source.tsv", SENTENCES)


def test_show_prints_format_counts_and_first_sentences(source):
    result = CliRunner().invoke(app, ["data", "show", str(source), "--sentences", "1"], catch_exceptions=False)

    rows = [line.split() for line in result.output.splitlines()]
    assert rows[:4] == [["Format:", "vertical"], ["Documents:", "1"], ["Sentences:", "3"], ["Words:", "8"]]
    assert ["xpos", "8", "5"] in rows
    assert rows[-3:] == [["1", "Der", "ART"], ["2", "Hund", "NN"], ["3", "bellt", "VVFIN"]]


def test_preview_validates_its_arguments(source):
    assert benchkit.preview_corpus(source, sentences=0).first_sentences.n_words == 0
    with pytest.raises(benchkit.BenchkitError, match="at least 0"):
        benchkit.preview_corpus(source, sentences=-1)
    with pytest.raises(benchkit.BenchkitError, match="not a file or directory"):
        benchkit.preview_corpus(source.with_name("missing.tsv"))


def test_conllu_output_is_parsed_by_the_conllu_library(source):
    output = source.with_suffix(".conllu")
    CliRunner().invoke(app, ["data", "convert", str(source), "--out", str(output)], catch_exceptions=False)

    sentences = conllu.parse(output.read_text(encoding="utf-8"))
    assert [" ".join(f"{word['form']}/{word['xpos']}" for word in words) for words in sentences] == SENTENCES


@pytest.mark.parametrize(("suffix", "format_name"), [(".conllu", "conllu"), (".vrt", "vertical"), (".jsonl", "jsonl")])
def test_conversion_preserves_words_and_tags(tmp_path, suffix, format_name):
    output = tmp_path / f"output{suffix}"

    expected = benchkit.convert_corpus("starter", output)

    assert benchkit.preview_corpus(output).formats == {str(output): format_name}
    assert benchkit.read_corpus(output).digest("form", "xpos") == expected.digest("form", "xpos")


def test_convert_never_overwrites_its_input(tmp_path, source):
    original_content = source.read_bytes()
    link = tmp_path / "link"
    link.symlink_to(source)
    for corpus in (source, tmp_path, link):
        with pytest.raises(benchkit.BenchkitError, match="would replace or delete the input"):
            benchkit.convert_corpus(corpus, source, output_format="conllu", overwrite=True)
    assert source.read_bytes() == original_content


def test_existing_output_requires_overwrite(source):
    output = source.with_suffix(".conllu")
    output.write_text("previous content")
    with pytest.raises(benchkit.BenchkitError, match="--overwrite"):
        benchkit.convert_corpus(source, output)
    benchkit.convert_corpus(source, output, overwrite=True)
    assert benchkit.read_corpus(output).n_words == 8
