"""Conversion between lists of sentences and the flat arrays that the taggers use internally."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

import benchkit

from .arrays import Floats, Floats32, Ints

TaggedSentence = tuple[tuple[str, ...], tuple[str, ...]]
"""The words of a sentence and their tags."""


def count_tagged_sentences(sentences: benchkit.Sentences, tags: benchkit.Sentences) -> Counter[TaggedSentence]:
    """Return the frequency of each non-empty tagged sentence.

    Raises:
        BenchkitError: If there are no words, or the lengths of ``sentences`` and ``tags`` differ.
    """
    if list(map(len, sentences)) != list(map(len, tags)):
        raise benchkit.BenchkitError("A tagger needs exactly one tag for each word of its training data.")
    sentence_counts = Counter(
        (tuple(words), tuple(labels)) for words, labels in zip(sentences, tags, strict=True) if words
    )
    if not sentence_counts:
        raise benchkit.BenchkitError("A tagger needs at least one tagged word to learn from.")
    return sentence_counts


def index_strings(sentences: Iterable[Iterable[str]]) -> tuple[list[str], Ints]:
    """Return the distinct strings in order of first occurrence, and each token's index in that list."""
    ids_by_string: defaultdict[str, int] = defaultdict()
    ids_by_string.default_factory = ids_by_string.__len__
    ids = np.fromiter(map(ids_by_string.__getitem__, chain.from_iterable(sentences)), np.int64)
    ids_by_string.default_factory = None  # a reference cycle would keep the strings alive
    return list(ids_by_string), ids


def iter_chunks(sentences: Iterable[Sequence[str]], word_limit: int) -> Iterator[list[Sequence[str]]]:
    """Yield lists of whole sentences. A list ends as soon as it has at least ``word_limit`` words."""
    chunk, word_count = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        if (word_count := word_count + len(sentence)) >= word_limit:
            yield chunk
            chunk, word_count = [], 0
    if chunk:
        yield chunk


def get_sentence_lengths(sentences: benchkit.Sentences) -> Ints:
    return np.fromiter(map(len, sentences), np.int64, len(sentences))


def split_by_lengths[T](items: list[T], lengths: Ints) -> list[list[T]]:
    return [items[start:end] for start, end in pairwise([0, *np.cumsum(lengths).tolist()])]


def decode_tags(tag_ids: Ints, tags: Sequence[str], lengths: Ints) -> list[list[str]]:
    """Convert ``tag_ids`` to names from ``tags``, split into sentences of ``lengths``."""
    return split_by_lengths(np.array(tags, object)[tag_ids].tolist(), lengths)


def validate_nbest_size(n: int) -> None:
    if n < 1:
        raise benchkit.BenchkitError(f"The number of tags for each word must be at least 1, not {n}.")


def select_nbest(probabilities: Floats | Floats32, tags: Sequence[str], lengths: Ints, n: int) -> benchkit.NBest:
    """Return the ``n`` most probable tags of each word. ``probabilities`` has shape (word, tag)."""
    validate_nbest_size(n)
    order = _find_top_columns(probabilities, n)
    rows = zip(
        np.array(tags, object)[order].tolist(), np.take_along_axis(probabilities, order, 1).tolist(), strict=True
    )
    return split_by_lengths([list(zip(*row, strict=True)) for row in rows], lengths)


def _find_top_columns(values: Floats | Floats32, n: int) -> Ints:
    """Return the column indices of the ``n`` highest values in each row. Ties go to the lower index.

    For small ``n``, repeated argmax is faster than sorting.
    """
    if 4 * n > values.shape[1]:
        return np.argsort(-values, axis=1, kind="stable")[:, :n]
    remaining, order = values.copy(), np.empty((len(values), n), np.int64)
    for rank in range(n):
        order[:, rank] = remaining.argmax(axis=1)
        remaining[np.arange(len(remaining)), order[:, rank]] = -np.inf
    return order
