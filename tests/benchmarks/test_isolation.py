"""Each job here is a standard call that returns the function to run."""

import os
import time

import numpy as np
import psutil
import pytest

from benchmarks.isolation import run_isolated


def run(*call, time_cap=60, memory_cap=2e9):
    return run_isolated("functools:partial", *call, time_cap=time_cap, memory_cap=memory_cap)


def test_a_job_runs_in_another_process():
    outcome = run(os.getpid)
    assert outcome.status == "done"
    assert outcome.result != os.getpid()
    assert not psutil.pid_exists(outcome.result)
    assert outcome.as_row()["seconds"] == outcome.runs[0]


def test_a_time_out_is_a_time_out_and_has_no_time():
    before = set(psutil.Process().children())
    row = run(time.sleep, 3600, time_cap=0.1).as_row()
    assert (row["status"], row["detail"], row["seconds"]) == ("time-out", "0.1 s", None)
    started = set(psutil.Process().children()) - before
    assert not any("spawn_main" in " ".join(child.cmdline()) for child in started)


def test_a_job_past_the_memory_cap_is_out_of_memory():
    outcome = run(
        exec, "import time; held = b'x' * 200_000_000; time.sleep(3600)", memory_cap=1.5e8
    )
    assert outcome.status == "out of memory"
    assert outcome.peak_bytes > 1.5e8


def test_the_peak_leaves_out_the_memory_of_the_parent():
    held = np.ones(20_000_000)
    assert 0 < run(os.getpid).peak_bytes < held.nbytes


@pytest.mark.parametrize(
    ("call", "status", "detail"),
    [
        ((__import__, "no_such_solver"), "unavailable", "no_such_solver"),
        ((int, "x"), "failed", "ValueError"),
        ((os._exit, 7), "failed", "status 7"),
    ],
)
def test_other_ends_give_their_reason(call, status, detail):
    outcome = run(*call)
    assert outcome.status == status
    assert detail in outcome.detail
