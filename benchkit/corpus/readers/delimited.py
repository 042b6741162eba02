"""Splitting CSV text into cells.

``pyarrow.csv`` requires rows of equal length, accepts unbalanced quotation marks and reports no line numbers. It
therefore parses only the lines that match the pattern of a regular row, and ``csv`` parses the others.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.buffers import get_string_buffers
from benchkit.corpus.columns import Mask, convert_to_mask
from benchkit.corpus.readers.cell_table import CellTable, Row, compute_mode
from benchkit.corpus.readers.lines import split_lines
from benchkit.errors import create_line_error

QUOTE_CELLS_HINT = 'Put quotation marks around a cell that holds the separator, and write the word " as """".'

_SAMPLE_ROW_COUNT = 200
_MAX_REGULAR_WIDTH = 256
"""RE2 limits the repetition count of a pattern."""


def split_rows(text: str, file: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows of CSV ``text``, each with the number of its first line."""
    return ((number, cells) for number, cells, _ in _parse_lines(io.StringIO(text), 1, file, delimiter))


def split_cells(text: str, file: str, delimiter: str) -> CellTable:
    """Return the rows of ``split_rows`` as a table. If ``delimiter`` is a tab, quotation marks are ordinary text."""
    lines = split_lines(text)
    lines = lines if lines[-1].as_py() else lines[:-1]
    sample = islice(_parse_lines(_iter_lines(lines, 0), 1, file, delimiter), _SAMPLE_ROW_COUNT)
    width = min(compute_mode(np.array([len(cells) for _, cells, _ in sample if cells] or [1])), _MAX_REGULAR_WIDTH)
    lengths = pc.binary_length(lines).to_numpy()
    is_regular = _match_regular_lines(lines, delimiter, width) & (lengths > 0) & (lengths < csv.field_size_limit())
    irregular_rows, is_row_start = _parse_irregular_lines(lines, ~is_regular & (lengths > 0), file, delimiter)
    is_regular &= is_row_start

    irregular = CellTable.from_rows(irregular_rows)
    regular_count = int(is_regular.sum())
    regular_values = _parse_regular_lines(lines.filter(is_regular), delimiter, width) if regular_count else []
    values = pa.concat_arrays([*regular_values, irregular.values])
    cell_counts, starts = is_regular * width, np.cumsum(is_regular) - 1
    cell_counts[irregular.row_numbers - 1] = irregular.cell_counts
    starts[irregular.row_numbers - 1] = irregular.starts + regular_count * width
    strides = np.where(is_regular, regular_count, 1)
    table = CellTable(values, np.zeros(len(values), np.bool_), np.arange(len(lines)) + 1, cell_counts, starts, strides)
    return table.select_rows(is_row_start)


def _match_regular_lines(lines: pa.Array, delimiter: str, width: int) -> Mask:
    """Return a mask of the complete rows of ``width`` cells, without the leading spaces that only ``csv`` skips."""
    offsets, data = get_string_buffers(lines)
    delimiter_indices = np.flatnonzero(data == ord(delimiter))
    is_regular: Mask = np.diff(np.searchsorted(delimiter_indices, offsets - offsets[0])) == width - 1
    # Only a line with one of these bytes needs the pattern. The last starts a byte-order mark.
    special_indices = np.flatnonzero(reduce(np.logical_or, (data == byte for byte in b' "\r\xef')))
    is_special = np.zeros(len(lines), np.bool_)
    is_special[np.searchsorted(offsets - offsets[0], special_indices, "right") - 1] = True
    quote, quoted_cell = ("", "") if delimiter == "\t" else ('"', '|"(?:[^"]|"")*"')
    cell = rf"(?:[^ \r\x{{feff}}{quote}{delimiter}][^\r{delimiter}]*{quoted_cell})?"
    pattern = f"^{cell}(?:{delimiter}{cell}){{{width - 1}}}$"
    is_regular[is_special] = convert_to_mask(pc.match_substring_regex(lines.filter(is_special), pattern))
    return is_regular


def _parse_regular_lines(lines: pa.Array, delimiter: str, width: int) -> list[pa.Array]:
    """Return the cells of ``lines`` in column-major order."""
    import pyarrow.csv  # deferred, since every command imports this module to detect the format

    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=delimiter != "\t" and '"'),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [chunk for column in table.columns for chunk in column.chunks]


def _parse_irregular_lines(lines: pa.Array, is_irregular: Mask, file: str, delimiter: str) -> tuple[list[Row], Mask]:
    """Return the rows that start at an irregular line, and a mask of the lines that do not continue a quoted cell."""
    rows: list[Row] = []
    is_row_start, next_index = np.ones(len(lines), np.bool_), 0
    for index in np.flatnonzero(is_irregular).tolist():
        if index < next_index:
            continue
        for number, cells, next_index in _parse_lines(_iter_lines(lines, index), index + 1, file, delimiter):
            rows.append((number, cells))
            is_row_start[number:next_index] = False
            if next_index == len(lines) or not is_irregular[next_index]:
                break
    return rows, is_row_start


def _iter_lines(lines: pa.Array, first_index: int) -> Iterator[str]:
    return (f"{lines[index].as_py()}\n" for index in range(first_index, len(lines)))


def _parse_lines(
    lines: Iterable[str], first_number: int, file: str, delimiter: str
) -> Iterator[tuple[int, list[str], int]]:
    """Yield for each row the number of its first line, its cells and the number of its last line."""
    quote = None if delimiter == "\t" else '"'
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True)
    number = first_number
    try:
        for cells in reader:
            yield number, cells, first_number + reader.line_num - 1
            number = first_number + reader.line_num
    except csv.Error as error:
        raise create_line_error(file, number, f"this is not valid CSV: {error}.\n{QUOTE_CELLS_HINT}") from error
