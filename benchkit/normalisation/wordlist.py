"""The modern word list, with frequencies, capitalisation counts and a character n-gram model."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

_NGRAM_ORDER = 5
_SMOOTHING = 4.0
_MIN_HEAD_LENGTH = 4


class WordList:
    """Word frequencies. All methods except ``__contains__`` expect a lower-case argument."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self._variants: dict[str, list[str]] = {}
        for word in counts:
            self._variants.setdefault(word.lower(), []).append(word)
        self._sorted_words = [*sorted(self._variants), "\U0010ffff"]
        self._probabilities: dict[str, float] = {}

    def __contains__(self, word: str) -> bool:
        """Return whether the list contains ``word``, either unchanged or with a lower-case initial."""
        return word in self._counts or word[:1].lower() + word[1:] in self._counts

    def get_frequency(self, word: str) -> int:
        return sum(self._counts[variant] for variant in self._variants.get(word, ()))

    def count_capitalised(self, word: str) -> int:
        """Return how often ``word`` occurs with an upper-case initial."""
        return sum(self._counts[variant] for variant in self._variants.get(word, ()) if variant[0].isupper())

    def find_compound_head(self, word: str) -> str | None:
        """Return the longest listed word that is a suffix of ``word``, or None."""
        suffixes = (word[start:] for start in range(_MIN_HEAD_LENGTH - 1, len(word) - _MIN_HEAD_LENGTH + 1))
        return next(filter(self._variants.__contains__, suffixes), None)

    def is_word_prefix(self, text: str) -> bool:
        return self._sorted_words[bisect_left(self._sorted_words, text, hi=len(self._sorted_words) - 1)].startswith(
            text
        )

    def compute_log_probability(self, word: str) -> float:
        """Return the log probability of ``word`` under the character n-gram model of the list."""
        text = f"{' ' * (_NGRAM_ORDER - 1)}{word} "
        return sum(
            math.log(self._compute_ngram_probability(text[start : start + _NGRAM_ORDER]))
            for start in range(len(word) + 1)
        )

    def _compute_ngram_probability(self, ngram: str) -> float:
        if ngram not in self._probabilities:
            ngrams, histories = self._ngram_counts
            lower_order_probability = self._compute_ngram_probability(ngram[1:]) if len(ngram) > 1 else 1 / 1000
            self._probabilities[ngram] = (ngrams[ngram] + _SMOOTHING * lower_order_probability) / (
                histories[ngram[:-1]] + _SMOOTHING
            )
        return self._probabilities[ngram]

    @cached_property
    def _ngram_counts(self) -> tuple[Counter[str], Counter[str]]:
        """The counts of n-grams and of their histories. Lower orders use continuation counts (Kneser and Ney 1995)."""
        padding = " " * (_NGRAM_ORDER - 1)
        text = f"{padding}{padding.join(self._variants)} "
        order_counts = Counter([text[start : start + _NGRAM_ORDER] for start in range(len(text) - _NGRAM_ORDER + 1)])
        order_counts = Counter({ngram: count for ngram, count in order_counts.items() if not ngram.endswith("  ")})
        ngrams, histories = Counter[str](), Counter[str]()
        for _ in range(_NGRAM_ORDER):
            dict.update(ngrams, order_counts)
            for ngram, count in order_counts.items():
                histories[ngram[:-1]] += count
            order_counts = Counter([ngram[1:] for ngram in order_counts])
        return ngrams, histories
