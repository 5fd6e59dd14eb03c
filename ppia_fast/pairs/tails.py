"""Kernels for the test statistic: the hypergeometric tail of the cases in a state."""

import math

import numpy as np
from scipy.special import gammaln

from ppia_fast.kernels.jit import kernel

TIE = 1e-8  # Log tails this close are equal but for rounding.


def log_factorials(samples: int) -> np.ndarray:
    """The `table` that every kernel here takes."""
    return gammaln(np.arange(samples + 1) + 1.0)


@kernel
def _log_point(table: np.ndarray, cases: int, size: int, count: int) -> float:
    """The log chance of exactly `count` cases in a state of `size`."""
    samples = len(table) - 1
    margins = table[cases] + table[samples - cases] + table[size] + table[samples - size]
    cells = table[count] + table[cases - count] + table[size - count]
    return margins - table[samples] - cells - table[samples - cases - size + count]


@kernel
def _log_tail(table: np.ndarray, cases: int, size: int, count: int) -> float:
    """The log chance of `count` cases or more. Logs, as large cohorts pass 1e-308."""
    samples = len(table) - 1
    if count * samples >= cases * size:
        return _log_falling_tail(table, cases, size, count)
    if count <= max(0, size + cases - samples):
        return 0.0
    fewer = _log_falling_tail(table, samples - cases, size, size - count + 1)
    return math.log1p(-math.exp(fewer))


@kernel
def _log_falling_tail(table: np.ndarray, cases: int, size: int, count: int) -> float:
    controls = len(table) - 1 - cases
    total = term = 1.0
    for k in range(count, min(cases, size)):
        term *= (cases - k) * (size - k) / ((k + 1) * (controls - size + k + 1))
        total += term
        if term < 1e-16:
            break
    return min(0.0, _log_point(table, cases, size, count) + math.log(total))


@kernel
def log_tails(
    table: np.ndarray, totals: np.ndarray, sizes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The log chance that a state of `sizes` holds `counts` or more of a class of `totals`."""
    tails = np.empty(len(sizes))
    for state in range(len(sizes)):
        tails[state] = _log_tail(table, totals[state], sizes[state], counts[state])
    return tails


@kernel
def critical_counts(
    table: np.ndarray, totals: np.ndarray, sizes: np.ndarray, tails: np.ndarray
) -> np.ndarray:
    """Invert `log_tails`: the least counts with tails as small, or one more than can occur."""
    counts = np.empty(len(sizes), dtype=np.int64)
    for state in range(len(sizes)):
        total, size = totals[state], sizes[state]
        low, high = 0, min(total, size) + 1
        while low < high:
            middle = (low + high) // 2
            if _log_tail(table, total, size, middle) <= tails[state] + TIE:
                high = middle
            else:
                low = middle + 1
        counts[state] = low
    return counts


@kernel
def smallest_log_tails(
    table: np.ndarray, sizes: np.ndarray, cases: np.ndarray, fewest: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """Each labelling's smallest log tail, in either direction, from its extreme counts."""
    samples = len(table) - 1
    smallest = np.zeros(len(cases))
    for row in range(len(sizes)):
        size = sizes[row]
        for p in range(len(cases)):
            for towards_case in (True, False):
                total = cases[p] if towards_case else samples - cases[p]
                count = most[row, p] if towards_case else size - fewest[row, p]
                # A tail is at least its first term, which spares nearly every sum.
                if _log_point(table, total, size, count) < smallest[p]:
                    smallest[p] = min(smallest[p], _log_tail(table, total, size, count))
    return smallest
