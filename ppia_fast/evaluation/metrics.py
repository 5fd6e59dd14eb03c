"""How good predictions are, and how much a panel's genes repeat one another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score

CONFIDENCE = 0.95
_GENES_PER_BLOCK = 1024


@dataclass(frozen=True)
class Estimate:
    """A share of correct predictions, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Scores:
    """Predictions pooled over folds. `confusion` has a row for each true class."""

    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: float | None
    confusion: pd.DataFrame

    def to_dict(self) -> dict[str, object]:
        balanced = self.balanced_accuracy
        return {
            "accuracy": self.accuracy.value,
            "accuracy_interval": [self.accuracy.low, self.accuracy.high],
            "balanced_accuracy": balanced.value,
            "balanced_accuracy_interval": [balanced.low, balanced.high],
            "auc": self.auc,
            "classes": self.confusion.index.tolist(),
            "confusion": self.confusion.to_numpy().tolist(),
        }


def score(
    labels: ArrayLike,
    predicted: ArrayLike,
    probabilities: np.ndarray | None = None,
    groups: ArrayLike | None = None,
) -> Scores:
    """Score one or more repeats. Repeats steady the figures but never narrow the intervals.

    Args:
        labels: (samples,) true classes.
        predicted: (samples,) or (repeats, samples) classes, each one found in `labels`.
        probabilities: Shaped like `predicted`, with a last axis of classes in sorted order.
        groups: (samples,) A patient's samples are not independent, and widen the intervals.
    """
    classes, truth = np.unique(np.asarray(labels), return_inverse=True)
    guesses = np.searchsorted(classes, np.atleast_2d(predicted))
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (truth, guesses), 1)

    correct = (guesses == truth).mean(axis=0)
    units = np.arange(len(truth)) if groups is None else pd.factorize(np.asarray(groups))[0]
    return Scores(
        accuracy=_estimate(correct, np.ones(len(truth)), units),
        balanced_accuracy=_estimate(correct, balancing_weights(truth), units),
        auc=None if probabilities is None else _auc(truth, probabilities),
        confusion=pd.DataFrame(
            confusion, pd.Index(classes, name="label"), pd.Index(classes, name="predicted")
        ),
    )


def balancing_weights(class_numbers: np.ndarray) -> np.ndarray:
    """Sample weights that sum to 1 and give every class the same share."""
    sizes = np.bincount(class_numbers)
    return 1 / (sizes[class_numbers] * np.count_nonzero(sizes))


def redundancy(genes: np.ndarray) -> float:
    """The mean |correlation| over distinct pairs of columns; NaN without two that vary."""
    varying = genes[:, np.ptp(genes, axis=0) > 0].astype(np.float64, copy=False)
    if (count := varying.shape[1]) < 2:
        return np.nan
    unit = varying - varying.mean(axis=0)
    unit /= np.linalg.norm(unit, axis=0)
    total = 0.0
    for start in range(0, count, _GENES_PER_BLOCK):
        block = unit[:, start : start + _GENES_PER_BLOCK].T @ unit[:, start:]
        total += np.abs(np.triu(block, 1)).sum()
    return float(total / (count * (count - 1) / 2))


def _estimate(correct: np.ndarray, weights: np.ndarray, units: np.ndarray) -> Estimate:
    """Wilson's interval at the effective sample size. Unlike a bootstrap, it has width at 100%."""
    value = float(np.average(correct, weights=weights))
    weights = weights / weights.sum()
    size = 1 / np.sum(np.bincount(units, weights) ** 2)
    variance = np.sum(np.bincount(units, weights * (correct - value)) ** 2)
    if variance > 0:
        size = min(size, value * (1 - value) / variance)
    pull = ndtri((1 + CONFIDENCE) / 2) ** 2 / size
    middle = (value + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    low, high = np.clip([middle - reach, middle + reach], [0, value], [value, 1])
    return Estimate(value, float(low), float(high))


def _auc(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """Each class against the rest, averaged over classes and repeats."""
    classes = probabilities.shape[-1]
    members = truth[:, None] == np.arange(classes)
    repeats = probabilities.reshape(-1, len(truth), classes)
    return float(np.mean([roc_auc_score(members, repeat) for repeat in repeats]))
