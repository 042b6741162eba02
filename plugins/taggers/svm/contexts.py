"""FLORS's distributional features: how often a word follows, and precedes, each of the most frequent words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse

from ..arrays import Floats, Floats32, Ints
from ..features.hashing import ABSENT, build_hash_table, find_keys
from ..features.spelling import WORD, compute_spelling_keys
from ..sentences import get_sentence_lengths, index_strings, iter_chunks

_BOUNDARY, _OTHER, _FIRST_INDICATOR = 0, 1, 2
"""The columns of each side: the sentence boundary, all non-indicator words, and then the indicator words."""
_CHUNK_WORD_COUNT = 500_000

SentenceStream = Iterable[Sequence[str]]


@dataclass(frozen=True)
class ContextCounts:
    """The neighbour counts of all words.

    Attributes:
        words: The word keys in descending frequency, so the indicator words come first.
        counts: A row for each word, with columns for the left neighbours and then for the right neighbours.
        axes: The principal axes of each side.
    """

    words: Ints
    counts: sparse.csr_array
    axes: Floats32

    @classmethod
    def from_texts(cls, texts: Sequence[SentenceStream], indicators: int, dimensions: int) -> Self:
        """Count neighbours in two passes over ``texts``, keeping only the vocabulary and the counts in memory."""
        frequency: Counter[int] = Counter()
        for keys, _ in _iter_word_keys(texts):
            frequency.update(dict(zip(*(part.tolist() for part in np.unique(keys, return_counts=True)), strict=True)))
        words = np.array([key for key, _ in frequency.most_common()], np.int64)
        slots, width = build_hash_table(words), _FIRST_INDICATOR + indicators
        counts = sparse.csr_array((len(words), 2 * width), dtype=np.int32)
        for keys, lengths in _iter_word_keys(texts):
            rows = find_keys(slots, keys)
            cells = (
                np.repeat(rows, 2).astype(np.int32),
                compute_neighbour_columns(rows, lengths, width).ravel().astype(np.int32),
            )
            counts += sparse.csr_array((np.ones(2 * len(rows), np.int32), cells), counts.shape)

        # Weight words by the square root of their frequency, so that neither rare nor frequent words dominate.
        weights = np.sqrt(counts.sum(axis=1))
        axes = np.zeros((2, width, dimensions), np.float32)
        for side, log_counts in enumerate(_log_scale_counts(counts) if dimensions else ()):
            moments = log_counts.T @ (sparse.diags_array(weights / log_counts.power(2).sum(axis=1)) @ log_counts)
            eigenvalues, eigenvectors = np.linalg.eigh(moments.toarray())
            # Partial whitening prevents the first axis from dominating.
            scales = np.maximum(eigenvalues / eigenvalues[-1], 1e-3) ** -0.25
            axes[side, :, :width] = (eigenvectors * scales)[:, ::-1][:, :dimensions]
        return cls(words, counts, axes)

    @cached_property
    def _hash_table(self) -> Ints:
        return build_hash_table(self.words)

    def find_rows(self, keys: Ints) -> Ints:
        """Return the row of each of ``keys``, or ``ABSENT`` for an unknown word."""
        return find_keys(self._hash_table, np.ascontiguousarray(keys))

    def project_counts(self) -> Floats:
        """Return, by word and side, the log counts projected on each axis, followed by their sum of squares."""
        sides = zip(_log_scale_counts(self.counts), self.axes, strict=True)
        return np.stack(
            [np.column_stack([log_counts @ axes, log_counts.power(2).sum(axis=1)]) for log_counts, axes in sides], 1
        )

    @cached_property
    def vectors(self) -> Floats32:
        """A row for each word, and a last row of zeros that ``ABSENT`` indexes."""
        vectors = normalise_projections(self.project_counts())
        return np.vstack([vectors, np.zeros_like(vectors[:1])])


def _iter_word_keys(texts: Sequence[SentenceStream]) -> Iterator[tuple[Ints, Ints]]:
    """Yield the token keys and the sentence lengths of each chunk of ``texts``."""
    for sentences in iter_chunks(chain.from_iterable(texts), _CHUNK_WORD_COUNT):
        forms, form_ids = index_strings(sentences)
        yield compute_spelling_keys(forms)[form_ids, WORD], get_sentence_lengths(sentences)


def compute_neighbour_columns(rows: Ints, lengths: Ints, width: int) -> Ints:
    """Return the columns of the left and the right neighbour of each token."""
    token_columns = np.where((rows != ABSENT) & (rows < width - _FIRST_INDICATOR), rows + _FIRST_INDICATOR, _OTHER)
    left, right, ends = np.roll(token_columns, 1), np.roll(token_columns, -1), np.cumsum(lengths)[lengths > 0]
    left[ends - lengths[lengths > 0]] = right[ends - 1] = _BOUNDARY
    return np.column_stack([left, right + width])


def _log_scale_counts(counts: sparse.csr_array) -> list[sparse.csr_array]:
    """Return the matrices of the left and the right side, with each non-zero count mapped to 1 + log(count)."""
    log_counts = sparse.csr_array((1 + np.log(counts.data), counts.indices, counts.indptr), counts.shape)
    width = counts.shape[1] // 2
    return [log_counts[:, :width], log_counts[:, width:]]


def normalise_projections(sums: Floats) -> Floats32:
    """Concatenate both sides' projections, each divided by the L2 norm of its log counts."""
    vectors = (sums[:, :, :-1] / np.sqrt(sums[:, :, -1:])).astype(np.float32)
    return vectors.reshape(len(sums), 2 * vectors.shape[2])
