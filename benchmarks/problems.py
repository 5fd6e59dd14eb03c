"""Named problems with known optima: `load("breast")`. All use the whole of HPRD Release 9.

HPRD and the cohorts cannot be shipped, so they are read from the folder in `PPIA_FAST_DATA`.
"""

import functools
import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.formulation import Problem

# name: (cohort folder, or samples and classes to simulate), alpha, C, optimal objective
PROBLEMS: dict[str, tuple[str | tuple[int, int], float, float, float]] = {
    "liver": ("liver", 1.2, 0.15, -0.376916307),
    "liver-wide": ("liver", 5.0, 1.0, -1050.493030336),
    "prostate": ("prostate", 24.0, 1.2, -1.375398692),
    "breast": ("breast", 14.0, 0.44, -2.409429811),
    "breast-hard": ("breast", 100.0, 12.5, -4.784521659),
    "sim-2000": ((2_000, 5), 10.0, 0.0625, -4.359870494),
    "sim-10000": ((10_000, 10), 14.0, 0.035, -8.731530711),
}


def has_data() -> bool:
    return bool(os.environ.get("PPIA_FAST_DATA"))


def data_folder() -> Path:
    if not has_data():
        raise FileNotFoundError("Set PPIA_FAST_DATA to the folder with cohorts/ and networks/.")
    return Path(os.environ["PPIA_FAST_DATA"])


@functools.cache
def hprd() -> np.ndarray:
    """The distinct interactions between two named, different genes, as (q, 2) symbols."""
    path = data_folder() / "networks" / "BINARY_PROTEIN_PROTEIN_INTERACTIONS.txt"
    return distinct_pairs(pd.read_csv(path, sep="\t", header=None, usecols=[0, 3], na_filter=False))


def distinct_pairs(pairs: pd.DataFrame) -> np.ndarray:
    return np.array(
        sorted({(min(p), max(p)) for p in pairs.to_numpy() if "-" not in p and p[0] != p[1]})
    )


def read_cohort(folder: Path, network: np.ndarray) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Samples x genes exactly as stored, class numbers, and the edges among those genes."""
    table = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0, na_filter=False).T
    labels = pd.read_csv(folder / "labels.tsv", sep="\t").iloc[:, 1]
    edges = table.columns.get_indexer(network.ravel()).reshape(-1, 2)
    return table, np.unique(labels, return_inverse=True)[1], edges[(edges >= 0).all(axis=1)]


def cohort(name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A real cohort on HPRD."""
    return read_cohort(data_folder() / "cohorts" / name, hprd())


def simulate(
    samples: int, classes: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A simulated log2 cohort on HPRD's genes: 20 shared factors, 5% of genes shifted per class.

    The known optima hold for this stream of random numbers, not for `ppia_fast.simulate_cohort`.
    """
    genes, edges = np.unique(hprd(), return_inverse=True)
    n, random = len(genes), np.random.RandomState(seed)
    y = np.arange(samples) % classes
    level, spread = random.normal(7.5, 1.5, n), np.exp(random.normal(-0.7, 0.45, n))
    loadings = 0.7 * random.normal(size=(20, n)) * (random.random_sample((20, n)) < 0.15)
    shifts = 1.2 * random.normal(size=(classes, n)) * (random.random_sample((classes, n)) < 0.05)
    X = np.empty((samples, n))
    for start in range(0, samples, 500):
        labels = y[start : start + 500]
        factors, noise = random.normal(size=(len(labels), 20)), random.normal(size=(len(labels), n))
        X[start : start + 500] = level + spread * (factors @ loadings + noise + shifts[labels])
    return np.maximum(X, 0, out=X), y, edges.reshape(-1, 2)


def load(name: str) -> tuple[Problem, float]:
    """Return the problem and its optimal objective."""
    source, alpha, C, optimum = PROBLEMS[name]
    X, y, edges = cohort(source) if isinstance(source, str) else simulate(*source)
    return Problem(np.ascontiguousarray(X, dtype=np.float64), y, edges, alpha, C), optimum
