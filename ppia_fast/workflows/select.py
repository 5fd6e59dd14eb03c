"""From a cohort and a network to a certified panel and a saved model."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ppia_fast.errors import PpiaError, SolverError
from ppia_fast.io import Cohort, edge_columns
from ppia_fast.io.output import PathLike, ResultFolder, result_record
from ppia_fast.io.output_formats import Content
from ppia_fast.model import Model
from ppia_fast.model_file import MODEL_FILE
from ppia_fast.progress import Progress, ProgressCallback, notify
from ppia_fast.wording import counted
from ppia_fast.workflows.options import pipeline_settings
from ppia_fast.workflows.select_result import DryRun, SelectResult
from ppia_fast.workflows.training import describe_training, load_training


def select(
    expression: Any,
    labels: Any = None,
    network: Any = None,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    report: bool = True,
    genes_from: Any = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> SelectResult | DryRun:
    folder = ResultFolder(None if dry_run else out, overwrite=overwrite)
    cohort, model = load_training(expression, labels, network, options, progress, genes_from)
    settings = pipeline_settings(model) | {"seed": seed}
    if dry_run:
        return _dry_run(cohort, model, settings)
    model.fit(cohort.expression, cohort.labels, progress=progress)
    if not len(model.panel_):
        raise _explain_empty_panel(cohort, model)
    result = _result(cohort, model, settings)
    if folder.path:
        notify(progress, Progress("writing"))
        folder.write(result.record, _files(result))
    return result


def _dry_run(cohort: Cohort, model: Model, settings: dict[str, Any]) -> DryRun:
    prepare = clone(model.prepare).fit(cohort.expression)
    genes = prepare.get_feature_names_out()
    size = _problem_size(cohort, genes)
    record = result_record(
        "select", settings, cohort.record, dry_run=True, size=size, preparation=prepare.record_
    )
    return DryRun(record, [*describe_training(cohort, prepare), _describe_size(size)])


def _problem_size(cohort: Cohort, genes: Any) -> dict[str, int]:
    return {
        "samples": len(cohort.expression),
        "classes": pd.Series(cohort.labels).nunique(),
        "genes": len(genes),
        "edges": len(edge_columns(cohort.network, genes)),
    }


def _describe_size(size: dict[str, int]) -> str:
    return (
        f"That leaves {counted(size['genes'], 'gene')} and {counted(size['edges'], 'edge')}, for "
        f"{size['samples']:,} samples in {size['classes']} classes."
    )


def _explain_empty_panel(cohort: Cohort, model: Model) -> PpiaError:
    solution = model.selector_.solution_
    if not solution.certified:
        return SolverError("The time limit ran out before any panel was found. Raise --time-limit.")
    prepared = model.prepare_.transform(cohort.expression)
    solver = model.selector_.build_solver(prepared, cohort.labels)
    return solver.empty_panel_error(solution.alpha, solution.C)


def _result(cohort: Cohort, model: Model, settings: dict[str, Any]) -> SelectResult:
    solution, biomarkers = model.selector_.solution_, model.biomarkers_
    biomarkers["highest_in"] = solution.classes[solution.panel.centres.argmax(axis=0)]
    features = pd.DataFrame(
        model.panel_.transform(model.prepare_.transform(cohort.expression)),
        cohort.expression.index,
        biomarkers["biomarker"],
    )
    size = _problem_size(cohort, model.genes_)
    record = result_record(
        "select",
        settings,
        cohort.record,
        objective=solution.objective,
        gap=solution.gap,
        certified=solution.certified,
        scope=solution.scope,
        alpha=solution.alpha,
        C=solution.C,
        calibration="data" if settings["alpha"] is None else "given",
        device=solution.device,
        device_reason=solution.device_reason,
        biomarkers=[
            {
                "genes": [row.gene_1, row.gene_2] if row.kind == "edge" else [row.gene_1],
                "weight": row.weight,
            }
            for row in biomarkers.itertuples()
        ],
        classes=solution.classes,
        inner_radii=solution.inner_radii,
        outer_radii=solution.outer_radii,
        size=size,
        preparation=model.prepare_.record_,
        background=_background(cohort, model),
    )
    notes = [*describe_training(cohort, model.prepare_), _describe_size(size)]
    return SelectResult(record, notes, cohort, model, biomarkers, features)


def _background(cohort: Cohort, model: Model) -> pd.Index:
    """The genes that could have been selected."""
    if model.selector_.features == "edges":
        return model.genes_[np.unique(edge_columns(cohort.network, model.genes_))]
    return model.genes_


def _files(result: SelectResult) -> dict[str, Content]:
    def by_sample(table: pd.DataFrame) -> pd.DataFrame:
        names = pd.DataFrame({"sample": table.index, "label": result.labels}, table.index)
        return pd.concat([names, table], axis=1)

    return {
        "biomarkers.tsv": result.biomarkers,
        "features.tsv": by_sample(result.features),
        "distances.tsv": by_sample(result.distances),
        MODEL_FILE: result.model.to_dict(),
    }
