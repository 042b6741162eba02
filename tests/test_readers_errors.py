"""Invalid or ambiguous input is rejected with its file, its line, the cause and a remedy."""

import datetime
import gzip
import io
import zipfile

import openpyxl
import pytest

import benchkit
from benchkit import BenchkitError
from benchkit.corpus import files
from benchkit.corpus.readers import conllu, lines


def format_row(word_id, form="Wort", columns=10):
    return "\t".join([str(word_id), form, *"_" * (columns - 2)]) + "\n"


def get_read_error(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(BenchkitError) as error_info:
        benchkit.read_corpus(path, **options)
    return str(error_info.value)


TERMINAL = "<corpus><s><terminals>\n<t word='{}' pos='NN'/></terminals></s></corpus>"
LINE_ERRORS = [
    (b"a\tX\nK\xf6ln\tNE\n", 2, "byte F6 is not UTF-8", "--encoding"),
    ("a\tX\n".encode("utf-16"), 1, "byte FF is not UTF-8", "--encoding"),
    ("a\tX\n".encode("utf-16-le"), 1, "zero byte", "utf-16"),
    (
        format_row(1) + format_row(2) + format_row(3).replace("\t", "  "),
        3,
        "expected 10 tab-separated columns, found 1",
        "spaces and no tabs",
    ),
    ((format_row(1) + format_row(2)).replace("\t", " "), 1, "found 1", "spaces and no tabs"),
    (format_row(1) + format_row(2, columns=4), 2, "found 4", "is truncated"),
    (format_row(1) + format_row(2, columns=11), 2, "found 11", "all the columns"),
    ("1\tDer\n2\tBär\n", 1, "found 2", "global.columns"),
    (format_row(1, columns=14) + format_row(2, columns=15), 2, "15 columns, and the one above it 14", "same columns"),
    (format_row(1) + "# sent_id = 2\n" + format_row(1), 2, "a comment follows a word", "blank line is missing"),
    (
        format_row(1) + format_row(2) + format_row(1),
        3,
        "expected word 3 of the sentence, found 1",
        "blank line is missing",
    ),
    (format_row(1) + format_row(3), 2, "expected word 2 of the sentence, found 3", "missing or duplicated"),
    (format_row(1) + format_row(2) + format_row("03. Apr"), 3, "the ID is '03. Apr'", "its number"),
    (format_row("1-3") + format_row(1) + format_row(2), 1, "1-3 refers to words", "Correct the ID"),
    (format_row(1) + format_row(2, form=""), 2, "the word form is empty", "Fill in the form"),
    ("# global.columns = ID XPOS\n1\tNN\n", 1, "must name FORM", "no column twice"),
    ("# global.columns = FORM\na\n\n# global.columns = ID FORM\n1\ta\n", 4, "the columns change", "file of its own"),
    ("Der\tART\n\tNN\n", 2, "the word form is empty", "Remove the line"),
    ("Der\tART\nBär NN\nim\tAPPRART\n", 2, "expected a word, a tab and its tag", "spaces and no tabs"),
    ("Der ART\nBär NN\n", 1, "expected a word, a tab and its tag", "spaces and no tabs"),
    ("Wort\tKlasse\nDer\tART\nBär\tNN\n", 1, "does not know all its titles: Wort, Klasse", "row of titles"),
    ("Der/ART/der Bär/NN/Bär ./$./.\n", 1, "'Der/ART/der' has more parts", "with tabs"),
    ("Ja , gut\nDer/ART Bär/NN kam\n", 2, "some words have the form word/TAG", "a tab before its tag"),
    ("Der;ART\nBär;NN\n", 1, "a table with ';' between its columns", "row of titles"),
    ("Der|ART\nBär|NN\n", 1, "a table with '|' between its columns", "with tabs"),
    ("word,pos,tag\nDer,ART,ART\n", 1, "both 'pos' and 'tag' could be the xpos column", "Rename"),
    ("word,pos\nDer,ART\n3,5,CARD\n", 3, "the row has 3 cells, and the header 2", "quotation marks"),
    ('word;pos;lemma\nDer;ART;der\n";$(;"\n', 3, "the row has 1 cells, and the header 3", "quotation marks"),
    ("s_id\tword\tpos\n1\ta\tb\tNN\n", 2, "the row has 4 cells", "remove tabs"),
    ('word;pos\nDer;ART\n";$(\nBär;NN\n', 3, "not valid CSV", 'write the word " as """"'),
    ('word;pos\n"a\nb";NN\n', 2, "the form holds a line break", "Remove that character"),
    ("word;pos\nDer;ART\n;NN\n", 3, "the word form is empty, but the row has labels", "as text"),
    ("word;pos\n#NAME?;EMO\n", 2, "has turned this form into #NAME?", "as text"),
    ('""""\t$(\n","\t"$,"\n"\t$(\n', 3, "this quotation mark is unescaped", "in one way"),
    ('<?xml version="1.0"?>\n<TEI>\n<tok pos="NN">Bär</tok>\n</TEI>\n', 3, "this is XML without", "benchkit reads"),
    ('[{"tokens": ["Der", "Bär"]}]\n', 1, "this is JSON", "benchkit reads"),
    (TERMINAL.format(""), 2, "no 'word' attribute", "empty"),
    (TERMINAL.format("a & b"), 2, "not well-formed XML", "invalid token"),
    ('<?xml version="1.0" encoding="x"?>' + TERMINAL.format("a"), 1, "declared encoding", "UTF-8"),
    ('<!DOCTYPE corpus [\n<!ENTITY a "b">]>' + TERMINAL.format("&a;"), 2, "expands none", "Replace each reference"),
    ('<!DOCTYPE text [\n<!ENTITY a "b">\n]>\n<text>\n&a;\tNN\n</text>\n', 2, "expands none", "Replace each reference"),
]


@pytest.mark.parametrize(("content", "line", "cause", "remedy"), LINE_ERRORS, ids=[case[2] for case in LINE_ERRORS])
def test_line_error_reports_location_cause_and_remedy(tmp_path, content, line, cause, remedy):
    message = get_read_error(tmp_path / "gold", content)
    assert message.startswith(f"{tmp_path / 'gold'}, line {line}: ")
    assert cause in message
    assert remedy in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no words"),
        ("# only a comment\n\n", "holds no words"),
        ("# global.columns = ID FORM\n", "holds no words"),
        ("word,pos\n", "holds no words"),
        (gzip.compress(b"a\tX\n", mtime=0)[:-6], "cannot be read"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as xlsx or CSV"),
        (b"PK\x03\x04 and nothing more", "damaged xlsx workbook"),
    ],
)
def test_file_error_reports_path_and_cause(tmp_path, content, cause):
    message = get_read_error(tmp_path / "gold", content)
    assert message.startswith(str(tmp_path / "gold"))
    assert cause in message


@pytest.mark.parametrize(("invalid_line", "cause"), [(format_row(7).encode(), "found 7"), (b"\xff\n", "byte FF")])
def test_lines_are_counted_across_blocks(tmp_path, monkeypatch, invalid_line, cause):
    monkeypatch.setattr(lines, "_CHUNK_BYTES", 100)
    message = get_read_error(tmp_path / "gold", (format_row(1) + format_row(2) + "\n").encode() * 50 + invalid_line)
    assert "line 151: " in message
    assert cause in message


@pytest.mark.parametrize("encoding", ["utf-9", "hex"])
def test_unknown_encoding_is_rejected(tmp_path, encoding):
    assert f"'{encoding}' is not an encoding" in get_read_error(tmp_path / "gold", "a\tX\n", encoding=encoding)


def test_missing_path_and_invalid_directories_are_rejected(tmp_path):
    assert "is not a file, directory or catalogue corpus" in get_read_error(tmp_path / "absent")
    assert "holds no corpus file" in get_read_error(tmp_path)
    (tmp_path / "gold.tsv").write_text("Ja\tITJ\n")
    (tmp_path / "raw.txt").write_text("Ja , so ist es .\n")
    assert get_read_error(tmp_path).startswith(f"{tmp_path / 'raw.txt'} is text without labels")


def test_line_length_limit_is_enforced(tmp_path):
    message = get_read_error(tmp_path / "gold", gzip.compress(b"a\tX\n" + b"a" * 31_000_000, 1))
    assert "line 2: the line is longer than the limit of 30,000,000 characters" in message


@pytest.mark.parametrize(
    "text",
    [format_row(1) + "\n" + "".join(map(format_row, range(1, 200))), "a\tX\n\n" + "a\tX\n" * 200],
    ids=["conllu", "vertical"],
)
def test_sentence_length_limit_is_enforced(tmp_path, monkeypatch, text):
    monkeypatch.setattr(lines, "_CHUNK_BYTES", 200)
    for module in (lines, conllu, files):
        monkeypatch.setattr(module, "MAX_SENTENCE_WORDS", 100)
    assert "line 3: the sentence that starts here is longer than the limit of 100" in get_read_error(
        tmp_path / "gold", text
    )


def build_workbook(*rows, number_format=None):
    workbook = openpyxl.Workbook()
    for cells in rows:
        workbook.active.append(cells)
    if number_format:
        workbook.active["A2"].number_format = number_format
    workbook.save(data := io.BytesIO())
    return data.getvalue()


def test_file_size_limit_counts_decompressed_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_FILE_BYTES", 10_000)
    for content in (gzip.compress(b"a\tX\n" * 3000, mtime=0), build_workbook(["word", "pos"], ["a" * 20_000, "X"])):
        assert len(content) < 10_000
        assert "the limit for one file" in get_read_error(tmp_path / "gold", content)


@pytest.mark.parametrize(
    ("value", "number_format", "converted_value"),
    [
        (datetime.datetime(2020, 4, 3), None, "the date or time 2020-04-03."),
        (3.5, None, "the number 3.5."),
        (1000, "#,##0", "the number 1000."),
        (True, None, "the truth value True."),
        ("#NAME?", None, "#NAME?."),
    ],
)
def test_cell_converted_by_excel_is_rejected(tmp_path, value, number_format, converted_value):
    message = get_read_error(
        tmp_path / "gold.xlsx", build_workbook(["word", "pos"], [value, "X"], number_format=number_format)
    )
    assert f"line 2: the spreadsheet has turned this form into {converted_value}\nFormat the column as text" in message


def test_workbook_without_header_is_rejected(tmp_path):
    assert "no sheet with a header row" in get_read_error(tmp_path / "gold.xlsx", build_workbook(["Der", "ART"]))


@pytest.mark.parametrize("part", ["xl/worksheets/sheet1.xml", "xl/workbook.xml"])
def test_workbook_with_entity_declaration_is_rejected(tmp_path, part):
    path = tmp_path / "gold.xlsx"
    with (
        zipfile.ZipFile(io.BytesIO(build_workbook(["word", "pos"], ["a", "X"]))) as original,
        zipfile.ZipFile(path, "w") as modified,
    ):
        for name in original.namelist():
            modified.writestr(name, b'<!DOCTYPE x [<!ENTITY a "b">]>' * (name == part) + original.read(name))
    assert "declares an XML entity" in get_read_error(path)
