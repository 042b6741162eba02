"""Pairwise significance tests between systems on one metric, and the ranks derived from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from benchkit.analysis import resampling
from benchkit.analysis.slices import Bits, Row, Score
from benchkit.corpus.columns import Mask


class PairwiseComparison:
    """Compares the systems of one group on one slice and level, with Holm's correction over all their pairs."""

    def __init__(self, scores: dict[str, Score], seed: int) -> None:
        self._systems = resampling.sort_by_score({system: score.ratio for system, score in scores.items()})
        self._scores, self._seed = [scores[system] for system in self._systems], seed

    @cached_property
    def _p_values(self) -> list[float]:
        ratios = [score.ratio for score in self._scores]
        return resampling.compute_paired_p_values(ratios, self._seed).tolist() if ratios[1:] else []

    @cached_property
    def ranks(self) -> dict[str, int]:
        ranks = resampling.compute_tied_ranks(len(self._systems), resampling.apply_holm_correction(self._p_values))
        return dict(zip(self._systems, ranks, strict=True))

    def build_rank_rows(self) -> Iterator[Row]:
        """Yield each system's score and rank, and whether the rank is tied."""
        rank_counts = Counter(self.ranks.values())
        for (system, rank), score in zip(self.ranks.items(), self._scores, strict=True):
            yield {"system": system, "value": score.ratio.value, "rank": rank, "tied": rank_counts[rank] > 1}

    def build_pair_rows(self, word_mask: Mask) -> Iterator[Row]:
        """Yield a row for each pair, with the better system first. ``word_mask`` selects the words of the slice."""
        rows, pairs = compute_differences(self._scores, word_mask, self._seed), combinations(self._systems, 2)
        mcnemar_rows = [row for row in rows if "mcnemar_p" in row]
        for row, adjusted_p in zip(
            mcnemar_rows, resampling.apply_holm_correction([row["mcnemar_p"] for row in mcnemar_rows]), strict=True
        ):
            row["mcnemar_p_holm"] = adjusted_p
        tests = zip(self._p_values, resampling.apply_holm_correction(self._p_values), strict=True)
        for (system, other), (p, adjusted_p), row in zip(pairs, tests, rows, strict=True):
            test_columns = {"p": p, "p_holm": adjusted_p, "significant": adjusted_p < resampling.ALPHA}
            yield {"system": system, "other": other, **row, **test_columns}


def compute_differences(scores: Sequence[Score], word_mask: Mask, seed: int) -> list[Row]:
    """Return the score difference, its interval and McNemar's test for each pair, in ``combinations`` order."""
    if len(scores) < 2:
        return []
    bounds, slice_bits = (
        resampling.compute_difference_intervals([score.ratio for score in scores], seed),
        np.packbits(word_mask),
    )
    rows = []
    for (first, second), (low, high) in zip(combinations(scores, 2), bounds.tolist(), strict=True):
        difference, error_rate = first.ratio.value - second.ratio.value, 1 - second.ratio.value
        row: Row = {"difference": difference, "ci_low": low, "ci_high": high}
        row["error_reduction"] = difference / error_rate if error_rate > 0 else None
        if first.correct_bits is not None and second.correct_bits is not None:
            discordant_counts = (
                _count_bits(first.correct_bits & ~second.correct_bits & slice_bits),
                _count_bits(second.correct_bits & ~first.correct_bits & slice_bits),
            )
            row |= {
                "only_system": discordant_counts[0],
                "only_other": discordant_counts[1],
                "mcnemar_p": resampling.compute_mcnemar_p_value(*discordant_counts),
            }
        rows.append(row)
    return rows


def _count_bits(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())
