"""The usual ways of choosing a given number of genes, as rivals for the default panel."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

_L1_STEP = 1.3
_L1_MOST_STEPS = 40
_LEAST_CORRELATION = 0.001


class GeneSelectors:
    """Each method returns the columns of `count` genes. Work is kept for the next call."""

    def __init__(self, X: np.ndarray, labels: np.ndarray) -> None:
        self._columns = np.flatnonzero(np.ptp(X, axis=0))
        self._X, self._labels = scale(X[:, self._columns]), labels
        self._relevance = f_classif(self._X, labels)[0]
        self._greedy, self._chosen = self._mrmr_order(), list[int]()
        self._l1_weights = functools.cache(self._fit_l1)

    @property
    def methods(self) -> dict[str, Callable[[int], np.ndarray]]:
        return {"F-test": self.f_test, "mRMR": self.mrmr, "L1": self.l1}

    def f_test(self, count: int) -> np.ndarray:
        return self._columns[np.argsort(-self._relevance, kind="stable")[:count]]

    def mrmr(self, count: int) -> np.ndarray:
        """Ding and Peng's quotient form: F over the mean |correlation| with the genes so far."""
        while len(self._chosen) < count:
            self._chosen.append(next(self._greedy))
        return self._columns[self._chosen[:count]]

    def l1(self, count: int) -> np.ndarray:
        """The heaviest genes at the strongest penalty that lets enough of them in."""
        for step in range(1, _L1_MOST_STEPS):
            if np.count_nonzero(weights := self._l1_weights(step)) >= count:
                break
        heaviest = np.lexsort((-self._relevance, -weights))
        return self._columns[heaviest[:count]]

    def _mrmr_order(self) -> Iterator[int]:
        relevance, overlap = self._relevance.copy(), np.zeros(len(self._columns))
        best = relevance.argmax()
        while True:
            yield best
            relevance[best] = -np.inf
            correlations = np.abs(self._X[:, best] @ self._X) / len(self._X)
            overlap += np.maximum(correlations, _LEAST_CORRELATION)
            best = (relevance / overlap).argmax()

    def _fit_l1(self, step: int) -> np.ndarray:
        """Class-balanced logistic regression, each class against the rest."""
        classes = np.unique(self._labels)
        # Balanced and standardised, no gene enters below C = 2 / samples.
        C = _L1_STEP**step * 2 / len(self._X)
        model = LogisticRegression(
            C=C, l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=0
        )
        targets = classes[:1] if len(classes) == 2 else classes
        return sum(np.abs(model.fit(self._X, self._labels == one).coef_[0]) for one in targets)
