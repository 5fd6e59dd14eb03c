"""Genes as high or low, edges as one of four states, and the entropy of a state."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from ppia_fast.errors import TooLargeError
from ppia_fast.pairs.counting import MAX_SAMPLES, pack, set_sizes


def entropy(controls: ArrayLike, cases: ArrayLike) -> np.ndarray:
    """The entropy in bits of the class of a state's samples. As in the paper, 0 counts as 1."""
    controls, cases = np.maximum(controls, 1), np.maximum(cases, 1)
    total = controls + cases
    return (entr(controls / total) + entr(cases / total)) / np.log(2)


@dataclass(frozen=True)
class EdgeStates:
    """The state of every edge in every sample. State `2 * a + b` has its genes at `a` and `b`.

    Attributes:
        columns: (n,) the columns of the expression matrix that have an edge.
        thresholds: (n,) their means. A gene is high, or 1, above its mean.
        high: (n, words) the samples in which each is high.
        edges: (q, 2) positions in `columns`.
    """

    samples: int
    columns: np.ndarray
    thresholds: np.ndarray
    high: np.ndarray
    edges: np.ndarray

    @classmethod
    def binarise(cls, X: np.ndarray, edges: np.ndarray) -> Self:
        if len(X) > MAX_SAMPLES:
            raise TooLargeError(f"Pair rules take up to {MAX_SAMPLES:,} samples, not {len(X):,}.")
        columns, positions = np.unique(edges, return_inverse=True)
        values = X.T[columns]
        # Rounding can put the mean of a constant gene below its value.
        thresholds = np.maximum(values.mean(axis=1, dtype=np.float64), values.min(axis=1))
        high = pack(values > thresholds[:, None])
        return cls(len(X), columns, thresholds, high, positions.reshape(-1, 2))

    def counts(self, among: np.ndarray | None = None) -> np.ndarray:
        """(q, 4): how many samples are in each state, of all or of those marked in `among`."""
        among = np.ones(self.samples, dtype=bool) if among is None else among
        high = self.high & pack(among[None])
        first, second = set_sizes(high)[self.edges.T]
        both = set_sizes(high[self.edges[:, 0]] & high[self.edges[:, 1]])
        neither = np.count_nonzero(among) - first - second + both
        return np.column_stack([neither, second - both, first - both, both])

    def members(self, edges: np.ndarray, states: np.ndarray) -> np.ndarray:
        """(k, words): the samples that have each of these edges in the matching state."""
        first, second = self.high[self.edges[edges].T]
        first = np.where(states[:, None] & 2, first, ~first)
        second = np.where(states[:, None] & 1, second, ~second)
        return first & second & pack(np.ones((1, self.samples), dtype=bool))
