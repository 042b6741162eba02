"""The catalogue of corpora: the entries of the resource directories, and the sentences that they select."""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from benchkit.corpus.columns import Corpus, Mask, encode_values
from benchkit.errors import format_choices
from benchkit.hooks.registry import get_registry
from benchkit.hooks.resources import create_resource_hook
from benchkit.settings import DATA_DIRECTORY, OneOrMore, TomlTable, read_toml

ALL = "all"
"""The part that every corpus has."""
RAW_TEXT, RECORDED, ALL_FILES = "raw text", "recorded output", "everything"
"""The pseudo-parts that can be fetched in addition to the parts of a corpus."""

Selector = dict[str, str]
"""Patterns that a sentence must all match: ``file``, the key of a comment, or ``number`` (``1-500``, in sent_id)."""


class Source(TomlTable):
    """A part of a catalogue corpus or UD treebank, with its options as training data."""

    corpus: str
    part: str = ALL
    times: int = 1
    modern_spelling: bool = False

    @property
    def name(self) -> str:
        return self.corpus if self.part == ALL else f"{self.corpus}:{self.part}"


class RecordedSystem(TomlTable):
    """A system whose output is published with a corpus. ``outputs`` maps each directory to its scored levels."""

    title: str
    tagset: str | None = None
    outputs: dict[str, OneOrMore[str]]


class CatalogueEntry(TomlTable):
    """The description of one corpus. The keys are documented in ``gold/README.md``."""

    description: str
    language: str
    licence: str
    citation: str
    labels: str
    caveat: str | None = None
    tagset: str | None = None
    level: Literal["xpos", "upos"] = "xpos"
    repository: str | None = None
    files: str = "*"
    raw_text: str | None = None
    recorded_in: str | None = None
    recorded_year: int | None = None
    recorded: dict[str, RecordedSystem] = {}
    format: str = "conllu"
    columns: tuple[str, ...] = ()
    ignore_lines: tuple[str, ...] = ()
    unique_by: str | None = None
    spelling_column: str | None = None
    year_in_file_name: bool = False
    words: dict[str, int]
    parts: dict[str, Selector] = {}
    registers: dict[str, OneOrMore[Selector]]
    train: str | None = None
    train_without: tuple[str, ...] = ()
    shares_text: dict[str, tuple[str, ...]] = {}


class _MixesFile(TomlTable):
    mixes: dict[str, tuple[Source, ...]]


def _read_entries(directory: Path) -> dict[str, tuple[CatalogueEntry, Path]]:
    """Return each entry of a resource directory, paired with that directory."""
    paths = sorted((directory / "catalogue").glob("*.toml"))
    for path in paths:
        if not path.with_suffix(".sha256").is_file():
            raise FileNotFoundError(f"{path} requires the checksum file {path.stem}.sha256")
    return {path.stem: (read_toml(path, CatalogueEntry), directory) for path in paths}


CATALOGUE_HOOK = create_resource_hook("corpus", _read_entries)


def get_catalogue() -> dict[str, CatalogueEntry]:
    """Return the built-in entries and those of plugins, by name."""
    return {name: entry for name, (entry, _) in get_registry(CATALOGUE_HOOK).items.items()}


def get_resource_directory(name: str) -> Path:
    """Return the resource directory that holds the catalogue entry ``name``."""
    return get_registry(CATALOGUE_HOOK).get_item(name)[1]


def format_catalogue_choices(name: str) -> str:
    """Return the end of the error for the unknown corpus ``name``: the valid names and the plugin errors."""
    return format_choices(name, get_catalogue()) + get_registry(CATALOGUE_HOOK).format_errors()


@cache
def load_mixes() -> dict[str, tuple[Source, ...]]:
    """Return the predefined training sets by name."""
    return read_toml(DATA_DIRECTORY / "mixes.toml", _MixesFile).mixes


def read_checksums(name: str, part: str = ALL) -> dict[str, str]:
    """Return the SHA-256 of each file that ``part`` of the corpus ``name`` requires, by its repository path."""
    entry = get_catalogue()[name]
    extras = {RAW_TEXT: entry.raw_text, RECORDED: f"{entry.recorded_in}/*", ALL_FILES: "*"}
    pattern = extras.get(part) or entry.parts.get(part, {}).get("file", entry.files)
    lines = (get_resource_directory(name) / "catalogue" / f"{name}.sha256").read_text(encoding="utf-8").splitlines()
    return {path: digest for digest, path in (line.split(maxsplit=1) for line in lines) if fnmatchcase(path, pattern)}


def match_sentences(corpus: Corpus, selector: Selector) -> Mask:
    """Return a mask of the sentences of ``corpus`` that match all patterns of ``selector``."""
    mask = np.ones(corpus.n_sentences, np.bool_)
    for key, pattern in selector.items():
        if key == "number":
            low, high = map(int, pattern.split("-"))
            codes, ids = encode_values(corpus.metadata("sent_id"))
            matches = [low <= int(re.findall(r"\d+", sentence_id)[-1]) <= high for sentence_id in ids]
        else:
            codes, values = encode_values(corpus.sentences["file"] if key == "file" else corpus.metadata(key))
            matches = [fnmatchcase(value, pattern) for value in values]
        mask &= np.array([*matches, False])[codes]
    return mask
