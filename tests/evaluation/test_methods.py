import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn.feature_selection import f_classif

from ppia_fast import solve
from ppia_fast.evaluation.methods import SOLVED, FeatureSpace, explained_share, unsolved
from ppia_fast.io import edge_columns


def scaled(features, like):
    return (features - like.min(axis=0)) / np.ptp(like, axis=0)


@pytest.fixture(scope="module")
def edges(cohort):
    return edge_columns(cohort.network, cohort.expression.columns)


def test_the_f_test_ranks_edges_and_genes_as_scikit_learn_does(training, edges):
    X = training.matrix
    statistics, _ = f_classif(np.c_[X[:, edges].prod(axis=2), X**2], training.labels)
    main = FeatureSpace(training).solve()
    rivals = unsolved(main)
    best = np.argsort(-statistics)
    assert list(rivals["top_same"].panel.features) == list(best[: len(main.panel)])
    assert list(rivals["top_50"].panel.features) == list(best[:50])
    assert len(rivals["all"].panel) == len(statistics)


def test_two_classes_are_ranked_as_by_the_t_test_with_constants_last():
    features, labels = np.random.default_rng(0).normal(size=(20, 30)), np.arange(20) < 7
    p_values = ttest_ind(features[labels], features[~labels]).pvalue
    shares = explained_share(np.c_[features, np.full(20, 0.1)], labels)
    assert list(np.argsort(-shares)) == [*np.argsort(p_values), 30]


def test_rivals_keep_to_the_kind_of_feature_that_was_asked_for(training):
    for kind, is_gene in (("genes", True), ("edges", False)):
        everything = unsolved(FeatureSpace(training, features=kind).choose([]))["all"]
        assert set(everything.panel.is_gene) == {is_gene}


@pytest.mark.parametrize(
    ("method", "options"),
    [("ppia", {}), ("genes", {"features": "genes"}), ("difference", {"affinity": "difference"})],
)
def test_variants_are_the_engine_with_one_option_changed(training, edges, method, options):
    direct = solve(training.matrix, training.labels, edges, **options)
    selection = SOLVED[method](training).solve()
    assert len(direct.panel) and (selection.panel.columns == direct.panel.columns).all()


def test_edgemarker_multiplies_genes_standardised_by_each_training_class(training, cohort):
    selection = SOLVED["edgemarker"](training).solve()
    assert len(selection.solution.weights) == 3 * (200 + 120)
    assert len(selection.panel) and not selection.panel.is_gene.any()

    columns = []
    for marker in selection.biomarkers().itertuples():
        pair = cohort.expression[[marker.gene_1, marker.gene_2]]
        members = pair.iloc[:40][training.labels == marker.standardised_by]
        columns.append(((pair - members.mean()) / members.std(ddof=0)).prod(axis=1))
    slow = np.column_stack(columns)
    features = selection.features(training.prepared(np.arange(40, 48)))
    np.testing.assert_allclose(features, scaled(slow[40:], like=slow[:40]), atol=1e-9)


def test_the_control_selects_edges_that_the_network_lacks(training, edges):
    panel = SOLVED["shuffled"](training).solve().panel
    chosen = {frozenset(pair) for pair in panel.columns[~panel.is_gene]}
    assert len(chosen - {frozenset(pair) for pair in edges}) > len(chosen) / 2
