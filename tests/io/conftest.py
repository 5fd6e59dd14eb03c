import numpy as np
import pandas as pd
import pytest

GENES = ["TP53", "MDM2", "EGFR", "GRB2", "BRCA1", "BARD1", "SEPT2", "GPR75-ASB3"]
SAMPLES = ["s-1", "s-2", "s-3", "s-4", "s-5", "s-6"]


@pytest.fixture
def expression():
    """Samples x genes, in logs with two decimals."""
    values = np.random.default_rng(0).normal(8, 2, (len(SAMPLES), len(GENES))).round(2)
    return pd.DataFrame(values, pd.Index(SAMPLES, name="sample"), pd.Index(GENES, name="gene"))


@pytest.fixture
def labels(expression):
    return pd.Series(["ill", "well"] * 3, expression.index, name="label")


@pytest.fixture
def network():
    edges = [("TP53", "MDM2"), ("EGFR", "GRB2"), ("BRCA1", "BARD1"), ("SEPT2", "TP53")]
    return pd.DataFrame(edges, columns=["gene_a", "gene_b"])


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
