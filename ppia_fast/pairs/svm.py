"""scikit-learn's linear SVM on one or two genes, and its leave-one-out predictions."""

import numpy as np
from sklearn.svm import SVC

from ppia_fast.kernels.jit import kernel

_PASSES = 200
_SAFETY = 1e-6
_FEW_SAMPLES = 1000
_NEAR_MARGIN = 1.3


def fit_svm(points: np.ndarray, is_case: np.ndarray) -> SVC:
    return _fit_near_margin(points, is_case)[0]


def _fit_near_margin(points: np.ndarray, is_case: np.ndarray) -> tuple[SVC, np.ndarray]:
    """The SVM of all the samples, and the numbers of those that it took to find it.

    Samples beyond the margin have no say in it. A large cohort is fitted without those that a
    rough fit puts well beyond, and any that then prove to matter are put back.
    """
    if len(points) <= _FEW_SAMPLES:
        return _fit(points, is_case), np.arange(len(points))
    some = np.argsort(is_case, kind="stable")[
        np.linspace(0, len(points) - 1, _FEW_SAMPLES, dtype=int)
    ]
    signs = np.where(is_case, 1.0, -1.0)
    used = signs * _decisions(_fit(points[some], is_case[some]), points) < _NEAR_MARGIN
    while True:
        svm = _fit(points[used], is_case[used])
        margins = signs * _decisions(svm, points)
        if (margins[~used] >= 1).all():
            return svm, np.flatnonzero(used)
        used |= margins < _NEAR_MARGIN


def _decisions(svm: SVC, points: np.ndarray) -> np.ndarray:
    return (points * svm.coef_[0]).sum(axis=1) + svm.intercept_[0]


def _fit(points: np.ndarray, is_case: np.ndarray) -> SVC:
    # A seed of its own keeps libsvm from drawing one from NumPy's global generator.
    return SVC(kernel="linear", C=1.0, random_state=0).fit(points, is_case)


def leave_one_out(points: np.ndarray, is_case: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Predict each sample from an SVM fitted without its unit: itself, or its patient.

    One sample barely moves the boundary. So the SVM is fitted to all, and again only for units
    with a sample whose prediction cannot be proved to stay the same.
    """
    points = np.ascontiguousarray(points - points.mean(axis=0), dtype=np.float64)
    svm, used = _fit_near_margin(points, is_case)
    slope, multipliers = svm.coef_[0], np.zeros(len(points))
    multipliers[used[svm.support_]] = np.abs(svm.dual_coef_[0])
    decisions = _decisions(svm, points)
    signs = np.where(is_case, 1.0, -1.0)

    losses = np.maximum(0, 1 - signs * decisions)
    costs = (slope**2).sum() / 2 + losses.sum() - np.bincount(units, losses)
    supporting = np.bincount(units, multipliers) > 0
    predicted = decisions > 0
    near = points[used], signs[used], multipliers[used]
    for unit in np.flatnonzero(supporting):
        kept = units != unit
        if not all(
            _boundary_stays_clear(*near, kept[used], points[sample], costs[unit])
            for sample in np.flatnonzero(~kept).tolist()
        ):
            predicted[~kept] = fit_svm(points[kept], is_case[kept]).predict(points[~kept])
    return predicted


@kernel
def _boundary_stays_clear(
    points: np.ndarray,
    signs: np.ndarray,
    start: np.ndarray,
    kept: np.ndarray,
    point: np.ndarray,
    cost: float,
) -> bool:
    """Whether every boundary through `point` costs the kept samples more than `cost`.

    If so, and some other boundary costs just that, then by convexity the optimum has the point
    on the same side as that boundary does. Boundaries through a point make an SVM with no
    intercept. Any multipliers in [0, 1] bound its cost from below, and coordinate ascent from
    the full fit's multipliers raises the bound.
    """
    samples, genes = points.shape
    offsets = np.zeros((samples, 2))
    multipliers = start * kept
    first = second = 0.0
    for j in range(samples):
        for gene in range(genes):
            offsets[j, gene] = signs[j] * (points[j, gene] - point[gene])
        first += multipliers[j] * offsets[j, 0]
        second += multipliers[j] * offsets[j, 1]
    for _ in range(_PASSES):
        for j in range(samples):
            if kept[j]:
                x, y = offsets[j, 0], offsets[j, 1]
                step = (1 - first * x - second * y) / max(x * x + y * y, 1e-12)
                change = min(1.0, max(0.0, multipliers[j] + step)) - multipliers[j]
                multipliers[j] += change
                first += change * x
                second += change * y
        if multipliers.sum() - (first**2 + second**2) / 2 > cost + _SAFETY:
            return True
    return False
