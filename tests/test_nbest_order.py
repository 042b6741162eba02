"""Tests of n-best selection, which avoids sorting a large tagset."""

import numpy as np
import pytest

from benchkit_plugins.taggers.sentences import select_nbest


@pytest.mark.parametrize("n", [1, 3, 10, 11, 50])
def test_select_nbest_matches_stable_sort(n):
    probabilities, tags = np.random.default_rng(0).integers(8, size=(30, 40)) / 8, [f"T{index}" for index in range(40)]
    expected = [sorted(zip(tags, row, strict=True), key=lambda pair: -pair[1])[:n] for row in probabilities.tolist()]
    assert select_nbest(probabilities, tags, np.array([10, 0, 20]), n) == [expected[:10], [], expected[10:]]
