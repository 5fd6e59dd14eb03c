"""Runs one job in a process of its own, under a time cap and a memory cap."""

import multiprocessing
import pkgutil
import re
import statistics
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic
from typing import Any, Literal

import psutil

from benchmarks.timing import time_runs

_SECONDS_BETWEEN_LOOKS = 0.05
_SET_UP_CAP = 600

Status = Literal["done", "time-out", "out of memory", "unavailable", "failed"]


@dataclass(frozen=True)
class Outcome:
    """Only a job that is done has runs and a result."""

    status: Status
    runs: list[float] = field(default_factory=list)
    result: Any = None
    peak_bytes: int = 0
    detail: str = ""

    def as_row(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "detail": self.detail,
            "seconds": statistics.median(self.runs) if self.runs else None,
            "runs": self.runs,
            "peak_bytes": self.peak_bytes,
        }


def run_isolated(
    job: str, *arguments: object, time_cap: float, memory_cap: float, budget: float = 0
) -> Outcome:
    """Time `job(*arguments)()`. The first call sets up, and the time cap is on the second.

    `job` is named as `"module:function"`, so that this process need not import its libraries. It
    raises ImportError or NotImplementedError if something that it needs is not installed.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(sender, job, arguments, budget))
    process.start()
    sender.close()
    try:
        return _watch(psutil.Process(process.pid), receiver, time_cap, memory_cap)
    except EOFError:
        process.join()
        return Outcome("failed", detail=f"the process ended with status {process.exitcode}")
    finally:
        process.kill()
        process.join()
        receiver.close()


def _watch(
    process: psutil.Process, receiver: Connection, time_cap: float, memory_cap: float
) -> Outcome:
    peak, cap, since, outcome = 0, float(_SET_UP_CAP), monotonic(), None
    while outcome is None:
        if receiver.poll(_SECONDS_BETWEEN_LOOKS) and (outcome := receiver.recv()) is None:
            cap, since = time_cap, monotonic()
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        peak = max(peak, outcome.peak_bytes if outcome else 0)
        if peak > memory_cap:
            return Outcome("out of memory", peak_bytes=peak, detail=f"{memory_cap / 1e9:.3g} GB")
        spent = monotonic() - since if outcome is None else max(outcome.runs, default=0)
        if spent > cap:
            return Outcome("time-out", peak_bytes=peak, detail=f"{cap:g} s")
    return replace(outcome, peak_bytes=peak)


def _work(sender: Connection, job: str, arguments: tuple, budget: float) -> None:
    """Send None as each run starts, and at the end an `Outcome`."""

    def run() -> object:
        sender.send(None)
        return function()

    try:
        function = pkgutil.resolve_name(job)(*arguments)
        timing = time_runs(run, budget)
        outcome = Outcome("done", timing.runs, timing.result)
    except (ImportError, NotImplementedError) as error:
        outcome = Outcome("unavailable", detail=str(error))
    except Exception as error:
        outcome = Outcome("failed", detail=f"{type(error).__name__}: {error}")
    sender.send(replace(outcome, peak_bytes=_exact_peak()))


def _exact_peak() -> int:
    """Linux's own high-water mark, else 0. `getrusage` would include the peak of the parent."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+) kB", status.read_text())
    return 1024 * int(found[1]) if found else 0
