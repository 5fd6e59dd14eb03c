"""Put new samples on the training scale, each by itself.

Per-gene corrections such as z-scores need other samples, so they fail on a single sample and erase
the signal of a file that holds one class. A sample's own ranks have neither fault: its k-th lowest
gene takes the value that the k-th lowest of the same genes has in a typical training sample.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ppia_fast.errors import InputError, SettingsError

Values = NDArray[np.floating]

METHODS = ("auto", "quantile", "none")

_REFERENCE_SAMPLES = 500
# With fewer genes, ranks are too coarse to stand in for values.
_RANKED_GENES = 100
# A sample must follow the training genes' levels at least this share as closely as those did.
_AGREEMENT_SHARE = 0.4
# Below this the training genes have no levels of their own, as after centring each gene.
_CLEAR_LEVELS = 0.4


@dataclass(frozen=True)
class Alignment:
    """What prepared training samples look like. Arrays have one value per gene.

    Attributes:
        means, deviations: Each gene's mean and standard deviation.
        profile: The typical sample: the average quantiles, dealt out in the order of `means`.
        tolerance: How far a sample's quantiles may lie from the profile's and count as on scale.
        agreement: The median correlation of a training sample with `means`.
    """

    means: Values
    deviations: Values
    profile: Values
    tolerance: float
    agreement: float

    @classmethod
    def fit(cls, prepared: Values) -> Self:
        step = -(-len(prepared) // _REFERENCE_SAMPLES)
        samples = np.array(prepared[::step], dtype=np.float64, order="C")
        means, deviations = samples.mean(axis=0), samples.std(axis=0)
        agreement = np.median([_correlation(sample, means) for sample in samples])
        samples.sort(axis=1)
        quantiles = samples.mean(axis=0)
        misfits = [_misfit(sample, quantiles) for sample in samples]
        # The cap keeps one odd training sample from letting a shifted cohort through.
        tolerance = min(1.25 * max(misfits), 5 * np.median(misfits)) + 1e-6 * quantiles.std()
        return cls(means, deviations, _deal(quantiles, means), float(tolerance), float(agreement))

    def apply(self, raw: Values, prepared: Values, method: str) -> tuple[Values, bool]:
        """One sample on the training scale, and whether its quantiles had to be mapped.

        Args:
            raw: The sample as read, NaN where a gene is missing. Only its ranks are used, since
                a transform meant for another scale may have flattened them.
            prepared: The sample after the training transform.
            method: One of `METHODS`.

        Returns:
            The values, with the training mean for each missing gene.

        Raises:
            InputError: The sample is off scale and cannot be aligned. The message lacks a subject.
        """
        if np.isinf(raw).any():
            raise InputError("has infinite values")
        measured = ~np.isnan(raw)
        values = self.means.copy()
        if method == "none":
            if not np.isfinite(prepared[measured]).all():
                raise InputError("has values that the training transform cannot take")
            values[measured] = prepared[measured]
            return values, False
        quantiles = np.sort(self.profile[measured])
        mapped = method == "quantile" or self._needs_mapping(
            prepared[measured], measured, quantiles
        )
        values[measured] = _deal(quantiles, raw[measured]) if mapped else prepared[measured]
        if method == "auto":
            self._require_agreement(values[measured], self.means[measured])
        return values, mapped

    def _needs_mapping(
        self, values: Values, measured: NDArray[np.bool_], quantiles: Values
    ) -> bool:
        if len(values) < _RANKED_GENES:
            usual = np.abs(values - self.means[measured]) <= 4 * self.deviations[measured] + 1e-6
            if usual.mean() < 0.75:
                raise InputError(
                    f"is off the training scale, and its {len(values)} genes are too few to align"
                )
            return False
        misfit = _misfit(np.sort(values), quantiles)
        if self.agreement < _CLEAR_LEVELS and not misfit <= max(
            3 * self.tolerance, 0.25 * quantiles.std()
        ):
            raise InputError(
                "is off the training scale, and cannot be aligned because the training genes were "
                "centred or share one level"
            )
        return not misfit <= self.tolerance

    def _require_agreement(self, values: Values, means: Values) -> None:
        if len(values) < _RANKED_GENES or self.agreement < _CLEAR_LEVELS:
            return
        agreement = _correlation(values, means)
        if agreement < _AGREEMENT_SHARE * self.agreement:
            raise InputError(
                f"does not resemble the training samples: it correlates {agreement:.2f} with their "
                f"gene levels, where they reach {self.agreement:.2f}. The usual causes are "
                "per-gene z-scores, log ratios, and values that slipped against their gene names"
            )


def require_method(method: str) -> None:
    if method not in METHODS:
        raise SettingsError(f"align must be one of {METHODS}, not {method!r}.")


def _deal(quantiles: Values, values: Values) -> Values:
    """Give out the sorted `quantiles` in the order of `values`. Ties share their average."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.add.reduceat(quantiles, np.cumsum(counts) - counts) / counts)[group]


def _misfit(quantiles: Values, reference: Values) -> float:
    return float(np.abs(quantiles - reference).mean())


def _correlation(first: Values, second: Values) -> float:
    first, second = first - first.mean(), second - second.mean()
    norm = np.sqrt(np.square(first).sum() * np.square(second).sum())
    return float((first * second).sum() / norm) if norm else 0.0
