import numpy as np
import pytest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.svm import SVC

from ppia_fast.pairs import svm
from tests.pairs import slow


@pytest.mark.parametrize("columns", [[0, 1], [0], [1]])
@pytest.mark.parametrize("unit_size", [1, 3])
@pytest.mark.parametrize(("cases", "spread", "seed"), [(30, 1, 0), (24, 0.3, 1), (7, 3, 2)])
def test_leave_one_out_matches_refitting_every_time(cases, spread, seed, unit_size, columns):
    X, is_case, _ = slow.random_cohort(60, cases=cases, seed=seed)
    points, units = spread * X[:, columns] + 8, np.arange(60) // unit_size
    expected = cross_val_predict(
        SVC(kernel="linear"), points, is_case, groups=units, cv=LeaveOneGroupOut()
    )
    assert np.array_equal(svm.leave_one_out(points, is_case, units), expected)


def test_few_fits_are_needed(monkeypatch):
    fits, fit = [], svm.fit_svm
    monkeypatch.setattr(svm, "fit_svm", lambda *data: fits.append(1) or fit(*data))
    X, is_case, _ = slow.random_cohort(400)
    svm.leave_one_out(X[:, :2], is_case, np.arange(400))
    assert len(fits) < 20


@pytest.mark.parametrize(("cases", "seed"), [(60, 0), (25, 1), (2, 2)])
def test_leaving_out_far_samples_changes_no_prediction(monkeypatch, cases, seed):
    X, is_case, _ = slow.random_cohort(150, cases=cases, seed=seed)
    points, units = X[:, :2], np.arange(150)
    whole, expected = svm.fit_svm(points, is_case), svm.leave_one_out(points, is_case, units)
    monkeypatch.setattr(svm, "_FEW_SAMPLES", 12)
    np.testing.assert_allclose(svm.fit_svm(points, is_case).coef_, whole.coef_, atol=5e-3)
    assert np.array_equal(svm.leave_one_out(points, is_case, units), expected)
