"""The format of a review sheet, shared by its writer and reader: column titles, word IDs and cell escaping."""

import re

from pydantic import BaseModel, Field

from benchkit.corpus.columns import Corpus

ID_COLUMN, WORD_COLUMN, TAG_COLUMN = "ID", "Word", "Tag"
ABOUT_WORKSHEET = "About"
MAX_WORDS = 2**20 - 1
"""Excel's row limit, minus the header row."""

_MAX_CELL_LENGTH = 250
"""Far below Excel's limit of 32,767 characters per cell, and sufficient for reading."""
_CONTROL_PICTURES = {code: 0x2400 + code for code in range(0x20)} | {0x7F: 0x2421, 0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}
_NEEDS_ESCAPING = re.compile("[\x00-\x1f\x7f\ufffe\uffff]|_x")
_XLSX_ESCAPE_START = re.compile("_(?=x[0-9A-Fa-f]{1,4}_)")
_ID_PATTERN = re.compile(r"w([0-9]{1,12})-([0-9a-f]{8})")


class SheetMetadata(BaseModel, frozen=True):
    """The export options. The ``About`` worksheet has one row per field, so that importing needs no options."""

    text: str | None = None
    taggers: str | None = None
    skipped: str | None = None
    gold: str | None = None
    systems: str | None = None
    level: str | None = None
    tagset: str | None = None
    rules: str | None = None
    nbest: int | None = Field(default=None, ge=2)
    threshold: float | None = Field(default=None, ge=0, le=1)


def hash_text(corpus: Corpus) -> str:
    """Return a short hash of the word forms and sentence boundaries of ``corpus``."""
    return corpus.digest("form")[:8]


def format_word_id(word_index: int, text_hash: str) -> str:
    """Return an ID that sorts in text order, and identifies the text of its row by ``text_hash``."""
    return f"w{word_index + 1:07}-{text_hash}"


def parse_id(cell: str) -> tuple[int, str] | None:
    """Return the word index and the text hash in ``cell``, or None if it is not a valid ID."""
    match = _ID_PATTERN.fullmatch(cell.strip().lower())
    return (int(match[1]) - 1, match[2]) if match and int(match[1]) else None


def escape_cell_text(text: str, max_length: int = _MAX_CELL_LENGTH, *, keep_end: bool = False) -> str:
    """Return ``text`` truncated to ``max_length``, with Unicode control pictures for control characters.

    Sequences such as ``_x0041_`` are escaped, because a spreadsheet would decode them. ``keep_end`` truncates the
    start instead of the end.
    """
    if len(text) > max_length:
        text = "…" + text[-max_length:] if keep_end else text[:max_length] + "…"
    return (
        _XLSX_ESCAPE_START.sub("_x005F_", text.translate(_CONTROL_PICTURES)) if _NEEDS_ESCAPING.search(text) else text
    )


def normalise_cell_text(cell: str) -> str:
    """Remove what editing may change in ``cell``: whitespace, zero-width characters and xlsx escapes."""
    return re.sub("[\\s\u200b\ufeff]|x005[Ff]_", "", cell)
