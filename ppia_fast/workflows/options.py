"""Sort a workflow's keywords into those for the pipeline and those for the readers."""

from typing import Any

from ppia_fast.model import Model


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords for `Model.from_options`, and the rest, which are for `load_cohort`."""
    names = Model.option_names()
    return (
        {name: value for name, value in options.items() if name in names},
        {name: value for name, value in options.items() if name not in names},
    )


def pipeline_settings(model: Model) -> dict[str, Any]:
    """The settings in force in a model from `Model.from_options`, for `result.json`."""
    preparing, selecting = (
        model.get_params(deep=False)[step].get_params(deep=False)
        for step in ("prepare", "selector")
    )
    del selecting["network"]
    return {"transform": preparing.pop("method"), **preparing, **selecting}
