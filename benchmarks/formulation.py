"""The ellipsoidFN linear program in plain NumPy: the yardstick for correctness.

It imports no solver and shares no code with `ppia_fast`. X is samples x genes, y holds class
numbers 0..c-1 and edges is (q, 2) gene numbers. Features are the q edge products, then the n
squared genes. Row j*c + k holds sample j against class k.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Problem:
    X: np.ndarray
    y: np.ndarray
    edges: np.ndarray
    alpha: float
    C: float

    @property
    def signs(self) -> np.ndarray:
        """(m, c): +1 where the sample is in the class, else -1."""
        return np.where(self.y[:, None] == np.arange(self.y.max() + 1), 1.0, -1.0)

    def feature_blocks(self, size: int = 1024) -> Iterator[np.ndarray]:
        """Yield (features, samples) blocks, each feature scaled to [0, 1]."""
        genes = np.ascontiguousarray(self.X.T, dtype=np.float64) - min(self.X.min(), 0)
        pairs = np.vstack([self.edges, np.arange(len(genes)).repeat(2).reshape(-1, 2)])
        for start in range(0, len(pairs), size):
            u, v = pairs[start : start + size].T
            block = genes[u] * genes[v]
            block -= block.min(axis=1, keepdims=True)
            span = block.max(axis=1, keepdims=True)
            yield block / np.where(span > 0, span, 1)

    def centres(self, features: np.ndarray) -> np.ndarray:
        member = self.signs > 0
        return features @ (member / member.sum(axis=0))

    def coefficients(self, features: np.ndarray) -> np.ndarray:
        """(features, m, c): the columns of these features' weights."""
        return (features[:, :, None] - self.centres(features)[:, None, :]) ** 2 * self.signs

    def radii_and_slacks(self) -> tuple[sp.csr_array, np.ndarray]:
        """The other columns and their costs: inner radii, widths (outer - inner), slacks."""
        m, c = self.signs.shape
        own_class = np.tile(np.eye(c), (m, 1))
        signs = self.signs.reshape(-1, 1)
        radii = sp.csr_array(np.hstack([-signs * own_class, (signs < 0) * own_class]))
        costs = np.r_[np.zeros(c), np.full(c, -self.alpha), np.full(m * c, self.C)]
        return sp.hstack([radii, -sp.eye_array(m * c)], format="csr"), costs


def relative_error(objective: float, optimum: float) -> float:
    """On the scale of the duality gap."""
    return abs(objective - optimum) / max(1, abs(optimum))


def prices(features: np.ndarray, centres: np.ndarray, signed_duals: np.ndarray) -> np.ndarray:
    """Reduced cost of each feature, from the expanded square."""
    return (
        1
        + np.einsum("fj,fj,j->f", features, features, signed_duals.sum(axis=1))
        - 2 * ((features @ signed_duals) * centres).sum(axis=1)
        + centres**2 @ signed_duals.sum(axis=0)
    )


def certify(
    problem: Problem, weights: np.ndarray, inner: np.ndarray, outer: np.ndarray, duals: np.ndarray
) -> tuple[float, float]:
    """Return the objective of a claimed solution and its relative gap to its own dual bound.

    Raises ValueError if the primal or the dual point is infeasible.
    """
    signs, slack = problem.signs, 1e-6
    inside, outside = (duals * (signs > 0)).sum(axis=0), (duals * (signs < 0)).sum(axis=0)
    conditions = {
        "finite": all(np.isfinite(part).all() for part in (weights, inner, outer, duals)),
        "0 <= w <= 1": np.all((weights >= -slack) & (weights <= 1 + slack)),
        "0 <= inner <= outer": np.all((inner >= -slack) & (inner <= outer + slack)),
        "0 <= duals <= C": np.all((duals >= -slack) & (duals <= problem.C * (1 + slack))),
        "outside duals >= max(alpha, inside duals)": np.all(
            outside >= np.maximum(problem.alpha, inside) * (1 - slack)
        ),
    }
    if broken := [name for name, holds in conditions.items() if not holds]:
        raise ValueError(f"infeasible: {broken}")
    # Many tiny violations add up, so score the nearest point within the bounds.
    weights, duals, inner = weights.clip(0, 1), duals.clip(0, problem.C), inner.clip(0)
    outer = np.maximum(outer, inner)

    distances, bound, start = np.zeros(signs.shape), 0.0, 0
    for block in problem.feature_blocks():
        centres, w = problem.centres(block), weights[start : start + len(block)]
        bound += np.minimum(prices(block, centres, duals * signs), 0).sum()
        for f in np.flatnonzero(w):
            distances += w[f] * (block[f, :, None] - centres[f]) ** 2
        start += len(block)
    errors = np.maximum(signs * (distances - np.where(signs > 0, inner, outer)), 0)
    objective = weights.sum() + problem.alpha * (inner - outer).sum() + problem.C * errors.sum()
    return float(objective), float((objective - bound) / max(1, abs(objective)))
