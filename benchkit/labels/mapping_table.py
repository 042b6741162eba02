"""Reading a two-column table of system labels and gold tags as a mapping."""

import csv
import re
from pathlib import Path

from benchkit.errors import BenchkitError
from benchkit.labels.tag_rules import TagMapping

_TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".map")
_TOML_STATEMENT = re.compile(rb"(?m)^\s*(\[\[\w+\]\]|(extends|rewrite|accept|merge|tagset)\s*=\s*[\"'\[])")
_HEADERS = {("from", "to"), ("system", "gold"), ("source", "target")}


def is_mapping_table(path: Path) -> bool:
    """Return whether ``path`` has the suffix of a table, and no statement of a TOML rule file."""
    return path.suffix.lower() in _TABLE_SUFFIXES and not _TOML_STATEMENT.search(_read_bytes(path))


def read_mapping_table(path: Path) -> TagMapping:
    """Read one system label and its gold tag from each line. There are no comments, since ``#`` is a Penn tag.

    Raises:
        BenchkitError: If the file is not UTF-8 or is empty, a line does not have two cells, or a label has two tags.
    """
    try:
        lines = _read_bytes(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise BenchkitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    is_csv = path.suffix.lower() == ".csv"
    tags: dict[str, str] = {}
    for line_number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in _split_line(line, is_csv=is_csv)]
        if not line.strip() or (not tags and tuple(map(str.lower, cells)) in _HEADERS):
            continue
        if len(cells) != 2 or not all(cells) or "\t" in "".join(cells):
            separator = "a comma" if is_csv else "a tab or spaces"
            raise BenchkitError(
                f"{path}, line {line_number}: expected a system label and a gold tag, separated by {separator}; "
                f"got {line!r}."
            )
        label, tag = cells
        if tags.setdefault(label, tag) != tag:
            raise BenchkitError(
                f"{path}, line {line_number}: {label!r} is mapped to both {tags[label]!r} and {tag!r}.\n"
                "The first column has the system's labels, and the second has gold's tags."
            )
    if not tags:
        raise BenchkitError(f"{path} has no rows. Each line needs a system label and a gold tag.")
    return TagMapping(tags=tags)


def _split_line(line: str, *, is_csv: bool) -> list[str]:
    return next(csv.reader([line])) if is_csv else line.strip().split("\t" if "\t" in line else None)


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BenchkitError(f"{path} cannot be read: {error.strerror}.") from error
