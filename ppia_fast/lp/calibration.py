"""Chooses `alpha` and `C` from the data, and cuts a panel down to a given size."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ppia_fast.lp.choice import cold_start
from ppia_fast.lp.descent import optimise
from ppia_fast.lp.iterate import Iterate
from ppia_fast.lp.monitor import Monitor
from ppia_fast.lp.program import Program
from ppia_fast.lp.twins import has_other_ties

DEFAULT_SIZE = 10
"""The fewest features that calibration settles for."""

_NU_PER_CLASS_SIZE = 0.6
_NU_GROWTH = 1.5
_SAFE_NU, _LAST_NU = 0.75, 0.95  # of the unbounded limit: at the start, and at most
_ALPHA_RATIOS = tuple(1 + 0.02 * 2.0**step for step in range(20))  # alpha / alpha_0
_KEPT_SHARE = 0.8


@dataclass(frozen=True)
class Setting:
    """Values of `alpha` and `C`, and the optimum that they give."""

    alpha: float
    C: float
    point: Iterate
    is_forced: bool = False  # elimination left candidates too weak to be selected at any alpha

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


def selected(point: Iterate, threshold: float) -> np.ndarray:
    """The columns whose weight is above the threshold at full size, heaviest first."""
    weights = point.weights / (point.weights.max() or 1)
    columns = np.flatnonzero(weights > threshold)
    return columns[np.argsort(-weights[columns].round(9), kind="stable")]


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
        price = price_of(C, point.program)
        promising, useful = (int((point.gains > least).sum()) for least in (price, 0))
        if promising < min(size, useful) and ratio < _ALPHA_RATIOS[-1]:
            continue  # Too few would pay this price even if they did not compete.
        point = optimise(point, price, monitor)
        if (count := len(selected(point, threshold))) > most:
            best, most = Setting(_round(nu * C, 12), C, point), count
        if most >= min(size, len(point.program)) or monitor.expired:
            break
    assert best is not None
    return best


def make_repeatable(setting: Setting, monitor: Monitor) -> Setting:
    """Where optima are tied, take the one that these `alpha` and `C` give from a cold start."""
    if monitor.expired or not has_other_ties(setting.point, setting.price):
        return setting
    start = cold_start(setting.point.program, setting.alpha / setting.C)
    point = optimise(start, setting.price, monitor)
    return setting if monitor.expired else replace(setting, point=point)


def eliminate(setting: Setting, size: int, threshold: float, monitor: Monitor) -> Setting:
    """Drop the lightest fifth and solve again on the rest, until `size` features are left.

    Once the rest no longer pay their price, solving again is solving the normalised program.
    """
    point, order = setting.point, selected(setting.point, threshold)
    while len(order) > size:
        kept = size if monitor.expired else max(size, int(_KEPT_SHARE * len(order)))
        is_full = point.weights[order] == 1
        order[is_full] = order[is_full][np.argsort(-point.gains[order[is_full]], kind="stable")]
        rest = point.restrict(np.sort(order[:kept]))
        point = optimise(rest, setting.price, monitor, persist=True)
        order = selected(point, threshold)
        if len(order) <= size:
            # These candidates need an alpha of their own, which may bring some of them back.
            setting = calibrate(point, size, threshold, monitor)
            point = optimise(setting.point, setting.price, monitor, persist=True)
            setting = replace(setting, point=point, is_forced=not point.pays(setting.price))
            order = selected(point, threshold)
    return setting


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
