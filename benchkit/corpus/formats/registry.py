"""The registered corpus formats, and the selection of one for a file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchkit.corpus.formats import builtin
from benchkit.corpus.formats.corpus_file import CorpusFile
from benchkit.corpus.formats.interface import CorpusFormat, UnknownFormatError
from benchkit.errors import BenchkitError, create_line_error
from benchkit.hooks.registry import BUILT_IN, NAME_RULE, Hook, get_registry, is_valid_name


def _validate_format(corpus_format: Any) -> dict[str, CorpusFormat]:
    if not isinstance(corpus_format, CorpusFormat):
        raise TypeError(f"expected an instance of benchkit.CorpusFormat, got {corpus_format!r}")
    class_name, suffixes = type(corpus_format).__name__, corpus_format.suffixes
    if not is_valid_name(getattr(corpus_format, "name", None)):
        raise ValueError(f"{class_name} needs {NAME_RULE}")
    if not isinstance(getattr(corpus_format, "title", None), str):
        raise TypeError(f"{class_name} needs a title")
    if not (isinstance(suffixes, tuple) and all(re.fullmatch(r"\.[^A-Z]+", suffix) for suffix in suffixes)):
        raise ValueError(f"{class_name}.suffixes must be a lower-case tuple such as ('.jsonl',); got {suffixes!r}")
    return {corpus_format.name: corpus_format}


CORPUS_FORMAT_HOOK = Hook("register_corpus_formats", "format", _validate_format, builtin)


def get_format(name: str) -> CorpusFormat:
    """Return the format ``name``. Raises ``BenchkitError`` if there is none."""
    return get_registry(CORPUS_FORMAT_HOOK).get_item(name)


def list_formats() -> list[CorpusFormat]:
    """Return the formats in the order of detection: those of plugins first, since the built-in ones accept any text."""
    return sorted(get_registry(CORPUS_FORMAT_HOOK).items.values(), key=is_builtin_format)


def is_builtin_format(corpus_format: CorpusFormat) -> bool:
    """Return whether ``corpus_format`` is available without any plugin."""
    return get_registry(CORPUS_FORMAT_HOOK).providers[corpus_format.name] == BUILT_IN


def describe_supported_formats() -> str:
    """Return a sentence that lists the corpus formats, followed by the errors of format plugins."""
    titles = ", ".join(corpus_format.title for corpus_format in list_formats() if not corpus_format.is_raw_text)
    return f"benchkit reads {titles}.{get_registry(CORPUS_FORMAT_HOOK).format_errors()}"


def detect_format(file: CorpusFile, *, is_raw_text: bool = False) -> CorpusFormat:
    """Return the format that the user specified for ``file``, or else the first whose detector accepts it.

    Args:
        file: The input. Only its head is read.
        is_raw_text: Whether to choose among the formats of raw text instead of the corpus formats.

    Raises:
        BenchkitError: The specified format does not exist, or a detector rejects ``file``.
    """
    if file.format_name:
        return get_format(file.format_name)
    candidates = (candidate for candidate in list_formats() if candidate.is_raw_text == is_raw_text)
    try:
        return next(candidate for candidate in candidates if _run_detector(candidate, file))
    except UnknownFormatError as error:
        raise create_line_error(file.name, error.line, f"{error.cause}.\n{describe_supported_formats()}") from None


@contextmanager
def convert_plugin_errors(corpus_format: CorpusFormat, file_name: str) -> Iterator[None]:
    """Convert an exception from the reader or writer of a plugin's format into a ``BenchkitError``."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BenchkitError) or is_builtin_format(corpus_format):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise BenchkitError(f"{file_name}: the format '{corpus_format.name}' raised {cause}") from error


def _run_detector(corpus_format: CorpusFormat, file: CorpusFile) -> bool:
    """Return the detector's result. A plugin's detector that fails on a foreign file must not block other formats."""
    try:
        return corpus_format.detect(file)
    except Exception as error:
        if isinstance(error, BenchkitError) or is_builtin_format(corpus_format):
            raise
        return False
