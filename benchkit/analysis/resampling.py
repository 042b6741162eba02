"""Intervals and paired tests: cluster-robust t over documents, bootstrap and randomisation over sentences."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from benchkit.analysis.cluster_robust import compute_degrees_of_freedom, compute_influence

BOOTSTRAP_SAMPLES = 2_000
PERMUTATIONS = 10_000
ALPHA = 0.05
_SAMPLE_BATCH_SIZE, _PERMUTATION_BATCH_SIZE = 100, 500
_MAX_CACHED_UNITS, _WEIGHT_CACHE_SIZE = 128, 32
"""Weights for at most 128 units are cached, at up to 1 MB per size: a corpus may have thousands of small slices."""
_Z = 1.959963984540054

Floats = NDArray[np.float64]
Weights = NDArray[np.integer]
_WeightSampler = Callable[[int, int], Iterator[Weights]]
"""Takes the unit count and the seed, and yields batches of weights with one column for each unit."""


@dataclass(frozen=True)
class Ratio:
    """A score as its counts per resampling unit: documents if ``by_document``, and otherwise sentences."""

    correct: Floats
    total: Floats
    by_document: bool = False

    @cached_property
    def sums(self) -> tuple[float, float]:
        return float(self.correct.sum()), float(self.total.sum())

    @property
    def value(self) -> float:
        return self.sums[0] / self.sums[1]


def _stack_counts(ratios: Sequence[Ratio]) -> Floats:
    """Return an array of shape ``(len(ratios), 2, unit_count)``, with ``correct`` and ``total`` on axis 1."""
    return np.array([[ratio.correct, ratio.total] for ratio in ratios])


def _draw_bootstrap_weights(unit_count: int, seed: int) -> Iterator[Weights]:
    """Yield batches of bootstrap samples, each as the number of times that it draws each unit."""
    generator = np.random.default_rng(seed)
    for _ in range(BOOTSTRAP_SAMPLES // _SAMPLE_BATCH_SIZE):
        unit_indices = generator.integers(unit_count, size=(_SAMPLE_BATCH_SIZE, unit_count))
        unit_indices += unit_count * np.arange(_SAMPLE_BATCH_SIZE)[:, None]
        yield np.bincount(unit_indices.ravel(), minlength=unit_indices.size).reshape(unit_indices.shape)


def _draw_swap_masks(unit_count: int, seed: int) -> Iterator[Weights]:
    """Yield batches of permutations, each as a mask of the units that it swaps."""
    generator = np.random.default_rng(seed)
    for _ in range(PERMUTATIONS // _PERMUTATION_BATCH_SIZE):
        random_bytes = generator.integers(256, size=(_PERMUTATION_BATCH_SIZE, unit_count // 8 + 1), dtype=np.uint8)
        yield np.unpackbits(random_bytes, axis=1, count=unit_count)


@lru_cache(_WEIGHT_CACHE_SIZE)
def _draw_cached_weights(sampler: _WeightSampler, unit_count: int, seed: int) -> Weights:
    return np.concatenate(list(sampler(unit_count, seed))).astype(np.uint8)


def _compute_weighted_sums(rows: Floats, sampler: _WeightSampler, seed: int) -> Floats:
    """Return the weighted sum of each of ``rows`` for each weight vector from ``sampler``."""
    unit_count = rows.shape[1]
    batches = (
        [_draw_cached_weights(sampler, unit_count, seed)]
        if unit_count <= _MAX_CACHED_UNITS
        else sampler(unit_count, seed)
    )
    return np.concatenate([rows @ weights.astype(np.float64).T for weights in batches], axis=1)


def _compute_bootstrap_scores(counts: Floats, seed: int) -> Floats:
    """Return each score in each bootstrap sample. All scores share the samples, so their differences are paired."""
    resampled = _compute_weighted_sums(counts.reshape(-1, counts.shape[-1]), _draw_bootstrap_weights, seed)
    correct, total = resampled[0::2], resampled[1::2]
    values: Floats = np.divide(*counts.sum(axis=2).T)[:, None].repeat(BOOTSTRAP_SAMPLES, axis=1)
    np.divide(correct, total, out=values, where=total > 0)
    return values


def _compute_percentile_bounds(samples: Floats) -> Floats:
    """Return the central 95% bounds of each row. Sorting is several times faster than ``np.quantile``."""
    tail_count = round(samples.shape[1] * ALPHA / 2)
    bounds: Floats = np.sort(samples, axis=1)[:, [tail_count - 1, -tail_count]].T
    return bounds


def compute_t_quantile(degrees_of_freedom: Floats) -> Floats:
    """Return the 97.5% quantile of Student's t for ``degrees_of_freedom`` >= 1, avoiding SciPy's import time.

    The series is Abramowitz and Stegun's 26.7.5. The remainder is fitted to the exact quantiles at 1 and 2.
    """
    terms = ([1, 1], [5, 16, 3], [3, 19, 17, -15], [79, 776, 1482, -1920, -945])
    scaled = (_Z * np.polyval(term, _Z**2) / divisor for term, divisor in zip(terms, (4, 96, 384, 92160), strict=True))
    remainder = 1.4060 / degrees_of_freedom**5.455
    quantile: Floats = _Z + sum(term / degrees_of_freedom**power for power, term in enumerate(scaled, 1)) + remainder
    return quantile


def compute_intervals(ratios: Sequence[Ratio], seed: int) -> list[tuple[float, float] | tuple[None, None]]:
    """Compute 95% confidence intervals.

    Each is Wilson's interval for the effective number of independent words, with Student's t for the number of units
    (after Korn and Graubard 1998). Unlike a symmetric or a percentile interval, it has a non-zero width at 100%.

    Args:
        ratios: Scores with the same number and type of units.
        seed: The seed of the bootstrap.

    Returns:
        The lower and upper bound of each score; ``(None, None)`` if it has only one non-empty unit.
    """
    keys = [ratio.correct.tobytes() + ratio.total.tobytes() for ratio in ratios]  # many variants have equal counts
    distinct_ratios = dict(zip(keys, ratios, strict=True))
    counts = _stack_counts(list(distinct_ratios.values()))
    limits = _compute_document_intervals(counts) if ratios[0].by_document else _compute_sentence_intervals(counts, seed)
    unit_counts = np.count_nonzero(counts[:, 1], axis=1)
    bounds: dict[bytes, tuple[float, float] | tuple[None, None]] = {
        key: (low, high) if unit_count > 1 else (None, None)
        for key, (low, high), unit_count in zip(distinct_ratios, limits.clip(0, 1).tolist(), unit_counts, strict=True)
    }
    return [bounds[key] for key in keys]


def _compute_wilson_bounds(
    counts: Floats, variance: Floats, quantile: Floats, binomial_quantile: Floats | float
) -> tuple[Floats, Floats]:
    """Return Wilson's bounds for ``variance``, at least as wide as the binomial ones at ``binomial_quantile``."""
    correct, total = counts.sum(axis=2).T
    value = np.minimum(correct / total, 1)
    binomial_variance = value * (1 - value)
    inverse_sample_size = np.divide(variance, binomial_variance, out=np.zeros_like(value), where=binomial_variance > 0)
    shrinkage = np.maximum(quantile**2 * inverse_sample_size, binomial_quantile**2 / total)
    centre, half_width = (
        (value + shrinkage / 2) / (1 + shrinkage),
        np.sqrt(shrinkage * binomial_variance + shrinkage**2 / 4) / (1 + shrinkage),
    )
    return np.minimum(centre - half_width, value), np.maximum(centre + half_width, value)


def _compute_document_intervals(counts: Floats) -> Floats:
    variance = (compute_influence(counts[:, 0], counts[:, 1]) ** 2).sum(axis=1)
    quantile = compute_t_quantile(compute_degrees_of_freedom(counts[:, 1]))
    return np.column_stack(_compute_wilson_bounds(counts, variance, quantile, _Z))


def _compute_sentence_intervals(counts: Floats, seed: int) -> Floats:
    """Return the union of the percentile interval (Efron and Tibshirani 1993) and Wilson's for its variance."""
    samples, unit_counts = _compute_bootstrap_scores(counts, seed), np.count_nonzero(counts[:, 1], axis=1)
    degrees_of_freedom = np.maximum(unit_counts - 1.0, 1)
    quantile = compute_t_quantile(degrees_of_freedom)
    low, high = _compute_wilson_bounds(
        counts, samples.var(axis=1) * unit_counts / degrees_of_freedom, quantile, quantile
    )
    percentiles = _compute_percentile_bounds(samples)
    return np.column_stack([np.minimum(low, percentiles[0]), np.maximum(high, percentiles[1])])


def _compute_gains(counts: Floats) -> Floats:
    """Return, by pair and unit, the net count of words in favour of the first score, adjusted for unequal totals."""
    sums, (first, second) = counts.sum(axis=2), np.triu_indices(len(counts), 1)
    pooled = np.divide(*(sums[first] + sums[second]).T)
    gains: Floats = counts[first, 0] - counts[second, 0] - pooled[:, None] * (counts[first, 1] - counts[second, 1])
    return gains


def _compare_by_document(counts: Floats) -> tuple[Floats, Floats]:
    """Return the 95% interval and the p-value of the cluster-robust t-test for each pair of scores.

    A few documents can have equal differences by chance, which gives a variance of 0. So the result is never more
    certain than a normal test that takes the net differing words of each document as independent.
    """
    from scipy.special import ndtr, stdtr, stdtrit  # slow to import, and a single system needs no test

    (first, second), (correct, total) = np.triu_indices(len(counts), 1), counts.sum(axis=2).T
    differences = correct[first] / total[first] - correct[second] / total[second]
    influence, pair_totals = compute_influence(counts[:, 0], counts[:, 1]), counts[first, 1] + counts[second, 1]
    standard_error = np.linalg.norm(influence[first] - influence[second], axis=1)
    degrees_of_freedom, gains = compute_degrees_of_freedom(pair_totals), np.abs(_compute_gains(counts))
    word_error = np.sqrt(np.minimum(gains, gains**2).sum(axis=1)) / ((total[first] + total[second]) / 2)

    half_width = np.maximum(stdtrit(degrees_of_freedom, 1 - ALPHA / 2) * standard_error, _Z * word_error)
    with np.errstate(divide="ignore", invalid="ignore"):
        tail = np.maximum(
            stdtr(degrees_of_freedom, -abs(differences) / standard_error), ndtr(-abs(differences) / word_error)
        )
    is_testable = np.count_nonzero(pair_totals, axis=1) > 1
    p_values = np.where(is_testable & (abs(differences) > 1e-12), 2 * tail, 1).clip(np.finfo(np.float64).tiny, 1)
    return np.column_stack([differences - half_width, differences + half_width]).clip(-1, 1), p_values


def compute_difference_intervals(ratios: Sequence[Ratio], seed: int) -> Floats:
    """Return the 95% interval of the first score minus the second, for each pair in ``combinations`` order.

    Over sentences it is the paired percentile bootstrap, expanded for small samples as by Student's t (Hesterberg
    2015).
    """
    counts, (first, second) = _stack_counts(ratios), np.triu_indices(len(ratios), 1)
    unit_count = np.count_nonzero(counts[:, 1].any(axis=0))
    if unit_count < 2:
        return np.full((len(first), 2), np.nan)
    if ratios[0].by_document:
        return _compare_by_document(counts)[0]
    samples, values = _compute_bootstrap_scores(counts, seed), np.array([ratio.value for ratio in ratios])
    differences = values[first] - values[second]
    expansion_factor = compute_t_quantile(np.array(unit_count - 1.0)) / _Z * np.sqrt(unit_count / (unit_count - 1))
    bounds: Floats = (
        differences + (_compute_percentile_bounds(samples[first] - samples[second]) - differences) * expansion_factor
    )
    return bounds.T.clip(-1, 1)


def compute_paired_p_values(ratios: Sequence[Ratio], seed: int) -> Floats:
    """Return the two-sided p-value for each pair of ``ratios``, in ``combinations`` order.

    Over sentences the test is paired randomisation (Yeh 2000), which swaps the counts of two systems in each unit.
    Its resolution of 1 / 10,001 is too coarse for a correction over hundreds of pairs, so a smaller p-value is
    Hoeffding's upper bound.
    """
    counts, (first, second) = _stack_counts(ratios), np.triu_indices(len(ratios), 1)
    if ratios[0].by_document:
        return _compare_by_document(counts)[1]
    sums, gains = counts.sum(axis=2), _compute_gains(counts)
    squares = (gains**2).sum(axis=1)
    bounds = 2 * np.exp(-(gains.sum(axis=1) ** 2) / np.where(squares > 0, 2 * squares, 1))
    p_values: Floats = bounds.clip(np.finfo(np.float64).tiny, 1)

    if len(close_pairs := np.flatnonzero((squares > 0) & (bounds > 1 / (PERMUTATIONS + 1)))):
        swapped_sums = _compute_swapped_sums(counts, seed)
        for pair, first_index, second_index in zip(close_pairs, first[close_pairs], second[close_pairs], strict=True):
            transferred = swapped_sums[first_index] - swapped_sums[second_index]
            with np.errstate(divide="ignore", invalid="ignore"):
                permuted_differences = np.divide(*(sums[first_index, :, None] - transferred)) - np.divide(
                    *(sums[second_index, :, None] + transferred)
                )
            less_extreme_count = np.count_nonzero(
                np.abs(permuted_differences) < abs(ratios[first_index].value - ratios[second_index].value) - 1e-12
            )
            p_values[pair] = (PERMUTATIONS - less_extreme_count + 1) / (PERMUTATIONS + 1)
    return p_values


def _compute_swapped_sums(counts: Floats, seed: int) -> Floats:
    """Return, by score, the sums of ``correct`` and of ``total`` over the units that each permutation swaps."""
    rows = counts.reshape(-1, counts.shape[-1])
    codes: dict[bytes, int] = {}
    row_codes = [codes.setdefault(row.tobytes(), len(codes)) for row in rows]  # most totals are the same
    distinct_rows = rows[np.unique(row_codes, return_index=True)[1]]
    swapped_sums: Floats = _compute_weighted_sums(distinct_rows, _draw_swap_masks, seed)[row_codes].reshape(
        len(counts), 2, PERMUTATIONS
    )
    return swapped_sums


def compute_paired_p_value(first: Ratio, second: Ratio, seed: int) -> float:
    """Return the two-sided p-value of the paired test between ``first`` and ``second``."""
    return float(compute_paired_p_values([first, second], seed)[0])


def compute_mcnemar_p_value(only_first: int, only_second: int) -> float:
    """Return the two-sided p-value of McNemar's exact test, from the counts of words correct in only one system."""
    from scipy.special import bdtr  # slow to import, and a single system needs no test

    if only_first == only_second:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def apply_holm_correction(p_values: Sequence[float] | Floats) -> list[float]:
    """Return ``p_values`` adjusted for multiple comparisons (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)))
    return [float(value) for value in adjusted]


def sort_by_score(scores: dict[str, Ratio]) -> list[str]:
    """Return the system names by descending score, and then by name."""
    return sorted(scores, key=lambda system: (-scores[system].value, system))


def compute_tied_ranks(system_count: int, adjusted_p_values: Sequence[float]) -> list[int]:
    """Return the ranks of ``system_count`` systems sorted by descending score, from the p-values of all pairs.

    A rank extends to the last system that does not differ significantly from the first system with that rank.
    """
    is_tie = np.eye(system_count, dtype=np.bool_)
    is_tie[np.triu_indices(system_count, 1)] = np.array(adjusted_p_values) >= ALPHA
    ranks: list[int] = []
    while (first_index := len(ranks)) < system_count:
        ranks += [first_index + 1] * (int(np.flatnonzero(is_tie[first_index])[-1]) + 1 - first_index)
    return ranks
