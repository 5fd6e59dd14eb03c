"""A short cut for crowded panels, where thousands of weights end at 1 and few in between."""

import numpy as np

from ppia_fast.lp.choice import ColumnChoice
from ppia_fast.lp.iterate import Iterate

_FIRST_FLIPS = 16
_LEAST_SHARE = 0.02  # of the promised gain


def flip_columns(point: Iterate, price: float, choice: ColumnChoice) -> Iterate | None:
    """Send the most wrong weights straight to their other bound, in doubling batches.

    Each batch costs a sort and not a solve. Returns None unless the first is worth having.
    """
    wrong = np.flatnonzero((choice.room < 0) & (choice.room > -np.inf))
    wrong = wrong[np.argsort(choice.room[wrong], kind="stable")]
    best, start, size = point, 0, _FIRST_FLIPS
    while start < len(wrong):
        batch = wrong[start : start + size]
        weights = best.weights.copy()
        weights[batch] = point.gains[batch] > price
        change = weights - best.weights
        trial = best.with_weights(weights, best.distances + point.program.distances(change))
        promised = (point.program.costs * change) @ (point.gains - price)
        if best.objective(price) - trial.objective(price) <= _LEAST_SHARE * promised:
            break
        best, start, size = trial, start + size, 2 * size
    return None if best is point else best.with_fitted_duals()
