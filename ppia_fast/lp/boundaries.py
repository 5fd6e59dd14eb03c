"""What is left of the program once the weights are fixed: a sort in each class."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Boundaries:
    """Distances, and the best radii for them."""

    nu: float
    distances: np.ndarray  # (c, m)
    inner: np.ndarray  # (c,)
    outer: np.ndarray  # (c,)
    duals: np.ndarray  # (c, m): feasible for the whole program, and optimal for these distances
    depths: np.ndarray  # (c, m): how many rows lie between each row and its boundary
    loss: float  # nu * sum(inner - outer) + sum(xi)

    def stretched(self, factor: float) -> "Boundaries":
        lengths = factor * self.distances, factor * self.inner, factor * self.outer
        return Boundaries(self.nu, *lengths, self.duals, self.depths, factor * self.loss)


def fit_boundaries(distances: np.ndarray, signs: np.ndarray, nu: float) -> Boundaries:
    """Each boundary lets `nu` samples through, or more where inner and outer would cross."""
    inner, outer = np.zeros((2, len(signs)))
    excess = np.empty(signs.shape)
    # Members from the farthest in, then the others from the nearest out.
    orders = np.argsort(-signs * (distances + np.finfo(float).tiny), axis=1)
    ranks = np.arange(signs.shape[1])
    for k, (order, size) in enumerate(zip(orders, (signs > 0).sum(axis=1), strict=True)):
        ordered = distances[k, order]
        inside, outside = ordered[:size], ordered[size:]
        pairs = min(size, len(outside))
        crossed = int(np.count_nonzero(inside[:pairs] > outside[:pairs]))
        level = max(nu, crossed)
        last = math.ceil(level) - 1
        if crossed > last:
            inner[k] = outer[k] = max(inside[crossed] if crossed < size else 0, outside[last])
        else:
            inner[k], outer[k] = inside[last] if last < size else 0, outside[last]
        excess[k, order[:size]] = level - ranks[:size]
        excess[k, order[size:]] = level - ranks[: len(outside)]
    margins = signs * (distances - np.where(signs > 0, inner[:, None], outer[:, None]))
    loss = nu * (inner - outer).sum() + np.maximum(margins, 0).sum()
    duals, depths = excess.clip(0, 1), abs(excess - 0.5).astype(int)
    return Boundaries(nu, distances, inner, outer, duals, depths, float(loss))


def feasible_duals(duals: np.ndarray, signs: np.ndarray, nu: float) -> np.ndarray:
    """Repair a solver's rounding, so that the duals give a true lower bound.

    They must lie in [0, 1], and in each class those outside must sum to at least `nu` and to at
    least those inside.
    """
    duals = duals.clip(0, 1)
    inside = (duals * (signs > 0)).sum(axis=1)
    needed = np.maximum(inside, nu)
    shortfalls = needed - (duals.sum(axis=1) - inside)
    for k in np.flatnonzero(shortfalls > 1e-13 * needed):
        others = np.flatnonzero(signs[k] < 0)
        others = others[np.argsort(-duals[k, others], kind="stable")]
        room = 1 - duals[k, others]
        duals[k, others] += (shortfalls[k] - (room.cumsum() - room)).clip(0, room)
        if inside[k] > len(others):
            duals[k, signs[k] > 0] *= len(others) / inside[k]
    return duals
