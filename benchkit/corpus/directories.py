"""Listing the corpus files in a directory, and every entry that is skipped."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchkit.corpus.formats.registry import list_formats
from benchkit.corpus.readers.lines import get_file_stem
from benchkit.errors import BenchkitError
from benchkit.settings import MODEL_MANIFEST

_GENERIC_SUFFIXES = (".tsv", ".tab", ".txt", ".xml", ".csv", ".xlsx", ".json", ".jsonl", ".parquet")
"""Suffixes that documentation and metadata files have too."""
_SPLIT_SUFFIXES = (".train", ".dev", ".devel", ".valid", ".test", ".testa", ".testb")
"""Suffixes that name a data split instead of a format."""
_DOCUMENTATION_NAME = re.compile(r"(readme|licen[cs]e|changelog|contributing|notes|metadata)\.\w+|stats\.xml", re.I)
_HIDDEN_PREFIXES = (".", "~", "__")
_UD_SOURCE_DIRECTORY = "not-to-release"
"""The directory of a UD repository that holds working copies of the released sentences."""


def list_corpus_files(path: Path) -> list[Path]:
    """Return ``[path]`` for a file, or the corpus files in a directory and its subdirectories in natural order."""
    if not path.is_dir():
        return [path]
    files = [entry for entry, is_read in _walk_directory(path) if is_read]
    if not files:
        suffixes = ", ".join(_list_suffixes())
        raise BenchkitError(f"The directory {path} holds no corpus file. The supported suffixes are {suffixes}.")
    return files


def list_skipped_paths(path: Path) -> list[str]:
    """Return the relative path of each entry under ``path`` that is not read. A directory's path ends in ``/``."""
    entries = _walk_directory(path) if path.is_dir() else ()
    return [entry.relative_to(path).as_posix() + "/" * entry.is_dir() for entry, is_read in entries if not is_read]


def _walk_directory(directory: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each file and each skipped subdirectory, with whether it is read."""
    try:
        for path in sorted(sorted(directory.iterdir()), key=_get_natural_sort_key):
            if path.name.startswith(_HIDDEN_PREFIXES):
                yield path, False
            elif path.is_dir() and not _is_skipped_directory(path):
                yield from _walk_directory(path)
            else:
                yield path, path.is_file() and _has_corpus_name(path)
    except OSError as error:
        raise BenchkitError(f"{error.filename} cannot be read: {error.strerror}.") from error


def _get_natural_sort_key(path: Path) -> list[str | int]:
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", get_file_stem(path.name)))
    ]


def _has_corpus_name(file: Path) -> bool:
    name = file.name.lower().removesuffix(".gz")
    is_documentation = name.endswith(_GENERIC_SUFFIXES) and bool(_DOCUMENTATION_NAME.fullmatch(name))
    return name.endswith(_list_suffixes()) and not is_documentation


def _list_suffixes() -> tuple[str, ...]:
    format_suffixes = {suffix for corpus_format in list_formats() for suffix in corpus_format.suffixes}
    return tuple(sorted(format_suffixes.union(_SPLIT_SUFFIXES)))


def _is_skipped_directory(directory: Path) -> bool:
    """Return whether ``directory`` is a run directory, a saved model, UD's working copies or a link to an ancestor."""
    is_output = (directory / "run.json").exists() or (directory / MODEL_MANIFEST).exists()
    is_cycle = directory.parent.resolve().is_relative_to(directory.resolve())
    return is_output or is_cycle or directory.name == _UD_SOURCE_DIRECTORY
