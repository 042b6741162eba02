"""A probabilistic model of character edits in context, from old to modern spelling."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher

from benchkit.normalisation.casing import split_letters, strip_diacritics

EditCounts = dict[str, dict[str, int]]
"""The frequency of each replacement of a letter, by context. A context is a tab-joined prefix of a window."""

_PADDING = [" "] * 4
_SMOOTHING = 5.0
"""The backoff weight of the next narrower context, per distinct outcome (Witten and Bell 1991)."""
_MIN_PROBABILITY = 0.001
_BEAM = 10.0
"""A path is pruned if its log probability is more than this below that of the best path."""
_MAX_LISTED_PATHS, _MAX_UNLISTED_PATHS = 30, 5


def count_edits(pairs: Iterable[tuple[str, str]]) -> EditCounts:
    """Count the edits in ``pairs``, widening each context until it has one outcome or covers the whole window.

    Each pair counts once, because edits are applied only to rare words.
    """
    observations = Counter[tuple[tuple[str, ...], str]]()
    for old, new in pairs:
        old_letters = split_letters(old)
        outcomes = old_letters if old == new else _align_letters(old_letters, split_letters(new))
        observations.update(
            zip(
                map(_build_window, _iter_letter_contexts(old_letters), [" ", *outcomes], strict=False),
                outcomes,
                strict=False,
            )
        )

    counts: EditCounts = {}
    pending = [("", 0, list(observations.items()))]
    while pending:
        context, depth, items = pending.pop()
        groups = defaultdict(list)
        for item in items:
            groups[item[0][0][depth]].append(item)
        for symbol, group in groups.items():
            outcome_counts = counts[f"{context}\t{symbol}"] = defaultdict(int)
            for (_, outcome), count in group:
                outcome_counts[outcome] += count
            if len(outcome_counts) > 1 and depth + 1 < len(group[0][0][0]):
                pending.append((f"{context}\t{symbol}", depth + 1, group))
    return {context: dict(outcome_counts) for context, outcome_counts in counts.items()}


def _iter_letter_contexts(word: list[str]) -> Iterator[tuple[str, ...]]:
    """Yield a tuple for each letter of ``word``: three preceding letters, the letter, and four following letters."""
    padded = [*_PADDING[1:], *word, *_PADDING]
    return zip(*(padded[start:] for start in range(8)), strict=False)


def _build_window(letter_context: tuple[str, ...], previous: str) -> tuple[str, ...]:
    """Order a letter's context by decreasing informativeness. ``previous`` is the preceding letter's replacement."""
    left3, left2, left, letter, right, right2, right3, right4 = letter_context
    return letter, right, left, previous, right2, left2, right3, left3, right4


def _align_letters(old: list[str], new: list[str]) -> list[str]:
    """Return the substring of ``new`` that replaces each letter of ``old``. Insertions attach to the left."""
    outcomes, inserted_prefix = [""] * len(old), ""
    matcher = SequenceMatcher(None, list(map(strip_diacritics, old)), list(map(strip_diacritics, new)), autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        paired_count = min(old_end - old_start, new_end - new_start)
        outcomes[old_start : old_start + paired_count] = new[new_start : new_start + paired_count]
        if old_end:
            outcomes[old_end - 1] += "".join(new[new_start + paired_count : new_end])
        else:
            inserted_prefix = "".join(new[new_start:new_end])
    return [inserted_prefix + outcomes[0], *outcomes[1:]]


class EditModel:
    """Generates candidate modern spellings for a lower-case word."""

    def __init__(self, counts: EditCounts) -> None:
        self._counts = counts
        self._outcome_cache: dict[str, list[tuple[str, float]]] = {}

    def search_spellings(self, word: str, is_word_prefix: Callable[[str], bool]) -> dict[str, float]:
        """Return the most probable spellings of ``word`` with their log probabilities, by beam search.

        The beam holds up to ``_MAX_LISTED_PATHS`` paths that satisfy ``is_word_prefix``, and ``_MAX_UNLISTED_PATHS``
        others.
        """
        paths = [(0.0, "", " ", True)]
        for letter_context in _iter_letter_contexts(split_letters(word)):
            outcomes_by_previous = {
                previous: self._score_outcomes(_build_window(letter_context, previous))
                for previous in {path[2] for path in paths}
            }
            extended_paths = [
                (score + log_probability, text + outcome, outcome, is_listed)
                for score, text, previous, is_listed in paths
                for outcome, log_probability in outcomes_by_previous[previous]
            ]
            extended_paths.sort(reverse=True)
            paths, capacity = [], [_MAX_UNLISTED_PATHS, _MAX_LISTED_PATHS]
            for score, text, previous, was_listed in extended_paths:
                if score < extended_paths[0][0] - _BEAM:
                    break
                is_listed = was_listed and is_word_prefix(text)
                if capacity[is_listed]:
                    capacity[is_listed] -= 1
                    paths.append((score, text, previous, is_listed))
        return {text: score for score, text, _, _ in reversed(paths) if text}

    def _score_outcomes(self, window: tuple[str, ...]) -> list[tuple[str, float]]:
        """Return each replacement of the letter ``window[0]`` with its log probability.

        The widest context seen in training is used. An unseen letter is unchanged.
        """
        contexts = [f"\t{window[0]}"]
        for symbol in window[1:]:
            if (wider_context := f"{contexts[-1]}\t{symbol}") not in self._counts:
                break
            contexts.append(wider_context)
        if contexts[-1] not in self._outcome_cache:
            probabilities = {window[0]: 1.0}
            for outcome_counts in filter(None, map(self._counts.get, contexts)):
                backoff_weight = _SMOOTHING * len(outcome_counts)
                total = sum(outcome_counts.values()) + backoff_weight
                probabilities = {
                    outcome: (outcome_counts.get(outcome, 0) + backoff_weight * probabilities.get(outcome, 0)) / total
                    for outcome in probabilities | outcome_counts
                }
            min_probability = min(_MIN_PROBABILITY, max(probabilities.values()))
            self._outcome_cache[contexts[-1]] = [
                (outcome, math.log(probability))
                for outcome, probability in probabilities.items()
                if probability >= min_probability
            ]
        return self._outcome_cache[contexts[-1]]
