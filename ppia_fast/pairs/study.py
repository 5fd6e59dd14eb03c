"""A cohort as cases and controls, and the prepared values of all or some of its samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from ppia_fast.errors import InputError
from ppia_fast.io import edge_columns
from ppia_fast.prepare import Prepare


@dataclass(frozen=True)
class Prepared:
    """`values` is samples by `genes`, as the fitted `step` gives it; `edges` are its columns."""

    step: Prepare
    genes: np.ndarray
    values: np.ndarray
    edges: np.ndarray

    @property
    def are_logs(self) -> bool:
        transform, kind = self.step.record_["transform"], self.step.record_["values"]
        return transform in ("log2", "logcpm") or (transform, kind) == ("none", "logs")

    def svm_inputs(
        self, columns: Sequence[int] | np.ndarray, values: np.ndarray | None = None
    ) -> np.ndarray:
        """Some genes of these samples, or of new ones, centred; a missing value is at the centre.

        Logs go in as they are, as in the paper. Other values are standardised, because an SVM
        with C = 1 learns nothing from tiny ones and barely converges on huge ones.
        """
        own = self.values[:, list(columns)]
        points = (own if values is None else values[:, list(columns)]) - own.mean(axis=0)
        if not self.are_logs:
            points /= np.where(np.ptp(own, axis=0) > 0, own.std(axis=0), 1)
        return np.nan_to_num(points)


@dataclass(frozen=True)
class Study:
    """`expression` is untransformed, so that each fold can fit its own copy of `prepare`."""

    expression: pd.DataFrame
    is_case: np.ndarray
    network: pd.DataFrame
    groups: np.ndarray | None
    prepare: Prepare

    def prepared(self, samples: np.ndarray | None = None) -> Prepared:
        step = clone(self.prepare)
        frame = step.fit_transform(
            self.expression if samples is None else self.expression.iloc[samples]
        )
        edges = edge_columns(self.network, frame.columns)
        if not len(edges):
            raise InputError(
                f"No edge joins two of the {frame.shape[1]:,} genes that are left after filtering. "
                "Lower --min-detected or --min-entropy, or give a larger network."
            )
        return Prepared(step, frame.columns.to_numpy(), frame.to_numpy(), edges)
