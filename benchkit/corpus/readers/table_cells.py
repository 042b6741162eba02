"""Trimming and validating the cells of a table with one word in each row, column by column."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.buffers import contains_any_byte
from benchkit.corpus.columns import Indices, convert_to_mask, replace_with_null
from benchkit.corpus.readers.cell_table import CellTable
from benchkit.corpus.readers.column_titles import STRUCTURE_COLUMNS
from benchkit.corpus.readers.delimited import QUOTE_CELLS_HINT
from benchkit.corpus.readers.fields import PADDING
from benchkit.errors import create_line_error

_FORMULA_ERROR = r"^(#(NAME\?|VALUE!|REF!|DIV/0!|N/A|NUM!|NULL!|WERT!|BEZUG!|ZAHL!)|Err:5[0-9][0-9])$"
_FORMAT_AS_TEXT_HINT = "Format the column as text, and type the value again."
_LINE_BREAK_HINT = f"Remove that character, or look for a quotation mark that is not closed. {QUOTE_CELLS_HINT}"


def remove_r_null_markers(table: CellTable, header: Sequence[str]) -> CellTable:
    """Return a table from R's udpipe without ``NA``, except as a word and as that word's lemma."""
    is_marker = convert_to_mask(pc.equal(table.values, "NA"))
    literal_rows = table.select_rows(is_marker[table.get_value_indices(header.index("token"))])
    for index in (index for index, title in enumerate(header) if title in ("token", "lemma")):
        is_marker[literal_rows.get_value_indices(index)] = False
    return replace(table, values=pc.if_else(is_marker, "", table.values))


def parse_cells(table: CellTable, names: Sequence[str], file: str) -> dict[str, pa.Array]:
    """Return the values of each column that has one of ``names``. An empty cell is null.

    Raises:
        BenchkitError: For the first row with a converted cell, a line break in a label, or labels without a form.
    """
    columns: dict[str, pa.Array] = {}
    errors: list[tuple[int, str]] = []
    for index, name in ((index, name) for index, name in enumerate(names) if name):
        cells = table.get_column(index)
        encoded = pc.dictionary_encode(cells)  # each distinct value is processed once
        distinct_values = _trim_values(encoded.dictionary, name)
        values = cells if distinct_values.equals(encoded.dictionary) else distinct_values.take(encoded.indices)
        columns[name] = pc.coalesce(columns[name], values) if name in columns else values
        if name not in STRUCTURE_COLUMNS:
            errors += _find_invalid_labels(table, index, name, distinct_values, encoded.indices.to_numpy())

    forms = columns["form"]
    if "lemma" in columns and contains_any_byte(columns["lemma"], b"_"):
        is_null_marker = pc.and_not(pc.equal(columns["lemma"], "_"), pc.equal(forms, "_").fill_null(False))
        columns["lemma"] = pc.if_else(is_null_marker, None, columns["lemma"])
    if forms.null_count:
        has_labels = reduce(pc.or_, (columns[name].is_valid() for name in columns if name not in STRUCTURE_COLUMNS))
        lacks_form = pc.and_(has_labels, forms.is_null())
        is_blank = pc.utf8_is_space(table.get_column(names.index("form")))
        columns["form"] = pc.if_else(pc.and_(lacks_form, is_blank), " ", forms)
        message = f"the word form is empty, but the row has labels.\n{_FORMAT_AS_TEXT_HINT}"
        errors += [(row, message) for row in np.flatnonzero(convert_to_mask(pc.and_not(lacks_form, is_blank)))[:1]]
    if errors:
        row, message = min(errors, key=lambda error: error[0])
        raise create_line_error(file, table.row_numbers[row], message)
    return columns


def _trim_values(cells: pa.Array, name: str) -> pa.Array:
    null_markers = ("",) if name in ("form", "lemma") else ("", "_")
    values = replace_with_null(pc.utf8_trim(cells, f"\t\n\r{PADDING}"), *null_markers)
    if name in STRUCTURE_COLUMNS:
        return pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(values)), " ")
    return values


def _find_invalid_labels(
    table: CellTable, column_index: int, name: str, distinct_values: pa.Array, codes: Indices
) -> list[tuple[int, str]]:
    """Return the first row index and the message for each kind of invalid value in one column."""
    masks = [convert_to_mask(pc.match_substring_regex(distinct_values, item)) for item in (_FORMULA_ERROR, r"[\n\t]")]
    if not (np.any(masks) or table.is_converted.any()):
        return []
    is_formula_error, has_line_break = (mask[codes] for mask in masks)
    is_converted = table.is_converted[table.get_value_indices(column_index)]
    is_converted &= convert_to_mask(distinct_values.is_valid())[codes]
    conversion_errors = [
        (row, f"the spreadsheet has turned this {name} into {distinct_values[codes[row]]}.\n{_FORMAT_AS_TEXT_HINT}")
        for row in np.flatnonzero(is_converted | is_formula_error)[:1].tolist()
    ]
    message = f"the {name} holds a line break or a tab.\n{_LINE_BREAK_HINT}"
    return conversion_errors + [(row, message) for row in np.flatnonzero(has_line_break)[:1].tolist()]
