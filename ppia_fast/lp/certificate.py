"""Proof of how far a point is from the optimum, which takes no solver's word for anything."""

from dataclasses import dataclass

import numpy as np

from ppia_fast.lp.iterate import Iterate

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Certificate:
    """A feasible point, with its objective and relative gap in the model's own units."""

    point: Iterate
    objective: float
    gap: float


def certify(point: Iterate, price: float, *, is_normalised: bool = False) -> Certificate:
    """Score the weights with their best radii, and bound the optimum with repaired duals.

    With `is_normalised`, the bound is for weights of the same total cost as these.
    """
    point = point.with_weights(point.weights, point.program.distances(point.weights))
    point = point.with_feasible_duals()
    bound = (price - point.gains.max()) * point.spent if is_normalised else point.bound(price)
    objective, bound = float(point.objective(price) / price), float(bound / price)
    gap = abs(objective - bound) / max(1, abs(objective))
    return Certificate(point, objective, gap if np.isfinite(gap) else np.inf)
