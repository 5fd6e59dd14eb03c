"""The form in which a working set is handed to a solver."""

from dataclasses import dataclass

import numpy as np

from ppia_fast.kernels.interface import Array


@dataclass(frozen=True)
class HingeProblem:
    """Minimise `costs @ x + caps @ max(0, matrix @ x + offsets)` over `0 <= x <= limits`.

    Its duals lie in `0 <= u <= caps`. With both sides boxed, there is always an optimum.
    """

    matrix: Array  # (R, P), on the device
    offsets: np.ndarray
    caps: np.ndarray
    costs: np.ndarray
    limits: np.ndarray

    @property
    def upper(self) -> np.ndarray:
        """The upper bounds of x followed by those of u."""
        return np.concatenate([self.limits, self.caps])

    def dual(self) -> "HingeProblem":
        """The same problem with x and u in each other's place."""
        return HingeProblem(-self.matrix.T, -self.costs, self.limits, -self.offsets, self.caps)


@dataclass(frozen=True)
class HingePoint:
    """`values` is x followed by u. `freedom` is positive for those heading for neither bound."""

    values: np.ndarray
    freedom: np.ndarray

    def rolled(self, places: int) -> "HingePoint":
        return HingePoint(np.roll(self.values, places), np.roll(self.freedom, places))
