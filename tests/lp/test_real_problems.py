import numpy as np
import pytest

import ppia_fast
from benchmarks import problems
from benchmarks.baselines import certify

pytestmark = pytest.mark.usefixtures("data_folder")


@pytest.mark.parametrize("name", ["liver", "liver-wide", "prostate", "breast", "breast-hard"])
def test_known_optima_are_reached_and_certified(name):
    problem, optimum = problems.load(name)
    found = ppia_fast.solve(problem.X, problem.y, problem.edges, problem.alpha, problem.C)
    objective, gap = certify(
        problem, found.weights, found.inner_radii, found.outer_radii, found.duals
    )
    assert objective == pytest.approx(optimum, rel=1e-6, abs=1e-6)
    assert found.objective == pytest.approx(objective, abs=1e-8)
    assert abs(gap) <= 1e-6


@pytest.mark.parametrize(
    "name", ["breast", "leukemia_armstrong", "leukemia_golub", "liver", "platelets", "prostate"]
)
def test_every_cohort_calibrates_to_a_panel_that_can_be_reproduced(name):
    cohort = problems.cohort(name)
    calibrated = ppia_fast.solve(*cohort)
    again = ppia_fast.solve(*cohort, calibrated.alpha, calibrated.C)
    assert len(calibrated.panel) >= 10
    assert np.array_equal(again.panel.features, calibrated.panel.features)


@pytest.mark.parametrize("name", ["liver", "breast"])
def test_panels_of_a_given_size(name):
    solver = ppia_fast.Solver(*problems.cohort(name))
    for size in (1, 2, 7, 30, 120):
        assert 0.95 * size <= len(solver.solve(n_features=size).panel) <= size
