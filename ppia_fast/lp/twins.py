"""Ties at an optimum, of which the commonest are identical features."""

from dataclasses import replace

import numpy as np

from ppia_fast.lp.iterate import Iterate


def prefer_first_twins(optimum: Iterate, price: float) -> Iterate:
    """Move the weight that identical columns share onto those that come first."""
    if not (groups := _tied_groups(optimum, price)):
        return optimum
    weights, freedom = optimum.weights.copy(), optimum.column_freedom.copy()
    for twins in groups:
        weights[twins] = (weights[twins].sum() - np.arange(len(twins))).clip(0, 1)
        freedom[twins] = np.where((weights[twins] > 0) & (weights[twins] < 1), 0.5, -0.5)
    return replace(optimum, weights=weights, column_freedom=freedom)


def has_other_ties(optimum: Iterate, price: float) -> bool:
    """Whether a column that is no twin of a free one could leave its bound at no cost."""
    return any(optimum.column_freedom[twins].max() <= 0 for twins in _tied_groups(optimum, price))


def _tied_groups(optimum: Iterate, price: float) -> list[np.ndarray]:
    """The columns that just break even, with identical ones together; none if all are free."""
    margin = 1e-8 * optimum.scale / optimum.spent
    tied = np.flatnonzero(abs(optimum.gains - optimum.going_price(price)) < margin)
    if (optimum.column_freedom[tied] > 0).all():
        return []
    program = optimum.program.restrict(tied)
    # Any weighted sum of a column tells it from others, once its cost is mixed in.
    probe = np.random.default_rng(0).uniform(size=program.signs.shape)
    fingerprints = program.gains(-program.signs * probe) * (program.costs + program.costs**2)
    order = np.argsort(fingerprints)
    breaks = np.flatnonzero(np.diff(fingerprints[order]) > 1e-12 * fingerprints[order[1:]])
    return [np.sort(group) for group in np.split(tied[order], breaks + 1)]
