"""The vectorised paths of reading and alignment, compared with plain Python."""

import hashlib
import unicodedata

import numpy as np
import pyarrow as pa
import pytest

from benchkit.alignment.folding import remove_spaces
from benchkit.analysis.slices import _count_true_in_runs
from benchkit.corpus.buffers import build_string_array, reserve_capacity
from benchkit.corpus.columns import Corpus, build_dictionary_array, compare_columns, count_codes, take_by_code


@pytest.mark.parametrize("plain_count", [0, 1000])
@pytest.mark.parametrize("special_forms", [[], ["\xe9"], ["a b", "1\xa02", "\u3000", "\xe9", "\u2009x"], [""]])
def test_remove_spaces_equals_a_character_filter(plain_count, special_forms):
    forms = [*special_forms, *["word"] * plain_count, *special_forms]
    expected = ["".join(char for char in form if unicodedata.category(char) != "Zs") or " " for form in forms]
    assert remove_spaces(pa.array(["outside the slice", *forms])[1:]).to_pylist() == expected


def test_compare_columns_treats_null_and_unshared_values_as_unequal():
    first, second = pa.array(["a", None, None, "b", "b", "a"]), pa.array(["a", None, "c", "c", "b", None])
    assert compare_columns(first, second).tolist() == [True, False, False, False, True, False]


def test_digest_of_several_blocks_equals_one_pass():
    forms, offsets = ["ab", None, "\xe9"] * 30_000, np.array([0, 90_000])
    encoded = [(form or "").encode() for form in forms]
    content = offsets.astype("<i8").tobytes() + np.array([*map(len, encoded)], "<i4").tobytes() + b"".join(encoded)
    assert Corpus.from_columns({"form": forms}, {}, offsets).digest("form") == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("length", [1, 63, 64, 65, 128, 1000])
def test_count_true_in_runs_equals_reduceat(length):
    generator = np.random.default_rng(length)
    for start_share in (0, 0.05, 1):
        mask, run_starts = generator.random(length) < 0.7, np.flatnonzero(generator.random(length) < start_share)
        run_starts = np.union1d(run_starts, [0])
        assert _count_true_in_runs(mask, run_starts).tolist() == np.add.reduceat(mask, run_starts, dtype=int).tolist()


def test_freeing_a_column_keeps_its_neighbours_and_its_slices():
    size = 300_001
    text = reserve_capacity(np.zeros((0, 0), np.uint8), [0, 0, 0], size)
    text[:] = ord("a")
    columns = [build_string_array(np.array([0, 1, size], np.int32), row) for row in text]
    retained_slice = columns[0][1:]
    del columns[:2]
    assert [*retained_slice.to_pylist(), *columns[0].to_pylist()] == ["a" * (size - 1), "a", "a" * (size - 1)]


def test_count_codes_does_not_reuse_the_counts_of_a_freed_array():
    for count in range(1, 20):
        counts, values = count_codes(pa.array(["a"] * count + [None, "b"]).dictionary_encode())
        assert (counts.tolist(), values) == ([count, 1], ["a", "b"])


def test_blockwise_lookup_and_count_equal_numpy_across_blocks():
    codes = np.random.default_rng(0).integers(-1, 5, 300_001, np.int32)
    values = np.arange(10, 16, dtype=np.int8)
    assert np.array_equal(take_by_code(values, codes), values[codes])
    counts, _ = count_codes(build_dictionary_array(codes, list("abcde")))
    assert counts.tolist() == np.bincount(codes[codes >= 0]).tolist()
