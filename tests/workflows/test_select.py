import json

import numpy as np
import pandas as pd
import pytest

import ppia_fast
from ppia_fast import errors, select
from tests.named_cohort import named_cohort

EXPRESSION, LABELS, NETWORK = COHORT = named_cohort()


def read(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def test_the_files_agree_with_the_engine_and_each_other(tmp_path):
    result = select(*COHORT, out=tmp_path, report=False)
    record = json.loads((tmp_path / "result.json").read_text())
    assert record == result.record
    assert sorted(record["files"]) == sorted(path.name for path in tmp_path.iterdir())
    edges = NETWORK.map(EXPRESSION.columns.get_loc).to_numpy()
    solution = ppia_fast.solve(EXPRESSION, LABELS, edges, record["alpha"], record["C"])
    assert record["objective"] == pytest.approx(solution.objective, abs=1e-6)
    assert record["gap"] <= 1e-6

    biomarkers = read(tmp_path / "biomarkers.tsv")
    assert list(biomarkers["biomarker"]) == [":".join(b["genes"]) for b in record["biomarkers"]]
    features = read(tmp_path / "features.tsv").set_index("sample")
    assert features.pop("label").equals(LABELS)
    centres = features.groupby(LABELS).mean()
    assert list(biomarkers["highest_in"]) == list(centres.idxmax())
    distances = read(tmp_path / "distances.tsv")
    for name, centre in centres.iterrows():
        expected = ((features - centre) ** 2).to_numpy() @ biomarkers["weight"].to_numpy()
        np.testing.assert_allclose(distances[name], expected, atol=1e-3)


def test_the_recorded_settings_reproduce_the_panel():
    first = select(*COHORT)
    again = select(*COHORT, alpha=first.record["alpha"], C=first.record["C"])
    assert set(again.biomarkers["biomarker"]) == set(first.biomarkers["biomarker"])
    assert (first.record["calibration"], again.record["calibration"]) == ("data", "given")


def test_a_trimmed_panel_says_how_far_it_is_optimal():
    result = select(*COHORT, n_features=3)
    assert 1 <= len(result.biomarkers) <= 3
    assert "among the candidates" in result.summary()


def test_a_time_limit_is_plainly_marked():
    result = select(*COHORT, time_limit=1e-9)
    assert not result.record["certified"]
    assert "NOT CERTIFIED" in result.summary()


def test_an_empty_panel_is_an_error_with_advice(tmp_path):
    with pytest.raises(errors.EmptyPanelError, match="alpha must be above"):
        select(*COHORT, alpha=0.008, C=0.001, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_dry_run_reports_without_writing(tmp_path):
    expression = EXPRESSION.copy()
    expression.iloc[0, 0] = np.nan
    result = select(expression, LABELS[1:], NETWORK, out=tmp_path / "out", dry_run=True)
    assert result.record["size"] == {"samples": 59, "classes": 3, "genes": 300, "edges": 600}
    assert "patient0" in result.summary()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("second", [EXPRESSION.iloc[:4, :150], list(EXPRESSION)[:150]])
def test_genes_from_a_second_cohort_limit_the_panel_and_its_background(second):
    result = select(*COHORT, genes_from=second)
    assert result.background == list(EXPRESSION)[:150]
    assert set(result.genes) <= set(result.background)
    assert "genes_from" in result.record["inputs"]


def test_a_second_cohort_with_other_names_is_an_error():
    with pytest.raises(errors.InputError, match="--gene-map"):
        select(*COHORT, genes_from=["ENSG1", "ENSG2"])


def test_the_background_of_an_edge_panel_is_the_genes_with_an_edge():
    background = select(*COHORT, features="edges").record["background"]
    assert set(background) == set(NETWORK.to_numpy().ravel()) != set(EXPRESSION)


def test_tuning_stability_and_enrichment_join_the_result_and_leave_with_it(tmp_path):
    sets, out = tmp_path / "sets.gmt", tmp_path / "out"
    sets.write_text("\t".join(["planted", "", *select(*COHORT).genes]) + "\nother\t\tG0\tG1\n")
    result = select(*COHORT, tune=True, stability=3, gene_sets=sets, threads=1, out=out)
    assert (result.record["alpha"], result.record["C"]) == (result.tuning.alpha, result.tuning.C)
    assert read(out / "tuning.tsv")["chosen"].sum() == 1
    assert read(out / "biomarkers.tsv")["frequency"].max() > 0.5
    assert read(out / "enrichment.tsv")["set"][0] == "planted"
    assert "planted" in (out / "report.html").read_text(encoding="utf-8")

    plain = select(*COHORT, out=out, overwrite=True, report=False)
    assert {path.name for path in out.iterdir()} == set(plain.record["files"])
    assert "report.html" not in plain.record["files"]


def test_names_that_look_like_formulas_stay_text(tmp_path):
    def disguise(name):
        return f"={name}()"

    expression = EXPRESSION.rename(index=disguise, columns=disguise)
    labels = LABELS.map(disguise).rename(disguise)
    select(expression, labels, NETWORK.map(disguise), out=tmp_path, report=False)
    for path in tmp_path.glob("*.tsv"):
        cells = path.read_text().replace("\n", "\t").split("\t")
        assert any(cell.startswith("'=") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


def test_a_callback_can_cancel_at_every_stage(tmp_path):
    class Canceller:
        stage = None

        def report(self, progress):
            stages.add(progress.stage)
            return progress.stage != self.stage

    stages, canceller = set(), Canceller()
    select(*COHORT, out=tmp_path / "whole", report=False, progress=canceller.report)
    assert {"reading", "preparing", "writing"} < stages
    for canceller.stage in list(stages):
        with pytest.raises(errors.CancelledError):
            select(*COHORT, out=tmp_path / "out", report=False, progress=canceller.report)
    assert not (tmp_path / "out").exists()
