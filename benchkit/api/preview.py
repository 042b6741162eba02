"""``preview_corpus``: the format, columns, counts and first sentences of a file as it is read."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus
from benchkit.corpus.files import read_path_with_formats
from benchkit.errors import BenchkitError
from benchkit.schema.read_options import COLUMN_NAMES, ColumnSpec, ReadOptions


@dataclass(frozen=True)
class CorpusPreview:
    """The result of ``preview_corpus``.

    Attributes:
        formats: The name of the format of each file that was read, by path.
        document_count: The number of documents.
        sentence_count: The number of sentences.
        word_count: The number of words.
        value_counts: For each column that is not empty, the number of words that have a value.
        distinct_value_counts: For the same columns, the number of distinct values.
        first_sentences: The first sentences.
    """

    formats: dict[str, str]
    document_count: int
    sentence_count: int
    word_count: int
    value_counts: dict[str, int]
    distinct_value_counts: dict[str, int]
    first_sentences: Corpus


def preview_corpus(
    path: str | os.PathLike[str],
    *,
    sentences: int = 2,
    format: str | None = None,
    columns: ColumnSpec | None = None,
    encoding: str = "utf-8",
) -> CorpusPreview:
    """Read a file or directory as gold is read, and summarise the result, as ``benchkit data show`` does.

    Args:
        path: The file or directory.
        sentences: The maximum number of sentences in ``first_sentences``.
        format: The format of the files. By default, that of each file is detected.
        columns: The columns of the files, as for ``read_corpus``.
        encoding: The encoding of the files.

    Returns:
        The formats, the counts and the first sentences.

    Raises:
        BenchkitError: If ``sentences`` is negative, or ``path`` does not exist or cannot be read.
    """
    if sentences < 0:
        raise BenchkitError(f"'sentences' must be at least 0; got {sentences}.")
    input_path = Path(path).expanduser()
    if not os.path.exists(input_path):  # noqa: PTH110  (Path.exists raises for a name that is too long)
        raise BenchkitError(f"'{path}' is not a file or directory.")
    corpus, formats = read_path_with_formats(input_path, ReadOptions.from_arguments(encoding, format, columns))
    values_by_column = {name: corpus.column(name) for name in COLUMN_NAMES if corpus.has(name)}
    return CorpusPreview(
        formats={str(file): corpus_format.name for file, corpus_format in formats.items()},
        document_count=len(np.unique(corpus.document_of_sentence)),
        sentence_count=corpus.n_sentences,
        word_count=corpus.n_words,
        value_counts={name: len(values) - values.null_count for name, values in values_by_column.items()},
        distinct_value_counts={name: pc.count_distinct(values).as_py() for name, values in values_by_column.items()},
        first_sentences=corpus.select(np.arange(corpus.n_sentences) < sentences),
    )
