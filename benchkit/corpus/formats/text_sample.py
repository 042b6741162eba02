"""The first lines of a text, with the properties that several built-in detectors test."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from benchkit.corpus.readers.column_titles import STRUCTURE_COLUMNS, get_column_name, is_header
from benchkit.corpus.readers.conll_columns import DECLARATION
from benchkit.corpus.readers.vertical import COMMENT, MARKUP, TAG
from benchkit.corpus.readers.vertical_dialects import ENTITY_TAG

_HEAD_CHARACTERS, _HEAD_ROWS, _ROW_CHARACTERS = 2**18, 500, 2000
_MIN_ROWS_FOR_COLUMNS, _MIN_ROWS_FOR_UNKNOWN_TAGS = 3, 50
_MAX_SPACE_COLUMNS = 100
COMMENT_OR_MARKUP = re.compile(f"{COMMENT}|{MARKUP}")


def read_head(pieces: Iterable[str]) -> str:
    """Return the start of a text, consuming no more of ``pieces`` than that."""
    head = ""
    for piece in pieces:
        head += piece[: _HEAD_CHARACTERS - len(head)]
        if len(head) == _HEAD_CHARACTERS:
            break
    return head


def compute_match_ratio(items: Iterable[str], predicate: Callable[[str], object]) -> float:
    """Return the fraction of ``items`` that satisfy ``predicate``, or 0 if there are none."""
    results = [bool(predicate(item)) for item in items]
    return sum(results) / max(len(results), 1)


@dataclass(frozen=True)
class TextSample:
    """The start of a text."""

    text: str

    @cached_property
    def rows(self) -> dict[int, str]:
        """The first lines that are not blank, comments or markup, by line number."""
        rows = (
            (number, line[:_ROW_CHARACTERS])
            for number, line in enumerate(self.text.split("\n"), 1)
            if line.strip() and not COMMENT_OR_MARKUP.match(line)
        )
        return dict(islice(rows, _HEAD_ROWS))

    @cached_property
    def has_tabs(self) -> bool:
        """Whether the rows are tab-separated."""
        return compute_match_ratio(self.rows.values(), lambda row: "\t" in row.lstrip()) > 0.2

    @cached_property
    def has_markup(self) -> bool:
        """Whether there are lines with the sentence or document tags of vertical text."""
        pattern = r"(?m)^ *</?(s|sentence|text|doc|p)[ >][^\t\n]*$"
        return "<" in self.text and bool(re.search(pattern, self.text))

    @cached_property
    def has_column_declaration(self) -> bool:
        """Whether there is the ``global.columns`` comment of CoNLL-U Plus."""
        return "global.columns" in self.text and bool(re.search(DECLARATION, self.text, re.MULTILINE))

    @cached_property
    def has_vertical_header(self) -> bool:
        """Whether the first row is the header of vertical text, which unlike a table has no sentence column."""
        titles = next(iter(self.rows.values()), "").split("\t")
        return is_header(titles) and (self.has_markup or not set(map(get_column_name, titles)) & set(STRUCTURE_COLUMNS))

    @cached_property
    def space_column_count(self) -> int:
        """The number of space-separated cells in over 80% of the rows, or 0 if it is not 2 to 100."""
        widths = Counter(len(row.split()) for row in self.rows.values())
        width, row_count = widths.most_common(1)[0] if widths else (0, 0)
        return (
            width if not self.has_tabs and 1 < width <= _MAX_SPACE_COLUMNS and row_count > 0.8 * len(self.rows) else 0
        )

    @cached_property
    def has_space_columns(self) -> bool:
        """Whether the rows are space-separated columns of which one holds tags, rather than sentences."""
        if not self.space_column_count or len(self.rows) < _MIN_ROWS_FOR_COLUMNS:
            return False
        rows = [cells for row in self.rows.values() if len(cells := row.split()) == self.space_column_count]
        forms, *columns = zip(*rows, strict=True)
        is_tag = re.compile(f"{TAG}|{ENTITY_TAG}").fullmatch
        if any(compute_match_ratio(column, is_tag) > 0.5 for column in columns[:3]):
            return True
        is_large = len(rows) >= _MIN_ROWS_FOR_UNKNOWN_TAGS and "\n\n" in self.text.strip()
        return is_large and any(1 < len(set(column)) < len(set(forms)) / 3 for column in columns)

    def compute_row_ratio(self, pattern: str) -> float:
        """Return the fraction of rows in which the regular expression ``pattern`` is found."""
        return compute_match_ratio(self.rows.values(), partial(re.search, pattern))
