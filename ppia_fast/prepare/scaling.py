"""The transforms. Each treats a sample on its own, and leaves missing values missing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ppia_fast.errors import SettingsError
from ppia_fast.prepare.blocks import blocks
from ppia_fast.prepare.survey import Survey

_AUTOMATIC = {"counts": "logcpm", "abundances": "log2", "intensities": "log2", "logs": "none"}


@dataclass(frozen=True)
class Scaling:
    """A fitted transform. `log2` is `log2(max(x, floor) + offset)`."""

    method: str
    floor: float = 0.0
    offset: float = 0.0
    library_shares: np.ndarray | None = None
    """Each gene's usual share of a sample's reads, to allow for genes that a new sample lacks."""

    @classmethod
    def fit(
        cls,
        method: str,
        floor: float | None,
        survey: Survey,
        values: np.ndarray,
        columns: np.ndarray,
    ) -> Self:
        chosen = _AUTOMATIC[survey.kind] if method == "auto" else method
        lowest = survey.lowest.min()
        if floor is not None and chosen != "log2":
            raise SettingsError(f"--floor applies to the log2 transform, but this is {chosen!r}.")
        if lowest < 0 and (method == "logcpm" or (method == "log2" and survey.kind == "logs")):
            raise SettingsError(
                f"--transform {method} does not suit these values, which go down to {lowest:g} "
                f"and look like {survey.kind}. Use --transform auto."
            )
        if chosen == "logcpm":
            parts = blocks(len(columns), len(values))
            totals = np.concatenate([values[:, columns[part]].sum(axis=0) for part in parts])
            return cls(chosen, library_shares=totals / (totals.sum() or 1))
        if chosen != "log2":
            return cls(chosen)
        if floor is not None:
            return cls(chosen, floor)
        if np.median(survey.negatives) > 0:
            return cls(chosen, _noise_floor(values))
        return cls(chosen, offset=1.0) if lowest < 1 else cls(chosen, floor=1.0)

    def apply(self, values: np.ndarray) -> None:
        """Transform samples x genes in place."""
        if self.method == "log2":
            np.maximum(values, self.floor, out=values)
            values += self.offset
            np.log2(values, out=values)
        elif self.method != "none":
            for part in blocks(*values.shape):
                # In row order, a sample's sum is the same whatever other samples come with it.
                block = np.array(values[part], order="C")
                values[part] = _ranks(block) if self.method == "rank" else self._log_cpm(block)

    def formula(self) -> str:
        if self.method == "log2":
            return "log2(x + 1)" if self.offset else f"log2(x), with a floor of {self.floor:g}"
        return {
            "none": "no transform",
            "logcpm": "log2(counts per million + 1)",
            "rank": "ranks within each sample",
        }[self.method]

    def _log_cpm(self, counts: np.ndarray) -> np.ndarray:
        np.maximum(counts, 0, out=counts)
        missing = np.isnan(counts)
        library = np.nansum(counts, axis=1)
        if missing.any():
            library /= np.maximum(1 - (missing * self.library_shares).sum(axis=1), 1e-12)
        counts *= 1e6 / np.where(library > 0, library, 1)[:, None]
        return np.log2(counts + 1)


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, so that a sample that lacks some genes stays on the same scale."""
    ranks = pd.DataFrame(values).rank(axis=1).to_numpy()
    return (ranks - 0.5) / np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)


def _noise_floor(values: np.ndarray) -> float:
    """Negative intensities are pure noise, so their usual size is the limit of detection."""
    size = -np.median(values.T[values.T < 0], overwrite_input=True)
    return max(1.0, float(f"{size:.2g}"))
