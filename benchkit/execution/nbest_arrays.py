"""A tagger's n-best tags in flat arrays. This module runs in the worker process, and imports no library."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

STORED_NBEST_COUNT = 3
"""The number of tags that a run stores per word, which is small enough for a choice in manual review."""


@dataclass
class NBestArrays:
    """The number of n-best tags of each word, and the concatenated tags and probabilities of all words."""

    counts: array[int] = field(default_factory=lambda: array("q"))
    tags: list[str] = field(default_factory=list)
    probabilities: array[float] = field(default_factory=lambda: array("d"))

    def append_words(self, words: Sequence[Sequence[tuple[str, float]]]) -> NBestArrays:
        """Append the pairs of tag and probability of each of ``words``, and return ``self``."""
        pairs = list(chain.from_iterable(words))
        self.counts.extend(map(len, words))
        self.tags += map(itemgetter(0), pairs)
        self.probabilities.extend(map(itemgetter(1), pairs))
        return self
