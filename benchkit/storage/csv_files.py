"""Reading and writing CSV files, with text escaped against spreadsheet formula injection."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchkit.filesystem import write_atomically
from benchkit.schema.tables import Row, convert_to_columns

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_PREFIXES = ("=", "+", "-", "@", "'")
"""A spreadsheet evaluates a cell with such a prefix as a formula, so the cell is escaped with an apostrophe."""
_COUNT_COLUMNS = ("correct", "total")
"""These are written without ".0". Only feature and F1 counts are fractional."""


def format_csv(table: pd.DataFrame) -> str:
    """Return ``table`` as CSV text, with formula prefixes escaped."""
    return _format_columns(convert_to_columns(table))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_atomically(path, format_csv(table))


def write_csv_rows(rows: Sequence[Row], column_names: Iterable[str], path: Path) -> None:
    """Write the same file as ``write_csv`` from ``rows``, in which a missing value is None."""
    write_atomically(path, _format_columns({name: [row[name] for row in rows] for name in column_names}))


def _format_columns(columns: Mapping[str, Sequence[Any]]) -> str:
    cells = [
        map(_format_count if name in _COUNT_COLUMNS else _escape_formula, values) for name, values in columns.items()
    ]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue()


def _format_count(value: float | None) -> str:
    return f"{math.nan if value is None else value:.15g}"


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value


def read_csv(path: Path, dtypes: Mapping[str, str]) -> pd.DataFrame:
    """Read the columns in ``dtypes``, in that order and with those dtypes, from a file that ``write_csv`` wrote."""
    import pandas as pd

    # Floats are read as strings and converted afterwards, which preserves the last digit.
    parse_dtypes = {column: "string" if dtype == "float64" else dtype for column, dtype in dtypes.items()}
    rows = pd.read_csv(path, usecols=list(dtypes), dtype=parse_dtypes, keep_default_na=False, na_values=[""])
    table = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
    text_columns = (name for name, dtype in dtypes.items() if len(table) and dtype == "string")
    return table.assign(**{name: table[name].str.removeprefix("'") for name in text_columns})
