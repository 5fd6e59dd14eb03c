"""The library inside other programs: their threads, their workers and their installs."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import ppia_fast
from tests.named_cohort import cohort_arguments, named_cohort

COHORTS = [named_cohort(genes=1000, edges=3000, seed=seed) for seed in range(3)]
select = partial(ppia_fast.select, threads=2)


@pytest.fixture(scope="module")
def expected():
    return [select(*cohort).record for cohort in COHORTS]


def test_concurrent_threads_get_what_each_gets_alone(expected):
    model = select(*COHORTS[0]).model
    probabilities = model.predict_proba(COHORTS[0][0])
    with ThreadPoolExecutor(6) as pool:
        selections = [pool.submit(select, *cohort) for cohort in COHORTS * 2]
        predictions = pool.map(model.predict_proba, [COHORTS[0][0]] * 6)
        assert [future.result().record for future in selections] == expected * 2
        assert all((found == probabilities).all() for found in predictions)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["spawn"] + ["fork"] * hasattr(os, "fork"))
def test_workers_get_what_their_parent_did(expected, start):
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool:
        selections = [pool.submit(select, *cohort) for cohort in COHORTS]
        assert [future.result(timeout=300).record for future in selections] == expected


HOST = """
import logging, os, random, signal, sys, warnings
import numba, numpy, pandas, pyarrow, scipy.linalg, sklearn.linear_model, threadpoolctl

def state():
    return (
        random.getstate(), numpy.random.get_state()[1].tolist(), numpy.random.get_state()[2],
        numpy.geterr(), logging.root.level, list(logging.root.handlers), dict(os.environ),
        {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        numba.config.NUMBA_NUM_THREADS, pyarrow.cpu_count(), sklearn.get_config(),
        signal.getsignal(signal.SIGINT),
    )

before = state()
import ppia_fast
found = ppia_fast.select(*sys.argv[2::2], out=sys.argv[1], threads=1, stability=2)
ppia_fast.predict(found.model, sys.argv[2], sys.argv[4])
assert state() == before
"""


def test_the_library_prints_nothing_and_changes_no_global_setting(tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", HOST, tmp_path / "out", *cohort_arguments(tmp_path)],
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")


@pytest.mark.skipif(sys.platform == "win32", reason="sets up a POSIX home")
def test_a_read_only_install_with_no_writable_home(tmp_path):
    package = tmp_path / "site" / "ppia_fast"
    shutil.copytree(
        Path(ppia_fast.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions do not bind root, but nobody can make a folder where a file stands.
    for folder in [path.parent for path in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    installed = set(package.rglob("*"))
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XDG_", "NUMBA_", "MPL"))
    }
    cohort = cohort_arguments(tmp_path)
    process = subprocess.run(
        [sys.executable, "-m", "ppia_fast", "select", *cohort, "--out", tmp_path / "out", "--json"],
        cwd=package.parent,
        env=environment | {"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert all(json.loads(line)["event"] != "error" for line in process.stderr.splitlines())
    expected = ppia_fast.select(*cohort[::2]).record["objective"]
    assert json.loads(process.stdout)["objective"] == pytest.approx(expected, abs=1e-9)
    assert set(package.rglob("*")) == installed
