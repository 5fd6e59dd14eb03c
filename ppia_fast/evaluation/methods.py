"""The ways of choosing features that the paper compares, and a control for the network."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ppia_fast.errors import UnboundedError
from ppia_fast.estimator import biomarker_table
from ppia_fast.evaluation.classifiers import class_probabilities
from ppia_fast.evaluation.grids import Cell, nu_scale
from ppia_fast.evaluation.rewiring import shuffle_edges
from ppia_fast.evaluation.study import Training
from ppia_fast.lp import Panel, Solution
from ppia_fast.prepare.blocks import blocks

MAIN = "ppia"
PAPER_TOP = 50


@dataclass(frozen=True)
class Selection:
    """Chosen features. `solution` is None where no linear program was solved."""

    space: "FeatureSpace"
    panel: Panel
    solution: Solution | None = None

    def features(self, prepared: np.ndarray) -> np.ndarray:
        return self.panel.transform(self.space.values(prepared))

    def probabilities(self, prepared: np.ndarray) -> np.ndarray:
        """Train the classifier on the training set, and apply it to other samples."""
        training = self.space.training
        known, unknown = self.features(training.matrix), self.features(prepared)
        return class_probabilities(training.study.classifier, known, training.labels, unknown)

    @property
    def gene_columns(self) -> np.ndarray:
        return np.unique(self.panel.columns % self.space.training.matrix.shape[1])

    def biomarkers(self) -> pd.DataFrame:
        return self.space.describe(self.panel)


class FeatureSpace:
    """The features on offer in one training set: the model's own, or with some options changed."""

    def __init__(
        self, training: Training, values: np.ndarray | None = None, **changes: Any
    ) -> None:
        self.training = training
        self.solver = training.solver(values, **changes)
        self._alpha_0 = functools.cache(self.solver.alpha_0)

    def setting(self, cell: Cell) -> tuple[float, float] | None:
        """The cell's `alpha` and `C` in this training set, or None if it can select nothing."""
        return cell.setting(self._alpha_0, nu_scale(self.solver, len(self.training.labels)))

    def values(self, prepared: np.ndarray) -> np.ndarray:
        """The matrix from which features are made."""
        return prepared

    def describe(self, panel: Panel) -> pd.DataFrame:
        return biomarker_table(panel, list(self.training.genes))

    def solve(self, cell: Cell | None = None) -> Selection:
        """Select in a cell of a grid, or else with the model's own settings."""
        model = self.training.study.selector
        if cell is None:
            setting = model.alpha, model.C, model.n_features
        elif found := self.setting(cell):
            setting = *found, None
        else:
            return self.choose([])
        try:
            solution = self.solver.solve(*setting, time_limit=model.time_limit)
        except UnboundedError as error:
            samples = len(self.training.labels)
            raise UnboundedError(f"In a training set of {samples} samples, {error}") from error
        return Selection(self, solution.panel, solution)

    def choose(self, features: np.ndarray | list[int]) -> Selection:
        return Selection(self, self.solver.panel(features))

    def candidates(self) -> np.ndarray:
        """The numbers of all features that the model's options allow."""
        edges, genes = len(self.training.edges), self.training.matrix.shape[1]
        kind = self.solver.options.features
        return np.arange(edges * (kind == "genes"), edges + genes * (kind != "edges"))

    def by_f_test(self) -> np.ndarray:
        """The candidates, most significant first. For two classes this is the t-test's order."""
        matrix, candidates = self.training.matrix, self.candidates()
        explained = [
            explained_share(self.choose(candidates[part]).features(matrix), self.training.labels)
            for part in blocks(len(candidates), len(matrix))
        ]
        return candidates[np.argsort(-np.concatenate(explained), kind="stable")]


class DecomposedCorrelations(FeatureSpace):
    """EdgeMarker: for each class, the product of two genes standardised by that class."""

    def __init__(self, training: Training) -> None:
        self._classes = np.unique(training.labels)
        members = [training.matrix[training.labels == label] for label in self._classes]
        self._means = np.array([samples.mean(axis=0) for samples in members])
        self._deviations = np.array(
            [np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf) for rows in members]
        )
        offsets = np.arange(len(members)) * training.matrix.shape[1]
        super().__init__(
            training,
            self.values(training.matrix),
            network=(training.edges + offsets[:, None, None]).reshape(-1, 2),
            features="edges",
            affinity="product",
            shift=False,
        )

    def values(self, prepared: np.ndarray) -> np.ndarray:
        """One standardised copy of the genes for each class, side by side."""
        standardised = prepared[:, None, :] - self._means
        standardised /= self._deviations
        return standardised.reshape(len(prepared), self._means.size)

    def describe(self, panel: Panel) -> pd.DataFrame:
        genes = list(self.training.genes)
        table = biomarker_table(panel, genes * len(self._classes))
        return table.assign(standardised_by=self._classes[panel.columns[:, 0] // len(genes)])


def explained_share(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each column's variance between classes over its total. It rises with F, and is never NaN."""
    members = labels == np.unique(labels)[:, None]
    centred = features - features.mean(axis=0)
    between = ((members @ centred) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
    total = np.einsum("sf,sf->f", centred, centred)
    return between / np.where(np.ptp(features, axis=0) > 0, total, np.inf)


def _shuffled(training: Training) -> FeatureSpace:
    return FeatureSpace(training, network=shuffle_edges(training.edges, training.study.seed))


SOLVED: dict[str, Callable[[Training], FeatureSpace]] = {
    MAIN: FeatureSpace,
    "genes": lambda training: FeatureSpace(training, network=None, features="both"),
    "difference": lambda training: FeatureSpace(training, affinity="difference"),
    "edgemarker": DecomposedCorrelations,
    "shuffled": _shuffled,
}
"""The methods that solve the linear program, and so can be tuned."""

TITLES = {
    MAIN: "PPIA + ellipsoidFN",
    "genes": "genes only",
    "difference": "absolute difference",
    "edgemarker": "EdgeMarker",
    "top_same": "{test}, same size",
    "top_50": f"{{test}}, top {PAPER_TOP}",
    "all": "no selection",
    "shuffled": "shuffled network",
}


def method_names(compare: bool, has_network: bool) -> list[str]:
    """Without a network, the other solved methods would only repeat the main one."""
    rivals = [name for name in TITLES if name != MAIN and (has_network or name not in SOLVED)]
    return [MAIN, *rivals] if compare else [MAIN]


def unsolved(main: Selection) -> dict[str, Selection]:
    """The rivals that pick from the main method's features without a linear program."""
    ranked = main.space.by_f_test()
    sizes = {"top_same": len(main.panel), "top_50": PAPER_TOP, "all": len(ranked)}
    return {name: main.space.choose(ranked[:size]) for name, size in sizes.items()}
