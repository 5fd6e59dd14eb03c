"""A dense interior-point method that finds which rows and columns of a working set matter.

With v = (x, u), optimality reads `gradient(v) = z[0] - z[1]`, where each z is complementary to
the slack between v and one of its bounds. Mehrotra's predictor and corrector share one Cholesky
factorisation, the size of the shorter of x and u. The same code runs on NumPy and CuPy arrays.
"""

from collections.abc import Callable

import numpy as np

from ppia_fast.kernels.interface import Array, Kernels
from ppia_fast.lp.hinge import HingePoint, HingeProblem

_MAX_ITERATIONS = 60
_STEP_BACK = 0.99
_PUSH = 0.2  # how far inside its bounds a start is moved, as a share of its usual size
_PRECISION = 1e-9


def find_active_set(
    kernels: Kernels,
    problem: HingeProblem,
    start: np.ndarray,
    *,
    scale: float,
    tolerance: float,
    checkpoint: Callable[[], None],
) -> HingePoint:
    """Improve `start` until the duality gap is at most `tolerance` times what has been gained.

    `scale` is the size of the objective's terms, which sets how small a gap can be asked for.
    """
    path = _Path(kernels, problem, start, scale)
    old_slacks, old_z = path.slacks, path.z
    for _ in range(_MAX_ITERATIONS):
        checkpoint()
        before = path.slacks, path.z
        try:
            path.step()
        except np.linalg.LinAlgError:
            break  # As close as float64 allows.
        old_slacks, old_z = before
        gap, gained = path.gap_and_gain()
        if gap < max(tolerance * min(gained, scale), _PRECISION * scale):
            break
    # Tapia's indicator: a slack that is heading for zero shrinks faster than its multiplier.
    ratio = (path.slacks / old_slacks * old_z / path.z).min(axis=0)
    freedom = ratio / (1 + ratio) - 0.5
    return HingePoint(kernels.to_host(path.slacks[0]), kernels.to_host(freedom))


class _Path:
    """A point inside the bounds. `slacks` and `z` are (2, len(v)): lower bounds, then upper."""

    def __init__(
        self, kernels: Kernels, problem: HingeProblem, start: np.ndarray, scale: float
    ) -> None:
        xp, width = kernels.xp, len(problem.costs)
        self.kernels, self.matrix = kernels, problem.matrix
        self.x, self.u = slice(0, width), slice(width, None)
        self.is_x = xp.arange(len(start)) < width
        self.side = xp.asarray([[1.0], [-1.0]])
        self.upper = upper = xp.asarray(problem.upper)
        self.constant = xp.asarray(np.concatenate([problem.costs, -problem.offsets]))

        v = xp.asarray(start)
        slope = self._gradient(v)
        self.first_objective = self._objective(v, slope)
        gap = float(xp.maximum(slope * v, slope * (v - upper)).sum())
        centring = min(max(gap, _PRECISION * scale), scale) / len(v)
        usual = xp.where(self.is_x, xp.minimum(upper, v[self.x].mean()), upper)
        push = xp.minimum(_PUSH * usual, centring / (abs(slope) + 1e-100))
        v = xp.clip(v, push, upper - push)
        slope = self._gradient(v)
        self.slacks = xp.stack([v, upper - v])
        self.z = xp.maximum(self.side * slope, 0) + centring / self.slacks
        self.residual = slope - (self.z[0] - self.z[1])
        self.gap = (self.slacks * self.z).sum()

    def step(self) -> None:
        slacks, z, side = self.slacks, self.z, self.side
        ratios = z / slacks
        solve = self._newton_solver(ratios[0] + ratios[1])

        def direction(aim: Array) -> tuple[Array, Array]:
            change = side * solve(aim[0] - aim[1] - self.residual)
            return change, aim - ratios * change

        change, z_change = direction(-z)
        step, z_step = self._step_lengths(change, z_change, 1.0)
        gap = self.gap
        predicted = ((slacks + step * change) * (z + z_step * z_change)).sum()
        centring = (predicted / gap) ** 3 * gap / slacks.size
        change, z_change = direction((centring - change * z_change) / slacks - z)
        step, z_step = self._step_lengths(change, z_change, _STEP_BACK)
        self.slacks, self.z = slacks + step * change, z + z_step * z_change
        self.residual = self.residual * (1 - z_step)
        self.gap = (self.slacks * self.z).sum()

    def gap_and_gain(self) -> tuple[float, float]:
        slacks, z = self.slacks, self.z
        gap = self.gap + abs(self.residual) @ slacks.min(axis=0)
        objective = self._objective(slacks[0], z[0] - z[1] + self.residual)
        return float(gap), self.first_objective - objective

    def _gradient(self, v: Array) -> Array:
        parts = [v[self.u] @ self.matrix, -(self.matrix @ v[self.x])]
        return self.constant + self.kernels.xp.concatenate(parts)

    def _objective(self, v: Array, slope: Array) -> float:
        violations = self.kernels.xp.maximum(-slope[self.u], 0)
        return float(self.constant[self.x] @ v[self.x] + self.upper[self.u] @ violations)

    def _newton_solver(self, diagonal: Array) -> Callable[[Array], Array]:
        """Solve `[[D_x, G'], [-G, D_u]] change = right` by eliminating the longer half."""
        if self.matrix.shape[0] >= self.matrix.shape[1]:
            kept, gone, matrix, sign = self.x, self.u, self.matrix, 1
        else:
            kept, gone, matrix, sign = self.u, self.x, self.matrix.T, -1
        weights = 1 / diagonal[gone]
        signed_weights = sign * weights
        normal = self.kernels.gram(matrix, weights)
        on_diagonal = normal.ravel()[:: len(normal) + 1]
        on_diagonal += diagonal[kept] + 1e-13 * on_diagonal
        solve_normal = self.kernels.factorise(normal)

        def solve(right: Array) -> Array:
            change = self.kernels.xp.empty_like(right)
            change[kept] = solve_normal(right[kept] - (right[gone] * signed_weights) @ matrix)
            change[gone] = right[gone] * weights + (matrix @ change[kept]) * signed_weights
            return change

        return solve

    def _step_lengths(self, change: Array, z_change: Array, back: float) -> tuple[Array, Array]:
        """x moves in step with the multipliers of u, and u with those of x."""
        xp, x, u = self.kernels.xp, self.x, self.u
        growth, z_growth = change / self.slacks, z_change / self.z
        primal = -back / xp.minimum(xp.minimum(growth[:, x].min(), z_growth[:, u].min()), -back)
        dual = -back / xp.minimum(xp.minimum(growth[:, u].min(), z_growth[:, x].min()), -back)
        return xp.where(self.is_x, primal, dual), xp.where(self.is_x, dual, primal)
