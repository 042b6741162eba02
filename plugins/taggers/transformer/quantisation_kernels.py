"""Compiled conversions between floats and 8-bit integers. Each makes one pass over memory, where PyTorch needs four."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..arrays import Floats32

_MAX_WEIGHT = np.float32(63)
"""Weights have 7 bits, since AVX2 adds pairs of products in 16 bits and would saturate with 8."""
_MAX_ACTIVATION = np.float32(255)
_EPSILON = np.float32(1e-12)
_HALF = np.float32(0.5)
_TRANSPOSE_BLOCK_SIZE = 32
_NEGATIVE_ZERO_BITS = np.uint32(1 << 31)


@njit(cache=True, inline="always")
def _find_range(values: Floats32) -> tuple[np.float32, np.float32]:
    """Return the minimum and the maximum of ``values`` and 0.

    LLVM vectorises only the maximum of integers. As signed integers, the bits of the largest positive float are the
    greatest; as unsigned integers, those of the most negative float.
    """
    signed_bits, unsigned_bits = values.view(np.int32), values.view(np.uint32)
    signed_maximum, unsigned_maximum = np.int32(0), _NEGATIVE_ZERO_BITS
    for index in range(len(values)):
        signed_maximum = max(signed_maximum, signed_bits[index])
        unsigned_maximum = max(unsigned_maximum, unsigned_bits[index])
    return np.uint32(unsigned_maximum).view(np.float32), np.int32(signed_maximum).view(np.float32)


@njit(cache=True, fastmath=True, error_model="numpy")
def quantise_weights(
    weights: Floats32, input_scales: Floats32, input_means: Floats32
) -> tuple[NDArray[np.int8], Floats32, Floats32, Floats32]:
    """Quantise each row of ``weights / input_scales`` symmetrically.

    Returns:
        The integers, and for each row its step, the sum of its integers, and its product with ``input_means``.
    """
    row_count, column_count = weights.shape
    integers = np.empty(weights.shape, np.int8)
    steps, sums, products = np.empty((3, row_count), np.float32)
    inverse_scales, values = np.reciprocal(input_scales), np.empty(column_count, np.float32)
    for row in range(row_count):
        product = np.float32(0)
        for column in range(column_count):
            values[column] = weights[row, column] * inverse_scales[column]
            product += weights[row, column] * input_means[column]
        minimum, maximum = _find_range(values)
        factor, total = _MAX_WEIGHT / max(-minimum, maximum, _EPSILON), np.float32(0)
        for column in range(column_count):
            rounded = np.rint(values[column] * factor)
            integers[row, column] = np.int32(rounded)
            total += rounded
        steps[row], sums[row], products[row] = 1 / factor, total, product
    return integers, steps, sums, products


@njit(cache=True, fastmath=True, error_model="numpy")
def quantise_inputs(
    inputs: Floats32, scales: Floats32, means: Floats32
) -> tuple[NDArray[np.uint8], Floats32, Floats32]:
    """Quantise each row of ``(inputs - means) * scales`` over its own range.

    Returns:
        The integers, and each row's step and minimum.
    """
    row_count, column_count = inputs.shape
    integers = np.empty(inputs.shape, np.uint8)
    steps, minima = np.empty((2, row_count), np.float32)
    values = np.empty(column_count, np.float32)
    for row in range(row_count):
        for column in range(column_count):
            values[column] = (inputs[row, column] - means[column]) * scales[column]
        minimum, maximum = _find_range(values)
        factor = _MAX_ACTIVATION / max(maximum - minimum, _EPSILON)
        for column in range(column_count):
            integers[row, column] = np.int32((values[column] - minimum) * factor + _HALF)
        steps[row], minima[row] = 1 / factor, minimum
    return integers, steps, minima


@njit(cache=True, fastmath=True, error_model="numpy")
def dequantise_products(
    products: Floats32, steps: Floats32, minima: Floats32, weight_sums: Floats32, bias: Floats32
) -> None:
    """Apply each input row's step and minimum to ``products`` in place, and add ``bias``."""
    for row in range(products.shape[0]):
        step, minimum, outputs = steps[row], minima[row], products[row]
        for column in range(len(outputs)):
            outputs[column] = outputs[column] * step + minimum * weight_sums[column] + bias[column]


@njit(cache=True)
def transpose_integers(integers: NDArray[np.int8]) -> tuple[NDArray[np.int8], Floats32]:
    """Return the transpose of ``integers`` and the sum of each of its rows. It is a copy, as oneDNN ignores strides."""
    row_count, column_count = integers.shape
    transposed, sums = np.empty((column_count, row_count), np.int8), np.zeros(column_count, np.int32)
    for start in range(0, row_count, _TRANSPOSE_BLOCK_SIZE):
        block = integers[start : start + _TRANSPOSE_BLOCK_SIZE]
        for column in range(column_count):
            target = transposed[column, start:]
            for row in range(len(block)):
                target[row] = block[row, column]
        for row in range(len(block)):
            for column in range(column_count):
                sums[column] += block[row, column]
    return transposed, sums.astype(np.float32)
