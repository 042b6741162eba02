"""Distinguishing the corpus arguments that name files from catalogue names and corpora in memory."""

from collections.abc import Iterable
from pathlib import Path

from benchkit.datasets.inputs import CorpusInput
from benchkit.datasets.mixing import resolve_sources


def contains_path(inputs: Iterable[CorpusInput]) -> bool:
    """Return whether any of the training or development ``inputs`` resolves to a file or directory."""
    return any(isinstance(source, Path) for corpus_input in inputs for source in resolve_sources(corpus_input))
