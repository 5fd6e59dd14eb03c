"""The one statistic of these benchmarks: the median wall time of warm runs."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Generic, TypeVar

Result = TypeVar("Result")

_FEWEST_RUNS, _MOST_RUNS = 3, 51
_LONG_RUN = 5  # times the budget


@dataclass(frozen=True)
class Timing(Generic[Result]):
    runs: list[float]
    result: Result

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)


def time_runs(function: Callable[[], Result], budget: float) -> Timing[Result]:
    """Repeat `function` for about `budget` seconds, after a first run that is not counted.

    A first run of many times the budget gains nothing from warm caches, so it stands alone.
    """
    first, result = _run(function)
    if first > _LONG_RUN * budget:
        return Timing([first], result)
    runs: list[float] = []
    while len(runs) < _FEWEST_RUNS or (sum(runs) < budget and len(runs) < _MOST_RUNS):
        runs.append(_run(function)[0])
    return Timing(runs, result)


def _run(function: Callable[[], Result]) -> tuple[float, Result]:
    start = perf_counter()
    result = function()
    return perf_counter() - start, result
