"""HiGHS settles the exact vertex of a working set.

It is given the dual problem, `minimise limits @ v - offsets @ u` subject to
`matrix.T @ u + v >= -costs`, whose row duals are x. The basis is then as small as x, and since u is
boxed, one pivot can carry many samples across a boundary.
"""

from collections.abc import Callable
from dataclasses import replace

import highspy
import numpy as np

from ppia_fast.errors import SolverError
from ppia_fast.lp import highs
from ppia_fast.lp.hinge import HingePoint, HingeProblem

_STATUS = highspy.HighsBasisStatus
_STATUSES = np.array([_STATUS.kLower, _STATUS.kUpper, _STATUS.kBasic], dtype=object)
_LOWER, _UPPER, _BASIC = range(3)
_ROUNDING = 1e-13
_LARGEST_ENTRY = 1e3


def settle_vertex(
    problem: HingeProblem, start: HingePoint, attempt: int, checkpoint: Callable[[], None]
) -> HingePoint:
    """Solve `problem`, whose matrix is on the host, from the basis that `start` suggests."""
    # Without min-max scaling a weight of 1e-10 can matter, and tolerances would swallow it.
    sizes = np.maximum(abs(problem.matrix).max(axis=0) / _LARGEST_ENTRY, 1)
    scaled = replace(
        problem,
        matrix=problem.matrix / sizes,
        costs=problem.costs / sizes,
        limits=problem.limits * sizes,
    )
    factors = np.append(sizes, np.ones(len(problem.caps)))
    answer = _solve(scaled, replace(start, values=start.values * factors), attempt, checkpoint)
    return replace(answer, values=answer.values / factors)


def _solve(
    problem: HingeProblem, start: HingePoint | None, attempt: int, checkpoint: Callable[[], None]
) -> HingePoint:
    height, width = problem.matrix.shape
    if width > height:
        start = start and start.rolled(height)
        return _solve(problem.dual(), start, attempt, checkpoint).rolled(width)
    model = highs.new_model(attempt)
    try:
        _load(model, problem)
        if start is not None:
            model.setBasis(_guess_basis(problem, start))
        columns, x = highs.run(model, checkpoint)
    except SolverError:
        if attempt + 1 == len(highs.ATTEMPTS):
            raise
        return _solve(problem, None, attempt + 1, checkpoint)
    values, upper = np.concatenate([x, columns[:height]]), problem.upper
    values[values < _ROUNDING] = 0
    values = np.where(values > upper - _ROUNDING, upper, values)
    return HingePoint(values, np.where((values > 0) & (values < upper), 0.5, -0.5))


def _load(model: highspy.Highs, problem: HingeProblem) -> None:
    """The matrix in C order is already the data array of its CSR form, the CSC form of the dual."""
    height, width = problem.matrix.shape
    size, infinite = height * width, np.full(width, highspy.kHighsInf)
    status = model.passModel(
        height + width, width, size + width,
        int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0,
        np.concatenate([-problem.offsets, problem.limits]),
        np.zeros(height + width), np.concatenate([problem.caps, infinite]),
        -problem.costs, infinite,
        np.concatenate([np.arange(0, size, width), size + np.arange(width)]),
        np.tile(np.arange(width, dtype=np.int32), height + 1),
        np.concatenate([problem.matrix.ravel(), np.ones(width)]),
        np.zeros(height + width, np.int32),
    )  # fmt: skip
    highs.require_success(status)


def _guess_basis(problem: HingeProblem, start: HingePoint) -> highspy.HighsBasis:
    """The dual's basis holds each free u, and a slack or a v for each x at a bound."""
    width = len(problem.costs)
    at_upper = start.values > problem.upper / 2
    claims = np.concatenate([-start.freedom[:width], start.freedom[width:]])
    basic = np.zeros(len(claims), bool)
    basic[np.argsort(-claims, kind="stable")[:width]] = True
    u = np.where(basic[width:], _BASIC, np.where(at_upper[width:], _UPPER, _LOWER))
    v = np.where(basic[:width] & at_upper[:width], _BASIC, _LOWER)
    slacks = np.where(basic[:width] & ~at_upper[:width], _BASIC, _LOWER)
    basis = highspy.HighsBasis()
    basis.col_status = _STATUSES[np.concatenate([u, v])].tolist()
    basis.row_status = _STATUSES[slacks].tolist()
    basis.alien = False
    return basis
