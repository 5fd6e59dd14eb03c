import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from ppia_fast.pairs import tails


@given(samples=st.integers(1, 400), data=st.data())
def test_every_tail_matches_scipy_and_can_be_inverted(samples, data):
    total, size = (data.draw(st.integers(0, samples)) for _ in range(2))
    counts = np.arange(max(0, total + size - samples), min(total, size) + 1)
    table = tails.log_factorials(samples)
    margins = np.full_like(counts, total), np.full_like(counts, size)
    found = tails.log_tails(table, *margins, counts)
    assert np.exp(found) == pytest.approx(hypergeom.sf(counts - 1, samples, total, size), 1e-9, 0)
    distinct = found < -0.01
    assert np.array_equal(tails.critical_counts(table, *margins, found)[distinct], counts[distinct])


def test_tails_too_small_for_a_float_keep_their_order():
    half = np.array([5000, 5000])
    found = tails.log_tails(tails.log_factorials(10_000), half, half, np.array([5000, 4999]))
    ways = math.log(math.comb(10_000, 5000))
    assert found == pytest.approx([-ways, math.log(1 + 5000**2) - ways])
