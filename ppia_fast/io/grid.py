"""Expression as a file lays it out, before anyone knows which way the samples run."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Axis = Literal["rows", "columns"]


@dataclass(frozen=True)
class Column:
    """A column of text. Headings can be empty or repeated, so columns are kept in lists."""

    heading: str
    cells: list[str]


@dataclass
class Grid:
    """The numbers of a table, with the text above and beside them."""

    name: str
    format: str
    values: np.ndarray
    headings: list[str]
    annotations: list[Column]
    """The columns that hold no measurements; one of them names the rows."""
    samples_in: Axis | None = None
    """Set where the format fixes it."""
    usual_samples_in: Axis | None = None
    """Used when no name settles the question."""
    metadata: list[Column] = field(default_factory=list)
    """What the file itself says about its samples."""
    owns_values: bool = False
    """False where the values may still belong to the caller, and so must be copied."""
    title_lines: list[int] = field(default_factory=list)
