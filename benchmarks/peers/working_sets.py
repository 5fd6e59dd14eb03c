"""The solvers that never build the whole program. They have no tolerance to loosen."""

from benchmarks.formulation import Problem
from benchmarks.peers import Run


def ppia_fast(problem: Problem, tolerance: float) -> Run:
    from benchmarks import engine

    engine.warm_up()
    return lambda: engine.solve(problem).objective


def columns(problem: Problem, tolerance: float) -> Run:
    from benchmarks.baselines import column_generation

    return lambda: column_generation(problem)[0]
