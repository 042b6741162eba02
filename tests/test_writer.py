"""The CoNLL-U writer."""

import pytest

import benchkit
from benchkit.corpus import writer
from benchkit.corpus.readers.conllu import parse_conllu
from benchkit.corpus.readers.vertical import parse_vertical
from benchkit.corpus.writer import format_conllu

TEXT = """\
# newdoc id = d
# register = chat
0.1\tes\t_\t_\t_\t_\t_\t_\t_\t_
1-2\tim\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No
1\tin\tin\tADP\tAPPR\t_\t0\troot\t_\t_
2\tdem\tder\tDET\tART\tCase=Dat\t1\tdet\t_\t_
2.1\tHaus\t_\t_\t_\t_\t_\t_\t_\t_
2.2\tda\t_\t_\t_\t_\t_\t_\t_\t_

# register = news
1\tThür\tTür\t_\tNN\t_\t_\t_\t_\tNorm=Tür

"""


@pytest.mark.parametrize("block_words", [1, 2, 1000])
def test_conllu_round_trip_is_byte_identical(tmp_path, monkeypatch, block_words):
    monkeypatch.setattr(writer, "_BLOCK_WORDS", block_words)
    benchkit.write_conllu(parse_conllu(TEXT * 3, "file"), tmp_path / "new" / "out.conllu")
    assert (tmp_path / "new" / "out.conllu").read_bytes() == (TEXT * 3).encode()
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["out.conllu"]


def test_register_document_and_norm_are_written():
    text = format_conllu(parse_vertical("vnd\tKON\tund|oder\n", "old.tsv", ["form", "xpos", "norm"]))
    assert text == "# newdoc id = old-1\n# register = old\n1\tvnd\t_\t_\tKON\t_\t_\t_\t_\tNorm=und\\poder\n\n"
    assert parse_conllu(text, "other").by_sentence("norm") == [["und|oder"]]


def test_selected_sentences_keep_their_document():
    corpus = parse_conllu(TEXT, "file")
    assert format_conllu(corpus.select([1])) == "# newdoc id = d\n" + TEXT.split("\n\n")[1] + "\n\n"
    assert format_conllu(corpus.select(corpus.lengths > 9)) == ""


def test_to_token_lists_preserves_ids_features_and_metadata():
    first, second = benchkit.to_token_lists(parse_conllu(TEXT, "file"))
    assert [token["id"] for token in first] == [(0, ".", 1), (1, "-", 2), 1, 2, (2, ".", 1), (2, ".", 2)]
    assert (first[3]["feats"], second.metadata) == ({"Case": "Dat"}, {"register": "news"})


def test_unwritable_path_raises_and_leaves_no_temporary_file(tmp_path):
    (tmp_path / "directory").mkdir()
    with pytest.raises(benchkit.BenchkitError, match="directory cannot be written"):
        benchkit.write_conllu(parse_conllu(TEXT, "file"), tmp_path / "directory")
    assert [path.name for path in tmp_path.iterdir()] == ["directory"]


def test_treebank_round_trip_preserves_lines(mirror):
    (path,) = benchkit.fetch_corpus("ewt:dev")
    written = format_conllu(benchkit.read_corpus(path)).split("\n")
    assert [line for line in written if not line.startswith("# register")] == path.read_text("utf-8").split("\n")
