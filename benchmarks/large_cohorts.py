"""The job of the scaling section. It imports little, since the whole process is weighed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ppia_fast
from benchmarks import engine


def calibrated_solve(
    cohort: Callable[[], tuple], map_from: Path | None
) -> Callable[[], dict[str, Any]]:
    X, y, edges = cohort()
    if map_from is not None:
        np.save(map_from, X)
        X = np.load(map_from, mmap_mode="r")
    engine.warm_up(X.dtype)

    def run() -> dict[str, Any]:
        solution = ppia_fast.solve(X, y, edges, device="cpu")
        return {
            "samples": len(X),
            "genes": X.shape[1],
            "classes": len(solution.classes),
            "edges": len(edges),
            "matrix_bytes": X.nbytes,
            "alpha": solution.alpha,
            "C": solution.C,
            "selected": len(solution.panel),
            "gap": solution.gap,
        }

    return run
