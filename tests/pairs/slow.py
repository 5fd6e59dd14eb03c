"""Pair rules by plain loops and SciPy, and small cohorts to try them on."""

import functools
import itertools

import numpy as np
from scipy.stats import hypergeom


def random_cohort(samples, genes=7, cases=None, seed=0):
    """Every pair of genes is an edge. Gene 0 follows the class."""
    random = np.random.default_rng(seed)
    is_case = random.permutation(samples) < (cases or samples // 2)
    X = random.normal(size=(samples, genes))
    X[:, 0] += 2 * is_case
    return X, is_case, np.array(list(itertools.combinations(range(genes), 2)))


def states_of(X, edges):
    """(edges, 4, samples) booleans."""
    high = X.mean(axis=0) < X
    return np.array(
        [[(high[:, u] == a) & (high[:, v] == b) for a in (0, 1) for b in (0, 1)] for u, v in edges]
    )


def tail(members, in_class):
    """The chance of at least so many of the class in the state."""
    return _tail(int((members & in_class).sum()), len(members), in_class.sum(), members.sum())


@functools.cache
def _tail(count, samples, total, size):
    return hypergeom.sf(count - 1, samples, total, size)


def smallest_tail(states, is_case):
    return min(
        tail(members, in_class)
        for members in states.reshape(-1, len(is_case))
        for in_class in (is_case, ~is_case)
    )
