"""Seeded problems of the kinds that make a linear program degenerate or badly scaled.

Each is a plain simulated cohort with one thing done to it, so the two can be timed side by side.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.random import Generator

import ppia_fast


def _with_marker(X: ndarray, marker: ndarray) -> ndarray:
    return np.column_stack([marker, X[:, 1:]])


def _marker_in_noise(X: ndarray, y: ndarray, random: Generator) -> ndarray:
    return _with_marker(random.normal(7, 1, X.shape), y + 1)


def _flawed_marker(X: ndarray, y: ndarray, random: Generator) -> ndarray:
    return _with_marker(X, 1 + ((y == 0) != (random.random(len(y)) < 0.03)))


def _separated(X: ndarray, y: ndarray, random: Generator) -> ndarray:
    codes = random.random((y.max() + 1, X.shape[1])) < 0.05
    return X + 10.0 ** random.integers(1, 7) * codes[y]


def _floored(X: ndarray, y: ndarray, random: Generator) -> ndarray:
    """As arrays whose values are mostly at a floor are, once scaled by their deviations."""
    X = np.maximum(X - np.quantile(X, random.uniform(0.3, 0.995)), 0)
    return np.sqrt(X / np.maximum(X.std(axis=0), 1e-9))


def _heavy_tails(X: ndarray, y: ndarray, random: Generator) -> ndarray:
    return X + random.uniform(0.05, 0.3) * random.standard_t(random.choice([1, 2, 3]), X.shape)


def _copied_samples(X: ndarray, y: ndarray, random: Generator) -> ndarray:
    for members in (np.flatnonzero(y == label) for label in np.unique(y)):
        X[members] = X[random.choice(members[: 1 + len(members) // 8], len(members))]
    return X


Change = Callable[[ndarray, ndarray, Generator], ndarray]
KINDS: dict[str, Change] = {
    "plain": lambda X, y, random: X,
    "many classes": lambda X, y, random: X,
    "two-valued marker": lambda X, y, random: _with_marker(X, 1 + (y == 0)),
    "marker in noise": _marker_in_noise,
    "flawed marker": _flawed_marker,
    "separated": _separated,
    "tied": lambda X, y, random: X.round(),
    "binary": lambda X, y, random: 1.0 * (np.quantile(X, random.uniform(0.5, 0.9), axis=0) < X),
    "heavy tails": _heavy_tails,
    "linear intensities": lambda X, y, random: 2**X,
    "floored, unscaled": _floored,
    "copied samples": _copied_samples,
    "copied genes": lambda X, y, random: X[:, random.integers(X.shape[1] // 4, size=X.shape[1])],
}
_OPTIONS: tuple[dict[str, Any], ...] = (
    {"n_features": 5},
    {"n_features": 30},
    {"centre": "median"},
    {"deviation": "absolute"},
    {"affinity": "difference"},
)


@dataclass(frozen=True)
class HardProblem:
    kind: str
    X: ndarray
    plain_X: ndarray
    y: ndarray
    edges: ndarray
    options: dict[str, Any]


def genome_problem(seed: int) -> HardProblem:
    """Kinds take turns on 2,000 samples, a network the size of HPRD, and default settings."""
    kind, random = list(KINDS)[seed % len(KINDS)], np.random.default_rng(seed)
    classes = int(random.integers(8, 21) if kind == "many classes" else random.choice([2, 2, 3, 5]))
    X, y, edges = ppia_fast.simulate_cohort(
        2_000, classes, seed=seed, class_shares=random.uniform(1, 3, classes)
    )
    return _changed(kind, X, y, edges, {}, random)


def hard_problem(seed: int, most_samples: int = 2_000) -> HardProblem:
    """Kinds take turns. Most are small: one in seventy has half of `most_samples` or more."""
    kind, random = list(KINDS)[seed % len(KINDS)], np.random.default_rng(seed)
    samples = round(24 * (most_samples / 24) ** (1 - math.sqrt(1 - random.random() ** 1.7)))
    classes = int(random.integers(8, 34) if kind == "many classes" else random.choice([2, 2, 3, 5]))
    classes, genes = min(classes, samples // 6), int(random.integers(60, 300))
    X, y, edges = ppia_fast.simulate_cohort(
        samples,
        classes,
        genes,
        int(random.choice([0, 2 * genes])),
        seed,
        class_shares=random.uniform(1, 3, classes),
    )
    options = dict(_OPTIONS[random.integers(len(_OPTIONS))]) if random.random() < 0.3 else {}
    if not options and random.random() < 0.15:
        alpha = 10 ** random.uniform(0.5, 2)
        options = {
            "alpha": alpha,
            "C": alpha / (random.uniform(0.05, 0.9) * (y != np.bincount(y).argmax()).sum()),
        }
    return _changed(kind, X, y, edges, options, random)


def _changed(
    kind: str, X: ndarray, y: ndarray, edges: ndarray, options: dict[str, Any], random: Generator
) -> HardProblem:
    if kind.endswith("unscaled"):
        options["scale"] = "none"
    return HardProblem(kind, KINDS[kind](X.copy(), y, random), X, y, edges, options)
