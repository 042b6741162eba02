"""The file format of a trained normaliser: gzip-compressed JSON, so that loading executes no code."""

import gzip
from pathlib import Path
from typing import Annotated, Literal

import pydantic

from benchkit.corpus.readers.lines import read_bytes
from benchkit.errors import BenchkitError
from benchkit.filesystem import validate_output_path, write_atomically
from benchkit.settings import TomlTable

FORMAT_VERSION = 2
"""Increment this when the meaning of the counts changes, for example with a different edit window.

Format 1 differs only in ``seen``, which hashes the unnormalised old text and no modern text.
"""

_Word = Annotated[str, pydantic.Field(min_length=1)]


class _Header(pydantic.BaseModel):
    format: Literal["benchkit-normaliser"]
    format_version: int


class NormaliserCounts(TomlTable):
    """The parameters of a trained normaliser. The field names are keys in the saved file.

    Attributes:
        lexicon: The frequency of each new spelling of each old word.
        clues: The ``FeatureCounts``.
        edits: The ``EditCounts``.
        words: The frequency of each modern word.
        every_sentence: Whether to also normalise sentences without evidence of old spelling.
        seen: Base64-encoded fingerprints of the training text, used to detect overlap with gold.
    """

    format: Literal["benchkit-normaliser"] = "benchkit-normaliser"
    format_version: int = FORMAT_VERSION
    lexicon: dict[_Word, dict[_Word, pydantic.PositiveInt]]
    clues: dict[str, dict[str, dict[str, pydantic.PositiveInt]]]
    edits: dict[str, dict[str, pydantic.PositiveInt]]
    words: dict[_Word, pydantic.PositiveInt]
    every_sentence: bool
    seen: str = pydantic.Field(default="", pattern="^[A-Za-z0-9+/]*={0,2}$")


def write_counts(counts: NormaliserCounts, path: Path, *, overwrite: bool) -> None:
    validate_output_path(path, overwrite=overwrite)
    write_atomically(path, [gzip.compress(counts.model_dump_json().encode(), compresslevel=3, mtime=0)])


def read_counts(path: Path) -> NormaliserCounts:
    """Read the file at ``path``. Raise ``BenchkitError`` if it is damaged or has an unsupported format version."""
    content = read_bytes(path)
    try:
        version = _Header.model_validate_json(content).format_version
        if version not in range(1, FORMAT_VERSION + 1):
            raise BenchkitError(
                f"{path} is a normaliser in format {version}, and this benchkit reads formats 1 to {FORMAT_VERSION}.\n"
                "Open it with the version that saved it, or train it again."
            )
        return NormaliserCounts.model_validate_json(content)
    except pydantic.ValidationError as error:
        raise BenchkitError(f"{path} is not a saved normaliser, or is damaged.") from error
