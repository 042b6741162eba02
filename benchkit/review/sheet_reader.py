"""Reading and validating a review sheet, which the reviewer may have sorted, filtered or rearranged.

It needs only the columns ``ID`` and ``Tag``, and reads hidden rows but no hidden worksheets. Each ID ends in a hash of
the whole text, so a sheet for another text or segmentation is rejected.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from benchkit.corpus.columns import Corpus
from benchkit.corpus.readers.lines import read_bytes
from benchkit.corpus.readers.table import ConvertedCell, Row
from benchkit.corpus.readers.xlsx import read_sheets
from benchkit.errors import BenchkitError
from benchkit.review.layout import (
    ABOUT_WORKSHEET,
    ID_COLUMN,
    TAG_COLUMN,
    WORD_COLUMN,
    SheetMetadata,
    escape_cell_text,
    hash_text,
    normalise_cell_text,
    parse_id,
)
from benchkit.review.tag_resolver import TagResolver

_MAX_REPORTED_ERRORS = 20


@dataclass(frozen=True)
class SheetRow:
    """The relevant cells of one row. ``word`` is None if that column was deleted."""

    location: str
    id: str
    word: str | None
    tag: str


@dataclass(frozen=True)
class Sheet:
    """A parsed review sheet. ``about_rows`` are the non-empty cells of each row of the ``About`` worksheet."""

    path: Path
    metadata: SheetMetadata
    rows: list[SheetRow]
    about_rows: list[list[str]]
    remedy: str = "Correct the sheet, and import it again."
    """The last line of the error message for invalid rows."""

    def validate_text(self, corpus: Corpus) -> None:
        """Raise ``BenchkitError`` if the sheet or one of its rows was exported for another text than ``corpus``."""
        text_hash = hash_text(corpus)
        hash_by_location = {row.location: parsed_id[1] for row in self.rows if (parsed_id := parse_id(row.id))}
        mismatched_locations = [location for location, row_hash in hash_by_location.items() if row_hash != text_hash]
        if len(mismatched_locations) == len(hash_by_location) and (
            hash_by_location or self.metadata.text not in (None, text_hash)
        ):
            source_note = f" The sheet was exported from {self.metadata.taggers}." if self.metadata.taggers else ""
            raise BenchkitError(
                f"{self.path} is for another text, or for other word or sentence breaks.{source_note}\n"
                "Name the same files, in the same order, or the same run as for `benchkit review export`."
            )
        self._raise_row_errors(
            [f"{location}: the {ID_COLUMN} belongs to a word in another text." for location in mismatched_locations]
        )

    def parse_choices(self, corpus: Corpus, resolver: TagResolver) -> dict[int, str]:
        """Return the reviewer's tag by word index. Raise ``BenchkitError`` with a list of the invalid rows."""
        forms = corpus.column("form")
        return self.parse_tags(lambda index: forms[index].as_py() if index < len(forms) else None, resolver)

    def parse_tags(self, get_form: Callable[[int], str | None], resolver: TagResolver) -> dict[int, str]:
        """Like ``parse_choices``. ``get_form`` returns the word at an index, or None if no row may have that index."""
        errors = []
        choices: dict[int, tuple[str, SheetRow]] = {}
        for row in (row for row in self.rows if normalise_cell_text(row.tag)):
            parsed_id, tag = parse_id(row.id), resolver.resolve_tag(row.tag)
            if not parsed_id or (form := get_form(parsed_id[0])) is None:
                error = f"the row has a tag, but its {ID_COLUMN} is missing or was changed."
            elif row.word is not None and normalise_cell_text(row.word) != normalise_cell_text(
                word := escape_cell_text(form)
            ):
                error = (
                    f"the {ID_COLUMN} belongs to the word '{word}', not to '{escape_cell_text(row.word)}'. "
                    "Do not edit the words, and sort only whole rows."
                )
            elif isinstance(row.tag, ConvertedCell):
                error = f"the spreadsheet converted the tag to {row.tag}. Format the cell as text, and retype the tag."
            elif tag is None:
                error = resolver.describe_invalid_tag(row.tag)
            elif (first_choice := choices.setdefault(parsed_id[0], (tag, row)))[0] != tag:
                error = (
                    f"the tag {tag} conflicts with {first_choice[0]} for the same word in {first_choice[1].location}."
                )
            else:
                continue
            errors.append(f"{row.location}: {error}")
        self._raise_row_errors(errors)
        return {word_index: tag for word_index, (tag, _) in choices.items()}

    def _raise_row_errors(self, errors: list[str]) -> None:
        if errors:
            lines = [f"{self.path}, {error}" for error in errors[:_MAX_REPORTED_ERRORS]]
            overflow_note = [f"And {len(errors) - len(lines):,} more."] * (len(errors) > len(lines))
            raise BenchkitError("\n".join([*lines, *overflow_note, self.remedy]))


def read_sheet(path: Path, export_command: str = "review export") -> Sheet:
    """Read the rows under the titles ``ID`` and ``Tag`` from every visible worksheet.

    Args:
        path: The xlsx file.
        export_command: The command that writes such a sheet, for error messages.

    Returns:
        The rows and the metadata.

    Raises:
        BenchkitError: If ``path`` is not an xlsx workbook, no worksheet has both columns, or the metadata is
            invalid.
    """
    data = read_bytes(path)
    if not data.startswith(b"PK") or b"opendocument" in data[:100]:
        raise BenchkitError(
            f"{path} is not an xlsx workbook.\nPass the sheet as the first argument, saved as xlsx without a password."
        )
    worksheets = read_sheets(data, str(path))
    tables = {title: table for title, rows in worksheets.items() if (table := _extract_table(rows))}
    if not tables:
        raise BenchkitError(
            f"{path} has no visible worksheet with the columns '{ID_COLUMN}' and '{TAG_COLUMN}'.\n"
            f"Name a sheet from `benchkit {export_command}`, and do not rename those two columns."
        )
    location_prefixes = {title: f"worksheet '{title}', row" if len(tables) > 1 else "row" for title in tables}
    sheet_rows = [row for title, table in tables.items() for row in _parse_rows(table, path, location_prefixes[title])]
    about_rows = [[cell.strip() for cell in cells if cell.strip()] for _, cells in worksheets.get(ABOUT_WORKSHEET, [])]
    return Sheet(path, _parse_metadata(about_rows, path), sheet_rows, about_rows)


def _normalise_titles(row: Row) -> list[str]:
    return [cell.strip().casefold() for cell in row[1]]


def _extract_table(rows: list[Row]) -> list[Row]:
    """Return the header row followed by the other rows. Sorting may have moved the header below data rows."""
    header = next(
        (row for row in rows if {ID_COLUMN.casefold(), TAG_COLUMN.casefold()} <= set(_normalise_titles(row))), None
    )
    return [header, *(row for row in rows if row[1] != header[1])] if header else []


def _parse_rows(table: list[Row], path: Path, location_prefix: str) -> Iterator[SheetRow]:
    header_number, titles, columns = table[0][0], _normalise_titles(table[0]), {}
    for title in (ID_COLUMN, WORD_COLUMN, TAG_COLUMN):
        if titles.count(title.casefold()) > 1:
            raise BenchkitError(
                f"{path}, {location_prefix} {header_number}: two columns are called '{title}'. Rename the added one."
            )
        if title.casefold() in titles:
            columns[title] = titles.index(title.casefold())
    for row_number, cells in table[1:]:
        cell_by_title = {title: cells[index] if index < len(cells) else "" for title, index in columns.items()}
        if row_number > header_number or parse_id(cell_by_title[ID_COLUMN]):
            yield SheetRow(
                f"{location_prefix} {row_number}",
                cell_by_title[ID_COLUMN],
                cell_by_title.get(WORD_COLUMN),
                cell_by_title[TAG_COLUMN],
            )


def _parse_metadata(rows: list[list[str]], path: Path) -> SheetMetadata:
    try:
        return SheetMetadata.model_validate({cells[0].casefold(): cells[1] for cells in rows if len(cells) > 1})
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise BenchkitError(
            f"{path}: '{name}' on the worksheet '{ABOUT_WORKSHEET}' was changed. Restore the original value."
        ) from error
