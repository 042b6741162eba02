"""The reader for spreadsheet and CSV tables with a header row and one word in each row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.buffers import contains_any_byte
from benchkit.corpus.columns import Corpus, Indices, Mask, convert_to_mask, replace_with_null
from benchkit.corpus.readers.cell_table import CellTable, compute_mode
from benchkit.corpus.readers.cell_table import ConvertedCell as ConvertedCell
from benchkit.corpus.readers.cell_table import Row as Row
from benchkit.corpus.readers.column_selection import NO_SELECTION, ColumnSelection, list_selected_titles
from benchkit.corpus.readers.column_titles import (
    ADD_HEADER_HINT,
    MAX_TITLE_ROWS,
    STRUCTURE_COLUMNS,
    is_header,
    resolve_column_names,
)
from benchkit.corpus.readers.delimited import QUOTE_CELLS_HINT, split_cells
from benchkit.corpus.readers.lines import Text, build_sentence_columns, join_by_group, join_pieces
from benchkit.corpus.readers.table_cells import parse_cells, remove_r_null_markers
from benchkit.corpus.readers.vertical import COMMENT
from benchkit.corpus.writers.provenance import LABEL_SOURCE_FIELD, format_mark_comment
from benchkit.errors import BenchkitError, create_line_error

DELIMITERS = "\t;,"

_COMMENT_KEYS = {"document": "newdoc id", "sentence": "sent_id", "register": "register"}
_RANGE = r"^[0-9]{1,9}-[0-9]{1,9}$"
_SAMPLE_ROWS = 5000
UDPIPE_TITLES = {"doc_id", "sentence_id", "token_id", "token"}


def parse_delimited(text: Text, file: str, delimiter: str, selection: ColumnSelection = NO_SELECTION) -> Corpus:
    """Parse CSV ``text``. If ``delimiter`` is a tab, quotation marks are ordinary characters."""
    if not (parts := split_header(split_cells(join_pieces(text), file, delimiter), selection)):
        raise BenchkitError(f"{file} has no CSV header with known or specified column titles.\n{ADD_HEADER_HINT}")
    header, table = parts
    _validate_cell_counts(table, len(header[1]), file, delimiter)
    return parse_table(header, table, file, selection=selection)


def split_header(table: CellTable, selection: ColumnSelection = NO_SELECTION) -> tuple[Row, CellTable] | None:
    """Return the header and the rows after it, or None. If ``selection`` has only numbers, it may be implicit."""
    if header := find_header_row(leading_rows := table.select_rows(slice(MAX_TITLE_ROWS)).list_rows(), selection):
        return header, table.select_rows(slice(leading_rows.index(header) + 1, None))
    if not selection or list_selected_titles(selection):
        return None
    is_filled = table.match_filled_rows()
    if not (is_data := is_filled & ~_match_comment_rows(table)).any():
        return None
    return (int(table.row_numbers[is_data.argmax()]), [""] * compute_mode(table.cell_counts[is_filled])), table


def find_header_row(rows: Iterable[Row], selection: ColumnSelection = NO_SELECTION) -> Row | None:
    """Return the header among the first ``MAX_TITLE_ROWS`` rows, or None. An iterator is consumed up to it."""
    return next((row for row in islice(rows, MAX_TITLE_ROWS) if is_header(row[1], selection)), None)


def _validate_cell_counts(table: CellTable, width: int, file: str, delimiter: str) -> None:
    """Reject rows that an unquoted delimiter has made too long, or an unescaped quotation mark too short."""
    counts = table.cell_counts
    modal_width = compute_mode(np.append(width, counts[counts > 0]))  # rows may end in a delimiter
    min_width, max_width = sorted((width, modal_width))
    is_suspect = (counts > max_width) | ((counts > 0) & (counts < min_width)) | table.match_filled_rows(width)
    suspects = table.select_rows(is_suspect)
    for line, cells in suspects.select_rows(~_match_comment_rows(suspects)).list_rows():
        is_long = any(map(str.strip, cells[width:])) or (len(cells) > max_width and delimiter != "\t")
        is_short = len(cells) < min_width and any(cell.startswith(delimiter) and cell != delimiter for cell in cells)
        if is_long or is_short:
            hint = "Give every column a title, and remove tabs from cells." if delimiter == "\t" else QUOTE_CELLS_HINT
            raise create_line_error(file, line, f"the row has {len(cells)} cells, and the header {width}.\n{hint}")


def _match_comment_rows(table: CellTable) -> Mask:
    if not contains_any_byte(table.values, b"#"):
        return np.zeros(len(table), np.bool_)
    first_cells = table.get_column(0)
    is_comment = convert_to_mask(pc.starts_with(first_cells, "#"))
    is_comment[is_comment] = ~table.select_rows(is_comment).match_filled_rows(1)
    is_comment[is_comment] = [bool(re.match(COMMENT, cell)) for cell in first_cells.filter(is_comment).to_pylist()]
    return is_comment


def _match_repeated_headers(table: CellTable, titles: Sequence[str], selection: ColumnSelection) -> Mask:
    """Return a mask of the rows that repeat the header, where tables were joined."""
    is_repeated = convert_to_mask(pc.equal(table.get_column(0), titles[0]))
    is_repeated[is_repeated] = [is_header(cells, selection) for _, cells in table.select_rows(is_repeated).list_rows()]
    return is_repeated


def parse_rows(rows: Iterable[Row], file: str, register: str = "", selection: ColumnSelection = NO_SELECTION) -> Corpus:
    """Return the result of ``parse_table`` for a header row and the data rows after it."""
    header, *data_rows = rows
    return parse_table(header, CellTable.from_rows(data_rows), file, register, selection)


def parse_table(
    header: Row, table: CellTable, file: str, register: str = "", selection: ColumnSelection = NO_SELECTION
) -> Corpus:
    """Parse the data rows in ``table``. ``register`` is the default register.

    A sentence ends where the sentence, document or register changes; an empty cell in those columns repeats the
    value above. Without sentence numbers, it also ends at an empty row and where the IDs restart at 1.
    """
    header_number, titles = header
    if set(titles) >= UDPIPE_TITLES:
        table = remove_r_null_markers(table, titles)
    sample_cells = map(table.select_rows(slice(_SAMPLE_ROWS)).get_column, range(len(titles)))
    samples = [replace_with_null(pc.utf8_trim(pc.utf8_trim_whitespace(cells), "_"), "") for cells in sample_cells]
    names = resolve_column_names(titles, samples, file, header_number, selection)
    is_comment = _match_comment_rows(table)
    is_repeated_header = _match_repeated_headers(table, titles, selection) & ~is_comment
    is_data = ~(is_comment | is_repeated_header)
    data_rows = table.select_rows(is_data)
    columns = parse_cells(data_rows, names, file)

    locations = {key: columns.get(key, pa.nulls(len(data_rows), pa.string())) for key in _COMMENT_KEYS}
    locations |= {
        key: pc.fill_null_forward(values) for key, values in locations.items() if 0 < values.null_count < len(values)
    }
    locations["register"] = locations["register"].fill_null(pa.scalar(register or None, pa.string()))
    is_word = convert_to_mask(columns["form"].is_valid())
    ids = columns.get("id", pa.nulls(len(data_rows), pa.string())).filter(is_word)
    is_range = convert_to_mask(pc.match_substring_regex(ids, _RANGE))

    is_boundary = ~is_word
    is_boundary[is_word] = convert_to_mask(pc.equal(ids, "1")) & ~np.append(False, is_range)[:-1]
    is_boundary &= convert_to_mask(locations["sentence"].is_null())
    for values in locations.values():
        is_boundary |= _match_changes(values)
    boundary_counts = np.cumsum(is_boundary) + np.cumsum(is_repeated_header)[is_data]
    starts = np.flatnonzero(np.diff(boundary_counts[is_word], prepend=-1))

    start_rows = np.flatnonzero(is_word)[starts]
    start_locations = {key: values.take(start_rows) for key, values in locations.items()}
    comments = _build_comments(table, is_comment, np.flatnonzero(is_data)[start_rows], titles, start_locations)
    words = {name: values.filter(is_word) for name, values in columns.items() if name not in STRUCTURE_COLUMNS}
    corpus = Corpus.from_columns(
        {**words, "line": data_rows.row_numbers[is_word]},
        build_sentence_columns(comments, file),
        np.append(starts, len(ids)),
    )
    return _merge_multiword_rows(corpus, ids, is_range) if is_range.any() else corpus


def _match_changes(values: pa.Array) -> Mask:
    """Return a mask of the non-null ``values`` that differ from their predecessor."""
    is_changed = convert_to_mask(values.is_valid())
    if is_changed.any():
        is_changed[1:] &= ~convert_to_mask(pc.equal(values[1:], values[:-1]))
    return is_changed


def _build_comments(
    table: CellTable, is_comment: Mask, start_rows: Indices, titles: Sequence[str], locations: Mapping[str, pa.Array]
) -> pa.Array:
    """Return for each sentence the comment rows before it, its model-labelled mark and its ``locations``."""
    sentence_count = len(start_rows)
    comment_rows = np.flatnonzero(is_comment[: start_rows.max(initial=0)])
    texts = [" ".join(cell.split()) for cell in table.select_rows(comment_rows).get_column(0).to_pylist()]
    parts = [join_by_group(pa.array(texts, pa.string()), np.searchsorted(start_rows, comment_rows), sentence_count)]
    if LABEL_SOURCE_FIELD in titles:
        sources = table.select_rows(start_rows).get_column(titles.index(LABEL_SOURCE_FIELD)).to_pylist()
        parts.append(pa.array(map(format_mark_comment, sources), pa.string()))
    for key, values in locations.items():
        comments = pc.binary_join_element_wise(f"# {_COMMENT_KEYS[key]} = ", values, "")
        parts.append(pc.if_else(_match_changes(values), comments, None) if key == "document" else comments)
    lines = (pc.binary_join_element_wise("\n", part, "").fill_null("") for part in parts)
    return replace_with_null(pc.utf8_ltrim(pc.binary_join_element_wise(*lines, ""), "\n"), "")


def _merge_multiword_rows(corpus: Corpus, ids: pa.Array, is_range: Mask) -> Corpus:
    """Return ``corpus`` with each range row such as ``3-4 zum`` as the multiword token of the following word."""
    rows = np.flatnonzero(is_range[:-1])
    bounds = pc.split_pattern(ids.take(rows), "-").flatten()
    first_ids, last_ids = bounds.cast(pa.int64()).to_numpy().reshape(-1, 2).T
    lengths = last_ids - first_ids + 1
    is_token = convert_to_mask(pc.equal(bounds[::2], ids.take(rows + 1))) & (lengths > 1) & (lengths < len(ids) - rows)
    token_lengths = np.zeros(len(ids), np.int64)
    token_lengths[rows[is_token] + 1] = lengths[is_token]
    is_plain = token_lengths == 0
    return corpus.with_words(
        token_form=corpus.column("form").take(pa.array(np.arange(len(ids)) - 1, mask=is_plain)),
        token_length=pa.array(token_lengths, mask=is_plain),
    ).filter_words(np.append(is_plain[1:], True))
