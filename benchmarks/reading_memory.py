"""Time and peak memory of the whole `select` process, from a text file, as the cohort grows.

Run with: python -m benchmarks.reading_memory [SAMPLES ...]
The default sizes need 4 GB of memory and 3 GB of temporary disk. Linux and macOS only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.text_tables import write_cohort
from ppia_fast import simulate_cohort

GENES, CLASSES = 20_000, 2


def simulate_files(folder: Path, samples: int) -> None:
    write_cohort(folder, *simulate_cohort(samples, CLASSES, GENES, dtype="float32"))


def run_select(folder: Path, *options: str) -> tuple[float, int]:
    """Seconds and peak resident bytes."""
    command = [sys.executable, "-m", "ppia_fast", "select", "expression.tsv", "--device", "cpu"]
    command += ["--labels", "labels.tsv", "--network", "network.tsv", "--quiet", *options]
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"select failed with status {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=int, nargs="*", default=[2_000, 20_000])
    print("samples  matrix GB  dry run s  select s  peak GB  peak / matrix")
    for samples in parser.parse_args().samples:
        with tempfile.TemporaryDirectory() as name:
            # In another process, because a child's peak starts from that of its parent.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(simulate_files, Path(name), samples).result()
            reading, _ = run_select(Path(name), "--dry-run")
            seconds, peak = run_select(Path(name), "--out", "result")
        matrix = 8 * samples * GENES
        print(
            f"{samples:7,}  {matrix / 1e9:9.2f}  {reading:9.1f}  {seconds:8.1f}  "
            f"{peak / 1e9:7.2f}  {peak / matrix:13.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
