"""Access to the buffers of Arrow string arrays, and append-only arrays for the readers."""

import mmap
import weakref
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_HEAP_BYTES = 2**18
"""Larger buffers are memory-mapped, since the heap does not return them to the system after reallocation."""
_GROWTH_FACTOR, _MAX_GROWTH = 47, 2**26


def get_string_buffers(strings: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the ``len(strings) + 1`` byte offsets of ``strings``, and the bytes from the first to the last offset."""
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[strings.offset : strings.offset + len(strings) + 1]
    return offsets, np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def contains_any_byte(strings: pa.Array, candidates: bytes) -> bool:
    """Return False if no value of ``strings`` has one of ``candidates``. It is faster than a regular expression."""
    if strings.null_count == len(strings):
        return False
    data = get_string_buffers(strings)[1]
    return any((data == byte).any() for byte in candidates)


def build_validity_bitmap(mask: NDArray[np.bool_]) -> pa.Buffer | None:
    """Return Arrow's validity bitmap for ``mask``, or None if no value is null."""
    return None if mask.all() else pa.py_buffer(np.packbits(mask, bitorder="little"))


def reserve_capacity(matrix: NDArray[Any], used_sizes: Sequence[int], added_size: int) -> NDArray[Any]:
    """Return ``matrix``, or a larger copy, in which each row has ``added_size`` zeros after its used elements.

    A copy is over-allocated, since mapped pages use no memory until they are written.

    Args:
        matrix: Append-only rows.
        used_sizes: The number of elements to keep in each row of the result.
        added_size: The maximum number of elements that will be appended to one row.
    """
    used_size = max(used_sizes)
    if len(used_sizes) <= len(matrix) and used_size + added_size <= matrix.shape[1]:
        return matrix
    capacity = used_size + added_size + min(_GROWTH_FACTOR * used_size, _MAX_GROWTH)
    capacity += -capacity % 64  # Arrow expects aligned buffers
    shape = len(used_sizes), capacity
    result: NDArray[Any] = np.ndarray(shape, matrix.dtype, _allocate_zeros(prod(shape) * matrix.itemsize))
    for old_row, new_row, row_size in zip(matrix, result, used_sizes, strict=False):
        new_row[:row_size] = old_row[:row_size]
    return result


def build_string_array(offsets: NDArray[np.int32], data: NDArray[np.uint8]) -> pa.Array:
    """Return the strings at ``offsets`` in ``data``, with null for an empty one.

    Both arguments are rows of matrices from ``reserve_capacity``, and must not be used after this call.
    """
    if not offsets[-1]:
        return create_null_array(len(offsets) - 1, pa.string())
    buffers = build_validity_bitmap(offsets[1:] > offsets[:-1]), _wrap_row(offsets), _wrap_row(data[: offsets[-1]])
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def create_null_array(length: int, data_type: pa.DataType) -> pa.Array:
    """Return ``pa.nulls`` for ``string`` or ``int64``, in pages that use no memory because they are never written."""
    zeros = pa.py_buffer(_allocate_zeros(8 * (length + 1)))
    values = [zeros[: 4 * (length + 1)], zeros[:0]] if pa.types.is_string(data_type) else [zeros]
    return pa.Array.from_buffers(data_type, length, [zeros[: length // 8 + 1], *values], null_count=length)


def _allocate_zeros(size: int) -> mmap.mmap | bytearray:
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY) if size > _HEAP_BYTES else bytearray(size)


def _wrap_row(row: NDArray[Any]) -> pa.Buffer:
    """Return a buffer that owns ``row`` of a matrix: freeing it releases the memory, even if other rows are in use."""
    if row.nbytes <= _HEAP_BYTES:
        return pa.py_buffer(row.copy())
    view, matrix = row.view(), row.base
    if isinstance(matrix, np.ndarray) and isinstance(matrix.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start = row.ctypes.data - matrix.ctypes.data
        first_page, end_page = -(-start // mmap.PAGESIZE), (start + row.nbytes) // mmap.PAGESIZE
        span = first_page * mmap.PAGESIZE, (end_page - first_page) * mmap.PAGESIZE
        weakref.finalize(view, matrix.base.madvise, mmap.MADV_DONTNEED, *span).atexit = False
    return pa.py_buffer(view)
