"""The two plain ways to solve the program with HiGHS: the yardsticks for speed."""

import highspy
import numpy as np

from benchmarks.formulation import Problem, certify, prices

__all__ = ["Problem", "certify", "column_generation", "whole_lp", "whole_model"]

INF = highspy.kHighsInf


def _model_without_features(problem: Problem, options: dict[str, object]) -> highspy.Highs:
    matrix, costs = problem.radii_and_slacks()
    rows, columns = matrix.shape
    model = highspy.Highs()
    for name, value in {"output_flag": False, "presolve": "off", **options}.items():
        model.setOptionValue(name, value)
    model.addVars(columns, np.zeros(columns), np.full(columns, INF))
    model.changeColsCost(columns, np.arange(columns), costs)
    model.addRows(
        rows, np.full(rows, -INF), np.zeros(rows),
        matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data,
    )  # fmt: skip
    return model


def _add_features(model: highspy.Highs, problem: Problem, features: np.ndarray) -> None:
    values = problem.coefficients(features)
    count, rows = len(features), problem.signs.size
    model.addCols(
        count, np.ones(count), np.zeros(count), np.ones(count),
        values.size, np.arange(count) * rows, np.tile(np.arange(rows), count), values.ravel(),
    )  # fmt: skip


def _run(model: highspy.Highs) -> float:
    model.run()
    if model.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        raise RuntimeError(model.modelStatusToString(model.getModelStatus()))
    return model.getInfo().objective_function_value


def whole_model(problem: Problem, **options: object) -> highspy.Highs:
    """HiGHS holding every column, not yet run. The weights are the last columns."""
    model = _model_without_features(problem, options)
    _add_features(model, problem, np.vstack(list(problem.feature_blocks())))
    return model


def whole_lp(problem: Problem, **options: object) -> float:
    """Baseline 1: give HiGHS every column. Returns the optimal objective."""
    return _run(whole_model(problem, **options))


def column_generation(problem: Problem, batch: int = 60) -> tuple[float, highspy.Highs, list[int]]:
    """Baseline 2: textbook column generation, HiGHS warm-started between rounds.

    Returns the optimal objective, the final model, and the features in it in column order.
    """
    signs = problem.signs
    features = np.vstack(list(problem.feature_blocks()))
    centres = problem.centres(features)
    model = _model_without_features(problem, {})
    duals = problem.alpha / np.where(signs > 0, (signs > 0).sum(axis=0), (signs < 0).sum(axis=0))
    added: list[int] = []
    objective = None
    while True:
        reduced = prices(features, centres, duals * signs)
        reduced[added] = np.inf
        best = np.argsort(reduced)[:batch]
        if objective is not None:
            best = best[reduced[best] < -1e-7]
            if not len(best):
                return objective, model, added
        _add_features(model, problem, features[best])
        added += best.tolist()
        objective = _run(model)
        duals = -np.reshape(model.getSolution().row_dual, signs.shape)
