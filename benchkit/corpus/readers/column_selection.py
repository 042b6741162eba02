"""Resolving the columns that the user specified, by header title or by number."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from benchkit.errors import create_line_error

type ColumnSelection = Mapping[str, str | int]
"""For a column name such as ``xpos``, its header title or its 1-based number."""

NO_SELECTION: ColumnSelection = MappingProxyType({})


def list_selected_titles(selection: ColumnSelection) -> list[str]:
    """Return the header titles in ``selection``."""
    return [column for column in selection.values() if isinstance(column, str)]


def find_title_indices(title: str, header: Sequence[str]) -> list[int]:
    """Return the indices of the cells of ``header`` that equal ``title``, ignoring case if none equals it exactly."""
    cells = [cell.strip() for cell in header]
    exact_indices = [index for index, cell in enumerate(cells) if cell == title]
    return exact_indices or [index for index, cell in enumerate(cells) if cell.casefold() == title.casefold()]


def resolve_selection(
    selection: ColumnSelection, header: Sequence[str], column_count: int, file: str, line: int
) -> dict[int, str]:
    """Return the column names in ``selection`` by 0-based index. ``header`` is empty if the file has none.

    Raises:
        BenchkitError: A column does not exist, a title is not unique, or two names refer to one column.
    """
    names: dict[int, str] = {}
    for name, column in selection.items():
        indices = find_title_indices(column, header) if isinstance(column, str) else [column - 1]
        if not indices:
            cause = f"the header has only {', '.join(header)}" if header else "no header row has the specified titles"
        elif len(indices) > 1:
            cause = f"{len(indices)} columns have that title"
        elif indices[0] >= column_count:
            cause = f"the last column is number {column_count}"
        elif indices[0] in names:
            cause = f"that column is also specified as {names[indices[0]]}"
        else:
            names[indices[0]] = name
            continue
        raise create_line_error(file, line, f"--columns has {name}={column}, but {cause}.\nCorrect --columns.")
    return names
