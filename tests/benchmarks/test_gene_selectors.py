import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from benchmarks.gene_selectors import GeneSelectors
from ppia_fast import simulate_cohort


def test_mrmr_matches_a_plain_loop():
    X, y, _ = simulate_cohort(40, 3, genes=60, edges=1)
    relevance, overlap = f_classif(X, y)[0], np.abs(np.corrcoef(X.T)).clip(0.001)
    chosen = [relevance.argmax()]
    while len(chosen) < 8:
        left = set(range(60)) - set(chosen)
        chosen.append(max(left, key=lambda gene: relevance[gene] / overlap[gene, chosen].mean()))
    assert list(GeneSelectors(X, y).mrmr(8)) == chosen


@pytest.mark.parametrize("method", ["F-test", "mRMR", "L1"])
def test_each_rival_finds_planted_genes_behind_a_constant_one(method):
    X, y = np.random.default_rng(0).normal(size=(90, 40)), np.arange(90) % 3
    X[:, 0] = 1
    X[:, [5, 15, 25]] += 4 * np.eye(3)[y]
    assert sorted(GeneSelectors(X, y).methods[method](3)) == [5, 15, 25]
