"""Cluster-robust variance of pooled ratios, with documents as the clusters.

This is CR2 with Satterthwaite degrees of freedom (Bell and McCaffrey 2002), in closed form for a mean over words.
The last axis of each array is the document. A document with a total of 0 has no effect on any result.
"""

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]


def _compute_leverage(total: _Floats) -> tuple[_Floats, _Floats]:
    """Return each document's share of ``total``, and 1 / (1 - share), which is 0 where the share is 1."""
    leverage = total / total.sum(axis=-1, keepdims=True)
    return leverage, np.divide(1, 1 - leverage, out=np.zeros_like(leverage), where=leverage < 1)


def compute_influence(correct: _Floats, total: _Floats) -> _Floats:
    """Return each document's bias-corrected contribution to the error of ``sum(correct) / sum(total)``.

    The sum of squares is the variance of the ratio. For a paired difference, subtract the two results first.
    """
    leverage, inflation = _compute_leverage(total)
    residuals = correct - leverage * correct.sum(axis=-1, keepdims=True)
    influence: _Floats = residuals * np.sqrt(inflation) / total.sum(axis=-1, keepdims=True)
    return influence


def compute_degrees_of_freedom(total: _Floats) -> _Floats:
    """Return ``document_count - 1`` for documents of equal size, and down to 1 as one document dominates."""
    leverage, inflation = _compute_leverage(total)
    weights = leverage**2 * inflation
    squared_norm = (leverage**2 - weights**2).sum(axis=-1) + weights.sum(axis=-1) ** 2
    degrees_of_freedom: _Floats = np.maximum(1 / squared_norm, 1)
    return degrees_of_freedom
