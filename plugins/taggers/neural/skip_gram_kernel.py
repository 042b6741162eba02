"""Compiled SGD for skip-gram with negative sampling (Mikolov et al. 2013), with a window of one token."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..arrays import Floats32

DIMENSION_COUNT = 64
"""A compile-time constant, so that LLVM unrolls and vectorises the loops over dimensions."""
NEGATIVE_COUNT = 5
SENTENCE_END = -1
_MAX_LOGIT, _STEPS_PER_UNIT = 8, 128
_SIGMOID = (1 / (1 + np.exp(-np.linspace(-_MAX_LOGIT, _MAX_LOGIT, 2 * _MAX_LOGIT * _STEPS_PER_UNIT + 1)))).astype("f4")


@njit(cache=True, fastmath=True)
def train_pairs(
    tokens: NDArray[np.int32],
    negatives: NDArray[np.int32],
    learning_rates: tuple[float, float],
    input_vectors: Floats32,
    output_vectors: Floats32,
) -> None:
    """Update both matrices in place for each pair of adjacent ``tokens``, in both directions.

    ``negatives`` has shape (token count, 2, NEGATIVE_COUNT). The learning rate falls linearly from the first of
    ``learning_rates`` to the second. No pair spans a ``SENTENCE_END``.
    """
    source = np.empty(DIMENSION_COUNT, np.float32)
    gradient = np.empty(DIMENSION_COUNT, np.float32)
    errors = np.empty(NEGATIVE_COUNT + 1, np.float32)
    targets = np.empty(NEGATIVE_COUNT + 1, np.uint32)
    first_rate, last_rate = learning_rates
    for index in range(1, len(tokens)):
        if tokens[index - 1] == SENTENCE_END or tokens[index] == SENTENCE_END:
            continue
        rate = np.float32(first_rate + (last_rate - first_rate) * index / len(tokens))
        for direction in range(2):
            word = np.uint32(tokens[index - direction])
            targets[0] = tokens[index - 1 + direction]
            for sample in range(NEGATIVE_COUNT):
                targets[sample + 1] = negatives[index, direction, sample]
            for dimension in range(DIMENSION_COUNT):
                source[dimension] = input_vectors[word, dimension]
                gradient[dimension] = 0
            # All dot products precede the updates, so that their cache misses overlap.
            for sample in range(NEGATIVE_COUNT + 1):
                target, logit = targets[sample], np.float32(0)
                for dimension in range(DIMENSION_COUNT):
                    logit += source[dimension] * output_vectors[target, dimension]
                step = min(max(int((logit + _MAX_LOGIT) * _STEPS_PER_UNIT + 0.5), 0), len(_SIGMOID) - 1)
                errors[sample] = rate * (np.float32(sample == 0) - _SIGMOID[step])
            for sample in range(NEGATIVE_COUNT + 1):
                target, error = targets[sample], errors[sample]
                if sample and target == targets[0]:
                    continue
                for dimension in range(DIMENSION_COUNT):
                    value = output_vectors[target, dimension]
                    gradient[dimension] += error * value
                    output_vectors[target, dimension] = value + error * source[dimension]
            for dimension in range(DIMENSION_COUNT):
                input_vectors[word, dimension] += gradient[dimension]
