"""Removing the quotation marks that a spreadsheet adds to cells when it saves tab-separated text."""

import re
from collections.abc import Iterable, Iterator

from benchkit.errors import create_line_error

_QUOTED_CELL = re.compile(r'"(?<![^\t\n]")(?!\n)((?:[^"\t]|"")*+)"(?![^\t\n])')
"""A cell may span lines. A quotation mark that is alone at the end of its line is a word, and opens no cell."""
_QUOTED_LINE = re.compile(r'"(?<![^\n]")((?:[^"\n]|"")*+)"(?![^\n])')
"""The cell of a text with one column. There, quotation marks on different lines enclose a quotation of many words."""
_NEEDS_QUOTES = re.compile(r'[",;]|\w\n+\w')
_MIXED_QUOTING_MESSAGE = (
    "this quotation mark is unescaped, but other cells have spreadsheet quoting.\n"
    "Save the whole file in one way: as CSV or xlsx, or with tabs and no quoting."
)


def unquote_cells[Piece: (str, bytes)](pieces: Iterable[Piece], file: str) -> Iterator[Piece]:
    """Yield the ``pieces`` of a tab-separated text, as strings or in UTF-8, without spreadsheet quoting.

    In a corpus, ``"`` is a word. A text therefore counts as quoted only if all quotation marks enclose whole cells,
    and either a cell requires quoting or most lines have it. The first piece with evidence for or against decides.
    """
    is_quoted: bool | None = None
    line = 1
    for piece in pieces:
        if is_quoted is False:
            yield piece
            continue
        result = piece
        if b'"' in piece if isinstance(piece, bytes) else '"' in piece:
            text = piece.decode() if isinstance(piece, bytes) else piece
            is_quoted = _detect_quoting(text, file, line, is_quoted)
            if is_quoted:
                text = _select_cell_pattern(text).sub(lambda cell: cell[1].replace('""', '"').replace("\n", " "), text)
                result = text.encode() if isinstance(piece, bytes) else text
        yield result
        line += piece.count(b"\n") if isinstance(piece, bytes) else piece.count("\n")


def _select_cell_pattern(text: str) -> re.Pattern[str]:
    return _QUOTED_CELL if "\t" in text else _QUOTED_LINE


def _detect_quoting(text: str, file: str, first_line: int, was_quoted: bool | None) -> bool | None:
    """Return whether the file is quoted, or None if neither ``text`` nor the preceding pieces have evidence."""
    cell_pattern = _select_cell_pattern(text)
    cells = cell_pattern.findall(text)
    remainder = cell_pattern.sub(lambda cell: "\n" * cell[0].count("\n"), text)
    is_frequent = len(cells) >= sum(1 for row in text.split("\n") if row.strip())
    has_quoting_evidence = is_frequent or any(map(_NEEDS_QUOTES.search, cells))
    if '"' not in remainder:
        return has_quoting_evidence or was_quoted
    if was_quoted or (has_quoting_evidence and len(cells) > remainder.count('"')):
        line = first_line + remainder.count("\n", 0, remainder.index('"'))
        raise create_line_error(file, line, _MIXED_QUOTING_MESSAGE)
    return False
