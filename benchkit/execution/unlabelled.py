"""The unlabelled text that a tagger receives. This module runs in the worker process, and imports no library."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StoredText:
    """A file with one sentence per line and tab-separated words. The zero-based ``excluded_lines`` are skipped."""

    path: Path
    excluded_lines: frozenset[int] = frozenset()


@dataclass(frozen=True)
class UnlabelledSentences:
    """An iterable of sentences as lists of words, which are read from disk on each iteration."""

    texts: tuple[StoredText, ...]
    word_count: int
    digest: str

    def __iter__(self) -> Iterator[list[str]]:
        for text in self.texts:
            excluded_lines = text.excluded_lines
            with text.path.open(encoding="utf-8", newline="\n") as file:
                yield from (line[:-1].split("\t") for index, line in enumerate(file) if index not in excluded_lines)
