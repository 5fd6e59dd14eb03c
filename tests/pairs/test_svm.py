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
