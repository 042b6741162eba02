"""Counting a tagger's errors by tag, by pair of tags, and by cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from benchkit.analysis.slices import Row
from benchkit.analysis.word_predictions import CAUSES, CONVENTION, MISTAKE, NO_PREDICTION, SEGMENTATION, Causes
from benchkit.corpus.columns import Indices, Mask, encode_values
from benchkit.labels.conventions import map_to_major_classes
from benchkit.labels.recognition import count_values
from benchkit.labels.rules import Rules
from benchkit.scoring.tags import TagComparison

MIN_TAG_COUNT = 20


@dataclass(frozen=True)
class TagErrors:
    """The indices and causes of the errors of one system in one variant.

    ``within_major`` marks the errors with cause ``MISTAKE`` whose gold and predicted tags have the same major word
    class, and ``across_major`` those whose classes differ.
    """

    indices: Indices
    causes: Causes
    within_major: Mask
    across_major: Mask

    def build_cause_rows(self) -> Iterator[Row]:
        """Yield a row with the count and share of each cause."""
        within_count, across_count = int(self.within_major.sum()), int(self.across_major.sum())
        for code, cause in enumerate(CAUSES, 1):
            count = np.count_nonzero(self.causes == code)
            row = {"cause": cause, "count": count, "share": count / len(self.causes) if len(self.causes) else None}
            is_classified = code == MISTAKE and (within_count or across_count or not count)
            yield row | ({"within_major": within_count, "across_major": across_count} if is_classified else {})

    def expand_causes(self, word_count: int) -> Causes:
        """Return the cause code for each of ``word_count`` words, with 0 for a word without an error."""
        causes = np.zeros(word_count, np.int8)
        causes[self.indices] = self.causes
        return causes


@dataclass(frozen=True)
class TagReference:
    """The gold tags against which predictions are compared in one variant, and their tagset."""

    gold: pa.Array
    is_counted: Mask
    tagset: str | None
    rules: Rules

    @cached_property
    def _counts(self) -> Counter[str]:
        return count_values(self.gold)

    @cached_property
    def major_classes(self) -> dict[str, str]:
        return map_to_major_classes({*self._counts, *self.rules.get_tags(self.tagset)}, self.tagset, self.rules)

    def classify_errors(self, comparison: TagComparison) -> TagErrors:
        """Return the errors in ``comparison``. A tag in neither gold nor its tagset has the cause ``CONVENTION``."""
        error_indices = np.flatnonzero(self.is_counted & ~comparison.correct)
        (gold_codes, gold_tags), (predicted_codes, predicted_tags) = (
            encode_values(side.take(error_indices)) for side in (comparison.gold, comparison.predicted)
        )
        cause_by_code = [
            MISTAKE if tag in self._counts or self.rules.has_label(self.tagset, tag) else CONVENTION
            for tag in predicted_tags
        ]
        causes = np.array([*cause_by_code, NO_PREDICTION], np.int8)[predicted_codes]
        causes[~comparison.is_paired[error_indices]] = SEGMENTATION
        class_ids = {name: class_id for class_id, name in enumerate(set(self.major_classes.values()))}
        gold_classes, predicted_classes = (
            np.array([*(class_ids.get(self.major_classes.get(tag, ""), -1) for tag in names), -1])[codes]
            for codes, names in ((gold_codes, gold_tags), (predicted_codes, predicted_tags))
        )
        is_classified = (causes == MISTAKE) & (gold_classes >= 0) & (predicted_classes >= 0)
        return TagErrors(
            error_indices,
            causes,
            is_classified & (gold_classes == predicted_classes),
            is_classified & (gold_classes != predicted_classes),
        )

    def build_tag_rows(self, comparison: TagComparison, errors: TagErrors) -> Iterator[Row]:
        """Yield precision, recall and F1 of each tag, by descending frequency. An accepted tag counts as gold's."""
        counts = self._counts if comparison.gold is self.gold else count_values(comparison.gold)
        false_negatives, false_positives = (
            count_values(side.take(errors.indices)) for side in (comparison.gold, comparison.predicted)
        )
        for tag in sorted(counts.keys() | false_positives.keys(), key=lambda tag: (-counts[tag], tag)):
            correct = counts[tag] - false_negatives[tag]
            predicted_count = correct + false_positives[tag]
            yield {
                "tag": tag,
                "gold_count": counts[tag],
                "predicted_count": predicted_count,
                "correct": correct,
                "precision": correct / predicted_count if predicted_count else None,
                "recall": correct / counts[tag] if counts[tag] else None,
                "f1": 2 * correct / (predicted_count + counts[tag]),
                "too_small": counts[tag] < MIN_TAG_COUNT,
            }


def classify_strict_errors(comparison: TagComparison, is_counted: Mask, ranking_errors: TagErrors) -> TagErrors:
    """Return the errors in a stricter variant. Those not in ``ranking_errors`` have the cause ``CONVENTION``."""
    error_indices = np.flatnonzero(is_counted & ~comparison.correct)
    is_shared = ~comparison.correct[ranking_errors.indices]
    shared_indices = np.searchsorted(error_indices, ranking_errors.indices[is_shared])
    causes = np.full(len(error_indices), CONVENTION, np.int8)
    within_major, across_major = np.zeros((2, len(error_indices)), np.bool_)
    for target, values in (
        (causes, ranking_errors.causes),
        (within_major, ranking_errors.within_major),
        (across_major, ranking_errors.across_major),
    ):
        target[shared_indices] = values[is_shared]
    return TagErrors(error_indices, causes, within_major, across_major)


def sum_undirected_confusions(confusions: Iterable[Row]) -> list[Row]:
    """Return ``confusions`` summed over both directions, as in Table 9 of Rehbein, Ruppenhofer and Zimmermann (2018).

    The pairs are sorted by descending frequency over all systems.
    """
    counts_by_pair: defaultdict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for row in confusions:
        if None not in (tags := (row["gold_tag"], row["predicted_tag"])):
            counts = counts_by_pair[row["gold"], row["level"], row["variant"], *sorted(tags)]
            counts[row["system"]] = counts.get(row["system"], 0) + row["count"]
    totals = {pair: sum(counts.values()) for pair, counts in counts_by_pair.items()}
    return [
        dict(zip(("gold", "level", "variant", "tag", "other_tag"), pair, strict=True))
        | {"system": system, "count": count, "all_systems": totals[pair]}
        for pair in sorted(totals, key=lambda pair: (pair[:3], -totals[pair], pair))
        for system, count in sorted(counts_by_pair[pair].items())
    ]
