"""Which rows and columns go into the next working set.

The constants here affect speed alone. They were fitted on cohorts of 40 to 50,000 samples.
"""

from dataclasses import dataclass

import numpy as np

from ppia_fast.lp.boundaries import fit_boundaries
from ppia_fast.lp.iterate import OUTSIDE, Iterate
from ppia_fast.lp.program import Program

_NEGLIGIBLE_WEIGHT = 0.01  # of the usual one

# Columns. A batch is `balanced_width`; free weights are between their bounds, full ones at 1.
_FIRST_BATCHES = 0.22
_SHORTLIST_BATCHES, _SHORTLIST_PER_USED = 8, 3
_NEW_BATCHES, _NEW_PER_FREE, _NEW_PER_FULL = 0.22, 0.55, 5
_MOST_FULL_BATCHES = 5
_FEW_WRONG = 3  # for each in use
_SPARE_COLUMNS = 5
_SPARE_PER_FREE, _LAST_SPARE_PER_FREE = 0.2, 0.05

# Rows.
_ROWS_PER_SIDE = 3
_ROWS_PER_COLUMN, _LAST_ROWS_PER_COLUMN, _MOST_ROWS_PER_COLUMN = 1.5, 0.1, 6
_REACH_PER_CROSSING = 1.5


def balanced_width(program: Program) -> float:
    """The width at which solving a working set costs about as much as pricing every column."""
    return (len(program) * program.signs.shape[1]) ** (1 / 3)


def cold_start(program: Program, nu: float) -> Iterate:
    """Equal weights on the columns whose class centres lie farthest apart."""
    separations, weights = program.separations(), np.zeros(len(program))
    weights[_smallest(-separations, 1 + _FIRST_BATCHES * balanced_width(program))] = 1e-3
    blank = np.zeros(program.signs.shape)
    boundaries = fit_boundaries(program.distances(weights), program.signs, nu)
    freedom = np.where(weights > 0, 0.5, OUTSIDE)
    return Iterate(program, weights, boundaries, blank, separations, freedom, blank + OUTSIDE)


@dataclass(frozen=True)
class ColumnChoice:
    """How near each column is to changing its weight."""

    room: np.ndarray  # negative where the weight is at the wrong bound, -inf where it is free
    full: np.ndarray  # where the weight is at 1
    n_free: int
    n_wrong: int
    tolerance: float  # within which `room` is not wrong

    @classmethod
    def survey(cls, point: Iterate, price: float, *, hold: bool = False) -> "ColumnChoice":
        """With `hold`, every column of the last working set counts as free."""
        used = np.flatnonzero((point.weights > 0) | (point.column_freedom > OUTSIDE))
        weights = point.weights[used]
        usual = weights @ weights / weights.sum()
        clearance = np.minimum(weights, 1 - weights) if point.pays(price) else weights
        free = (point.column_freedom[used] > 0) | (clearance > _NEGLIGIBLE_WEIGHT * usual)
        if hold:
            free |= point.column_freedom[used] > OUTSIDE
        full = used[~free & (weights > clearance)]
        going_price = point.going_price(price)
        room = going_price - point.gains
        room[full] *= -1
        room[used[free]] = -np.inf
        n_free, tolerance = int(free.sum()), 1e-10 * abs(going_price)
        return cls(room, full, n_free, int((room < -tolerance).sum()) - n_free, tolerance)

    @property
    def is_settled(self) -> bool:
        """Whether so few columns are wrong that one shortlist should serve to the end."""
        return self.n_wrong < _FEW_WRONG * (self.n_free + len(self.full))

    def shortlist(self, point: Iterate, breadth: float) -> np.ndarray:
        """The columns worth pricing for the next few rounds."""
        size = _SHORTLIST_BATCHES * balanced_width(point.program)
        size += _SHORTLIST_PER_USED * (self.n_free + len(self.full))
        listed = point.weights > 0
        listed[_smallest(self.room, breadth * size)] = True
        return np.flatnonzero(listed)

    def columns(self, batch: float, unrest: float, breadth: float, finishing: bool) -> np.ndarray:
        """The free columns, the most wrong, and spares that may go wrong as the duals move."""
        n_full = min(len(self.full), _MOST_FULL_BATCHES * batch)
        new = _NEW_BATCHES * batch + _NEW_PER_FREE * self.n_free + _NEW_PER_FULL * n_full
        per_free = _LAST_SPARE_PER_FREE if finishing else _SPARE_PER_FREE
        spare = _SPARE_COLUMNS + per_free * self.n_free + unrest * n_full
        chosen = np.zeros(len(self.room), bool)
        chosen[_smallest(self.room, self.n_free + min(self.n_wrong, breadth * new))] = True
        right = np.where(chosen | (self.room < -self.tolerance), np.inf, self.room)
        chosen[_smallest(right, breadth * spare)] = True
        return np.flatnonzero(chosen)


def row_caps(
    point: Iterate, width: int, crossed: int, breadth: float, finishing: bool
) -> np.ndarray:
    """How many rows each row stands for in the working set; 0 leaves it out.

    Rows are ranked by their depth from a boundary. Those within reach of the next step, judged by
    how many `crossed` in the last, are taken densely, and deeper ones ever more sparsely. So the
    set bends like the whole program however far a step goes, yet its size follows `width` and not
    the number of samples. Near the optimum only rows that stand for themselves cross.
    """
    signs, boundaries = point.program.signs, point.boundaries
    tight = (point.row_freedom > 0) & (abs(point.duals - 0.5) < 0.5)
    if np.count_nonzero(tight) > 2 * width + 4 * len(signs):
        tight[:] = False  # More than a vertex can have: the last solve was too rough to tell.
    # Each class has two boundaries, and each of those two sides.
    sides = 4 * np.arange(len(signs))[:, None] + 2 * (signs > 0) + (boundaries.duals > 0.5)
    n_sides = 4 * len(signs)
    depths = np.maximum(boundaries.depths - np.bincount(sides[tight], minlength=n_sides)[sides], 0)

    per_column = _LAST_ROWS_PER_COLUMN if finishing else _ROWS_PER_COLUMN
    least = breadth * (_ROWS_PER_SIDE * n_sides + per_column * width)
    within_reach = max(least, _REACH_PER_CROSSING * crossed)
    density = min(1, max(least, breadth * _MOST_ROWS_PER_COLUMN * width) / within_reach)
    ranks = np.arange(signs.shape[1])
    shares = density / np.maximum(ranks * n_sides / within_reach, 1) ** 2
    taken = np.diff(np.floor(shares.cumsum() + 0.5), prepend=0) > 0
    caps = np.where(taken, 1 / shares, 0)[depths]
    caps[tight] = 1
    return caps


def _smallest(scores: np.ndarray, count: float) -> np.ndarray:
    if count >= len(scores):
        return np.arange(len(scores))
    return np.argpartition(scores, int(count))[: int(count)]
