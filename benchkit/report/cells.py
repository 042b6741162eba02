"""Format-independent text tables and number formatting, shared by the report and the terminal summary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from benchkit.report.text import ConcordanceLink, Text, WordQuery

MISSING = "n/a"
SMALL_SAMPLE_MARK = "†"
"""Marks a value whose sample is too small to be reliable."""
MAX_VALUE_COLUMNS = 8


@dataclass(frozen=True)
class TextTable:
    """A table whose first ``text_columns`` columns are left-aligned. The others are numeric and right-aligned.

    The last ``footer_rows`` rows are totals, which are excluded from sorting.
    """

    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    text_columns: int = 1
    footer_rows: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def drop_empty_columns(self) -> TextTable:
        """Return a copy without the columns in which every cell is ``MISSING``."""
        column_indices = [
            column for column in range(len(self.header)) if any(row[column] != MISSING for row in self.rows)
        ]
        header, *rows = ([row[column] for column in column_indices] for row in (self.header, *self.rows))
        return TextTable(header, rows, sum(column < self.text_columns for column in column_indices), self.footer_rows)

    def transpose_if_wide(self, title: str) -> TextTable:
        """Return the transposed table if it has more value columns than both ``MAX_VALUE_COLUMNS`` and rows.

        ``title`` becomes the header of the first column of the transposed table.
        """
        if len(self.header) - 1 <= max(MAX_VALUE_COLUMNS, len(self.rows)):
            return self
        header, *rows = zip(self.header, *self.rows, strict=True)
        return TextTable([title, *header[1:]], rows)


def _is_missing(value: object) -> bool:
    """Return whether ``value`` is None, NaN or pandas' NA, rather than a number."""
    return not isinstance(value, Real) or math.isnan(value)


def format_percent(value: Any) -> str:
    return MISSING if _is_missing(value) else f"{100 * value:.2f}"


def format_interval(low: Any, high: Any) -> str:
    """Format the confidence interval of a score in percent."""
    return MISSING if _is_missing(low) else f"{100 * low:.1f}-{100 * high:.1f}"


def format_signed_interval(low: Any, high: Any) -> str:
    """Format the confidence interval of a difference in percentage points."""
    return MISSING if _is_missing(low) else f"{format_percent(low)} to {format_percent(high)}"


def format_p_value(value: Any) -> str:
    return MISSING if _is_missing(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def format_count(value: Any) -> str:
    return MISSING if _is_missing(value) else f"{value:,.1f}".removesuffix(".0")


def format_linked_count(word_count: int, query: WordQuery) -> Text:
    """Format ``word_count``, which is the number of words that ``query`` selects, as a link unless it is 0."""
    return ConcordanceLink(format_count(word_count), query) if word_count else "0"


def format_measurement(value: Any) -> str:
    """Format ``value`` with three significant digits, never in exponent notation."""
    if _is_missing(value) or value <= 0:
        return MISSING
    exponent = int(f"{value:.2e}".partition("e")[2])  # after rounding, so that 0.09999 gives 0.100
    return f"{value:,.{max(0, 2 - exponent)}f}"
