"""A primal and a dual point of a program, and what they prove.

Weights are never all zero here, because duals guide badly at that point. While the weights at
hand do not pay their price, they are treated as a point of the normalised program instead: find
the direction with the highest break-even price. An infinite price asks for just that.
"""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from ppia_fast.lp.boundaries import Boundaries, feasible_duals, fit_boundaries
from ppia_fast.lp.program import Program

OUTSIDE = -1.0
"""The freedom of a row or column that was not in the last working set."""


@dataclass(frozen=True)
class Iterate:
    program: Program
    weights: np.ndarray  # (F,)
    boundaries: Boundaries  # from the weights
    duals: np.ndarray  # (c, m); outside [0, 1] where a row that stands for several has crossed
    gains: np.ndarray  # (F,), from the duals: the price below which each column is worth having
    column_freedom: np.ndarray  # (F,), positive where a weight is heading for neither bound
    row_freedom: np.ndarray  # (c, m), likewise for the duals
    is_vertex: bool = False

    @property
    def nu(self) -> float:
        return self.boundaries.nu

    @property
    def distances(self) -> np.ndarray:
        return self.boundaries.distances

    @functools.cached_property
    def spent(self) -> float:
        return float(self.program.costs @ self.weights)

    @functools.cached_property
    def scale(self) -> float:
        """The size of the objective's terms, against which a gap is small or large."""
        boundaries = self.boundaries
        return abs(boundaries.loss) + 0.01 * float(np.vdot(boundaries.duals, self.distances))

    @property
    def break_even(self) -> float:
        """The price at which these weights gain nothing."""
        return -self.boundaries.loss / self.spent

    def pays(self, price: float) -> bool:
        return self.break_even > price

    def going_price(self, price: float) -> float:
        """What a column must gain to enter: `price`, or the normalised program's multiplier."""
        if self.pays(price):
            return price
        return float((self.program.costs * self.weights) @ self.gains) / self.spent

    def objective(self, price: float) -> float:
        return price * self.spent + self.boundaries.loss

    def bound(self, price: float) -> float:
        """No weights reach a lower objective than this, if the duals are feasible."""
        return float(self.program.costs @ np.minimum(price - self.gains, 0))

    def gap(self, price: float) -> float:
        if self.pays(price):
            return self.objective(price) - self.bound(price)
        return (float(self.gains.max()) - self.break_even) * self.spent

    def advantage(self, other: "Iterate", price: float) -> float:
        """How much better these weights are than `other`'s, relative to the scale of those."""
        if other.pays(price):
            return (other.objective(price) - self.objective(price)) / other.scale
        return (self.break_even - other.break_even) * other.spent / other.scale

    def with_weights(self, weights: np.ndarray, distances: np.ndarray) -> "Iterate":
        boundaries = fit_boundaries(distances, self.program.signs, self.nu)
        return replace(self, weights=weights, boundaries=boundaries, is_vertex=False)

    def stretched(self, factor: float) -> "Iterate":
        boundaries = self.boundaries.stretched(factor)
        return replace(self, weights=factor * self.weights, boundaries=boundaries)

    def at_full_size(self) -> "Iterate":
        """With the heaviest weight at 1, as in every optimum that selects anything."""
        return self.stretched(1 / self.weights.max())

    def with_nu(self, nu: float) -> "Iterate":
        if math.isclose(nu, self.nu, rel_tol=1e-14):
            return self
        boundaries = fit_boundaries(self.distances, self.program.signs, nu)
        return replace(self, boundaries=boundaries).with_fitted_duals()

    def with_fitted_duals(self) -> "Iterate":
        duals = self.boundaries.duals
        return replace(self, duals=duals, gains=self.program.gains(duals), is_vertex=False)

    def with_feasible_duals(self) -> "Iterate":
        duals = feasible_duals(self.duals, self.program.signs, self.nu)
        return replace(self, duals=duals, gains=self.gains + self.program.gains(duals - self.duals))

    def restrict(self, columns: np.ndarray) -> "Iterate":
        """This point in the program of the ascending `columns`. Other weights are dropped."""
        program, weights = self.program.restrict(columns), self.weights[columns]
        point = replace(
            self,
            program=program,
            weights=weights,
            gains=self.gains[columns],
            column_freedom=self.column_freedom[columns],
        )
        if np.count_nonzero(weights) == np.count_nonzero(self.weights > 0):
            return point
        return point.with_weights(weights, program.distances(weights))

    def extend(self, program: Program) -> "Iterate":
        """The reverse of `restrict`, which prices every column of `program`."""
        columns = np.searchsorted(program.features, self.program.features)
        weights, freedom = np.zeros(len(program)), np.full(len(program), OUTSIDE)
        weights[columns], freedom[columns] = self.weights, self.column_freedom
        gains = program.gains(self.duals)
        return replace(self, program=program, weights=weights, gains=gains, column_freedom=freedom)
