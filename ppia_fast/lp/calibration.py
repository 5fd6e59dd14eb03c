"""Chooses `alpha` and `C` from the data, and cuts a panel down to a given size."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ppia_fast.lp.program import Program
from ppia_fast.lp.search.choice import first_point
from ppia_fast.lp.search.loop import optimise
from ppia_fast.lp.search.monitor import Monitor
from ppia_fast.lp.search.point import Point
from ppia_fast.lp.search.ties import has_other_optima

DEFAULT_SIZE = 10
"""The fewest features that calibration settles for."""

_NU_PER_CLASS_SIZE = 0.6
_NU_GROWTH = 1.5
_SAFE_NU, _LAST_NU = 0.75, 0.95  # of the unbounded limit: at the start, and at most
_ALPHA_RATIOS = tuple(1 + 0.02 * 2.0**step for step in range(20))  # alpha / alpha_0
_LAST_TIED_RATIO, _MANY_TIES = 50, 100
_CROWD, _CROWD_PER_CLASS = 130, 40  # fractional weights, beyond the size that is asked for
_THIN_SIGNAL_SIZE = 0.4  # of that limit: a signal that needed a crowd does not fit in ten features
_KEPT_SHARE = 0.8


@dataclass(frozen=True)
class Setting:
    """Values of `alpha` and `C`, and the optimum that they give."""

    alpha: float
    C: float
    point: Point
    is_forced: bool = False  # elimination left candidates too weak to be selected at any alpha

    @property
    def penalty(self) -> float:
        return penalty_of(self.C, self.point.program)

    def solved(self, monitor: Monitor, **options: Any) -> "Setting":
        """With the optimum in place of a point that was only a start."""
        return replace(self, point=optimise(self.point, self.penalty, monitor, **options))


def penalty_of(C: float, program: Program) -> float:
    return 1 / (C * program.unit)


def default_nu(program: Program) -> float:
    classes, samples = program.signs.shape
    return to_digits(min(_NU_PER_CLASS_SIZE * samples / classes, _SAFE_NU * program.max_nu), 3)


def alpha_0(normalised: Point) -> float:
    """The `alpha` above which something is selected, from the normalised optimum."""
    if normalised.break_even * normalised.cost <= 1e-7 * normalised.scale:
        return math.inf
    return normalised.nu / (normalised.break_even * normalised.program.unit)


def selected(point: Point, threshold: float) -> np.ndarray:
    """The columns whose weight is above the threshold at full size, heaviest first."""
    weights = point.weights / (point.weights.max() or 1)
    columns = np.flatnonzero(weights > threshold)
    return columns[np.argsort(-weights[columns].round(9), kind="stable")]


def crowd_limit(program: Program, size: int) -> float:
    """With more fractional weights than this, an optimum is fitted to single samples, and slow."""
    return size + _CROWD + _CROWD_PER_CLASS * len(program.signs) if program.is_scaled else math.inf


def raise_nu(normalised: Point, largest_crowd: float, monitor: Monitor) -> tuple[Point, bool]:
    """The normalised optimum at the first `nu`, from this one up, that selects without a crowd.

    Also says whether a crowd was seen to gain on the way. If so, and the last `nu` still has a
    crowd, the answer is at the unbounded limit, whatever its size.
    """
    point, limit, passed_crowd = normalised, normalised.program.max_nu, False
    while not monitor.expired:
        can_select = alpha_0(point) < math.inf
        is_crowded = point.crowd > largest_crowd and not point.is_hopeless
        if can_select and not is_crowded:
            break
        passed_crowd |= can_select
        if point.nu < 0.99 * _LAST_NU * limit:
            nu = to_digits(min(_NU_GROWTH * point.nu, _LAST_NU * limit), 3)
        elif is_crowded and passed_crowd:
            nu, largest_crowd = limit, math.inf
        else:
            break
        point = optimise(point.with_nu(nu), math.inf, monitor, largest_crowd=largest_crowd)
    return point, passed_crowd


def calibrate(
    normalised: Point, size: int, threshold: float, monitor: Monitor, *, insist: bool = True
) -> Setting:
    """Raise `alpha` from just above `alpha_0` until at least `size` features are selected.

    If that many never are, the result is the lowest `alpha` that selected the most. Unless told
    to `insist`, it stops short of a crowd, and gives up sooner on a panel that ties many samples,
    as a two-valued marker does: only noise, fitted to all those samples at once, could join it.
    """
    largest_crowd = crowd_limit(normalised.program, size)
    point, passed_crowd = raise_nu(normalised, largest_crowd, monitor)
    nu, lowest = point.nu, alpha_0(point)
    if lowest == math.inf:
        return _selecting_nothing(point)
    if passed_crowd and not insist:
        size = int(_THIN_SIGNAL_SIZE * largest_crowd)

    def at(ratio: float, start: Point) -> Setting:
        C = to_digits(ratio * lowest / nu, 3)
        return Setting(to_digits(nu * C, 12), C, start)

    first = point = point.rounded()
    best, most, allowed = None, 0, math.inf if insist else largest_crowd
    for ratio in _ALPHA_RATIOS if first.crowd <= allowed else ():
        if best and not insist and ratio > _LAST_TIED_RATIO and _ties_many(point):
            break
        trial = at(ratio, point)
        promising, useful = (int((point.payoffs > least).sum()) for least in (trial.penalty, 0))
        if promising < min(size, useful) and ratio < _ALPHA_RATIOS[-1]:
            continue  # Too few would pay this penalty even if they did not compete.
        trial = trial.solved(monitor, largest_crowd=allowed)
        if (point := trial.point).crowd > allowed:
            break
        if (count := len(selected(point, threshold))) > most:
            best, most = trial, count
        if most >= min(size, len(point.program)) or monitor.expired:
            break
    return best or at(_ALPHA_RATIOS[0], first).solved(monitor)


def make_repeatable(setting: Setting, monitor: Monitor) -> Setting:
    """Where optima are tied, take the one that these `alpha` and `C` give from a cold start."""
    found, penalty = setting.point, setting.penalty
    if monitor.expired or not (found.pays(penalty) and has_other_optima(found, penalty)):
        return setting
    point = optimise(first_point(found.program, setting.alpha / setting.C), penalty, monitor)
    return setting if monitor.expired else replace(setting, point=point)


def eliminate(setting: Setting, size: int, threshold: float, monitor: Monitor) -> Setting:
    """Drop the lightest fifth and solve again on the rest, until `size` features are left.

    Once the rest no longer pay their penalty, solving again is solving the normalised program.
    """
    point, order = setting.point, selected(setting.point, threshold)
    while len(order) > size:
        kept = size if monitor.expired else max(size, int(_KEPT_SHARE * len(order)))
        is_full = point.weights[order] == 1
        order[is_full] = order[is_full][np.argsort(-point.payoffs[order[is_full]], kind="stable")]
        rest = point.restrict(np.sort(order[:kept]))
        point = optimise(rest, setting.penalty, monitor, persist=True)
        order = selected(point, threshold)
        if len(order) <= size:
            # These candidates need an alpha of their own, which may bring some of them back.
            setting = calibrate(optimise(point, math.inf, monitor), size, threshold, monitor)
            point = setting.solved(monitor, persist=True).point
            setting = replace(setting, point=point, is_forced=not point.pays(setting.penalty))
            order = selected(point, threshold)
    return setting


def _selecting_nothing(losing: Point) -> Setting:
    """At a `C` of 1 or, if a crowd was left unsearched, as low as these duals can vouch for."""
    point = losing.with_feasible_duals()
    C = to_digits(1 / max(2 * point.payoffs.max() * point.program.unit, 1), 1)
    return Setting(to_digits(point.nu * C, 12), C, point)


def _ties_many(point: Point) -> bool:
    return point.boundaries.touching().sum() > _MANY_TIES + 2 * point.boundaries.radii.size


def to_digits(value: float, digits: int) -> float:
    """Short decimals can be typed back, and are the same on every device."""
    return float(f"{value:.{digits}g}")
