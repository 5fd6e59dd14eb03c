"""`ppia_fast.solve` as the benchmarks call and check it."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import ppia_fast
from benchmarks.formulation import TOLERANCE, Problem, certify, relative_error


def solve(problem: Problem, **options: Any) -> "ppia_fast.Solution":
    return ppia_fast.solve(
        problem.X, problem.y, problem.edges, problem.alpha, problem.C, device="cpu", **options
    )


def warm_up(dtype: DTypeLike = np.float64) -> None:
    """Compile the kernels, or load them from their cache, so that no timing includes that."""
    X, y, edges = ppia_fast.simulate_cohort(300, 3, 200, 600, dtype=dtype)
    ppia_fast.solve(X, y, edges, device="cpu")


def certified_objective(problem: Problem, solution: "ppia_fast.Solution") -> float:
    """The objective, once the independent certificate has proved it optimal."""
    objective, gap = certify(
        problem, solution.weights, solution.inner_radii, solution.outer_radii, solution.duals
    )
    if not gap <= TOLERANCE:
        raise RuntimeError(f"The independent certificate finds a gap of {gap:.1e}.")
    require_same(solution.objective, objective)
    return objective


def require_same(objective: float, optimum: float) -> None:
    if not relative_error(objective, optimum) <= TOLERANCE:
        raise RuntimeError(f"The objective is {objective!r} and should be {optimum!r}.")
