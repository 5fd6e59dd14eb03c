"""What every workflow returns."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol


class Result(Protocol):
    @property
    def record(self) -> dict[str, Any]:
        """The content of `result.json`, which `--json` prints."""

    def summary(self) -> str:
        """What the command prints for a person."""


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns for a summary."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
