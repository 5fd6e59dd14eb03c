"""The public face of the engine."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ppia_fast.errors import EmptyPanelError, InputError, SettingsError, SolverError, UnboundedError
from ppia_fast.kernels.devices import choose_device, open_kernels
from ppia_fast.lp import calibration, checks, whole
from ppia_fast.lp.calibration import Setting, price_of
from ppia_fast.lp.certificate import TOLERANCE, certify
from ppia_fast.lp.choice import cold_start
from ppia_fast.lp.descent import optimise
from ppia_fast.lp.featurisation import featurise
from ppia_fast.lp.iterate import Iterate
from ppia_fast.lp.memory import require_memory, solver_bytes
from ppia_fast.lp.monitor import Monitor, OutOfTimeError
from ppia_fast.lp.options import ModelOptions, require_positive
from ppia_fast.lp.panel import Panel
from ppia_fast.lp.solution import Solution
from ppia_fast.progress import Progress, ProgressCallback, notify


class Solver:
    """The ellipsoidFN program of one cohort. Each solve starts from the one before.

    The arguments are those of `solve`. `X` is read where it is, so it must not change while the
    solver is in use. One solver serves one thread at a time.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        edges: ArrayLike | None,
        *,
        device: str = "auto",
        method: str = "auto",
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        **model_options: Any,
    ) -> None:
        self.options = options = ModelOptions(**model_options)
        if method not in ("auto", "full"):
            raise SettingsError(f"method must be 'auto' or 'full', not {method!r}.")
        matrix = checks.as_matrix(X)
        samples, genes = matrix.shape
        self.classes, labels = checks.encode_labels(y, samples)
        pairs = checks.as_edges(edges, genes)
        if options.features == "edges" and not len(pairs):
            raise SettingsError("features='edges' needs a network with at least one edge.")
        self._method, self._progress, self._n_features = method, progress, len(pairs) + genes
        if method == "full":
            whole.require_room(samples * len(self.classes), options.count(len(pairs), genes))
        require_memory(solver_bytes(samples, len(self.classes), self._n_features), "This job")

        notify(progress, Progress("computing features"))
        self._device = choose_device(device, samples, genes, len(pairs), len(self.classes))
        self._kernels = kernels = open_kernels(matrix, self._device, threads)
        with kernels.active():
            lowest = checks.lowest_value(matrix, kernels)
            kernels.shift = min(lowest, 0.0) if options.shift else 0.0
            self._featurisation = featurise(kernels, labels, pairs, genes, options)
        self._program = self._featurisation.program
        if not len(self._program):
            raise InputError("Every feature has the same value in all samples.")
        self._latest: Iterate | None = None

    @property
    def default_nu(self) -> float:
        """The `alpha / C` at which calibration starts."""
        return calibration.default_nu(self._program)

    @property
    def max_nu(self) -> float:
        """The `alpha / C` above which the program is unbounded."""
        return self._program.max_nu

    def solve(
        self,
        alpha: float | None = None,
        C: float | None = None,
        n_features: int | None = None,
        *,
        nu: float | None = None,
        time_limit: float | None = None,
    ) -> Solution:
        """See `ppia_fast.solve`. `nu` is where calibration starts, in place of `default_nu`."""
        if time_limit is not None:
            require_positive("time_limit", time_limit)
        monitor = Monitor(self._progress, time_limit)
        with self._kernels.active():
            if alpha is None and C is None:
                setting = self._calibrate(nu, n_features, monitor)
            elif alpha is None or C is None:
                raise SettingsError("Give both alpha and C, or neither to have them calibrated.")
            elif n_features is not None or nu is not None:
                raise SettingsError("alpha and C settle the panel, so leave out n_features and nu.")
            else:
                setting = Setting(float(alpha), float(C), self._start(self._nu_of(alpha, C)))
                if self._method == "auto":
                    self._latest = optimise(setting.point, setting.price, monitor)
                    setting = replace(setting, point=self._latest)
            return self._solution(setting, self._finish(setting, monitor), monitor)

    def alpha_0(self, nu: float) -> float:
        """The `alpha` above which something is selected at this `alpha / C`; infinite if none."""
        with self._kernels.active():
            start = self._start(self._nu_of(nu, 1))
            self._latest = optimise(start, math.inf, Monitor(self._progress))
        return calibration.alpha_0(self._latest)

    def empty_panel_error(self, alpha: float, C: float) -> EmptyPanelError:
        """The error for settings that select nothing, with settings that would."""
        lowest, nu = self.alpha_0(alpha / C), alpha / C
        cause = f"alpha must be above {lowest:.4g}" if lowest < math.inf else "no alpha does"
        return EmptyPanelError(
            f"alpha={alpha:g} and C={C:g} select nothing: at alpha/C={nu:.4g}, {cause}. "
            + self._advice(nu if lowest < math.inf else None)
        )

    def panel(self, features: ArrayLike) -> Panel:
        """Any features, numbered as in `Solution.weights`, each with the weight 1."""
        numbers = np.asarray(features, dtype=np.int64)
        with self._kernels.active():
            return self._featurisation.panel(numbers, np.ones(len(numbers)))

    def export(self, path: str | os.PathLike[str], alpha: float, C: float) -> None:
        """Write the whole program to `path`, whose name ends in `.mps`."""
        nu, price = self._nu_of(alpha, C), price_of(C, self._program)
        with self._kernels.active():
            whole.write_mps(self._program, nu, price, Path(path), Monitor(self._progress))

    def _nu_of(self, alpha: float, C: float) -> float:
        require_positive("alpha", alpha)
        require_positive("C", C)
        if alpha / C > self.max_nu * (1 + 1e-12):
            largest = self.classes[(self._program.signs > 0).sum(axis=1).argmax()]
            raise UnboundedError(
                f"alpha={alpha:g} and C={C:g} make the program unbounded: alpha/C may be at most "
                f"{self.max_nu:g}, the number of samples outside class '{largest}'. "
                + self._advice(None)
            )
        return min(alpha / C, self.max_nu)

    def _advice(self, nu: float | None) -> str:
        working = self.solve(nu=nu)
        if not len(working.panel):
            return (
                "No setting selects any feature, because none separates these classes. "
                "Check the labels, and that all samples are on the same scale."
            )
        return (
            f"Try alpha={working.alpha:g} and C={working.C:g}, which select "
            f"{len(working.panel)} features, or leave both out to have them calibrated."
        )

    def _start(self, nu: float) -> Iterate:
        return cold_start(self._program, nu) if self._latest is None else self._latest.with_nu(nu)

    def _calibrate(self, nu: float | None, n_features: int | None, monitor: Monitor) -> Setting:
        if n_features is not None and not (isinstance(n_features, Integral) and n_features > 0):
            raise SettingsError(f"n_features must be a whole number from 1 up, not {n_features!r}.")
        start = self._start(self.default_nu if nu is None else self._nu_of(nu, 1))
        size, threshold = max(n_features or 0, calibration.DEFAULT_SIZE), self.options.threshold
        monitor.stage = "calibrating"
        setting = calibration.calibrate(start, size, threshold, monitor)
        self._latest = setting.point
        if n_features is None or not (setting.point.pays(setting.price) or monitor.expired):
            return setting
        monitor.stage = "eliminating"
        return calibration.eliminate(setting, n_features, threshold, monitor)

    def _is_forced(self, setting: Setting) -> bool:
        """Whether elimination left candidates too weak to be selected at any `alpha`."""
        point = setting.point
        return len(point.program) < len(self._program) and not point.pays(setting.price)

    def _finish(self, setting: Setting, monitor: Monitor) -> Iterate:
        """The point to report, which unlike those of the search may have no weight at all."""
        point = setting.point
        if self._is_forced(setting):
            return point.at_full_size()
        if self._method == "full":
            with suppress(OutOfTimeError):
                return whole.solve_whole(point, setting.price, monitor)
        if monitor.expired:
            return point.at_full_size()
        return point if point.pays(setting.price) else point.stretched(0)

    def _solution(self, setting: Setting, point: Iterate, monitor: Monitor) -> Solution:
        certificate = certify(point, setting.price, is_normalised=self._is_forced(setting))
        if certificate.gap > TOLERANCE and not monitor.expired:
            raise SolverError(
                f"The best answer has a duality gap of {certificate.gap:.1e}, above {TOLERANCE:g}."
            )
        point, program = certificate.point, certificate.point.program
        weights = np.zeros(self._n_features)
        weights[program.features] = point.weights
        selected = calibration.ranking(point, self.options.threshold)
        return Solution(
            objective=certificate.objective,
            gap=certificate.gap,
            alpha=setting.alpha,
            C=setting.C,
            certified=certificate.gap <= TOLERANCE,
            scope="whole" if len(program) == len(self._program) else "candidates",
            device=self._device.name,
            device_reason=self._device.reason,
            weights=weights,
            inner_radii=program.unit * point.boundaries.inner,
            outer_radii=program.unit * point.boundaries.outer,
            duals=np.ascontiguousarray(setting.C * point.duals.T),
            distances=np.ascontiguousarray(program.unit * point.distances.T),
            classes=self.classes,
            panel=self._featurisation.panel(program.features[selected], point.weights[selected]),
        )


def solve(
    X: ArrayLike,
    y: ArrayLike,
    edges: ArrayLike | None,
    alpha: float | None = None,
    C: float | None = None,
    n_features: int | None = None,
    device: str = "auto",
    method: str = "auto",
    *,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
    **model_options: Any,
) -> Solution:
    """Find the few edges and genes that put each class in an ellipsoid of its own.

    With `D[j, k]` the weighted deviation of sample j from the centre of class k::

        minimise    sum(w_edges) + gene_cost * sum(w_genes)
                        + alpha * sum(inner - outer) + C * sum(xi)
        subject to  D[j, k] <= inner[k] + xi[j, k]    for sample j in class k
                    D[j, k] >= outer[k] - xi[j, k]    for the others
                    0 <= inner <= outer,  0 <= w <= 1,  xi >= 0

    Args:
        X: (m, n) expression, samples x genes. float32 and float64 are read without a copy.
        y: (m,) labels.
        edges: (q, 2) column numbers of `X`, or None for genes alone.
        alpha, C: The rewards for wide margins and the cost of errors. Calibrated if left out.
        n_features: In place of `alpha` and `C`: select this many features, or just under.
        device: `"auto"`, `"cpu"`, `"gpu"` or `"gpu:N"`.
        method: `"auto"` keeps a working set; `"full"` gives HiGHS the whole program.
        threads: For the CPU kernels. By default, all the cores that the process may use.
        time_limit: Seconds of search after which the best panel so far is returned, with its gap.
        progress: Called with each `Progress`. Returning False cancels the solve.
        **model_options: The fields of `ModelOptions`.

    Returns:
        An optimum whose duality gap is at most 1e-6. It may select nothing.
    """
    solver = Solver(
        X,
        y,
        edges,
        device=device,
        method=method,
        threads=threads,
        progress=progress,
        **model_options,
    )
    return solver.solve(alpha, C, n_features, time_limit=time_limit)


def solve_path(
    X: ArrayLike,
    y: ArrayLike,
    edges: ArrayLike | None,
    settings: Iterable[tuple[float, float]],
    **options: Any,
) -> list[Solution]:
    """Solve for each `(alpha, C)` in turn, each from the last. `options` go to `Solver`."""
    solver = Solver(X, y, edges, **options)
    return [solver.solve(alpha, C) for alpha, C in settings]
