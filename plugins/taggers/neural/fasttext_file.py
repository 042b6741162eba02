"""Read the word vectors of a binary fastText model."""

import struct
from io import BufferedIOBase
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..arrays import Floats32, Ints
from .binary_stream import read_exactly, read_until

MAGIC = (793712314).to_bytes(4, "little")
_SUPERVISED = 3
_BLOCK_BYTES = 1 << 24


def read_fasttext(file: BufferedIOBase, max_word_count: int) -> tuple[list[str], Floats32]:
    """Return the first words, each with the mean of its own row and the rows of its character n-grams.

    The matrix, often several gigabytes, is read in blocks. Raise ValueError or EOFError for an invalid file.
    """
    _magic, _version, dimension_count, *_, model_type, bucket_count, min_length, max_length, _ = _read_struct(
        file, "<14i"
    )
    _threshold, entry_count, word_count, _label_count, _token_count, pruned_count = _read_struct(file, "<d3i2q")
    if model_type == _SUPERVISED or pruned_count > 0:
        raise ValueError("supervised and quantised fastText models are not supported")
    entries = []
    for _ in range(entry_count):
        entries.append(read_until(file, b"\0"))
        _read_struct(file, "<qb")  # frequency and entry type
    is_quantised, row_count, column_count = _read_struct(file, "<?2q")
    is_consistent = (row_count, column_count) == (word_count + bucket_count, dimension_count)
    if is_quantised or not is_consistent or min(word_count, dimension_count) < 1 or bucket_count < 0:
        raise ValueError(f"the fastText header does not match its matrix of {row_count} x {column_count} values")

    entries = entries[: min(word_count, max_word_count)]
    row_lists = [
        np.append(
            word_count + _hash_ngrams(np.frombuffer(b"<%b>" % entry, np.int8), min_length, max_length) % bucket_count,
            index,
        )
        if bucket_count and entry != b"</s>"
        else np.array([index])
        for index, entry in enumerate(entries)
    ]
    row_counts, rows = np.array(list(map(len, row_lists))), np.concatenate(row_lists)
    order = np.argsort(rows, kind="stable")
    rows, word_indices = rows[order], np.repeat(np.arange(len(entries)), row_counts)[order]
    vectors = np.zeros((len(entries), dimension_count), np.float32)
    block_row_count = max(1, _BLOCK_BYTES // (4 * dimension_count))
    for start in range(0, row_count, block_row_count):
        stop = min(start + block_row_count, row_count)
        block = np.frombuffer(read_exactly(file, 4 * dimension_count * (stop - start)), "<f4")
        selection = slice(*np.searchsorted(rows, [start, stop]))
        _add_rows(vectors, word_indices[selection], block.reshape(-1, dimension_count), rows[selection] - start)
    vectors /= row_counts[:, None]
    # Published models contain a few words that were truncated inside a UTF-8 sequence.
    return [entry.decode(errors="backslashreplace") for entry in entries], vectors


def _read_struct(file: BufferedIOBase, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, read_exactly(file, struct.calcsize(layout)))


@njit(cache=True)
def _hash_ngrams(word: NDArray[np.int8], min_length: int, max_length: int) -> Ints:
    """Return the FNV-1a hash of each character n-gram of UTF-8 ``word``. fastText sign-extends each byte."""
    hashes = []
    for start in range(len(word)):
        if word[start] & 0xC0 == 0x80:
            continue
        value, length = 2166136261, 0
        for end in range(start + 1, len(word) + 1):
            value = (((value ^ int(word[end - 1])) & 0xFFFFFFFF) * 16777619) & 0xFFFFFFFF
            if end < len(word) and word[end] & 0xC0 == 0x80:
                continue
            length += 1
            if length > max_length:
                break
            if length >= min_length and not (length == 1 and (start == 0 or end == len(word))):
                hashes.append(value)
    return np.array(hashes, np.int64)


@njit(cache=True)
def _add_rows(vectors: Floats32, word_indices: Ints, block: Floats32, rows: Ints) -> None:
    for index in range(len(rows)):
        for dimension in range(block.shape[1]):
            vectors[word_indices[index], dimension] += block[rows[index], dimension]
