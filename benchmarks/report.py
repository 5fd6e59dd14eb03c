"""Seconds and megabytes of each command's report: `python -m benchmarks.report`."""

import timeit
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import ppia_fast
from ppia_fast.workflows.demo import EXAMPLE


def simulated(classes: int) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """10,000 samples. A report draws only the panel, so few genes will do."""
    X, y, edges = ppia_fast.simulate_cohort(10_000, classes, genes=300, edges=600)
    genes = np.char.add("GENE", np.arange(X.shape[1]).astype(str))
    samples = np.char.add("sample ", np.arange(len(X)).astype(str))
    labels = pd.Series(y, samples).map("class {}".format)
    return pd.DataFrame(X, samples, genes), labels, pd.DataFrame(genes[edges])


def results() -> Iterator[tuple[str, Any]]:
    example = [EXAMPLE / name for name in ("expression.tsv.gz", "labels.tsv", "network.tsv.gz")]
    yield "example, select", ppia_fast.select(*example)
    yield "example, evaluate --compare", ppia_fast.evaluate(*example, compare=True)
    yield "example, pairs", ppia_fast.find_pair_rules(*example, case="Cancer", top=5)
    cohort = simulated(33)
    yield "10,000 samples in 33 classes, select", ppia_fast.select(*cohort)
    yield "10,000 samples in 33 classes, evaluate", ppia_fast.evaluate(*cohort, folds=2)
    lenient: dict[str, Any] = {"max_entropy": 0.8, "permutations": 200, "top": 0}
    rules = ppia_fast.find_pair_rules(*simulated(2), case="class 1", **lenient)
    yield "10,000 samples in 2 classes, pairs", rules


def main() -> None:
    print("| report | first call, s | best of 3 more, s | MB |\n| --- | --- | --- | --- |")
    for name, result in results():
        first, *later = timeit.repeat(result.report, number=1, repeat=4)
        megabytes = len(result.report().encode()) / 1e6
        print(f"| {name} | {first:.2f} | {min(later):.2f} | {megabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
