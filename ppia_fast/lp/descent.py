"""Row and column generation: from any point to an optimal vertex of the whole program.

Each round solves a working set and steps towards its answer. A large set goes to the dense
interior-point method, roughly at first; a small one, and the last, go to HiGHS. Most rounds price
only a shortlist of columns, and the search ends when a pass over all of them leaves no gap.
"""

from dataclasses import replace

import numpy as np

from ppia_fast.errors import SolverError
from ppia_fast.lp import highs
from ppia_fast.lp.boundaries import feasible_duals
from ppia_fast.lp.choice import ColumnChoice, balanced_width, cold_start, row_caps
from ppia_fast.lp.flips import flip_columns
from ppia_fast.lp.interior import find_active_set
from ppia_fast.lp.iterate import Iterate
from ppia_fast.lp.monitor import Monitor, OutOfTimeError
from ppia_fast.lp.twins import prefer_first_twins
from ppia_fast.lp.vertex import settle_vertex
from ppia_fast.lp.working_set import WorkingSet

_OPTIMAL_GAP = 1e-9  # relative to the point's scale, like the next three
_NO_ADVANTAGE = 1e-10
_FINISHING_GAP = 2e-6
_CLOSE_GAP = 1e-3
_ROUGH_TOLERANCE, _CLOSE_TOLERANCE = 0.1, 1e-4  # of the dense method, before and within that gap
_SIMPLEX_WORK = 5e5  # below this many entries x pivots, HiGHS beats the dense method
_STEP_LENGTHS = (0.7, 0.45, 0.2, 0.0)
_ROUNDS_PER_SHORTLIST = 2
_MANY_WRONG = 0.3  # batches of columns, enough to try flipping them
_CRAWL = 0.01  # of the gap, gained in a round
_STALLS_TO_DISTRUST = 3  # the dense method, and then each of HiGHS's settings in turn
_MAX_STALLS = 9
_MAX_ROUNDS = 1000


def optimise(start: Iterate, price: float, monitor: Monitor, *, persist: bool = False) -> Iterate:
    """The optimum at `price` or, if nothing pays that price, the normalised optimum.

    Unless told to `persist`, it stops once it has proved that nothing pays any price. When time
    runs out, this is the best point so far, and not marked as a vertex.
    """
    if not start.pays(price) and (start.weights == 1).sum() > balanced_width(start.program):
        start = cold_start(start.program, start.nu)  # Quicker than thinning out a crowd.
    return _Descent(start, price, monitor).run(persist)


def _crossings(before: Iterate, after: Iterate) -> np.ndarray:
    """The rows that changed sides."""
    return abs(after.boundaries.duals - before.boundaries.duals) > 0.5


class _Descent:
    def __init__(self, start: Iterate, price: float, monitor: Monitor) -> None:
        self.program, self.price, self.monitor = start.program, price, monitor
        self.point = start
        self.batch = balanced_width(start.program)
        self.crossed = int((start.boundaries.duals > start.duals + 0.5).sum())
        self.stalls = self.rounds = 0
        # When the weights barely move, the progress is in the duals. Dropping columns loses it.
        self.is_crawling = False

    @property
    def breadth(self) -> float:
        """Working sets double whenever a round gains nothing, which rules out cycling."""
        return 2.0**self.stalls

    def run(self, persist: bool) -> Iterate:
        try:
            while not self._is_optimal():
                if not persist and self.point.gains.max() < 0:
                    self.point = self.point.with_feasible_duals()
                    if self.point.gains.max() < 0:
                        return self.point
                self._work_on_shortlist()
        except OutOfTimeError:
            return replace(self.point.extend(self.program), is_vertex=False)
        return prefer_first_twins(self.point, self.price)

    def _work_on_shortlist(self) -> None:
        choice = ColumnChoice.survey(self.point, self.price, hold=self.is_crawling)
        self.point = self.point.restrict(choice.shortlist(self.point, self.breadth))
        is_everything = len(self.point.program) == len(self.program)
        is_cold = not self.point.duals.any()
        if is_cold:
            self.point = self.point.with_fitted_duals()
        will_serve = is_everything or (choice.is_settled and not is_cold)
        for _ in range(_MAX_ROUNDS if will_serve else _ROUNDS_PER_SHORTLIST):
            self._round()
            if self._is_optimal() or self.point.gains.max() < 0:
                break
            if not will_serve and ColumnChoice.survey(self.point, self.price).n_wrong == 0:
                break
        if not is_everything:
            self.point = self.point.extend(self.program)

    def _is_optimal(self) -> bool:
        point, price = self.point, self.price
        if not point.is_vertex:
            return False
        allowed = _OPTIMAL_GAP * point.scale
        if point.pays(price):
            allowed = min(allowed, 1e-7 * max(price, -point.objective(price)))
        if abs(point.gap(price)) > allowed * self.breadth:
            return False
        repaired = feasible_duals(point.duals, self.program.signs, point.nu)
        return bool(abs(repaired - point.duals).max() < 1e-8)

    def _round(self) -> None:
        self.rounds += 1
        if self.stalls > _MAX_STALLS or self.rounds > _MAX_ROUNDS:
            raise SolverError("The solver stopped making progress before it reached an optimum.")
        point, price = self.point, self.price
        if not point.pays(price):
            point = point.stretched(self.program.costs.min() / 2 / point.spent)
        elif point.weights.max() < 0.9:
            point = point.at_full_size()
        gap = abs(point.gap(price)) / point.scale
        self.monitor.report(point, gap)

        choice = ColumnChoice.survey(point, price, hold=self.is_crawling)
        is_crowded = point.pays(price) and choice.n_wrong > _MANY_WRONG * self.batch
        if is_crowded and (flipped := flip_columns(point, price, choice)):
            self.crossed = int(_crossings(point, flipped).sum())
            self.point = flipped
        else:
            self._step(point, choice, gap)

    def _step(self, point: Iterate, choice: ColumnChoice, gap: float) -> None:
        price, finishing = self.price, gap < _FINISHING_GAP
        columns = choice.columns(self.batch, min(1, gap**0.5), self.breadth, finishing)
        caps = row_caps(point, len(columns), self.crossed, self.breadth, finishing)
        working_set = WorkingSet(point, price, columns, choice.full, caps)
        reached = self._solve(working_set, point, gap)
        if not reached.spent:  # The point's profit is within the solver's tolerance of nothing.
            reached = reached.with_weights(point.weights, point.distances)

        crossed = _crossings(point, reached)
        self.crossed = int(crossed.sum())
        if (caps[crossed] != 1).any():
            reached = self._shorten_step(point, reached)
        has_settled = finishing and reached.is_vertex and not point.is_vertex
        advantage = reached.advantage(point, price)
        self.is_crawling = not finishing and advantage < _CRAWL * min(gap, 1)
        if advantage < _NO_ADVANTAGE and not has_settled:
            self.stalls += 1
        elif not (finishing or self.is_crawling):
            self.stalls = max(self.stalls - 1, 0)
        self.point = reached

    def _solve(self, working_set: WorkingSet, point: Iterate, gap: float) -> Iterate:
        problem, start, kernels = working_set.problem, working_set.start, self.program.kernels
        checkpoint = self.monitor.checkpoint
        is_small = problem.matrix.size * min(problem.matrix.shape) < _SIMPLEX_WORK
        if is_small or gap < _FINISHING_GAP or self.stalls >= _STALLS_TO_DISTRUST:
            problem = replace(problem, matrix=kernels.to_host(problem.matrix))
            attempt = min(self.stalls // _STALLS_TO_DISTRUST, len(highs.ATTEMPTS) - 1)
            answer = settle_vertex(problem, start, attempt, checkpoint)
            return working_set.lift(answer, is_vertex=True)
        answer = find_active_set(
            kernels,
            problem,
            start.values,
            scale=working_set.scale,
            tolerance=_ROUGH_TOLERANCE if gap > _CLOSE_GAP else _CLOSE_TOLERANCE,
            checkpoint=checkpoint,
        )
        return working_set.lift(answer, is_vertex=False)

    def _shorten_step(self, point: Iterate, reached: Iterate) -> Iterate:
        """The step crossed rows that the working set lacked, so part of it may be better."""
        best = reached
        for length in _STEP_LENGTHS:
            trial = reached.with_weights(
                point.weights + length * (reached.weights - point.weights),
                point.distances + length * (reached.distances - point.distances),
            )
            if trial.advantage(best, self.price) < _NO_ADVANTAGE:
                break
            best = trial
        return best
