"""Vertical text: one word on each line, optionally inside XML elements."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow.compute as pc

from benchkit.corpus.chunking import TextChunk
from benchkit.corpus.columns import Corpus, compute_true_ratio
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.formats.interface import Block
from benchkit.corpus.formats.line_based import LineBasedFormat
from benchkit.corpus.formats.text_sample import COMMENT_OR_MARKUP
from benchkit.corpus.readers.column_titles import is_header
from benchkit.corpus.readers.conllu import BLANK_LINE
from benchkit.corpus.readers.lines import Text, join_pieces
from benchkit.corpus.readers.plausibility import validate_row_widths
from benchkit.corpus.readers.vertical import (
    CWB_HEADER,
    DOCUMENT_ELEMENTS,
    MARKUP,
    SENTENCE_ELEMENTS,
    TAG,
    parse_vertical,
)
from benchkit.corpus.readers.vertical_dialects import (
    MECAB_COLUMNS,
    MECAB_FEATURES,
    PROBABILITY_CELL,
    convert_mecab_columns,
    convert_mecab_features,
    convert_probability_cells,
    convert_space_columns,
)
from benchkit.corpus.writers.vertical_xml import iter_vertical_xml
from benchkit.errors import create_line_error

_XML_TAG = re.compile(r"(?m)^ *<(/?)([A-Za-z][\w:.-]*)(?: [^\t\n]*)?(?<!/)> *$")
_MAX_WORD_LENGTH = 40
_MECAB_BOUNDARY = re.compile(r"\nEOS *\n")
_CONVERTED_COLUMNS = ("form", "xpos", "lemma")


class VerticalFormat(LineBasedFormat):
    """One word on each line, with tabs or spaces between the columns."""

    name, title = "vertical", "vertical text"
    suffixes = (".vrt", ".vert", ".tt", ".tsv", ".tab", ".txt", ".xml", ".iob", ".bio", ".mecab")
    has_columns = supports_columns = True

    def detect(self, file: CorpusFile) -> bool:
        sample = file.sample
        if sample.has_vertical_header or sample.has_tabs or not sample.rows or has_space_columns(file):
            return True
        has_sentence_breaks = sample.has_markup or "\n\n" in sample.text.strip()
        single_word_count = sum(len(row.split()) == 1 for row in sample.rows.values())
        return single_word_count > (0.6 if has_sentence_breaks else 0.9) * len(sample.rows)

    def parse_text(self, text: Text, file: CorpusFile) -> Corpus:
        columns: tuple[str, ...] = ()
        if has_space_columns(file):
            text = convert_space_columns(
                join_pieces(text), file.name, file.sample.space_column_count, COMMENT_OR_MARKUP
            )
        elif _has_mecab_rows(file, MECAB_COLUMNS):
            text, columns = text if file.columns else convert_mecab_columns(join_pieces(text)), _CONVERTED_COLUMNS
        elif is_mecab_output(file):
            text, columns = convert_mecab_features(join_pieces(text)), _CONVERTED_COLUMNS
        elif has_probability_cells(file):
            text, columns = convert_probability_cells(join_pieces(text)), _CONVERTED_COLUMNS
        return parse_vertical(text, file.name, () if file.columns else columns, selection=file.columns)

    def validate_words(self, corpus: Corpus, file: CorpusFile) -> None:
        if not (file.format_name or file.columns or has_probability_cells(file)):
            validate_row_widths(file.sample.rows, file.name)
        super().validate_words(corpus, file)

    def write(self, corpus: Corpus) -> Iterator[bytes]:
        return iter_vertical_xml(corpus)

    def get_sentence_boundary(self, file: CorpusFile) -> re.Pattern[str]:
        if is_mecab_output(file):
            return _MECAB_BOUNDARY
        element = _find_sentence_element(file.head)
        return re.compile(rf"\n *</{element}> *\n") if element else BLANK_LINE

    def split_text(self, file: CorpusFile, boundary: re.Pattern[str]) -> Iterator[TextChunk]:
        """Give each chunk the file's header and the XML elements that are open at its position."""
        header, element = _find_header(file), _find_sentence_element(file.head)
        sentence_pattern = re.compile(rf"(?ms)^ *<{element}[ >].*?^ *</{element}>")
        open_tags: dict[str, str] = {}
        for chunk in super().split_text(file, boundary):
            prefix = header * bool(chunk.lines_before) + "".join(f"{line}\n" for line in open_tags.values())
            for tag in _XML_TAG.finditer(sentence_pattern.sub("", chunk.text)) if element else ():
                open_tags.pop(tag[2], None)
                open_tags |= {} if tag[1] else {tag[2]: tag[0]}
            suffix = "".join(f"\n</{name}>" for name in reversed(open_tags))
            yield TextChunk(chunk.text, chunk.lines_before, prefix, suffix)

    def read_blocks(self, file: CorpusFile) -> Iterator[Block]:
        for block in super().read_blocks(file):
            chunk = block.chunk
            if chunk and not (file.format_name or file.columns or chunk.lines_before):
                _validate_word_column(block)
            yield replace(block, corpus=_remove_repeated_newdoc(block.corpus, chunk)) if chunk else block

    def _may_be_quoted(self, file: CorpusFile) -> bool:
        """A spreadsheet also quotes the cells of a single column, but it never separates columns with spaces."""
        return not has_space_columns(file)


def has_space_columns(file: CorpusFile) -> bool:
    """Return whether spaces separate the columns of ``file``, as in CoNLL-2000, 2002 and 2003."""
    return file.sample.has_space_columns or bool(file.columns and file.sample.space_column_count)


def is_mecab_output(file: CorpusFile) -> bool:
    """Return whether ``file`` has MeCab's comma-separated features or tab-separated columns, and ``EOS`` lines."""
    return _has_mecab_rows(file, rf"^[^\t]+{MECAB_FEATURES}|{MECAB_COLUMNS}")


def _has_mecab_rows(file: CorpusFile, row_pattern: str) -> bool:
    return "\nEOS" in file.head and file.sample.compute_row_ratio(f"^EOS *$|{row_pattern}") > 0.9


def has_probability_cells(file: CorpusFile) -> bool:
    """Return whether ``file`` is TreeTagger's output with ``-prob``."""
    return file.sample.compute_row_ratio(rf"^[^\t]+{PROBABILITY_CELL}") > 0.5


def _find_sentence_element(head: str) -> str | None:
    """Return the name of the XML element whose end tag ends a sentence, if there is one."""
    closed_elements = {name for slash, name in _XML_TAG.findall(head) if slash}
    return next((name for name in (*SENTENCE_ELEMENTS, "p", *DOCUMENT_ELEMENTS) if name in closed_elements), None)


def _find_header(file: CorpusFile) -> str:
    """Return the line that names the columns, or an empty string."""
    head, separator = file.head, None if has_space_columns(file) else "\t"
    first_row = next((line for line in head.split("\n") if line.strip() and not re.match(f"#|{MARKUP}", line)), "")
    declaration = CWB_HEADER.search(head, 0, 4096)
    return (
        f"{declaration[0]}\n" if declaration else f"{first_row}\n" * is_header(first_row.split(separator), file.columns)
    )


def _remove_repeated_newdoc(corpus: Corpus, chunk: TextChunk) -> Corpus:
    """Return ``corpus`` without a document start that comes only from ``chunk.prefix``."""
    if not (chunk.prefix and corpus.n_words):
        return corpus
    preceding_lines = chunk.text.split("\n", corpus.column("line")[0].as_py() - chunk.lines_before - 1)[:-1]
    first_comments, *other_comments = corpus.sentences["comments"].to_pylist()
    document_start = rf" *<({'|'.join(DOCUMENT_ELEMENTS)})[ >]|# *newdoc"
    if not first_comments or any(re.match(document_start, line) for line in preceding_lines):
        return corpus
    return corpus.with_sentences(comments=[re.sub(r"^# newdoc.*\n?", "", first_comments) or None, *other_comments])


def _validate_word_column(block: Block) -> None:
    """Reject tab-separated text whose first column holds IDs, tags or whole posts."""
    forms = block.corpus.column("form")
    is_not_word = pc.match_substring_regex(forms, rf" |^([0-9]+|{TAG})$|.{{{_MAX_WORD_LENGTH}}}")
    if len(forms) > 1 and compute_true_ratio(is_not_word) > 0.7:
        raise create_line_error(
            block.file,
            block.corpus.column("line")[0].as_py(),
            "this looks like vertical text, but its first column holds no words.\n"
            "Extract the column that has the text, or specify --format or --columns.",
        )
