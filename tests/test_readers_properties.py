"""Each format round-trips arbitrary words, and corrupted input raises only ``BenchkitError``."""

import csv
import io
import unicodedata
from contextlib import suppress
from xml.sax.saxutils import escape, quoteattr

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchkit

deterministic_settings = settings(derandomize=True, deadline=None, database=None, max_examples=40)

EDGE_CASE_FORMS = [
    "#tag",
    "#",
    "_",
    "<3",
    "<b>",
    "</s>",
    '"',
    "'",
    ",",
    ";",
    "/",
    "1/2",
    "a_b",
    "&amp;",
    "--",
    "1",
    "007",
]
EDGE_CASE_FORMS += ["👩‍👩‍👧", "❤️", "a\u2028b", "a\x85b", "a\xadb", "=D", "word", "null"]
characters = st.characters(categories=["L", "N", "P", "S"], exclude_characters='"')
forms_without_spaces = st.sampled_from(EDGE_CASE_FORMS) | st.text(characters, min_size=1, max_size=6).map(
    lambda text: unicodedata.normalize("NFC", text)
)
forms_with_spaces = forms_without_spaces | st.sampled_from(["New York", "10\xa0000", ": - )"])
tags = st.sampled_from(["NN", "ART", "VVFIN", "$,", "$(", "$.", "PRP$", "-LRB-"])
FIRST_SENTENCE = [("Der", "ART"), ("alte", "ADJA"), ("Bär", "NN"), ("ist", "VAFIN"), ("müde", "ADJD")]


def build_corpus_strategy(forms):
    """Return a strategy for corpora that start with ``FIRST_SENTENCE``, since symbols alone identify no format."""
    return st.lists(st.lists(st.tuples(forms, tags), min_size=1, max_size=4), max_size=3).map(
        lambda sentences: [FIRST_SENTENCE, *sentences]
    )


def create_template_writer(template, prefix="", suffix="\n", quote=str):
    def write_sentences(sentences):
        return "".join(
            prefix
            + "".join(
                template.format(s=sentence_id, i=word_id, form=quote(form), tag=tag)
                for word_id, (form, tag) in enumerate(words, 1)
            )
            + suffix
            for sentence_id, words in enumerate(sentences, 1)
        ).encode()

    return write_sentences


def build_rows(sentences):
    return [
        ["sentence", "word", "pos"],
        *([sentence_id, *word] for sentence_id, words in enumerate(sentences, 1) for word in words),
    ]


def create_csv_writer(delimiter, quoting=csv.QUOTE_MINIMAL):
    def write_sentences(sentences):
        csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(build_rows(sentences))
        return text.getvalue().encode()

    return write_sentences


def write_xlsx(sentences):
    workbook = openpyxl.Workbook()
    for row in build_rows(sentences):
        workbook.active.append(row)
        workbook.active.cell(workbook.active.max_row, 2).data_type = "s"
    workbook.save(data := io.BytesIO())
    return data.getvalue()


def write_tiger(sentences):
    write = create_template_writer('<t word={form} pos="{tag}"/>\n', "<s><terminals>", "</terminals></s>", quoteattr)
    return b"<corpus>" + write(sentences) + b"</corpus>"


WRITERS = {
    "conllu": create_template_writer("{i}\t{form}\t_\t_\t{tag}\t_\t_\t_\t_\t_\n"),
    "conllu-plus": create_template_writer("{tag}\t{form}\n", "# global.columns = XPOS FORM\n"),
    "conll-x": create_template_writer("{i}\t{form}\t_\tN\t{tag}\t_\t0\tROOT\t0\tROOT\n"),
    "conll-2009": create_template_writer("{s}_{i}\t{form}\t--\t_\t{tag}\t_\t--\t_\t0\t_\t--\t_\t_\t_\t_\n"),
    "vertical": create_template_writer("{form}\t{tag}\n"),
    "treetagger": create_template_writer("{form}\t{tag}\t{form}\n", "<s>\n", "</s>\n", escape),
    "tiger": write_tiger,
    "comma": create_csv_writer(","),
    "semicolon": create_csv_writer(";", csv.QUOTE_ALL),
    "tab": create_csv_writer("\t"),
    "quoted tab": create_csv_writer("\t", csv.QUOTE_NONNUMERIC),
    "xlsx": write_xlsx,
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "corpus"


def write_and_read(path, content):
    path.write_bytes(content)
    corpus = benchkit.read_corpus(path)
    pairs = zip(corpus.by_sentence(), corpus.by_sentence("xpos"), strict=True)
    return [list(zip(forms, labels, strict=True)) for forms, labels in pairs]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@deterministic_settings
@given(sentences=build_corpus_strategy(forms_with_spaces))
def test_round_trip_through_columns(path, write, sentences):
    assert write_and_read(path, write(sentences)) == sentences


@pytest.mark.parametrize("separator", "/_")
@deterministic_settings
@given(sentences=build_corpus_strategy(forms_without_spaces))
def test_round_trip_through_tagged_lines(path, separator, sentences):
    assert write_and_read(path, create_template_writer(f"{{form}}{separator}{{tag}} ")(sentences)) == sentences


@deterministic_settings
@given(sentences=build_corpus_strategy(forms_without_spaces))
def test_round_trip_through_tokenised_text(path, sentences):
    expected = [[(form, None) for form, _ in words] for words in sentences]
    assert write_and_read(path, create_template_writer("{form} ")(sentences)) == expected


@deterministic_settings
@given(sentences=build_corpus_strategy(forms_with_spaces))
def test_round_trip_through_the_writer(path, sentences):
    path.write_bytes(WRITERS["vertical"](sentences))
    benchkit.write_conllu(benchkit.read_corpus(path), path)
    assert write_and_read(path, path.read_bytes()) == sentences


CORRUPTING_BYTES = [
    b"",
    b"\t",
    b"\n",
    b"\n\n",
    b" ",
    b'"',
    b"#",
    b"<",
    b"/",
    b"_",
    b",",
    b"1-2",
    b"0.1",
    b"\xff",
    b"<utt>",
]


@settings(deterministic_settings, max_examples=400)
@given(
    write=st.sampled_from([*WRITERS.values(), create_template_writer("{form}/{tag} ")]),
    corruptions=st.lists(
        st.tuples(st.integers(0, 300), st.integers(0, 60), st.sampled_from(CORRUPTING_BYTES)), max_size=4
    ),
)
def test_corrupted_input_is_read_or_rejected(path, write, corruptions):
    content = write([FIRST_SENTENCE, FIRST_SENTENCE[:2]])
    for start, length, replacement in corruptions:
        content = content[:start] + replacement + content[start + length :]
    path.write_bytes(content)
    with suppress(benchkit.BenchkitError):
        corpus = benchkit.read_corpus(path)
        corpus.words.validate(full=True)
        assert (len(corpus.words), len(corpus.sentences)) == (corpus.n_words, corpus.n_sentences)
        assert corpus.lengths.min() > 0
        assert corpus.words["form"].null_count == 0
