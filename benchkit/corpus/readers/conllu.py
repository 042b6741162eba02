"""The reader for files with numbered words: CoNLL-U, CoNLL-U Plus, CoNLL-X and CoNLL-2009."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchkit.corpus.buffers import build_string_array, build_validity_bitmap, get_string_buffers, reserve_capacity
from benchkit.corpus.columns import Corpus, Indices, convert_to_mask
from benchkit.corpus.readers import conllu_scanner as scanner
from benchkit.corpus.readers.column_selection import NO_SELECTION, ColumnSelection, resolve_selection
from benchkit.corpus.readers.column_titles import PREDICTED_COLUMNS
from benchkit.corpus.readers.conll_columns import (
    CONLLU,
    ColumnLayout,
    convert_to_conllu_columns,
    detect_layout,
    parse_declared_layout,
)
from benchkit.corpus.readers.fields import SAVE_WITH_TABS_HINT, Lines
from benchkit.corpus.readers.lines import (
    MAX_SENTENCE_WORDS,
    Text,
    build_sentence_columns,
    create_sentence_length_error,
    get_pieces,
    join_by_group,
)
from benchkit.errors import BenchkitError, create_line_error
from benchkit.kernels.loader import run_or_interpret

_PIECES_PER_BLOCK = 16
_MEMORY_RELEASE_MIN_WORDS = 10_000
"""After a smaller file, Arrow's memory pool is retained for the next file."""
_INTERPRETED_BYTES_PER_SECOND = 3_000_000
BLANK_LINE = re.compile(r"\n[ \t\xa0]*\n")
_BLANK_LINE_BYTES = re.compile(rb"\n(?:[ \t]|\xc2\xa0)*\n")
_INDENT = re.compile("^[\ufeff ]+", re.MULTILINE)  # files joined by `cat` keep their byte-order marks
_DECLARATION_LINE = re.compile(rb"(?m)^(?:\xef\xbb\xbf| )*+(#[\t\f\r ]*global\.columns[\t\f\r ]*=.*)")
_ROW = re.compile(rb"(?m)^(?:\xef\xbb\xbf| )*+(?!#|(?!\r)(?:[\t\f\r ]|\xc2\xa0)*+$)(.*)")
_MISSING_BLANK_LINE_HINT = "A blank line is missing: one must follow each sentence."
_NUMBERING_HINTS = {0: "Number the words of each sentence from 1.", 1: _MISSING_BLANK_LINE_HINT}
_DECLARE_COLUMNS_HINT = (
    "If the file has other columns, pass --columns form=2,xpos=3 with their numbers, or name them in a first line "
    "such as: # global.columns = ID FORM XPOS"
)


def parse_conllu(
    text: Text, file: str, *, without_labels: bool = False, selection: ColumnSelection = NO_SELECTION
) -> Corpus:
    """Return the result of ``parse_conllu_bytes`` for a decoded ``text``."""
    pieces = map(str.encode, get_pieces(text))
    return parse_conllu_bytes(pieces, file, without_labels=without_labels, selection=selection)


def parse_conllu_bytes(
    pieces: Iterable[bytes], file: str, *, without_labels: bool = False, selection: ColumnSelection = NO_SELECTION
) -> Corpus:
    """Parse a CoNLL file. The column layout and the word IDs are validated; trees are optional and are not.

    Args:
        pieces: The content of the file in valid UTF-8, in pieces that each end with a line.
        file: The file name, for errors and for the default register and document names.
        without_labels: Whether to read only FORM and MISC and no comments, which is faster. CoNLL-2009 is always
            read completely.
        selection: The columns that the user specified, which replace those of the layout.

    Returns:
        The sentences of the file.

    Raises:
        BenchkitError: A line is invalid, or a sentence exceeds ``MAX_SENTENCE_WORDS``.
    """
    reader = _Reader(file, selection, without_labels=without_labels)
    for block in reader.split_blocks(pieces):
        reader.add_block(block)
    corpus = reader.build_corpus()
    if corpus.n_words > _MEMORY_RELEASE_MIN_WORDS:
        pa.default_memory_pool().release_unused()
    return corpus


class _Reader:
    """Accumulates the columns of a file block by block, so that the whole text is never in memory."""

    def __init__(self, file: str, selection: ColumnSelection, *, without_labels: bool) -> None:
        self._selection = selection
        self._file = file
        self._without_labels = without_labels
        self._layout: ColumnLayout | None = None
        self._is_declared = False
        self._column_names: list[str] = []
        self._selected_names: list[str] = []
        self._output = scanner.ScanOutput(
            counts=np.zeros(scanner.MAX_FIELD_COUNT + 1, np.int64),
            text=np.zeros((0, 0), np.uint8),
            sizes=np.zeros(0, np.int64),
            offsets=np.zeros((0, 0), np.int32),
            line_numbers=np.zeros((0, 0), np.int64),
            integers=np.zeros((0, 0), np.int64),
            violations=np.zeros((scanner.EMPTY_FORM + 1, 3), np.int64),
        )
        self._counts = self._output.counts
        self._field_starts = np.zeros((0, 0), np.int32)

    @property
    def _is_skipping_labels(self) -> bool:
        return self._without_labels and not (self._layout and self._layout.allows_extra_columns)

    def split_blocks(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the text of ``pieces`` in blocks that end with a blank line and the scanner's padding."""
        buffer: list[bytes] = []
        padding = b"\n" * scanner.PADDING_BYTES
        lines_since_blank = 0
        for piece in pieces:
            blank = _BLANK_LINE_BYTES.search(piece)
            if blank and len(buffer) >= _PIECES_PER_BLOCK:
                yield b"".join([*buffer, piece[: blank.end()], padding])
                buffer, piece = [], piece[blank.end() :]
            buffer.append(piece)
            lines_since_blank = 0 if blank else lines_since_blank + piece.count(b"\n")
            if lines_since_blank > MAX_SENTENCE_WORDS:
                text = b"".join([b"\n", *buffer])
                last_blank = max((blank.end() for blank in _BLANK_LINE_BYTES.finditer(text)), default=1)
                line = self._counts[scanner.LINE_COUNT] + text.count(b"\n", 0, last_blank)
                raise create_sentence_length_error(self._file, int(line))
        yield b"".join([*buffer, b"\n\n", padding])

    def add_block(self, block: bytes) -> None:
        lines_before, is_first = int(self._counts[scanner.LINE_COUNT]), not self._counts[scanner.SENTENCE_COUNT]
        first_row = _ROW.search(block)
        if not self._layout and b"global.columns" in block:
            # A later declaration does not describe the rows before it.
            self._apply_declarations(block[: first_row.start()] if first_row else block, lines_before)
        if not self._layout and first_row:
            self._layout = detect_layout(first_row[1].decode())
        layout = self._layout or CONLLU
        scan_layout = self._build_scan_layout(layout)
        self._reserve_capacity(len(block), scan_layout)
        self._counts[[scanner.DECLARATION_COUNT, scanner.MAX_FIELD_COUNT]] = 0
        arguments = np.frombuffer(block, np.uint8), scan_layout, self._field_starts[0], self._output
        run_or_interpret(scanner.scan_block, *arguments, interpreted_seconds=len(block) / _INTERPRETED_BYTES_PER_SECOND)
        if self._counts[scanner.DECLARATION_COUNT]:
            self._apply_declarations(block, lines_before)
        if not first_row:
            return

        first_line = lines_before + block.count(b"\n", 0, first_row.start()) + 1
        for rule, (line, *numbers) in enumerate(self._output.violations.tolist()):
            if rule == scanner.EMPTY_FORM:  # a selected form column that does not exist is empty too
                column_count = int(self._counts[scanner.MAX_FIELD_COUNT])
                resolve_selection(self._selection, layout.names, column_count, self._file, first_line)
            if line:
                row = split_unindented_lines(block.split(b"\n")[line - lines_before - 1])
                cause = _format_violation(rule, row, numbers, layout, is_first_row=is_first and line == first_line)
                raise create_line_error(self._file, line, cause)

    def build_corpus(self) -> Corpus:
        output, (word_count, sentence_count, non_word_count) = self._output, self._counts.tolist()[:3]
        columns = [
            build_string_array(output.offsets[index, : word_count + 1], output.text[index])
            for index in range(scanner.FIRST_WORD_COLUMN, len(output.sizes))
        ]
        words: dict[str, Any] = {}
        if self._layout and word_count:
            words = dict(zip(self._column_names, columns, strict=False))
            if not (self._is_declared or self._is_skipping_labels):
                words = convert_to_conllu_columns(words, self._layout)
            has_predictions = not words.keys().isdisjoint(PREDICTED_COLUMNS.values())
            for name, column in zip(self._selected_names, columns[len(self._column_names) :], strict=True):
                words[name] = column
                if has_predictions and name in PREDICTED_COLUMNS:
                    words[PREDICTED_COLUMNS[name]] = column
            words["line"] = output.line_numbers[0, :word_count]
            if "misc" in words and "norm" not in words and not self._is_skipping_labels:
                words |= _extract_norm_column(words["misc"])
        # ``from_columns`` restores the empty standard columns, which then share their memory.
        words = {
            name: column
            for name, column in words.items()
            if name not in CONLLU.names or column.null_count < len(column)
        }
        if self._layout and non_word_count:
            lines = Lines(output.text[scanner.NON_WORDS, : output.sizes[scanner.NON_WORDS]].tobytes())
            word_indices, lengths = output.integers[[scanner.NON_WORD_INDEX, scanner.NON_WORD_LENGTH], :non_word_count]
            words |= _build_non_word_columns(
                word_indices, lengths, _format_standard_columns(lines, self._layout), word_count
            )
        offsets = output.integers[scanner.SENTENCE_END, : sentence_count + 1].copy()
        if self._is_skipping_labels:
            return Corpus.from_columns(words, {}, offsets)
        comment_offsets = output.offsets[scanner.COMMENTS, : sentence_count + 1]
        comments = build_string_array(comment_offsets, output.text[scanner.COMMENTS])
        return Corpus.from_columns(words, build_sentence_columns(comments, self._file), offsets)

    def _apply_declarations(self, block: bytes, lines_before: int) -> None:
        line_number, position = lines_before + 1, 0
        for match in _DECLARATION_LINE.finditer(block):
            line_number, position = line_number + block.count(b"\n", position, match.start()), match.start()
            layout = parse_declared_layout(match[1].decode(), self._file, line_number)
            if self._layout not in (None, layout):
                raise create_line_error(
                    self._file, line_number, "the columns change here.\nPut each layout in a file of its own."
                )
            self._layout, self._is_declared = layout, layout != CONLLU

    def _build_scan_layout(self, layout: ColumnLayout) -> scanner.ScanLayout:
        """Select the fields to store, and record their names: first those of ``layout``, then the user's."""
        names, selected_fields = layout.names, {}
        with suppress(BenchkitError):  # ``add_block`` raises it, unless another error has precedence
            selected = resolve_selection(self._selection, names, sys.maxsize, self._file, 0)
            selected_fields = {name: index for index, name in selected.items()}
        stored_names = {"form", "misc"} if self._is_skipping_labels else set(names) - {"id"}
        fields = {name: index for index, name in enumerate(names) if name in stored_names}
        fields["form"] = selected_fields.pop("form", fields["form"])
        self._column_names, self._selected_names = list(fields), list(selected_fields)
        modes = {"form": scanner.LITERAL, "lemma": scanner.LEMMA}
        columns = [(index, modes.get(name, scanner.NULLABLE)) for name, index in fields.items()]
        return scanner.ScanLayout(
            field_count=len(names),
            allows_extra_fields=layout.allows_extra_columns,
            id_field=names.index("id") if "id" in names else -1,
            form_field=names.index("form"),
            selected_form_field=fields["form"],
            stores_comments=not self._is_skipping_labels,
            columns=np.array([*columns, *((index, scanner.NULLABLE) for index in selected_fields.values())], np.int64),
        )

    def _reserve_capacity(self, byte_count: int, layout: scanner.ScanLayout) -> None:
        """Make room for a block of ``byte_count`` bytes, since the scanner does not check its indices."""
        output, (word_count, sentence_count, non_word_count) = self._output, self._counts.tolist()[:3]
        column_count = scanner.FIRST_WORD_COLUMN + len(layout.columns)
        sizes = [*output.sizes.tolist(), *[0] * column_count][:column_count]
        row_count = byte_count // layout.field_count + 2  # a stored row has at least a byte for each field
        word_offset_counts = [size and word_count + 1 for size in sizes[scanner.FIRST_WORD_COLUMN :]]
        self._field_starts = reserve_capacity(self._field_starts, [0], byte_count + 2)
        self._output = output._replace(
            text=reserve_capacity(output.text, sizes, byte_count),
            sizes=np.array(sizes, np.int64),
            offsets=reserve_capacity(
                output.offsets, [sentence_count + 1, word_count + 1, *word_offset_counts], row_count
            ),
            line_numbers=reserve_capacity(output.line_numbers, [word_count], row_count),
            integers=reserve_capacity(output.integers, [sentence_count + 1, *[non_word_count] * 3], row_count),
        )


def _format_violation(rule: int, row: Lines, numbers: list[int], layout: ColumnLayout, *, is_first_row: bool) -> str:
    """Return the error message for the single line in ``row``, with the ``numbers`` that the scanner recorded."""
    word_id = ""
    if "id" in layout.names:
        word_id = row.get_field(np.zeros(1, np.int64), layout.names.index("id"), literal=True)[0].as_py() or ""
    if "\t" not in row[0].strip() and " " in row[0].strip():
        column_hint = SAVE_WITH_TABS_HINT
    elif is_first_row:
        column_hint = _DECLARE_COLUMNS_HINT
    else:
        column_hint = "Give every word all the columns, with _ for no value. A file that ends here is truncated."
    return {
        scanner.UNEQUAL_COLUMN_COUNTS: f"this word has {numbers[0]} columns, and the one above it {numbers[1]}.\n"
        "Give the words of a sentence the same columns.",
        scanner.WRONG_COLUMN_COUNT: f"expected {len(layout.names)} tab-separated columns, found {numbers[0]}.\n"
        + column_hint,
        scanner.MISPLACED_COMMENT: f"a comment follows a word.\n{_MISSING_BLANK_LINE_HINT}",
        scanner.INVALID_ID: f"the ID is '{word_id}', not a number such as 3, 3-4 or 3.1.\n"
        "Start each word's line with its number, and each comment with #.",
        scanner.UNEXPECTED_ID: f"expected word {numbers[0]} of the sentence, found {word_id}.\n"
        + _NUMBERING_HINTS.get(numbers[1], "A line is missing or duplicated, or a blank line is misplaced."),
        scanner.MISSING_WORDS: f"{word_id} refers to words that its sentence does not have.\n"
        "Correct the ID, or add the words.",
        scanner.EMPTY_FORM: "the word form is empty.\nFill in the form, or remove the line.",
    }[rule]


def _format_standard_columns(lines: Lines, layout: ColumnLayout) -> pa.Array:
    """Return ``lines`` with the ten columns of CoNLL-U."""
    rows = np.arange(len(lines))
    if layout == CONLLU:
        return pc.utf8_rtrim_whitespace(lines.get_lines(rows))
    fields = lines.get_columns(rows, layout.names)
    return pc.binary_join_element_wise(
        *(fields[name].fill_null("_") if name in fields else "_" for name in CONLLU.names), "\t"
    )


def _build_non_word_columns(word: Indices, length: Indices, text: pa.Array, word_count: int) -> dict[str, pa.Array]:
    """Return the ``Corpus.words`` columns for the lines ``text`` of multiword tokens and empty nodes (length 0)."""
    is_token = length > 0
    tokens = Lines("\n".join(text.filter(is_token).to_pylist()).encode())
    names = [name if name in ("form", "misc") else "" for name in CONLLU.names]
    fields = tokens.get_columns(np.arange(is_token.sum()), names) | {"length": pa.array(length[is_token])}
    node_words, group = np.unique(word[~is_token], return_inverse=True)
    nodes = join_by_group(text.filter(~is_token), group, len(node_words))
    token_columns = {f"token_{name}": (fields[name], word[is_token]) for name in ("form", "length", "misc")}
    return {
        name: _scatter_values(values, indices, word_count)
        for name, (values, indices) in (token_columns | {"empty_nodes": (nodes, node_words)}).items()
        if values.null_count < len(values)
    }


def _scatter_values(values: pa.Array, indices: Indices, length: int) -> pa.Array:
    """Return an array of ``length`` elements with ``values`` at the ascending ``indices`` and null elsewhere.

    Of several values with one index, the last is kept.
    """
    is_kept = np.diff(indices, append=length) > 0
    values, indices = values.filter(is_kept), indices[is_kept]
    has_value = np.zeros(length, np.bool_)
    has_value[indices] = convert_to_mask(values.is_valid())
    if pa.types.is_string(values.type):
        offsets, data = get_string_buffers(values)
        sizes = np.zeros(length + 1, np.int32)
        sizes[indices + 1] = np.diff(offsets)
        contents: list[NDArray[Any]] = [np.cumsum(sizes, out=sizes), data]
    else:
        contents = [np.zeros(length, np.int64)]
        contents[0][indices] = values.to_numpy()
    return pa.Array.from_buffers(values.type, length, [build_validity_bitmap(has_value), *map(pa.py_buffer, contents)])


def split_unindented_lines(text: bytes) -> Lines:
    lines = Lines(text)
    return Lines(_INDENT.sub("", text.decode()).encode()) if lines.match_first_byte("\ufeff ").any() else lines


def _extract_norm_column(misc: pa.Array) -> dict[str, pa.Array]:
    """Return the ``norm`` column from the ``Norm`` entries of ``misc``, if any. CoNLL-U escapes ``|`` as ``\\p``."""
    if not re.search(b"Norm=", get_string_buffers(misc)[1].data):
        return {}
    (values,) = pc.extract_regex(misc, r"(?:^|\|)Norm=(?P<value>[^|]+)").flatten()
    return {"norm": pc.replace_substring(values, r"\p", "|")}
