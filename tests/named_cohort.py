"""A small simulated cohort with names, in memory and on disk."""

import numpy as np
import pandas as pd

from ppia_fast import simulate_cohort


def named_cohort(samples=60, classes=3, genes=300, edges=600, seed=1):
    X, y, pairs = simulate_cohort(samples, classes, genes, edges, seed)
    names = np.array([f"G{column}" for column in range(genes)])
    index = pd.Index([f"patient{row}" for row in range(samples)], name="sample")
    labels = pd.Series([f"class{number}" for number in y], index, name="label")
    return pd.DataFrame(X, index, names), labels, pd.DataFrame(names[pairs], columns=["a", "b"])


def cohort_arguments(folder):
    """Write the cohort into `folder`, and return the command-line arguments that name it."""
    expression, labels, network = named_cohort()
    expression.T.to_csv(folder / "expression.tsv", sep="\t", index_label="gene")
    labels.to_csv(folder / "labels.tsv", sep="\t")
    network.to_csv(folder / "network.tsv", sep="\t", index=False, header=False)
    files = [str(folder / f"{name}.tsv") for name in ("expression", "labels", "network")]
    return [files[0], "--labels", files[1], "--network", files[2]]
