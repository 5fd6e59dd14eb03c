"""Makes the choice between identical features independent of the path to the optimum."""

from dataclasses import replace

import numpy as np

from ppia_fast.lp.iterate import Iterate


def tied_columns(optimum: Iterate, price: float) -> np.ndarray:
    """The columns that just break even, if any of them could enter at no cost; otherwise none."""
    margin = 1e-8 * optimum.scale / optimum.spent
    tied = np.flatnonzero(abs(optimum.gains - optimum.going_price(price)) < margin)
    return tied if (optimum.column_freedom[tied] <= 0).any() else tied[:0]


def prefer_first_twins(optimum: Iterate, price: float) -> Iterate:
    """Move the weight that identical columns share onto those that come first."""
    if len(tied := tied_columns(optimum, price)) < 2:
        return optimum
    program = optimum.program.restrict(tied)
    probe = np.random.default_rng(0).uniform(size=program.signs.shape)
    fingerprints = program.gains(-program.signs * probe) * (program.costs + program.costs**2)
    order = np.argsort(fingerprints)
    breaks = np.flatnonzero(np.diff(fingerprints[order]) > 1e-12 * fingerprints[order[1:]])
    weights, freedom = optimum.weights.copy(), optimum.column_freedom.copy()
    for group in np.split(tied[order], breaks + 1):
        twins = np.sort(group)
        weights[twins] = (weights[twins].sum() - np.arange(len(twins))).clip(0, 1)
        freedom[twins] = np.where((weights[twins] > 0) & (weights[twins] < 1), 0.5, -0.5)
    return replace(optimum, weights=weights, column_freedom=freedom)
