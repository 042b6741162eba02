"""Each format and its common variants yield the expected words, labels and sentences."""

import datetime
import gzip
import os
import threading

import conllu
import openpyxl
import pytest

import benchkit
from benchkit.corpus.columns import CONLLU_FIELDS
from benchkit.corpus.readers import lines
from benchkit.corpus.readers.tokenised import parse_tokenised

TREEBANK = """\
# newdoc id = markt
# sent_id = 1
# text = Sie geht zum Markt.
1\tSie\tsie\tPRON\tPPER\tCase=Nom|Number=Sing\t2\tnsubj\t2:nsubj\t_
2\tgeht\tgehen\tVERB\tVVFIN\t_\t0\troot\t0:root\t_
3-4\tzum\t_\t_\t_\t_\t_\t_\t_\tNote=joined
3\tzu\tzu\tADP\tAPPR\t_\t5\tcase\t5:case\t_
4\tdem\tder\tDET\tART\t_\t5\tdet\t5:det\t_
5\tMarckt\tMarkt\tNOUN\tNN\t_\t2\tobl\t2:obl\tNorm=Markt|SpaceAfter=No
6\t.\t.\tPUNCT\t$.\t_\t2\tpunct\t2:punct\t_

# sent_id = 2
1\tEr\ter\tPRON\tPPER\t_\t0\troot\t1.1:nsubj\t_
1.1\tgeht\tgehen\tVERB\tVVFIN\t_\t_\t_\t0:root\t_
2\t_\t_\tSYM\tXY\t_\t1\tdep\t1.1:dep\t_

"""
TWO_SENTENCES = [[("Der", "ART"), ("Bär", "NN"), (",", "$,"), ('"', "$(")], [("#tag", "HST"), ("1990", "CARD")]]
VERTICAL = 'Der\tART\nBär\tNN\n,\t$,\n"\t$(\n\n#tag\tHST\n1990\tCARD\n'


@pytest.fixture
def corpus_reader(tmp_path):
    def read_content(content, name="corpus.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return benchkit.read_corpus(tmp_path / name, **options)

    return read_content


def list_tagged_words(corpus, column="xpos"):
    return [
        list(zip(*pair, strict=True)) for pair in zip(corpus.by_sentence(), corpus.by_sentence(column), strict=True)
    ]


def get_values(corpus, name):
    return (corpus.words if name in corpus.words.column_names else corpus.sentences)[name].to_pylist()


def assert_agrees_with_conllu(corpus, text):
    sentences = conllu.parse(text, field_parsers=dict.fromkeys(CONLLU_FIELDS, lambda fields, index: fields[index]))
    tokens = [token for sentence in sentences for token in sentence]
    words = [token for token in tokens if isinstance(token["id"], int)]
    assert corpus.lengths.tolist() == [
        sum(isinstance(token["id"], int) for token in sentence) for sentence in sentences
    ]
    for name in CONLLU_FIELDS:
        assert corpus.column(name).fill_null("_").to_pylist() == [word[name] for word in words], name
    for key in ("sent_id", "text"):
        assert corpus.metadata(key).to_pylist() == [sentence.metadata.get(key) for sentence in sentences]
    non_words = [token for token in tokens if not isinstance(token["id"], int)]
    ranges = [token for token in non_words if token["id"][1] == "-"]
    assert corpus.column("token_form").drop_null().to_pylist() == [token["form"] for token in ranges]
    assert corpus.column("token_length").drop_null().to_pylist() == [
        token["id"][2] - token["id"][0] + 1 for token in ranges
    ]
    nodes = [line for block in corpus.column("empty_nodes").drop_null().to_pylist() for line in block.split("\n")]
    assert [node.split("\t")[1] for node in nodes] == [token["form"] for token in non_words if token["id"][1] == "."]


def test_conllu_agrees_with_the_conllu_library(corpus_reader):
    assert_agrees_with_conllu(corpus_reader(TREEBANK), TREEBANK)


@pytest.mark.parametrize("name", ["ewt:dev", "ewt:test", "gsd:dev", "gsd:test"])
def test_treebanks_agree_with_the_conllu_library(mirror, name):
    (path,) = benchkit.fetch_corpus(name)
    assert_agrees_with_conllu(benchkit.read_corpus(path), path.read_text(encoding="utf-8"))


def test_conllu_reader_fills_derived_columns(corpus_reader):
    corpus = corpus_reader(TREEBANK)
    assert get_values(corpus, "line") == [4, 5, 7, 8, 9, 10, 13, 15]
    assert get_values(corpus, "token_form") == [None, None, "zum", *[None] * 5]
    assert get_values(corpus, "token_misc")[2] == "Note=joined"
    assert get_values(corpus, "norm") == [*[None] * 4, "Markt", *[None] * 3]
    assert get_values(corpus, "lemma")[-1] == "_"
    assert get_values(corpus, "feats")[1] is None
    assert get_values(corpus, "empty_nodes")[6].startswith("1.1\tgeht")


def test_read_corpus_accepts_token_lists():
    assert_agrees_with_conllu(benchkit.read_corpus(conllu.parse(TREEBANK)), TREEBANK)


FILE_VARIANTS = {
    "bom": lambda text: ("\ufeff" + text).encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "extra blank lines": lambda text: ("\n\n" + text.replace("\n\n", "\n\n \n\t\t\n") + "\n\n").encode(),
    "tabs at the end": lambda text: text.replace("\n", "\t\t\n").encode(),
    "padded": lambda text: text.replace("\t", " \t\xa0").encode(),
    "decomposed": lambda text: text.replace("ä", "a\u0308").encode(),
}


@pytest.mark.parametrize("encode_file", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
@pytest.mark.parametrize("text", [TREEBANK, VERTICAL], ids=["conllu", "vertical"])
def test_line_ends_padding_and_compression_are_normalised(corpus_reader, text, encode_file):
    assert list_tagged_words(corpus_reader(encode_file(text))) == list_tagged_words(corpus_reader(text))


@pytest.mark.parametrize("size", [40, 100, 333])
def test_result_is_independent_of_chunk_size(corpus_reader, monkeypatch, size):
    text = (TREEBANK.replace("# sent_id = 2\n", "# sent_id = 2\n\n") * 3).replace("\n", "\r\n")
    expected = corpus_reader(text)
    monkeypatch.setattr(lines, "_CHUNK_BYTES", size)
    corpus = corpus_reader(text)
    assert corpus.words.equals(expected.words)
    assert corpus.sentences.equals(expected.sentences)
    assert corpus.metadata("sent_id").to_pylist() == ["1", "2"] * 3


def test_text_comment_with_column_titles_is_not_a_header(corpus_reader):
    assert corpus_reader(TREEBANK.replace("Sie geht zum Markt.", "Spalten, Wort, Lemma")).n_words == 8


def test_byte_order_marks_of_concatenated_files_are_removed(corpus_reader):
    assert corpus_reader(("\ufeff" + TREEBANK) * 2).metadata("newdoc id").to_pylist() == ["markt", None] * 2


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_explicit_encoding_is_used(corpus_reader, encoding):
    assert list_tagged_words(corpus_reader(VERTICAL.encode(encoding), encoding=encoding)) == TWO_SENTENCES


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[VERTICAL.encode()], daemon=True).start()
    assert list_tagged_words(benchkit.read_corpus(pipe)) == TWO_SENTENCES


def test_conllu_plus_uses_declared_columns(corpus_reader):
    corpus = corpus_reader("# global.columns = ID XPOS FORM NER\n1-2\t_\tim\t_\n1\tAPPR\tin\t_\n2\tART\tdem\tO\n")
    assert list_tagged_words(corpus) == [[("in", "APPR"), ("dem", "ART")]]
    assert (get_values(corpus, "NER"), get_values(corpus, "token_form")) == ([None, "O"], ["im", None])
    assert list_tagged_words(corpus_reader("# global.columns = FORM UPOS\nJa\tINTJ\n"), "upos") == [[("Ja", "INTJ")]]


def test_dummy_heads_and_labels_are_not_validated(corpus_reader):
    corpus = corpus_reader("1\tAls\tals\t_\tKOKOM\t_\t1\tnull\t_\t_\n2\tob\tob\t_\tKOUS\tcase=nom\t7\tnull\t_\t_\n\n\n")
    assert (get_values(corpus, "head"), get_values(corpus, "deprel")) == (["1", "7"], ["null", "null"])


@pytest.mark.parametrize("projective", ["", "\t_\t_", "\t0\tROOT"])
def test_conll_x_has_no_upos(corpus_reader, projective):
    corpus = corpus_reader(
        f"1\tHunde\tHund\tN\tNN\tNom|Pl\t2\tSB{projective}\n2\tbellen\tbellen\tV\tVVFIN\t_\t0\tROOT{projective}\n"
    )
    assert list_tagged_words(corpus) == [[("Hunde", "NN"), ("bellen", "VVFIN")]]
    assert (get_values(corpus, "CPOSTAG"), get_values(corpus, "head")) == (["N", "V"], ["2", "0"])
    assert get_values(corpus, "upos") == get_values(corpus, "deps") == get_values(corpus, "misc") == [None, None]


def test_conll_2009_accepts_tiger_ids_and_null_markers(corpus_reader):
    corpus = corpus_reader(
        "12_1\tHunde\tHund\t_\tNN\t_\tcase=nom\t_\t0\t_\t--\t_\t_\t_\t_\n12_2\t--\t--\t_\t$(\t_\t--\t_\t1\t_\tPUNC\t_\t_\t_\t_\n"
    )
    assert list_tagged_words(corpus) == [[("Hunde", "NN"), ("--", "$(")]]
    assert [get_values(corpus, name) for name in ("lemma", "feats", "head", "deprel")] == [
        ["Hund", None],
        ["case=nom", None],
        ["0", "1"],
        [None, "PUNC"],
    ]


def test_conll_2009_predicted_columns_do_not_replace_gold(corpus_reader):
    corpus = corpus_reader(
        "1\tHunde\t_\tHund\tNN\tNE\t_\t_\t-1\t2\t_\tSB\t_\t_\n2\tbellen\t_\tbellen\t_\tVVFIN\t_\t_\t-1\t0\t_\t--\t_\t_\n"
    )
    assert (get_values(corpus, "lemma"), get_values(corpus, "PLEMMA")) == ([None, None], ["Hund", "bellen"])
    assert (get_values(corpus, "xpos"), get_values(corpus, "PPOS")) == (["NN", None], ["NE", "VVFIN"])


def test_treetagger_output_is_parsed(corpus_reader):
    corpus = corpus_reader(
        '<p n="1">\nIt\tPP\tit\nwent\tVVD\tgo\nto\tTO\tto\n<b>\nXq\tNP\t<unknown>\n</b>\n.\tSENT\t.\nOK\tUH\tOK\n</p>\n'
    )
    assert list_tagged_words(corpus) == [
        [("It", "PP"), ("went", "VVD"), ("to", "TO"), ("Xq", "NP"), (".", "SENT"), ("OK", "UH")]
    ]
    assert get_values(corpus, "lemma") == ["it", "go", "to", None, ".", "OK"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hunde\tHund\tNN\nbellen\tbellen\tVVFIN\n", {"lemma": "Hund", "xpos": "NN"}),
        ("Hunde\tNOUN\tNN\nbellen\tVERB\tVVFIN\n", {"upos": "NOUN", "xpos": "NN"}),
        ("Hunde\t0.93\tNN\nbellen\t0.5\tVVFIN\n", {"xpos": "NN"}),
        ("Hunde\tNN\tHunde\tHund\nbellen\tVVFIN\tbellen\tbellen\n", {"xpos": "NN", "lemma": None}),
        ("to\tTO\nin\tIN\n", {"xpos": "TO", "lemma": None}),
        ("POS\tWord\tnote\nNN\tHunde\tok\n", {"form": "Hunde", "xpos": "NN"}),
        ("<!-- #vrt positional-attributes: word lemma pos -->\n<s>\nist\tsein\tVAFIN\n</s>\n", {"lemma": "sein"}),
        ("1990\tCARD\t@card@\n2000\tCARD\t@card@\n", {"form": "1990", "xpos": "CARD"}),
    ],
)
def test_vertical_columns_are_inferred(corpus_reader, text, expected):
    assert {name: get_values(corpus_reader(text), name)[0] for name in expected} == expected


@pytest.mark.parametrize("form", ["<enter>", "#tag", "#", "_", "<3", "<b>", "New York", "und/oder"])
@pytest.mark.parametrize("end", ["", "\t", "\t_"])
def test_untagged_word_has_null_tag(corpus_reader, form, end):
    assert list_tagged_words(corpus_reader(f"Press\tVB\n{form}{end}\nnow\tRB\n")) == [
        [("Press", "VB"), (form, None), ("now", "RB")]
    ]


def test_single_column_text_is_read_as_vertical(corpus_reader):
    assert corpus_reader("Hi\nNew York\n!\n\n#tag\n").by_sentence() == [["Hi", "New York", "!"], ["#tag"]]


def test_xml_entities_are_resolved_only_among_xml_tags(corpus_reader):
    assert corpus_reader("<s>\n&lt;3\tEMO\n&copy\tXY\n</s>\n").by_sentence() == [["<3", "&copy"]]
    assert corpus_reader("&lt;3\tEMO\n").by_sentence() == [["&lt;3"]]


def test_tokenised_text_splits_at_ascii_whitespace(corpus_reader):
    text = "1 Er  kam und/oder ging .\n\n# ist <b> 10\xa0000 a\u2028b\n2 Ende"
    expected = [
        ["1", "Er", "kam", "und/oder", "ging", "."],
        ["#", "ist", "<b>", "10\xa0000", "a\u2028b"],
        ["2", "Ende"],
    ]
    for corpus in (corpus_reader(text), parse_tokenised(text, "file")):
        assert corpus.by_sentence() == expected
        assert [numbers[0] for numbers in corpus.by_sentence("line")] == [1, 3, 4]
        assert set(get_values(corpus, "xpos")) == {None}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "1/2/CARD //$( km/h/NN\n:-//EMO w//IN",
            [[("1/2", "CARD"), ("/", "$("), ("km/h", "NN")], [(":-/", "EMO"), ("w/", "IN")]],
        ),
        ("a_b_NN __SYM c/d_NN\n", [[("a_b", "NN"), ("_", "SYM"), ("c/d", "NN")]]),
        ("Der/ART Xq//NN //$( <utt> Ja/ITJ <utt>\n", [[("Der", "ART"), ("Xq", "NN"), ("/", "$(")], [("Ja", "ITJ")]]),
        ("Der/ART Hund//NN\n", [[("Der", "ART"), ("Hund", "NN")]]),
        ("The/at jury/nn said/vbd\n", [[("The", "at"), ("jury", "nn"), ("said", "vbd")]]),
        ("a/DT\nb/NN\n\nc/UH\n", [[("a", "DT"), ("b", "NN")], [("c", "UH")]]),
        (
            "a/DT b/NN c/NN km/h d e/",
            [[("a", "DT"), ("b", "NN"), ("c", "NN"), ("km/h", None), ("d", None), ("e", None)]],
        ),
    ],
)
def test_word_tag_text_splits_at_last_separator(corpus_reader, text, expected):
    assert list_tagged_words(corpus_reader(text)) == expected


TIGER = """<?xml version="1.0" encoding="ISO-8859-1"?>
<corpus><body><subcorpus name="eins" genre="news">
<s id="s1"><graph><terminals>
<t word="Bären" lemma="Bär" pos="NN" morph="Nom.Pl"/>
<t word="--" lemma="--" pos="$(" morph="--"/>
</terminals></graph></s></subcorpus></body></corpus>"""


def test_tiger_xml_terminals_are_parsed(corpus_reader):
    corpus = corpus_reader(TIGER.encode("latin-1"))
    assert list_tagged_words(corpus) == [[("Bären", "NN"), ("--", "$(")]]
    assert [get_values(corpus, name) for name in ("lemma", "feats", "line")] == [
        ["Bär", None],
        ["Nom.Pl", None],
        [4, 5],
    ]
    assert (get_values(corpus, "register"), get_values(corpus, "document")) == (["news"], ["eins"])


@pytest.mark.parametrize(
    "text",
    [
        'word,pos\nDer,ART\nBär,NN\n",","$,"\n"""",$(\n,\n#tag,HST\n1990,CARD\n',
        'sep=;\nTitel;;\n;;\nSatz;Wort;STTS-Tag (gold)\n1;Der;ART\n;Bär;NN\n;,;$,\n;"""";$(\n2;#tag;HST\n;1990;CARD',
        'Gold\n\nTag\tToken\tSent. No\nART\tDer\t7\nNN\tBär\t7\n\n$,\t,\t7\n$(\t"\t7\nHST\t#tag\t8\nCARD\t1990\t8\n',
        'id;form;xpos;note\n1;Der;ART;"two\nlines"\n2;Bär;NN;\n3;,;$,;\n4;"""";$(;\n1;#tag;HST;\n2;1990;CARD;\n',
        'Der\tART\nBär\tNN\n","\t"$,"\n""""\t$(\n\t\n#tag\tHST\n1990\tCARD\n',
        '"Der"\t"ART"\n"Bär"\t"NN"\n","\t"$,"\n""""\t"$("\n\n"#tag"\t"HST"\n1990\t"CARD"\n',
    ],
    ids=["comma", "semicolon", "tab", "ids", "tabs quoted by Excel", "tabs quoted by LibreOffice"],
)
def test_spreadsheet_exports_are_parsed(corpus_reader, text):
    assert list_tagged_words(corpus_reader(text)) == TWO_SENTENCES


def test_spreadsheet_quoting_is_removed_from_conllu(corpus_reader):
    corpus = corpus_reader(
        '"# text = ""Ja"","\t\t\n1\t""""\t""""\t_\t$(\t_\t_\t_\t_\t_\n2\t","\t","\t_\t"$,"\t_\t_\t_\t_\t_\n'
    )
    assert list_tagged_words(corpus) == [[('"', "$("), (",", "$,")]]
    assert corpus.metadata("text").to_pylist() == ['"Ja",']


def test_literal_quotation_marks_are_preserved(corpus_reader):
    assert corpus_reader('ein\tART\n"Witz"\tNN\n').by_sentence() == [["ein", '"Witz"']]


@pytest.mark.parametrize(
    "words",
    [['"', "add", "on", '"'], ['"add', 'on"'], ['"', "a", "b", '"', '"', "c", "d", '"', '"']],
    ids=["separate", "attached", "unpaired"],
)
def test_quotation_in_one_column_is_not_a_spreadsheet_cell(tmp_path, words):
    (path := tmp_path / "words.txt").write_text("\n".join(["said", *words, ".\n"]))
    assert benchkit.read_corpus(path, format="vertical").by_sentence() == [["said", *words, "."]]


@pytest.mark.parametrize("format_name", [None, "vertical"])
def test_spreadsheet_quoting_is_removed_from_one_column(tmp_path, format_name):
    (path := tmp_path / "words.txt").write_text('He\nsaid\n""""\nwell\n","\nyes\n""""\n.\n')
    expected = [["He", "said", '"', "well", ",", "yes", '"', "."]]
    assert benchkit.read_corpus(path, format=format_name).by_sentence() == expected


def test_quotation_between_tagged_lines_is_not_a_spreadsheet_cell(corpus_reader):
    corpus = corpus_reader('He\tPRP\nsaid\tVBD\n"\nadd\non\n"\nit\tPRP\nnow\tRB\n.\t.\n')
    assert corpus.by_sentence() == [["He", "said", '"', "add", "on", '"', "it", "now", "."]]


def test_sentences_with_tabs_between_words_are_not_detected_as_vertical_text(tmp_path):
    sentences = [["this", "is", "one", "of", "the", "long", "test", "lines"][:length] for length in range(2, 9)]
    (path := tmp_path / "words.txt").write_text("".join("\t".join(words) + "\n" for words in sentences))
    with pytest.raises(benchkit.BenchkitError, match=r"(?s)from 2 to 8 tab-separated fields.*--format tokenised"):
        benchkit.read_corpus(path)
    assert benchkit.read_corpus(path, format="tokenised").by_sentence() == sentences


def test_csv_accepts_conllu_comments_and_ranges(corpus_reader):
    corpus = corpus_reader("ID;FORM;XPOS;LEMMA\n# sent_id = a;;;\n1-2;im;_;_\n1;in;APPR;in\n2;dem;ART;_\n")
    assert list_tagged_words(corpus) == [[("in", "APPR"), ("dem", "ART")]]
    assert (get_values(corpus, "token_form"), get_values(corpus, "token_length")) == (["im", None], [2, None])
    assert (get_values(corpus, "lemma"), corpus.metadata("sent_id").to_pylist()) == (["in", None], ["a"])


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_xlsx_reader_finds_sheet_with_header(tmp_path):
    rows = [["Mein Korpus"], [], ["Token", "POS", "checked"], *map(list, TWO_SENTENCES[0]), []]
    rows += [["#tag", "HST", datetime.date(2020, 1, 1)], [1990, "CARD", 0.5]]
    corpus = benchkit.read_corpus(write_workbook(tmp_path / "chat.xlsx", notes=[["nothing"]], words=rows))
    assert list_tagged_words(corpus) == TWO_SENTENCES
    assert (get_values(corpus, "line"), get_values(corpus, "register")) == ([4, 5, 6, 7, 9, 10], ["chat", "chat"])


def test_each_sheet_is_a_register(tmp_path):
    rows = [["word", "tag"], ["Ja", "ITJ"]]
    corpus = benchkit.read_corpus(write_workbook(tmp_path / "gold.xlsx", chat=rows, news=rows))
    assert get_values(corpus, "register") == ["chat", "news"]


@pytest.mark.parametrize(
    ("text", "registers", "documents"),
    [
        ("a\tX\n\nb\tX\n\nc\tX\n", ["forum"] * 3, ["forum-1"] * 3),
        (
            "# newdoc id = d\n# genre = chat\na\tX\n\nb\tX\n\n# newdoc\nc\tX\n",
            ["chat", "chat", "forum"],
            ["d", "d", "forum-3"],
        ),
        ("# meta::genre = x\n# register = y\na\tX\n\n# meta::genre = z\nb\tX\n", ["y", "z"], ["forum-1"] * 2),
        (
            '<text id="d" register="a &amp; b">\n<s>\na\tX\n</s>\n</text>\n<text id="e">\n<s>\nb\tX\n</s>\n</text>\n',
            ["a & b", "forum"],
            ["d", "e"],
        ),
        ("doc,genre,word,tag\nd,chat,a,X\n,,,\n,,b,X\ne,news,c,X\n", ["chat", "chat", "news"], ["d", "d", "e"]),
    ],
    ids=["file name", "comment", "precedence", "attribute", "column"],
)
def test_registers_and_documents_are_read_from_metadata(corpus_reader, text, registers, documents):
    corpus = corpus_reader(text, "forum.tsv")
    assert (get_values(corpus, "register"), get_values(corpus, "document")) == (registers, documents)


def test_directory_is_read_recursively_without_non_corpus_files(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "b.conllu").write_bytes(TREEBANK.encode())
    (tmp_path / "sub" / "c.tsv.gz").write_bytes(gzip.compress(VERTICAL.encode()))
    write_workbook(tmp_path / "a.xlsx", words=[["word", "tag"], ["Ja", "ITJ"]])
    for ignored in ("README.txt", "~$a.xlsx", ".hidden.tsv", "paper.pdf"):
        (tmp_path / ignored).write_bytes(b"\xff")
    assert get_values(benchkit.read_corpus(tmp_path), "register") == ["a", "b", "b", "c", "c"]


def test_sentence_of_100_000_words_is_read(corpus_reader):
    corpus = corpus_reader("".join(f"{number}\tWort\t_\t_\tNN\t_\t_\t_\t_\t_\n" for number in range(1, 100_001)))
    assert corpus.lengths.tolist() == [100_000]


@pytest.mark.parametrize("word", ["Wort\tNN\n", "Wort/NN "])
def test_million_words_without_sentence_boundary_are_read(corpus_reader, word):
    assert corpus_reader(word * 1_000_000).lengths.tolist() == [1_000_000]
