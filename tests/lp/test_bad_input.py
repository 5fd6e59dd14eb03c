import numpy as np
import pytest
import scipy.sparse as sp

import ppia_fast
from ppia_fast.errors import InputError, SettingsError, TooLargeError
from tests.lp.slow_program import random_cohort

X, Y, EDGES = random_cohort(0)


def changed(array, index, value, dtype=None):
    copy = array.astype(dtype or array.dtype)
    copy[index] = value
    return copy


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": changed(X, (4, 7), np.nan)}, "NaN for sample 4, gene 7"),
        ({"X": changed(X, (2, 3), np.inf)}, "inf for sample 2, gene 3"),
        ({"X": changed(X, (2, 3), -np.inf, np.float32)}, "-inf for sample 2, gene 3"),
        ({"X": changed(X, (0, 1), 1e200)}, "1e\\+200 for sample 0, gene 1"),
        ({"X": changed(X, (0, 1), "high", object)}, "real numbers.*high"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": X[0]}, "samples x genes"),
        ({"X": X.T}, "12 samples .* shape \\(19,\\)"),
        ({"X": sp.csr_array(X)}, "sparse"),
        ({"X": np.ma.masked_greater(X, 5)}, "masked"),
        ({"X": np.ones_like(X)}, "same value"),
        ({"y": np.full(len(Y), "tumour")}, "only one class, 'tumour'"),
        ({"y": changed(Y, 3, 9)}, "Class '9' has only one sample"),
        ({"y": changed(Y, 3, np.nan, float)}, "Sample 3 has no label"),
        ({"y": [*map(str, Y[:-2]), np.nan, np.nan]}, "Sample 17 has no label"),
        ({"y": np.ma.array(Y, mask=np.arange(len(Y)) == 2)}, "Sample 2 has no label"),
        ({"y": changed(Y, 3, None, object)}, "NoneType"),
        ({"edges": changed(EDGES, 5, (2, 12))}, "Edge 5 is \\[2, 12\\]"),
        ({"edges": changed(EDGES, 6, (-1, 2))}, "Edge 6 is \\[-1, 2\\]"),
        ({"edges": changed(EDGES, 7, (1.5, 2), float)}, "Edge 7"),
        ({"edges": EDGES.T}, "\\(q, 2\\)"),
        ({"edges": [["TP53", "MDM2"]]}, "column numbers"),
    ],
)
def test_bad_arrays_are_named(arrays, message):
    with pytest.raises(InputError, match=message):
        ppia_fast.solve(**{"X": X, "y": Y, "edges": EDGES} | arrays)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 1}, "both alpha and C"),
        ({"alpha": -1, "C": 1}, "alpha must be"),
        ({"alpha": 1, "C": np.nan}, "C must be"),
        ({"alpha": 1, "C": 1, "n_features": 3}, "leave out n_features"),
        ({"n_features": 0}, "at least 1"),
        ({"n_features": 2.5}, "whole number"),
        ({"method": "fast"}, "'fast'"),
        ({"device": "tpu"}, "'tpu'"),
        ({"centre": "mode"}, "'mode'"),
        ({"center": "mean"}, "no option 'center'.*centre"),
        ({"gene_cost": 0}, "lambda"),
        ({"threshold": 1}, "threshold"),
        ({"threads": 0}, "threads"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        ppia_fast.solve(X, Y, EDGES, **settings)


def test_the_whole_program_is_refused_before_any_work():
    huge = np.broadcast_to(np.nan, (10_000, 46_000))
    with pytest.raises(TooLargeError, match="4,600,300,000 entries"):
        ppia_fast.solve(huge, np.arange(10_000) % 10, None, method="full")


def test_a_job_that_cannot_fit_is_refused_with_the_estimate():
    huge = np.broadcast_to(np.nan, (20_000, 50_000_000))
    with pytest.raises(TooLargeError, match=r"needs about [\d,.]+ GB"):
        ppia_fast.solve(huge, np.arange(20_000) // 2, None)
