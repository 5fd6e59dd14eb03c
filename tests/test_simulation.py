import numpy as np
import pytest

from ppia_fast import simulate_cohort
from ppia_fast.errors import SettingsError


def test_a_cohort_has_the_shape_asked_for_and_follows_its_seed():
    X, y, edges = simulate_cohort(60, 3, 30, 200, seed=4, class_shares=[3, 2, 1], dtype=np.float32)
    assert (X.shape, X.dtype) == ((60, 30), np.float32)
    assert np.bincount(y).tolist() == [30, 20, 10]
    assert len(np.unique(edges, axis=0)) == 200
    assert (edges[:, 0] < edges[:, 1]).all()
    first, same, other = (simulate_cohort(9, 2, 5, 3, seed)[0] for seed in (1, 1, 2))
    assert (first == same).all()
    assert (first != other).any()


def test_too_many_edges_are_refused():
    with pytest.raises(SettingsError, match="4 genes"):
        simulate_cohort(10, 2, 4, 7)
