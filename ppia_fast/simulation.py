"""Simulated cohorts of any size, for benchmarks and tests."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ppia_fast.errors import SettingsError

_FACTORS = 20
_SAMPLES_AT_ONCE = 500


def simulate_cohort(
    samples: int,
    classes: int,
    genes: int = 9_453,
    edges: int = 36_867,
    seed: int = 0,
    *,
    class_shares: ArrayLike | None = None,
    dtype: DTypeLike = np.float64,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log2 expression, class numbers and distinct edges. The default network is the size of HPRD.

    Genes share 20 latent factors, each class shifts 5% of them, and the network has hubs.
    `class_shares` gives the relative sizes of the classes, which are otherwise equal.
    """
    if edges > genes * (genes - 1) // 2:
        raise SettingsError(f"{genes} genes cannot have {edges} distinct edges.")
    random = np.random.default_rng(seed)
    shares = np.ones(classes) if class_shares is None else np.asarray(class_shares, dtype=float)
    limits = samples * shares.cumsum() / shares.sum()
    y = random.permutation(np.searchsorted(limits, np.arange(samples) + 0.5))

    levels, spreads = random.normal(7.5, 1.5, genes), random.lognormal(-0.7, 0.45, genes)
    loadings = random.normal(0, 0.7, (_FACTORS, genes)) * (random.random((_FACTORS, genes)) < 0.15)
    shifts = random.normal(0, 1.2, (classes, genes)) * (random.random((classes, genes)) < 0.05)
    X = np.empty((samples, genes), dtype)
    for start in range(0, samples, _SAMPLES_AT_ONCE):
        labels = y[start : start + _SAMPLES_AT_ONCE]
        block = random.standard_normal((len(labels), _FACTORS)) @ loadings
        block += random.standard_normal(block.shape) + shifts[labels]
        X[start : start + len(labels)] = np.maximum(levels + spreads * block, 0)
    return X, y, _network(random, genes, edges)


def _network(random: np.random.Generator, genes: int, edges: int) -> np.ndarray:
    appeal = random.lognormal(0, 1, genes)
    codes = np.empty(0, np.int64)
    while len(codes) < edges:
        low, high = np.sort(random.choice(genes, (2, edges), p=appeal / appeal.sum()), axis=0)
        codes = np.union1d(codes, (low * genes + high)[low < high])
    return np.column_stack(np.divmod(np.sort(random.choice(codes, edges, replace=False)), genes))
