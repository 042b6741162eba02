"""The corpus arguments of the API: names, paths and corpora in memory."""

import os
import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

from benchkit.arguments import ensure_list
from benchkit.corpus.columns import Corpus
from benchkit.corpus.objects import is_corpus_object, is_list_like, read_object
from benchkit.corpus.sources import CorpusName
from benchkit.errors import BenchkitError

CorpusInput = CorpusName | Corpus
"""A corpus argument of the API."""

_PATH_PATTERN = re.compile(r"[/\\]\w|\w\.[a-z]\w+$")


def parse_corpus_inputs(argument: object, encoding: str = "utf-8") -> list[CorpusInput]:
    """Return ``argument`` as a flat list of names, paths and corpora. Other objects are read with ``read_object``.

    Args:
        argument: A corpus, or a possibly nested collection of corpora.
        encoding: The text encoding of open binary files.

    Raises:
        BenchkitError: If an item is not a name, a path or a valid corpus.
    """
    if isinstance(argument, str | os.PathLike):
        return [argument]
    if isinstance(argument, Corpus) or is_corpus_object(argument):
        return [read_object(argument, encoding)]
    items = ensure_list(argument)
    if is_corpus_object(items):  # an iterator, or a lazy view such as NLTK's
        return [read_object(items)]
    for item in items:
        if not isinstance(item, str | os.PathLike | Corpus | Iterable) or isinstance(item, bytes):
            raise BenchkitError(f"A corpus is a name, a path or a benchkit.Corpus, not a {type(item).__name__}.")
    return [corpus for item in items for corpus in parse_corpus_inputs(item, encoding)]


def is_tag_list(value: object) -> bool:
    """Return whether ``value`` is a list of tags, flat or by sentence, and not a list of paths or of pairs.

    Strings are paths if all exist or if one is a file; ``.`` and ``/`` are also tags. Strings
    that do not repeat are also paths if there is only one, or if one has a directory or a file suffix.
    """
    if not isinstance(value, list) or is_corpus_object(value):
        return False
    items = [item for element in value for item in (element if is_list_like(element) else [element])]
    if not items or not all(isinstance(item, str | Real | None) for item in items):
        return False
    names = {item for item in items if isinstance(item, str)}
    paths = {os.path.expanduser(name) for name in names}  # noqa: PTH111
    if (paths and all(map(os.path.exists, paths))) or any(map(os.path.isfile, paths)):
        return False
    return len(names) < len(items) or (len(items) > 1 and not any(map(_PATH_PATTERN.search, names)))


def format_corpus_inputs(corpora: Iterable[Any]) -> list[str]:
    """Return each of ``corpora`` as a command-line argument, or a placeholder for a corpus in memory."""
    return ["(a corpus in memory)" if isinstance(item, Corpus) else os.fspath(item) for item in corpora]
