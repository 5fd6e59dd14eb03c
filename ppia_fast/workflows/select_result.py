"""What `select` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ppia_fast.io import Cohort
from ppia_fast.lp import Solution
from ppia_fast.model import Model
from ppia_fast.wording import counted
from ppia_fast.workflows.result import text_table

_ROWS_SHOWN = 25


@dataclass(frozen=True, eq=False)
class DryRun:
    """What `select` would work on."""

    record: dict[str, Any]
    notes: list[str]

    def summary(self) -> str:
        return "\n".join([*self.notes, "", "This was a dry run: nothing was solved or written."])


@dataclass(frozen=True, eq=False, repr=False)
class SelectResult:
    """A panel, and the model that applies it.

    Attributes:
        record: The content of `result.json`.
        notes: What was read, dropped and changed, in sentences.
        cohort: The samples as read.
        model: The fitted pipeline, ready to predict.
        biomarkers: `biomarker`, `kind`, `gene_1`, `gene_2` and `weight`, heaviest first.
        features: Samples by biomarkers, each scaled as the linear program saw it.
    """

    record: dict[str, Any]
    notes: list[str]
    cohort: Cohort
    model: Model
    biomarkers: pd.DataFrame
    features: pd.DataFrame

    def __repr__(self) -> str:
        return f"<SelectResult: {counted(len(self.biomarkers), 'biomarker')}>"

    @property
    def solution(self) -> Solution:
        return self.model.selector_.solution_

    @property
    def labels(self) -> pd.Series:
        return pd.Series(self.cohort.labels)

    @cached_property
    def distances(self) -> pd.DataFrame:
        """Samples by classes: the weighted distance from each class centre."""
        return pd.DataFrame(self.solution.distances, self.features.index, self.solution.classes)

    @cached_property
    def radii(self) -> pd.DataFrame:
        """By class: its own samples should lie within `inner`, and the others beyond `outer`."""
        solution = self.solution
        radii = np.column_stack([solution.inner_radii, solution.outer_radii])
        return pd.DataFrame(radii, pd.Index(solution.classes, name="class"), ["inner", "outer"])

    def summary(self) -> str:
        return "\n".join([*self.notes, "", self._panel_text(), "", *self.verdict()])

    def verdict(self) -> list[str]:
        """The settings that gave the panel, and how far it is proven, in sentences."""
        solution = self.solution
        origin = self.record["calibration"]
        sentences = [f"alpha = {solution.alpha!r} and C = {solution.C!r} ({_ORIGINS[origin]})."]
        if not solution.certified:
            sentences.append(
                "NOT CERTIFIED: the time limit ran out. This is the best panel so far, with a "
                f"duality gap of {solution.gap:.2g}."
            )
        else:
            among = " among the remaining candidates only" * (solution.scope == "candidates")
            sentences.append(
                f"Certified optimal{among}: objective {solution.objective:.6g}, duality gap "
                f"{solution.gap:.1e}, on {solution.device}."
            )
        return sentences

    def _panel_text(self) -> str:
        table = self.biomarkers
        edges = int((table["kind"] == "edge").sum())
        lines = [
            f"Selected {counted(len(table), 'biomarker')}: {counted(edges, 'interaction')} and "
            f"{counted(len(table) - edges, 'gene')}.",
            "",
        ]
        shown = table.head(_ROWS_SHOWN)
        columns = {
            "biomarker": shown["biomarker"],
            "kind": shown["kind"],
            "weight": shown["weight"].map("{:.4f}".format),
            "highest in": shown["highest_in"],
        }
        lines.append(text_table(list(columns), zip(*columns.values(), strict=True)))
        if len(table) > len(shown):
            lines.append(f"  ... and {len(table) - len(shown):,} more")
        return "\n".join(lines)


_ORIGINS = {
    "given": "as given",
    "data": "calibrated from the data",
    "tuned": "tuned by cross-validation",
}
