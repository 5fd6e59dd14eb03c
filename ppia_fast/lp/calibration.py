"""Chooses `alpha` and `C` from the data, and cuts a panel down to a given size."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ppia_fast.lp.descent import optimise
from ppia_fast.lp.iterate import Iterate
from ppia_fast.lp.monitor import Monitor
from ppia_fast.lp.program import Program

DEFAULT_SIZE = 10
"""The fewest features that calibration settles for."""

_NU_PER_CLASS_SIZE = 0.4
_NU_GROWTH = 1.5
_SAFE_NU, _LAST_NU = 0.5, 0.95  # of the unbounded limit: at the start, and at most
_ALPHA_RATIOS = tuple(1 + 0.02 * 2.0**step for step in range(20))  # alpha / alpha_0
_KEPT_SHARE = 0.8


@dataclass(frozen=True)
class Setting:
    """Values of `alpha` and `C`, and the optimum that they give."""

    alpha: float
    C: float
    point: Iterate

    @property
    def price(self) -> float:
        return price_of(self.C, self.point.program)


def price_of(C: float, program: Program) -> float:
    return 1 / (C * program.unit)


def default_nu(program: Program) -> float:
    classes, samples = program.signs.shape
    return _round(min(_NU_PER_CLASS_SIZE * samples / classes, _SAFE_NU * program.max_nu), 3)


def alpha_0(normalised: Iterate) -> float:
    """The `alpha` above which something is selected, from the normalised optimum."""
    if normalised.break_even * normalised.spent <= 1e-7 * normalised.scale:
        return math.inf
    return normalised.nu / (normalised.break_even * normalised.program.unit)


def ranking(point: Iterate, threshold: float) -> np.ndarray:
    """The selected columns, heaviest first. Of those at 1, the one that gains most leads."""
    weights = point.weights / (point.weights.max() or 1)
    selected = np.flatnonzero(weights > threshold)
    order = np.lexsort(
        (-point.gains[selected] * (weights[selected] == 1), -weights[selected].round(9))
    )
    return selected[order]


def raise_nu(start: Iterate, monitor: Monitor) -> Iterate:
    """The normalised optimum at the first `nu`, from the start's upwards, that can select."""
    point, last = optimise(start, math.inf, monitor), _LAST_NU * start.program.max_nu
    while alpha_0(point) == math.inf and point.nu < 0.99 * last and not monitor.expired:
        nu = _round(min(_NU_GROWTH * point.nu, last), 3)
        point = optimise(point.with_nu(nu), math.inf, monitor)
    return point


def calibrate(start: Iterate, size: int, threshold: float, monitor: Monitor) -> Setting:
    """Raise `alpha` from just above `alpha_0` until at least `size` features are selected.

    If that many never are, the result is the lowest `alpha` that selected the most.
    """
    point = raise_nu(start, monitor)
    nu, lowest = point.nu, alpha_0(point)
    if lowest == math.inf:
        return Setting(nu, 1.0, point)
    best, most = None, 0
    for ratio in _ALPHA_RATIOS:
        # Rounded, so that the values can be typed back, and are the same on every device.
        C = _round(ratio * lowest / nu, 3)
        point = optimise(point, price_of(C, point.program), monitor)
        if (count := len(ranking(point, threshold))) > most:
            best, most = Setting(_round(nu * C, 12), C, point), count
        if most >= min(size, len(point.program)) or monitor.expired:
            break
    assert best is not None
    return best


def eliminate(setting: Setting, size: int, threshold: float, monitor: Monitor) -> Setting:
    """Drop the lightest fifth and solve again on the rest, until `size` features are left.

    Once the rest no longer pay their price, solving again is solving the normalised program.
    """
    point, order = setting.point, ranking(setting.point, threshold)
    while len(order) > size:
        kept = size if monitor.expired else max(size, int(_KEPT_SHARE * len(order)))
        point = optimise(
            point.restrict(np.sort(order[:kept])), setting.price, monitor, persist=True
        )
        order = ranking(point, threshold)
        if len(order) <= size:
            setting = calibrate(point, size, threshold, monitor)
            point = optimise(setting.point, setting.price, monitor, persist=True)
            setting, order = replace(setting, point=point), ranking(point, threshold)
    return setting


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
