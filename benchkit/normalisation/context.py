"""Disambiguation by context of old words that have several modern spellings, such as ``das`` and ``dass``."""

import math
from collections.abc import Mapping, Sequence

from benchkit.normalisation.pairs import Pairs

FeatureCounts = dict[str, dict[str, dict[str, int]]]
"""The frequency of each modern spelling, indexed by ambiguous old word and then by context feature."""

_MIN_COUNT, _MIN_SHARE = 2, 0.03
"""The thresholds for a candidate spelling. A rarer one is probably an annotation error in the pairs."""
_SMOOTHING, _FEATURE_WEIGHT = 3.0, 0.6
"""The features are correlated, so each has a lower weight than in naive Bayes."""


def count_context_features(pairs: Pairs, lexicon: Mapping[str, Mapping[str, int]]) -> FeatureCounts:
    """Count the context features of each old word that has several candidate spellings in ``lexicon``."""
    counts: FeatureCounts = {old: {} for old, spellings in lexicon.items() if len(_list_candidates(spellings)) > 1}
    for old_words, new_words in zip(pairs.old, pairs.new, strict=True):
        for index, old in enumerate(old_words):
            if old in counts and len(old_words) > 1:
                for feature in _extract_features(new_words, index):
                    spelling_counts = counts[old].setdefault(feature, {})
                    spelling_counts[new_words[index]] = spelling_counts.get(new_words[index], 0) + 1
    return {old: features for old, features in counts.items() if features}


def select_spelling(
    spellings: Mapping[str, int], counts: Mapping[str, Mapping[str, int]], sentence: Sequence[str], index: int
) -> str:
    """Return the most probable of ``spellings`` for the word at ``index``.

    Args:
        spellings: The frequency of each modern spelling of the word.
        counts: The same frequencies for each context feature.
        sentence: The sentence, with each word normalised independently of its context.
        index: The index of the word in ``sentence``.
    """
    feature_counts = [counts[feature] for feature in _extract_features(sentence, index) if feature in counts]
    total = sum(spellings.values())

    def score_spelling(spelling: str) -> float:
        prior = spellings[spelling] / total
        return math.log(prior) + _FEATURE_WEIGHT * sum(
            math.log(spelling_counts.get(spelling, 0) / prior + _SMOOTHING) for spelling_counts in feature_counts
        )

    return max(_list_candidates(spellings), key=score_spelling, default=sentence[index])


def _list_candidates(spellings: Mapping[str, int]) -> list[str]:
    min_count = max(_MIN_COUNT, _MIN_SHARE * sum(spellings.values()))
    return sorted(spelling for spelling, count in spellings.items() if count >= min_count)


def _extract_features(sentence: Sequence[str], index: int) -> tuple[str, ...]:
    previous_word = sentence[index - 1] if index else ""
    next_word = sentence[index + 1] if index + 1 < len(sentence) else ""
    return (
        f"< {previous_word.lower()}",
        f"> {next_word.lower()}",
        f"<- {previous_word[-2:]}",
        f">- {next_word[:1].isupper():d}{next_word[-2:]}",
    )
