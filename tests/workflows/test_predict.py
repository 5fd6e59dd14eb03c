import numpy as np
import pandas as pd
import pytest

from ppia_fast import load_cohort, predict, select
from ppia_fast.errors import InputError, SettingsError
from tests.named_cohort import named_cohort

EXPRESSION, LABELS, NETWORK = named_cohort(90)
NEW = EXPRESSION[60:]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selected")
    select(EXPRESSION[:60], LABELS, NETWORK, out=folder, report=False)
    return folder


def test_predictions_are_written_and_scored(folder, tmp_path):
    result = predict(folder, NEW, LABELS, out=tmp_path)
    table = pd.read_csv(tmp_path / "predictions.tsv", sep="\t", index_col="sample")
    assert list(table.index) == list(NEW.index)
    probabilities = table.filter(like="probability_")
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert list(probabilities.idxmax(axis=1)) == list("probability_" + table["predicted"])
    assert result.record["accuracy"] == pytest.approx(np.mean(table["predicted"] == LABELS[60:]))
    assert result.record["accuracy"] > 0.7


def test_a_file_of_one_sample_in_either_layout(folder, tmp_path):
    expected = predict(folder, np.exp2(NEW)).predictions[:1]
    for table in (np.exp2(NEW[:1]), np.exp2(NEW[:1]).T[::-1].rename_axis("gene")):
        table.to_csv(tmp_path / "one.csv")
        result = predict(folder, tmp_path / "one.csv")
        pd.testing.assert_frame_equal(result.predictions, expected)
        assert "Aligned 1 of 1" in result.summary()


def test_one_class_is_scored_and_unlabelled_samples_are_still_predicted(folder):
    labels = LABELS[60:][LABELS[60:] == "class0"].copy()
    labels.iloc[0] = "unheard of"
    result = predict(folder, NEW, labels)
    assert (len(result.predictions), result.record["scored"]) == (30, len(labels) - 1)
    assert "'unheard of'" in result.summary()
    with pytest.raises(InputError, match="class0"):
        predict(folder, NEW, LABELS.str.upper())


def test_a_scrambled_sample_gets_no_class_and_does_not_stop_the_others(folder):
    samples = NEW.copy()
    samples.iloc[0] = samples.iloc[0].to_numpy()[::-1]
    result = predict(folder, samples, LABELS)
    assert list(result.record["refused"]) == ["patient60"]
    assert result.predictions.iloc[0, 1:5].tolist() == ["", 1 / 3, 1 / 3, 1 / 3]
    assert result.record["scored"] == 29
    pd.testing.assert_frame_equal(
        result.predictions[1:], predict(folder, NEW, LABELS).predictions[1:]
    )


def test_a_cohort_that_cannot_be_aligned_is_an_error(folder, tmp_path):
    with pytest.raises(InputError, match="z-scores"):
        predict(folder, (NEW - NEW.mean()) / NEW.std(), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_missing_panel_gene_is_named(folder):
    gene = pd.read_csv(folder / "biomarkers.tsv", sep="\t")["gene_1"].iloc[-1]
    result = predict(folder, NEW.drop(columns=gene))
    assert result.record["missing_genes"] == [gene]
    assert f"'{gene}'" in result.summary()


def test_the_model_cannot_be_overwritten_by_its_own_predictions(folder):
    for model in (folder, folder / "model.json"):
        with pytest.raises(SettingsError, match="input of this run"):
            predict(model, NEW, out=folder, overwrite=True)


def test_a_leukemia_model_carries_over_to_another_chip(data_folder):
    golub, armstrong = (
        data_folder / "cohorts" / f"leukemia_{name}" for name in ("golub", "armstrong")
    )
    new = load_cohort(armstrong / "expression.tsv.gz", armstrong / "labels.tsv")
    model = select(
        golub / "expression.tsv.gz",
        golub / "labels.tsv",
        data_folder / "networks" / "BINARY_PROTEIN_PROTEIN_INTERACTIONS.txt",
        genes_from=armstrong / "expression.tsv.gz",
    ).model
    result = predict(model, new.expression, new.labels)
    assert list(result.record["refused"]) == ["AML_24"]  # Its values are out of step in this copy.
    assert result.record["accuracy"] >= 0.9
    assert (result.predictions["predicted"].to_numpy() == new.labels.to_numpy()).mean() >= 0.9
    myeloid = (new.labels == "AML").to_numpy()
    alone = predict(model, new.expression[myeloid]).predictions["predicted"]
    assert list(alone) == list(result.predictions["predicted"][myeloid])


def test_the_result_of_select_serves_as_the_model(folder):
    found = select(EXPRESSION[:60], LABELS, NETWORK)
    pd.testing.assert_frame_equal(predict(found, NEW).predictions, predict(folder, NEW).predictions)


def test_only_the_models_own_transform_can_be_named(folder):
    assert predict(folder, NEW, transform="none").record["settings"]["transform"] == "none"
    with pytest.raises(SettingsError, match="'none', not 'log2'"):
        predict(folder, NEW, transform="log2")
