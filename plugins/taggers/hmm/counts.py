"""Training: count each form with its tag and the tags on either side."""

from dataclasses import dataclass

import numpy as np

import benchkit

from ..arrays import Ints
from ..sentences import count_tagged_sentences, index_strings

BOUNDARY = 0
"""The ID of the tag before and after each sentence. The IDs of real tags start at 1."""


@dataclass(frozen=True)
class TrigramCounts:
    """The sufficient statistics of the training data. The arrays are the columns of one table."""

    forms: list[str]
    tags: list[str]
    form: Ints
    previous: Ints
    tag: Ints
    following: Ints
    total: Ints
    """The row's frequency. It determines relative frequencies, so repeating a corpus increases its weight."""
    distinct: Ints
    """The frequency without duplicate sentences. It determines rarity, because a duplicate adds no evidence."""

    @property
    def n_states(self) -> int:
        """The number of tags, including the boundary."""
        return len(self.tags) + 1


def count_trigrams(sentences: benchkit.Sentences, tags: benchkit.Sentences) -> TrigramCounts:
    """Count each form with its tag trigram.

    Raises:
        BenchkitError: If there are no words, or the lengths of ``sentences`` and ``tags`` differ.
    """
    sentence_counts = count_tagged_sentences(sentences, tags)
    forms, form_ids = index_strings(words for words, _ in sentence_counts)
    tag_names, tag_ids = index_strings(labels for _, labels in sentence_counts)
    tag_ids += 1
    lengths = np.array([len(words) for words, _ in sentence_counts])
    ends = np.cumsum(lengths)
    previous, following = np.roll(tag_ids, 1), np.roll(tag_ids, -1)
    previous[ends - lengths] = following[ends - 1] = BOUNDARY

    # Two steps, because one integer key for all four columns could overflow.
    state_count = len(tag_names) + 1
    trigrams, trigram = np.unique((previous * state_count + tag_ids) * state_count + following, return_inverse=True)
    rows, row, distinct = np.unique(form_ids * len(trigrams) + trigram, return_inverse=True, return_counts=True)
    token_indices = np.empty(len(rows), np.int64)
    token_indices[row] = np.arange(len(row))
    total = np.bincount(row, np.repeat(list(sentence_counts.values()), lengths)).astype(np.int64)
    return TrigramCounts(
        forms,
        tag_names,
        form_ids[token_indices],
        previous[token_indices],
        tag_ids[token_indices],
        following[token_indices],
        total,
        distinct,
    )
