"""Character-level alignment of the few gold and system tokens in a differing span."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from benchkit.alignment.folding import SEPARATORS, is_word
from benchkit.corpus.columns import Indices

_BREAK = "\n"  # terminates each token; no folded form contains it
_PLACEHOLDER = re.compile(r"[<\[@]\w+[>\]@]")
_IS_SEPARATOR, _IS_BREAK, _IS_SYMBOL, _IS_LETTER = range(4)
_CHARACTER_CLASSES = {_BREAK: _IS_BREAK, **dict.fromkeys(SEPARATORS, _IS_SEPARATOR)}

_MAX_PARTS = 3  # the maximum number of words in a contraction

# The scores of character pairs. A match with an equal neighbour outscores a token break, or `do n't` would pair with
# `don 't`. With only one equal neighbour, it scores less than the same letter after the break: `ca n't`, `can not`.
_MATCH_SCORES = np.array([30_000, 100_000, 130_000])  # by the number of equal neighbours
_BREAK_MATCH_SCORE = 70_000
_SAME_PREDECESSOR_BONUS = 10_000
_MISMATCH_SCORE = 1  # positive, so that unequal characters are paired if that prevents no match
_FORBIDDEN_SCORE = -1
_LENGTH_PENALTY = 80_000  # per character of length difference between the gold prefix and the end of an output


class EditType(IntEnum):
    """The relation of a token to its counterpart in the other text, in order of severity."""

    UNCHANGED = 0
    CHANGED = 1
    """The counterpart is a similar form, a placeholder or a contraction of this word, or the token is not a word."""
    REPLACED = 2
    """The counterpart is a word that matches fewer than half of this word's characters."""
    UNMATCHED = 3
    """The token is a word and has no counterpart."""


class Edit(NamedTuple):
    """The result of the character alignment for one token."""

    width: int
    """The token's width on the common axis of both texts."""
    edit_type: EditType


def compute_edits(gold: Sequence[str], system: Sequence[str]) -> tuple[list[Edit], list[Edit]]:
    """Return an edit for each token of ``gold`` and of ``system``. The widths in both lists have the same sum."""
    gold_matches, system_matches = (
        _TokenMatches(_mask_placeholders(gold, system)),
        _TokenMatches(_mask_placeholders(system, gold)),
    )
    pair_scores = _compute_pair_scores(gold_matches.text, system_matches.text)
    for gold_index, system_index in _find_best_pairs(pair_scores):
        if gold_matches.text[gold_index] != _BREAK:
            # Any two texts share letters, so a match counts only if a neighbour, possibly a break, is equal too.
            is_equal = (
                pair_scores.item(gold_index, system_index) > _MATCH_SCORES[0]
                or gold_matches.text[gold_index : gold_index + 2]
                == system_matches.text[system_index : system_index + 2]
            )
            gold_matches.add_pair(
                gold_matches.token_indices[gold_index],
                system_matches,
                system_matches.token_indices[system_index],
                is_equal,
            )
    gold_matches.attach_parts(system_matches)
    system_matches.attach_parts(gold_matches)
    return gold_matches.list_edits(system_matches), system_matches.list_edits(gold_matches)


def count_covered_tokens(gold: Sequence[str], system: Sequence[str], min_count: int) -> int:
    """Return how many ``gold`` tokens, at least ``min_count``, correspond to the final tokens ``system``."""
    if len(gold) == len(system):
        return len(gold)
    ends = np.cumsum([len(form) + 1 for form in gold])
    scores = _compute_prefix_scores(_compute_pair_scores(_join_with_breaks(gold), _join_with_breaks(system)))[ends, -1]
    # The score never decreases with the length of the gold prefix, so a difference in length is penalised.
    gold_lengths, system_lengths = (
        np.cumsum([len(form) + 1 if form.strip(SEPARATORS) else 0 for form in side]) for side in (gold, system)
    )
    penalised_scores = scores - np.abs(gold_lengths - system_lengths[-1]) * _LENGTH_PENALTY
    return min_count + int(penalised_scores[min_count - 1 :].argmax())


def _mask_placeholders(forms: Sequence[str], other: Sequence[str]) -> list[str]:
    """Replace each placeholder such as ``<unk>`` that ``other`` lacks with ``?``, so that its letters match nothing."""
    return ["?" if _PLACEHOLDER.fullmatch(form) and form not in "".join(other) else form for form in forms]


class _TokenMatches:
    """For each token of one text, the number of paired characters and the paired tokens of the other text."""

    def __init__(self, forms: Sequence[str]) -> None:
        self.forms = forms
        self.text = _join_with_breaks(forms)
        self.token_indices = [token for token, form in enumerate(forms) for _ in range(len(form) + 1)]
        self.is_word = [is_word(form) for form in forms]
        self.widths = [0] * len(forms)
        self.match_counts = [0] * len(forms)
        self.counterparts: list[set[int]] = [set() for _ in forms]

    def add_pair(self, token: int, other: Self, counterpart: int, is_equal: bool) -> None:
        """Record one character pair between ``token`` of this text and ``counterpart`` of ``other``."""
        for side, index, counterpart_index in ((self, token, counterpart), (other, counterpart, token)):
            side.widths[index] += 1
            side.match_counts[index] += is_equal
            side.counterparts[index].add(counterpart_index)

    def attach_parts(self, other: Self) -> None:
        """Pair each unpaired word with the counterpart of an adjacent changed word: ``de le`` with ``du``."""
        words = [token for token, has_letters in enumerate(self.is_word) if has_letters]
        changed = {token for token in words if self.widths[token] and self.match_counts[token] < len(self.forms[token])}
        for token in words:
            if not self.widths[token] and not changed.isdisjoint((token - 1, token + 1)):
                contraction = (
                    max(self.counterparts[token - 1]) if token - 1 in changed else min(self.counterparts[token + 1])
                )
                if other.is_word[contraction]:
                    self.add_pair(token, other, contraction, is_equal=False)

    def is_similar(self, token: int) -> bool:
        return not self.is_word[token] or 2 * self.match_counts[token] >= len(self.forms[token])

    def list_edits(self, other: Self) -> list[Edit]:
        return [Edit(width, self._classify_edit(token, other)) for token, width in enumerate(self.widths)]

    def _classify_edit(self, token: int, other: Self) -> EditType:
        if self.match_counts[token] == len(self.forms[token]):
            return EditType.UNCHANGED
        if self.is_similar(token):
            return EditType.CHANGED
        if not self.widths[token]:
            return EditType.UNMATCHED
        part_counts = [len(other.counterparts[word]) for word in self.counterparts[token] if other.is_word[word]]
        # This can be the dissimilar part of a contraction (`dem` of `zum`) only if all tokens of `other` are similar.
        if not part_counts or (max(part_counts) <= _MAX_PARTS and all(map(other.is_similar, range(len(other.forms))))):
            return EditType.CHANGED
        return EditType.REPLACED


def _join_with_breaks(forms: Sequence[str]) -> str:
    return "".join(form + _BREAK for form in forms)


def _find_best_pairs(pair_scores: Indices) -> list[tuple[int, int]]:
    """Return the monotonic sequence of (gold, system) index pairs with the highest total score, last pair first."""
    prefix_scores = _compute_prefix_scores(pair_scores).data
    pairs = []
    gold_index, system_index = pair_scores.shape
    while gold_index and system_index:
        if prefix_scores[gold_index, system_index] == prefix_scores[gold_index - 1, system_index]:
            gold_index -= 1
        elif prefix_scores[gold_index, system_index] == prefix_scores[gold_index, system_index - 1]:
            system_index -= 1
        else:
            gold_index, system_index = gold_index - 1, system_index - 1
            pairs.append((gold_index, system_index))
    return pairs


def _compute_pair_scores(gold: str, system: str) -> Indices:
    """Return the matrix of scores for pairing each character of ``gold`` with each character of ``system``."""
    gold_features, system_features = (
        _compute_character_features(gold)[:, :, None],
        _compute_character_features(system)[:, None, :],
    )
    same_character, same_class, same_predecessor, same_left, same_right = gold_features == system_features
    is_break, is_separator = (
        (gold_features[1] == character_class) | (system_features[1] == character_class)
        for character_class in (_IS_BREAK, _IS_SEPARATOR)
    )
    both_start_token = same_predecessor & (gold_features[2] == ord(_BREAK))
    match_scores = np.where(is_break, _BREAK_MATCH_SCORE, _MATCH_SCORES[np.add(same_left, same_right, dtype=np.int8)])
    # A deleted hyphen must not be paired with a character of the adjacent token.
    mismatch_scores = np.where(
        is_break | (is_separator & ~both_start_token), _FORBIDDEN_SCORE, _MISMATCH_SCORE + same_class
    )
    return np.where(same_character, match_scores + _SAME_PREDECESSOR_BONUS * same_predecessor, mismatch_scores)


def _compute_character_features(text: str) -> Indices:
    """Return five rows: code point, character class, predecessor, and left and right neighbour ignoring breaks."""
    classes = [
        _CHARACTER_CLASSES.get(character, _IS_LETTER if character.isalnum() else _IS_SYMBOL) for character in text
    ]
    break_code = ord(_BREAK)
    codes = [break_code, break_code, *map(ord, text), break_code, break_code]
    indices = range(2, len(text) + 2)
    left, right = (
        [codes[index + step * (1 + (codes[index + step] == break_code))] for index in indices] for step in (-1, 1)
    )
    return np.array([codes[2:-2], classes, codes[1:-3], left, right], np.int64)


def _compute_prefix_scores(pair_scores: Indices) -> Indices:
    """Return the dynamic-programming table of the best score for each pair of a gold and a system prefix."""
    prefix_scores = np.zeros((pair_scores.shape[0] + 1, pair_scores.shape[1] + 1), np.int64)
    for diagonal, above, row, row_scores in zip(
        prefix_scores[:-1, :-1], prefix_scores[:-1, 1:], prefix_scores[1:, 1:], pair_scores, strict=True
    ):
        np.maximum.accumulate(np.maximum(above, diagonal + row_scores), out=row)
    return prefix_scores
