"""A workflow passes most keywords on, so it must catch the misspelt ones itself."""

import difflib
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from ppia_fast.errors import SettingsError
from ppia_fast.io import load_cohort


def keywords_of(function: Callable[..., Any]) -> set[str]:
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}


READING = keywords_of(load_cohort) - {"known_genes", "require_labels"}
"""The keywords of `load_cohort` that are the user's to give."""


def require_known(options: Iterable[str], known: set[str], workflow: Callable[..., Any]) -> None:
    """`known` are the keywords that `workflow` takes besides those in its signature."""
    if unknown := sorted(set(options) - known):
        similar = difflib.get_close_matches(unknown[0], known | keywords_of(workflow), n=1)
        advice = f" Did you mean {similar[0]!r}?" if similar else ""
        raise SettingsError(f"{workflow.__name__} has no option {unknown[0]!r}.{advice}")
