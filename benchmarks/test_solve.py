"""`solve` against the baselines, a group for each problem. Every answer is checked.

Run with: pytest benchmarks/test_solve.py --benchmark-columns=median,iqr,rounds
"""

import functools

import pytest

from benchmarks import cohorts, engine
from benchmarks.baselines import column_generation, whole_lp
from benchmarks.problems import PROBLEMS

NAMES = [*cohorts.BUILT_IN, *PROBLEMS]
SOLVERS = {
    "solve": (lambda problem: engine.solve(problem).objective, NAMES),
    "column_generation": (
        lambda problem: column_generation(problem)[0],
        [name for name in NAMES if name != "sim-10000"],
    ),
    "whole_lp": (whole_lp, cohorts.SMALL),
}
CASES = [(name, solver) for name in NAMES for solver in SOLVERS if name in SOLVERS[solver][1]]


@functools.lru_cache(maxsize=1)
def certified(name):
    """The problem and its optimum. Solving it here also keeps compilation out of the timings."""
    problem, known = cohorts.load(name)
    optimum = engine.certified_objective(problem, engine.solve(problem))
    return problem, optimum if known is None else known


@pytest.mark.parametrize(("name", "solver"), CASES)
def test_solver(benchmark, name, solver):
    if not cohorts.is_available(name):
        pytest.skip("PPIA_FAST_DATA is not set")
    problem, optimum = certified(name)
    benchmark.group = name
    is_brief = name in cohorts.SMALL and solver != "whole_lp"
    objective = benchmark.pedantic(
        SOLVERS[solver][0], (problem,), rounds=21 if is_brief else 3, warmup_rounds=int(is_brief)
    )
    assert objective == pytest.approx(optimum, rel=1e-6, abs=1e-6)
