"""The suite file: named test sets, each with its own training data. ``docs/comparing.md`` explains each key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from benchkit.corpus.catalogue import get_catalogue, load_mixes
from benchkit.corpus.sources import CorpusName
from benchkit.corpus.treebanks import PREFIX
from benchkit.errors import BenchkitError, format_choices
from benchkit.filesystem import compute_sha256, sanitise_file_name
from benchkit.schema.read_options import ColumnSpec
from benchkit.schema.records import SuiteRecord
from benchkit.settings import DATA_DIRECTORY, OneOrMore, TomlTable, read_toml

FORMAT_VERSION = 1
_SUITE_DIRECTORY = DATA_DIRECTORY / "suites"

_Name = Annotated[str, Field(min_length=1)]
_Sha256 = Annotated[str, pydantic.StringConstraints(pattern="^[0-9a-fA-F]{64}$", to_lower=True)]


class SuiteEntry(TomlTable):
    """One table under ``test_sets``. Its keys are the options of ``benchkit run``, and ``sha256`` by file name."""

    gold: _Name
    train: OneOrMore[_Name] = ()
    dev: OneOrMore[_Name] = ()
    unlabelled: OneOrMore[_Name] = ()
    sha256: dict[str, _Sha256] = {}
    level: Literal["xpos", "upos"] | None = None
    tagset: str | None = None
    language: str | None = None
    contractions: Literal["join", "split"] | None = None
    encoding: str = "utf-8"
    format: str | None = None
    columns: ColumnSpec | None = None
    train_encoding: str = "utf-8"
    train_format: str | None = None
    train_columns: ColumnSpec | None = None
    unlabelled_encoding: str = "utf-8"
    unlabelled_format: str | None = None


class _SuiteFile(TomlTable):
    format: Literal[1]
    description: str = ""
    level: Literal["xpos", "upos"] | None = None
    test_sets: dict[str, SuiteEntry]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _validate_format_version(cls, data: dict[str, Any]) -> dict[str, Any]:
        if "format" not in data:
            raise ValueError(f"the format version is missing. Start the file with: format = {FORMAT_VERSION}")
        if type(data["format"]) is int and data["format"] > FORMAT_VERSION:
            raise ValueError(f"the file is in format {data['format']}, of a later benchkit. Upgrade benchkit")
        return data

    @pydantic.field_validator("test_sets")
    @classmethod
    def _validate_names(cls, test_sets: dict[str, SuiteEntry]) -> dict[str, SuiteEntry]:
        if not test_sets:
            raise ValueError("expected at least one table [test_sets.NAME]")
        names_by_key: dict[str, str] = {}
        for name in test_sets:
            if not name.strip() or not name.isprintable():
                raise ValueError(f"a name must be printable and not empty; got {name!r}")
            if (other := names_by_key.setdefault(sanitise_file_name(name).casefold(), name)) != name:
                raise ValueError(f"'{other}' and '{name}' would have the same file name. Rename one")
        return test_sets


@dataclass(frozen=True)
class Suite:
    """A validated suite file. ``entries`` has the test sets by name, with the file's default level applied."""

    path: Path
    record: SuiteRecord
    entries: dict[str, SuiteEntry]

    def resolve_corpus(self, value: str) -> CorpusName:
        """Return a catalogue name unchanged, and any other ``value`` as a path that starts at the suite's directory.

        Raises:
            BenchkitError: If ``value`` is neither, or is both.
        """
        path = self.path.parent / os.path.expanduser(value)  # noqa: PTH111  (never raises)
        exists = os.path.exists(path)  # noqa: PTH110  (Path.exists raises for a name that is too long)
        if not (value in load_mixes() or value.partition(":")[0] in get_catalogue() or value.startswith(PREFIX)):
            if not exists:
                raise BenchkitError(
                    f"'{value}' is not in the catalogue, and {path} does not exist. "
                    "A relative path starts at the directory of the suite file."
                )
            return path
        if exists:
            raise BenchkitError(
                f"'{value}' is both in the catalogue and a file or directory next to the suite file.\n"
                f"Write a part, as in {value}:all, for the catalogue corpus, or ./{value} for the path."
            )
        return value

    def list_input_paths(self) -> list[str]:
        """Return the suite file and the paths that it names. Raises ``BenchkitError`` if one does not exist."""
        paths = [str(self.path)]
        for name, entry in self.entries.items():
            with self.locate_errors(name):
                corpora = map(self.resolve_corpus, (entry.gold, *entry.train, *entry.dev, *entry.unlabelled))
                paths += [str(corpus) for corpus in corpora if isinstance(corpus, Path)]
        return paths

    @contextmanager
    def locate_errors(self, test_set_name: str) -> Iterator[None]:
        """Prefix the message of a ``BenchkitError`` with the suite file and ``test_set_name``."""
        try:
            yield
        except BenchkitError as error:
            raise BenchkitError(f"{self.path}, test set '{test_set_name}': {error}") from error


def read_suite(name: str) -> Suite:
    """Read the shipped suite ``name``, or else the suite file at the path ``name``.

    Raises:
        BenchkitError: If there is no such suite, or the file is invalid.
    """
    shipped_paths = {path.stem: path for path in _SUITE_DIRECTORY.glob("*.toml")}
    path = shipped_paths.get(name) or Path(os.path.expanduser(name))  # noqa: PTH111  (never raises)
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises for a name that is too long)
        raise BenchkitError(f"--suite '{name}' is not a file or a shipped suite. {format_choices(name, shipped_paths)}")
    content = read_toml(path, _SuiteFile)
    entries = {
        test_set_name: entry.model_copy(update={"level": entry.level or content.level})
        for test_set_name, entry in content.test_sets.items()
    }
    record = SuiteRecord(
        name=name if name in shipped_paths else path.name, description=content.description, sha256=compute_sha256(path)
    )
    return Suite(path, record, entries)
