"""Dependency tracking for the scripts and configuration files in a program description's directory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

_CODE_SUFFIXES = {
    ".awk", ".bash", ".class", ".jar", ".js", ".lua", ".pl", ".pm", ".py", ".r", ".rb", ".sed", ".sh", ".so",
}  # fmt: skip
_CONFIG_SUFFIXES = {".cfg", ".conf", ".ini", ".json", ".properties", ".yaml", ".yml"}
"""Tracked only in the top-level directory, because run directories below it contain files with the same suffixes."""
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_MAX_ENTRY_COUNT = 2000


def open_adjacent_files(directory: Path) -> None:
    """Open the scripts and configuration files in ``directory``, which a command may use without naming them.

    A worker records each file that it opens, and its results are reused only while those files are unchanged.
    """
    for entry in islice(_walk_directory(directory), _MAX_ENTRY_COUNT):
        suffix = Path(entry).suffix.lower()
        is_code = suffix in _CODE_SUFFIXES if suffix else os.access(entry, os.X_OK)
        with suppress(OSError):
            if (is_code or (suffix in _CONFIG_SUFFIXES and Path(entry).parent == directory)) and entry.is_file():
                Path(entry).open("rb").close()


def _walk_directory(root: Path) -> Iterator[os.DirEntry[str]]:
    """Yield the entries under ``root`` breadth-first, skipping hidden entries and virtual environments."""
    directories = [root]
    for directory in directories:
        with suppress(OSError), os.scandir(directory) as entries:
            if directory != root and any((directory / name).exists() for name in _ENVIRONMENT_MARKERS):
                continue
            for entry in entries:
                if not entry.name.startswith("."):
                    directories += [Path(entry)] if entry.is_dir(follow_symlinks=False) else []
                    yield entry
