"""What kind of values a matrix holds, judged sample by sample so that a stray one cannot decide."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from ppia_fast.prepare.blocks import blocks

Kind = Literal["counts", "abundances", "intensities", "logs"]

LARGEST_LOG = 30
"""No measurement reaches 2 ** 30."""
_SURELY_LINEAR = 50
_MANY_ZEROS = 0.05


@dataclass(frozen=True)
class Survey:
    """Each array has one entry per sample, taken over the genes without missing values."""

    genes: int
    lowest: np.ndarray
    highest: np.ndarray
    level: np.ndarray
    """The mean absolute value."""
    zeros: np.ndarray
    negatives: np.ndarray
    large: np.ndarray
    """The shares of values that are zero, negative, and too large for a logarithm."""
    whole: np.ndarray
    """The share of whole numbers among the values other than zero."""

    @classmethod
    def of(cls, values: np.ndarray, columns: np.ndarray) -> Self:
        samples, genes = len(values), len(columns)
        lowest, highest = np.full(samples, np.inf), np.full(samples, -np.inf)
        size, zeros, negatives, large, whole = np.zeros((5, samples))
        for part in blocks(genes, samples):
            block = values[:, columns[part]]
            lows = block.min(axis=1)
            np.minimum(lowest, lows, out=lowest)
            np.maximum(highest, block.max(axis=1), out=highest)
            size += np.abs(block).sum(axis=1)
            whole += (block == np.rint(block)).sum(axis=1)
            large += (block > _SURELY_LINEAR).sum(axis=1)
            if lows.min() <= 0:
                zeros += (block == 0).sum(axis=1)
                negatives += (block < 0).sum(axis=1)
        return cls(
            genes,
            lowest,
            highest,
            size / genes,
            zeros / genes,
            negatives / genes,
            large / genes,
            (whole - zeros) / np.maximum(genes - zeros, 1),
        )

    @property
    def has_many_zeros(self) -> bool:
        """As sequencing has, logged or not, and arrays do not."""
        return bool(np.median(self.zeros) >= _MANY_ZEROS and np.median(self.negatives) == 0)

    @property
    def kind(self) -> Kind:
        large = np.median(self.large)
        if np.median(self.negatives) > 0:
            # Z-scores have rare huge values, so as in GEO2R it takes one value in a hundred.
            return "intensities" if large > 0.01 else "logs"
        whole = np.median(self.whole)
        if whole == 1 and self.has_many_zeros:
            return "counts"
        # A stray row, such as a covariate, must not get logs logged again.
        if large * self.genes < 2.5 and large < 0.05:
            return "logs"
        if self.has_many_zeros:
            # RSEM and Salmon estimate counts, many of which are still whole.
            return "counts" if whole > 0.2 else "abundances"
        # Arrays were often rounded and cut off at 20 or 100, which every sample then shares.
        floor = np.median(self.lowest)
        floored = floor > 1 and np.mean(self.lowest == floor) > 0.8
        return "counts" if whole == 1 and not floored else "intensities"
