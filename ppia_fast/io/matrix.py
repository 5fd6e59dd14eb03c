"""The final samples x genes matrix."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ppia_fast.errors import InputError
from ppia_fast.io.orientation import Oriented

_BLOCK_VALUES = 2**20


def build_matrix(
    table: Oriented, genes: Mapping[str, str], samples: Sequence[str], name: str
) -> tuple[pd.DataFrame, int]:
    """Gather the kept samples and genes; also returns how many rows were merged into others.

    A gene with several rows gets, in each sample, the highest of them. Unlike choosing one probe,
    that learns nothing from the cohort, so a new sample is treated exactly as the old ones were.
    """
    numbers, names = pd.factorize(np.array([genes.get(gene) for gene in table.genes], dtype=object))
    rows = np.flatnonzero(numbers >= 0)
    is_first = ~pd.Series(numbers[rows]).duplicated().to_numpy()
    columns = pd.Index(table.samples).get_indexer(samples)

    # Always gene by gene in memory, so that sums do not depend on the file's orientation.
    values = np.empty((len(names), len(columns)))
    firsts, step = rows[is_first], max(1, _BLOCK_VALUES // len(table.samples))
    for start in range(0, len(firsts), step):
        block = table.values[firsts[start : start + step]]
        values[start : start + step] = (
            block if len(columns) == block.shape[1] else block[:, columns]
        )
    for row in rows[~is_first]:
        np.fmax(values[numbers[row]], table.values[row, columns], out=values[numbers[row]])

    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if np.isnan(highest).all():
        raise InputError(f"{name} holds no expression values: every cell is empty or missing.")
    if len(infinite := np.flatnonzero(np.isinf(lowest) | np.isinf(highest))):
        sample = samples[int(np.isinf(values[infinite[0]]).argmax())]
        raise InputError(
            f"{name}: gene {names[infinite[0]]!r} is infinite in sample {sample!r}. If it is the "
            "log of zero, give the values as they were before the log."
        )
    index, heading = pd.Index(samples, name="sample"), pd.Index(names, name="gene")
    return pd.DataFrame(values.T, index, heading, copy=False), int((~is_first).sum())
