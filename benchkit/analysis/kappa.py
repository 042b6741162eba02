"""Cohen's kappa (Cohen 1960), with an interval over documents or, if there are few, over sentences.

The interval is cluster-robust from five documents up. With fewer, it is a percentile interval from 2,000 bootstrap
samples of sentences. Above 2,000 units, adjacent ones are merged.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchkit.analysis.resampling import BOOTSTRAP_SAMPLES, Floats, Ratio, compute_intervals
from benchkit.analysis.slices import MIN_DOCUMENT_COUNT
from benchkit.corpus.columns import Indices

_MAX_UNITS = 2_000
"""Above this count, adjacent units are resampled together, which bounds the running time."""
_SAMPLE_BATCH_SIZE = 100


@dataclass(frozen=True)
class Kappa:
    """Agreement with a 95% interval. ``kappa`` is None if only one label occurs; one sentence gives no interval."""

    observed: float
    expected: float
    kappa: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    is_resampled_by_document: bool = False


def compute_cohens_kappa(
    first: Indices, second: Indices, sentences: Indices, seed: int, documents: Indices | None = None
) -> Kappa:
    """Compute the agreement of two annotations of the same words.

    Args:
        first: The label code of each word in one annotation, counted from 0.
        second: The label codes of the other annotation, in the same encoding.
        sentences: The sentence index of each word.
        seed: The seed of the bootstrap.
        documents: The document index of each word, if known.

    Returns:
        Kappa with a 95% interval: cluster-robust for at least ``MIN_DOCUMENT_COUNT`` documents, and otherwise a
            percentile bootstrap over sentences.
    """
    distinct_units, units = np.unique(sentences if documents is None else documents, return_inverse=True)
    by_document = documents is not None and len(distinct_units) >= MIN_DOCUMENT_COUNT
    if documents is not None and not by_document:
        distinct_units, units = np.unique(sentences, return_inverse=True)
    unit_count = min(len(distinct_units), _MAX_UNITS)
    units = units * unit_count // len(distinct_units)
    agreement_counts, word_counts = np.bincount(units, first == second), np.bincount(units)
    shape, shared_labels = (max(first.max(), second.max()) + 1, unit_count), np.intersect1d(first, second)
    margins = [
        sparse.csr_array((np.ones(len(codes)), (codes, units)), shape)[shared_labels] for codes in (first, second)
    ]

    def compute_agreement(weights: Floats) -> Floats:
        """Return observed agreement, expected agreement and kappa for each column of unit ``weights``."""
        total = word_counts @ weights
        observed = agreement_counts @ weights / total
        expected = ((margins[0] @ weights) * (margins[1] @ weights)).sum(axis=0) / total**2
        with np.errstate(invalid="ignore"):
            return np.array([observed, expected, (observed - expected) / (1 - expected)])

    observed, expected, kappa = compute_agreement(np.ones((unit_count, 1)))[:, 0].tolist()
    if np.isnan(kappa) or unit_count == 1:
        return Kappa(observed, expected, None if np.isnan(kappa) else kappa)
    if by_document:
        # Delta method: add the linearised error of expected agreement to the counts of observed agreement.
        label_shares = [margin.sum(axis=1) / len(first) for margin in margins]
        chance_residuals = label_shares[1] @ margins[0] + label_shares[0] @ margins[1] - 2 * expected * word_counts
        ratio = Ratio(
            agreement_counts - (1 - kappa) * chance_residuals, word_counts.astype(np.float64), by_document=True
        )
        bounds = (np.array(compute_intervals([ratio], seed)[0]) - expected) / (1 - expected)
        low, high = bounds.clip(-1, 1).tolist()
        return Kappa(observed, expected, kappa, low, high, is_resampled_by_document=True)
    resampled = [
        compute_agreement(weights.T.astype(np.float64, order="C"))[2]
        for weights in _draw_bootstrap_weights(unit_count, seed)
    ]
    return Kappa(observed, expected, kappa, *np.nanquantile(resampled, [0.025, 0.975]).tolist())


@lru_cache(1)
def _draw_bootstrap_weights(unit_count: int, seed: int) -> NDArray[np.uint16]:
    """Return the draw counts by batch, sample and unit. They are cached: sampling is slow, and equal for all levels."""
    generator, probabilities = np.random.default_rng(seed), np.full(unit_count, 1 / unit_count)
    batches = range(BOOTSTRAP_SAMPLES // _SAMPLE_BATCH_SIZE)
    return np.array(
        [generator.multinomial(unit_count, probabilities, _SAMPLE_BATCH_SIZE).astype(np.uint16) for _ in batches]
    )
