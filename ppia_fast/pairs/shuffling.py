"""Seeded permutations of case and control labels that respect patients."""

import numpy as np
from scipy.special import gammaln

from ppia_fast.kernels.jit import kernel


class Shuffler:
    """Moves labels between units within strata.

    The samples of a patient whose labels differ are the units of one stratum. All other patients
    are the units of another, so if they differ in size, the number of case samples varies.
    Without groups, each sample is a patient.
    """

    def __init__(self, is_case: np.ndarray, groups: np.ndarray | None, seed: int) -> None:
        samples = np.arange(len(is_case))
        patient = samples if groups is None else np.unique(groups, return_inverse=True)[1]
        cases = np.bincount(patient, is_case)
        mixed = ((cases > 0) & (cases < np.bincount(patient)))[patient]
        keys = np.column_stack([np.where(mixed, patient, -1), np.where(mixed, samples, patient)])
        units, first, self._unit = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        stratum = np.unique(units[:, 0], return_inverse=True)[1]
        self._sizes = np.bincount(stratum)
        self._cases = np.bincount(stratum, is_case[first]).astype(np.int64)
        self._seed = seed

    @property
    def log_arrangements(self) -> float:
        """The log of the number of different labellings."""
        sizes, cases = self._sizes, self._cases
        return float(np.sum(gammaln(sizes + 1) - gammaln(cases + 1) - gammaln(sizes - cases + 1)))

    def draw(self, block: int, count: int) -> np.ndarray:
        """(count, samples) booleans, which depend only on the seed and the block's number."""
        chosen = np.zeros((count, self._sizes.sum()), dtype=bool)
        _choose(np.random.default_rng([self._seed, block]), self._sizes, self._cases, chosen)
        return chosen.take(self._unit.ravel(), axis=1)


@kernel
def _choose(
    random: np.random.Generator, sizes: np.ndarray, cases: np.ndarray, chosen: np.ndarray
) -> None:
    """Floyd's sampling, which takes one random number for each case."""
    for row in range(len(chosen)):
        start = 0
        for stratum in range(len(sizes)):
            for last in range(sizes[stratum] - cases[stratum], sizes[stratum]):
                unit = start + int(random.random() * (last + 1))
                chosen[row, start + last] = chosen[row, unit]
                chosen[row, unit] = True
            start += sizes[stratum]
