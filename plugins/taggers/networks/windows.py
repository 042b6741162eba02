"""Splitting of long sentences into overlapping windows, so that each word is tagged once and with context."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Ints


class Window(NamedTuple):
    """The model reads the words in [``start``, ``end``) and tags those in [``first``, ``last``)."""

    start: int
    first: int
    last: int
    end: int


def split_into_windows(lengths: Sequence[int], word_offsets: Ints, max_length: int) -> Iterator[Window]:
    """Yield the windows of all sentences.

    A sentence that fits is one window. In a longer sentence, a quarter of ``max_length`` on each side is context.

    Args:
        lengths: The number of words in each sentence.
        word_offsets: Word i has the pieces from ``word_offsets[i]`` to ``word_offsets[i + 1]``.
        max_length: The maximum number of pieces in a window. No word may have more than a quarter of this.
    """
    margin, sentence_start = max_length // 4, 0
    for length in lengths:
        first, sentence_end = sentence_start, sentence_start + length
        if length and word_offsets[sentence_end] - word_offsets[sentence_start] <= max_length:
            yield Window(sentence_start, sentence_start, sentence_end, sentence_end)
            first = sentence_end
        while first < sentence_end:
            start = max(sentence_start, int(np.searchsorted(word_offsets, word_offsets[first] - margin)))
            end = min(sentence_end, int(np.searchsorted(word_offsets, word_offsets[start] + max_length, "right")) - 1)
            last = (
                int(np.searchsorted(word_offsets, word_offsets[start] + max_length - margin, "right")) - 1
                if end < sentence_end
                else end
            )
            yield Window(start, first, last, end)
            first = last
        sentence_start = sentence_end
