"""What every workflow returns."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol


class Result(Protocol):
    @property
    def record(self) -> dict[str, Any]:
        """The content of `result.json`, which `--json` prints."""

    def summary(self) -> str:
        """What the command prints for a person."""


def text_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, limit: int | None = None
) -> str:
    """Aligned columns for a summary. Rows past `limit` are only counted."""
    rows = list(rows)
    cells = [[str(cell) for cell in row] for row in (header, *rows[:limit])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    if hidden := len(rows) + 1 - len(cells):
        lines.append(f"  ... and {hidden:,} more")
    return "\n".join(lines)
