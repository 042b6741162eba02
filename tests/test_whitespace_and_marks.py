"""Whitespace-only words are skipped and counted, and words that differ in combining marks are aligned."""

import unicodedata

import pytest

import benchkit
from benchkit.alignment.words import align_corpora

ARABIC = "كَتَبَ الوَلَدُ رِسَالَةً . شَرِبَتْ البِنْتُ مَاءً ."
HEBREW = "בְּרֵאשִׁית בָּרָא אֱלֹהִים אֵת הַשָּׁמַיִם וְאֵת הָאָרֶץ ."
VIETNAMESE = "Tôi ở nhà và học tiếng Việt ."


def build_corpus(text):
    return benchkit.read_corpus([(word, "X") for word in text.split()])


def remove_marks(text):
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))


@pytest.mark.parametrize("text", [ARABIC, HEBREW, VIETNAMESE])
@pytest.mark.parametrize("full_stop", [".", "!"])
def test_words_without_marks_are_repairs(text, full_stop):
    original, stripped = text.split(), remove_marks(text).replace(".", full_stop).split()
    corpora = build_corpus(text), build_corpus(" ".join(stripped))
    for gold, system in (corpora, corpora[::-1]):
        alignment = align_corpora(gold, system)
        assert alignment.system_indices.tolist() == list(range(len(original)))
        assert alignment.repair_count == sum(map(str.__ne__, original, stripped, strict=True))


def test_other_text_without_marks_is_rejected():
    with pytest.raises(benchkit.BenchkitError):
        align_corpora(build_corpus(ARABIC), build_corpus("ذهب محمود إلى سوق . نام طفل في بيته ."))


@pytest.mark.parametrize("space", [" ", "\xa0", "\u3000", "\u2009\xa0"])
@pytest.mark.parametrize("header", ["", "form\txpos\n"])
def test_whitespace_words_are_skipped_and_reported(tmp_path, space, header):
    (tmp_path / "gold.tsv").write_text(f"{header}The\tDT\n{space}\tSYM\nferry\tNN\n\n{space}\tSYM\n")
    (tmp_path / "system.tsv").write_text(f"{header}The\tDT\nferry\tVB\n{space}\tSYM\n")
    run = benchkit.score(tmp_path / "gold.tsv", tmp_path / "system.tsv", out=tmp_path / "run")
    for result in (run, benchkit.rescore(tmp_path / "run")):
        assert result.ranking()["score"].tolist() == [0.5]
    assert (run.gold().whitespace_words, run.gold().systems[0].whitespace_words) == (2, 1)
    assert "white space only" in benchkit.markdown_report(run)


def test_heads_are_renumbered(tmp_path):
    rows = [("The", 2), (" ", 3), ("ferry", 4), ("leaves", 0)]
    lines = (f"{index}\t{form}\t_\t_\tNN\t_\t{head}\tdep\t_\t_\n" for index, (form, head) in enumerate(rows, 1))
    (tmp_path / "gold.conllu").write_text("".join(lines) + "\n")
    assert benchkit.read_corpus(tmp_path / "gold.conllu").by_sentence("head") == [["2", "3", "0"]]


def test_line_break_in_pairs_is_skipped():
    corpus = benchkit.read_corpus([("The", "DT"), ("\n", "_SP"), ("ferry", "NN")])
    assert (corpus.by_sentence(), corpus.whitespace_word_count) == ([["The", "ferry"]], 1)
