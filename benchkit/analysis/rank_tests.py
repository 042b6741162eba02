"""Tests of systems across test sets, after Demšar (2006): Wilcoxon's for two, Friedman's and Nemenyi's for more.

Each function takes a matrix with one row for each test set and one column for each system. ``scipy.stats`` is not
used, because importing it takes longer than all of these tests.

Wilcoxon's test is two-sided and exact. Friedman's is corrected for ties. Its p-value is that of Iman and Davenport's F
for more than ten test sets and more than five systems, and otherwise comes from 20,000 seeded permutations.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from benchkit.analysis.resampling import ALPHA, Floats

PERMUTATION_COUNT = 20_000
_MAX_SMALL_TEST_SET_COUNT, _MAX_SMALL_SYSTEM_COUNT = 10, 5
"""Up to either count, the approximate distribution of Friedman's statistic is unreliable (Demšar 2006)."""
_DECIMALS = 12
"""Scores that are equal after rounding to this precision are tied."""

TestName = Literal["wilcoxon", "friedman-permutation", "friedman-iman-davenport"]


@dataclass(frozen=True)
class RankTest:
    """The result of a test of the hypothesis that all systems perform equally.

    Attributes:
        name: The test, and for Friedman's the source of ``p``.
        statistic: Wilcoxon's T, or Friedman's chi-squared with the correction for ties.
        p: The p-value.
        critical_difference: The difference in mean rank that Nemenyi's test requires; None for two systems.
    """

    name: TestName
    statistic: float
    p: float
    critical_difference: float | None = None

    def is_significant(self, mean_rank_difference: float) -> bool:
        """Return whether two systems whose mean ranks are ``mean_rank_difference`` apart differ at ``ALPHA``."""
        return self.p < ALPHA and abs(mean_rank_difference) >= (self.critical_difference or 0)


def compute_ranks(scores: Floats) -> Floats:
    """Return the ranks along the last axis of ``scores``: 1 for the highest, and the mean rank for ties."""
    rounded = scores.round(_DECIMALS)
    values, others = rounded[..., :, None], rounded[..., None, :]
    ranks: Floats = (others > values).sum(axis=-1) + ((others == values).sum(axis=-1) + 1) / 2
    return ranks


def compare_systems(scores: Floats, seed: int) -> RankTest:
    """Test whether the two or more systems in ``scores`` differ. ``seed`` is that of the permutation test."""
    test_set_count, system_count = scores.shape
    if system_count == 2:
        return _run_wilcoxon_test(scores[:, 0] - scores[:, 1])
    deviations = compute_ranks(scores) - (system_count + 1) / 2
    between, total = float(_sum_squared_totals(deviations.sum(axis=0))), float((deviations**2).sum())
    statistic = (system_count - 1) * between / total if total else 0.0
    critical_difference = compute_critical_difference(test_set_count, system_count)
    if test_set_count > _MAX_SMALL_TEST_SET_COUNT and system_count > _MAX_SMALL_SYSTEM_COUNT:
        p = compute_iman_davenport_p_value(statistic, test_set_count, system_count)
        return RankTest("friedman-iman-davenport", statistic, p, critical_difference)
    generator = np.random.default_rng(seed)
    totals = np.zeros((PERMUTATION_COUNT, system_count))
    for row in deviations:
        totals += generator.permuted(np.tile(row, (PERMUTATION_COUNT, 1)), axis=1)
    p = (1 + int((_sum_squared_totals(totals) >= between).sum())) / (1 + PERMUTATION_COUNT)
    return RankTest("friedman-permutation", statistic, p, critical_difference)


def compute_iman_davenport_p_value(statistic: float, test_set_count: int, system_count: int) -> float:
    """Return the p-value of Friedman's ``statistic`` under the F approximation of Iman and Davenport (1980)."""
    from scipy.special import fdtrc

    residual = test_set_count * (system_count - 1) - statistic
    f_value = (test_set_count - 1) * statistic / residual if residual > 0 else math.inf
    return float(fdtrc(system_count - 1, (system_count - 1) * (test_set_count - 1), f_value))


def compute_critical_difference(test_set_count: int, system_count: int) -> float:
    """Return Nemenyi's critical difference at ``ALPHA``, from the range of ``system_count`` normal variables."""
    step = 0.005
    z = np.arange(-10, 10, step)
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    cumulative = np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z])
    ranges = np.arange(2, 10, 0.02)
    probabilities = [
        system_count * step * (density * (cumulative - np.interp(z - width, z, cumulative)) ** (system_count - 1)).sum()
        for width in ranges
    ]
    quantile = float(np.interp(1 - ALPHA, probabilities, ranges))
    return quantile * math.sqrt(system_count * (system_count + 1) / (12 * test_set_count))


def _sum_squared_totals(totals: Floats) -> NDArray[np.float64]:
    return np.asarray((totals**2).sum(axis=-1))


def _run_wilcoxon_test(differences: Floats) -> RankTest:
    """Return the exact two-sided signed-rank test. The ranks of zero ``differences`` are split between both signs."""
    ranks, signs = compute_ranks(-np.abs(differences)), np.sign(differences.round(_DECIMALS))
    smaller_sum = float(min(ranks[signs > 0].sum(), ranks[signs < 0].sum()))
    distribution = np.ones(1)  # of twice the sum of the positive ranks, which is an integer
    for doubled_rank in (2 * ranks[signs != 0]).astype(int):
        distribution = (np.pad(distribution, (0, doubled_rank)) + np.pad(distribution, (doubled_rank, 0))) / 2
    p = min(1.0, 2 * float(distribution[: round(2 * smaller_sum) + 1].sum()))
    return RankTest("wilcoxon", smaller_sum + float(ranks[signs == 0].sum()) / 2, p)
