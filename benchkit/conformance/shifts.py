"""Distinguishing predictions that are shifted to other words from predictions that merely differ.

A correct tool may change any prediction when one word changes. So a difference alone is never a finding: nearly all
predictions must equal the expected ones at a single non-zero offset.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from benchkit.errors import format_count

_MAX_OFFSET = 6
_MIN_INFORMATIVE_POSITIONS = 6
_MIN_AGREEMENT = 0.8


def detect_offset(actual: Sequence[Hashable], expected: Sequence[Hashable]) -> int:
    """Return the offset of ``actual`` from ``expected``, positive if late. Return 0 unless exactly one offset fits."""
    matching_offsets = []
    for offset in range(-_MAX_OFFSET, _MAX_OFFSET + 1):
        indices = [
            index for index in range(len(actual)) if 0 <= index - offset < len(expected) and index < len(expected)
        ]
        informative_indices = [index for index in indices if expected[index] != expected[index - offset]]
        if len(informative_indices) >= _MIN_INFORMATIVE_POSITIONS and all(
            sum(actual[index] == expected[index - offset] for index in subset) >= _MIN_AGREEMENT * len(subset)
            for subset in (indices, informative_indices)
        ):
            matching_offsets.append(offset)
    return matching_offsets[0] if len(matching_offsets) == 1 else 0


def detect_constant_offset(predictions: Sequence[Sequence[Hashable]], classes: Sequence[Sequence[Hashable]]) -> int:
    """Return the offset at which ``predictions`` cluster the words like ``classes``, or 0 if no shift fits better."""

    def compute_similarity(offset: int) -> float:
        """Return the Jaccard index over word pairs with equal labels, which does not require a shared tagset."""
        label_pairs = [
            (actual[index + offset], word_class)
            for actual, sentence_classes in zip(predictions, classes, strict=True)
            for index, word_class in enumerate(sentence_classes)
            if 0 <= index + offset < len(actual) and actual[index + offset] is not None
        ]
        intersection_size = _count_equal_pairs(label_pairs)
        union_size = (
            _count_equal_pairs([label for label, _ in label_pairs])
            + _count_equal_pairs([word_class for _, word_class in label_pairs])
            - intersection_size
        )
        return intersection_size / union_size if intersection_size >= 2 * _MIN_INFORMATIVE_POSITIONS else 0

    best_offset = max((-2, -1, 1, 2), key=compute_similarity)
    return best_offset if compute_similarity(best_offset) >= max(0.45, 3 * compute_similarity(0)) else 0


def _count_equal_pairs(values: Sequence[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(values).values())


def describe_offset(offset: int) -> str:
    return f"{format_count(abs(offset), 'word')} too {'late' if offset > 0 else 'early'}"
