"""Finding the character spans in which two concatenated texts differ."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa

from benchkit.alignment.edits import count_covered_tokens
from benchkit.alignment.folding import SEPARATORS, compute_character_offsets, concatenate_forms

ANCHOR_LENGTH = 8
"""The number of consecutive equal characters that form an anchor, at which the texts are synchronised again."""
MAX_SPAN_LENGTH = 1000
"""The maximum distance in characters from a difference to the next anchor."""
_MAX_MARGIN = 100


class ConcatenatedText:
    """The tokens of gold or of a system as one string, with the offsets of the token boundaries."""

    def __init__(self, forms: pa.Array) -> None:
        self.characters: str = concatenate_forms(forms).as_py()
        self.bounds = compute_character_offsets(forms).data  # a memoryview, which bisect reads far faster than an array

    def find_token(self, position: int) -> int:
        """Return the index of the token at the character ``position``, or the token count at the end of the text."""
        return bisect_right(self.bounds, position) - 1

    def list_boundaries(self, start: int, end: int) -> list[int]:
        """Return the offsets of the token boundaries in ``range(start, end)``."""
        return self.bounds[bisect_left(self.bounds, start) : bisect_left(self.bounds, end)].tolist()

    def slice_tokens(self, span: range) -> list[str]:
        """Return the tokens in the character range ``span``. The first and the last may be partial."""
        boundaries = [span.start, *self.list_boundaries(span.start + 1, span.stop), span.stop] if span else []
        return [self.characters[start:end] for start, end in pairwise(boundaries)]


class Span(NamedTuple):
    """Corresponding character ranges of both texts that contain a difference and a margin of equal text."""

    gold: range
    system: range


class TextDivergenceError(Exception):
    """The texts differ from the gold and system offsets in ``args``, and no anchor follows."""


def iter_differing_spans(gold: ConcatenatedText, system: ConcatenatedText) -> Iterator[Span]:
    """Yield the differing spans in order. The text between them is equal; only ``gold`` may continue after the last."""
    previous_end = 0
    gold_offset = system_offset = _measure_common_prefix(gold.characters, 0, system.characters, 0)
    while gold_offset < len(gold.characters) or system_offset < len(system.characters):
        left_margin = _compute_margin(
            gold, gold_offset, system, system_offset, -min(gold_offset - previous_end, _MAX_MARGIN)
        )
        anchor = _find_next_anchor(gold.characters, gold_offset, system.characters, system_offset)
        if anchor is None:
            if (end := _find_gold_end(gold, gold_offset, system, system_offset, left_margin)) is not None:
                yield Span(
                    range(gold_offset - left_margin, end), range(system_offset - left_margin, len(system.characters))
                )
            return
        gold_anchor, system_anchor = anchor
        match_length = _measure_common_prefix(gold.characters, gold_anchor, system.characters, system_anchor)
        right_margin = _compute_margin(gold, gold_anchor, system, system_anchor, min(match_length, _MAX_MARGIN))
        yield Span(
            range(gold_offset - left_margin, gold_anchor + right_margin),
            range(system_offset - left_margin, system_anchor + right_margin),
        )
        previous_end, gold_offset, system_offset = (
            gold_anchor + right_margin,
            gold_anchor + match_length,
            system_anchor + match_length,
        )


def _measure_common_prefix(gold: str, gold_offset: int, system: str, system_offset: int) -> int:
    """Return the length of the common prefix of ``gold[gold_offset:]`` and ``system[system_offset:]``."""
    limit = min(len(gold) - gold_offset, len(system) - system_offset)
    length, step, is_growing = 0, 32, True
    while step:
        end = length + step
        if (
            end <= limit
            and gold[gold_offset + length : gold_offset + end] == system[system_offset + length : system_offset + end]
        ):
            length = end
        else:
            is_growing = False
        step = min(step * 2, 1 << 16) if is_growing else step // 2
    return length


def _find_next_anchor(gold: str, gold_offset: int, system: str, system_offset: int) -> tuple[int, int] | None:
    """Return the gold and system offsets of the nearest anchor, or None. Ties go to the smallest relative shift."""
    best_cost, anchor = (MAX_SPAN_LENGTH, MAX_SPAN_LENGTH + 1), None
    for skip_count in range(min(MAX_SPAN_LENGTH, len(gold) - gold_offset - ANCHOR_LENGTH) + 1):
        if skip_count > best_cost[0]:
            break
        match_offset = system.find(
            gold[gold_offset + skip_count : gold_offset + skip_count + ANCHOR_LENGTH],
            system_offset,
            system_offset + best_cost[0] + ANCHOR_LENGTH,
        )
        if (
            match_offset >= 0
            and (
                cost := (max(skip_count, match_offset - system_offset), abs(match_offset - system_offset - skip_count))
            )
            < best_cost
        ):
            best_cost, anchor = cost, (gold_offset + skip_count, match_offset)
    return anchor


def _compute_margin(
    gold: ConcatenatedText, gold_offset: int, system: ConcatenatedText, system_offset: int, max_distance: int
) -> int:
    """Return the distance to the nearest token boundary of both texts, within ``max_distance`` equal characters.

    A negative ``max_distance`` searches backwards. A boundary at distance 0 is ignored, because characters that the
    other text inserts there may belong to the adjacent token.
    """
    start, end = (1, max_distance + 1) if max_distance > 0 else (max_distance, 0)
    system_boundaries = set(system.list_boundaries(system_offset + start, system_offset + end))
    gold_boundaries = gold.list_boundaries(gold_offset + start, gold_offset + end)
    distances = (
        abs(boundary - gold_offset)
        for boundary in (gold_boundaries if max_distance > 0 else reversed(gold_boundaries))
        if boundary - gold_offset + system_offset in system_boundaries
    )
    return next(distances, min(abs(max_distance), ANCHOR_LENGTH // 2))


def _find_gold_end(
    gold: ConcatenatedText, gold_offset: int, system: ConcatenatedText, system_offset: int, left_margin: int
) -> int | None:
    """Return the gold offset that corresponds to the end of the system's text, when no anchor follows.

    Returns:
        The offset, or None if the system's text is truncated at ``gold_offset`` without a difference.

    Raises:
        TextDivergenceError: More than ``MAX_SPAN_LENGTH`` characters of ``system`` remain.
    """
    length, remaining_length = len(gold.characters), len(system.characters) - system_offset
    if remaining_length > MAX_SPAN_LENGTH:
        raise TextDivergenceError(gold_offset, system_offset)
    if gold_offset == length:
        return length
    if remaining_length:
        search_end = min(length, gold_offset + 2 * MAX_SPAN_LENGTH)
        gold_tokens, system_tokens = (
            gold.slice_tokens(range(gold_offset - left_margin, search_end)),
            system.slice_tokens(range(system_offset - left_margin, system_offset + remaining_length)),
        )
        min_count = gold.find_token(gold_offset) - gold.find_token(gold_offset - left_margin) + 1
        covered_tokens = gold_tokens[: count_covered_tokens(gold_tokens, system_tokens, min_count)]
        if min_count < len(covered_tokens) < len(gold_tokens) and covered_tokens[-1].startswith(system_tokens[-1]):
            covered_tokens[-1] = system_tokens[-1]  # truncated, not rewritten
        end = gold_offset - left_margin + sum(map(len, covered_tokens))
    else:
        end = gold.bounds[bisect_left(gold.bounds, gold_offset)]
    if length - gold_offset <= MAX_SPAN_LENGTH and not gold.characters[end:].strip(SEPARATORS):
        return length
    return end if remaining_length else None
