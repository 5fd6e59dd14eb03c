"""Where a network's genes go, so that no name covers another name or a line.

Each connected part is a tree that grows rightwards from its best-connected gene, with a column for
each step. An edge then joins genes of the same or of neighbouring columns, and runs between them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

ROW = 20.0
GAP = 30.0
_MARGIN = 10.0


@dataclass(frozen=True)
class Box:
    """A gene's place, in points from the top left. `y` is its middle."""

    left: float
    y: float
    width: float

    @property
    def right(self) -> float:
        return self.left + self.width


def place_genes(
    widths: Mapping[str, float], edges: Iterable[tuple[str, str]], page_width: float
) -> dict[str, Box]:
    """Lay out the genes of `widths`: the larger parts first, and otherwise in the order given."""
    neighbours: dict[str, list[str]] = {gene: [] for gene in widths}
    for first, second in edges:
        neighbours[first].append(second)
        neighbours[second].append(first)
    parts: list[dict[str, Box]] = []
    placed: set[str] = set()
    for root in sorted(widths, key=lambda gene: -len(neighbours[gene])):
        if root not in placed:
            parts.append(_tree(root, neighbours, widths))
            placed.update(parts[-1])
    return _pack(sorted(parts, key=len, reverse=True), page_width)


def _tree(
    root: str, neighbours: Mapping[str, list[str]], widths: Mapping[str, float]
) -> dict[str, Box]:
    depths, children, queue = {root: 0}, {}, [root]
    for gene in queue:
        children[gene] = [other for other in dict.fromkeys(neighbours[gene]) if other not in depths]
        depths.update(dict.fromkeys(children[gene], depths[gene] + 1))
        queue += children[gene]

    rows: dict[str, int] = {}
    for gene in reversed(queue):
        rows[gene] = sum(rows[child] for child in children[gene]) or 1
    column_widths = [0.0] * (depths[queue[-1]] + 1)
    for gene, depth in depths.items():
        column_widths[depth] = max(column_widths[depth], widths[gene])

    boxes = {root: Box(0, ROW * rows[root] / 2, column_widths[0])}
    for gene in queue:
        top = boxes[gene].y - ROW * rows[gene] / 2
        for child in children[gene]:
            height = ROW * rows[child]
            width = column_widths[depths[child]]
            boxes[child] = Box(boxes[gene].right + GAP, top + height / 2, width)
            top += height
    return boxes


def _pack(parts: list[dict[str, Box]], page_width: float) -> dict[str, Box]:
    """Drop each part into the highest free place."""
    boxes: dict[str, Box] = {}
    taken: list[tuple[float, float, float]] = []  # left, right and bottom
    for part in parts:
        width = max(box.right for box in part.values()) + GAP
        height = max(box.y for box in part.values()) + ROW / 2 + _MARGIN
        lefts = {0.0, *(right for _, right, _ in taken if right + width <= page_width)}
        top, left = min(
            (max((low for a, b, low in taken if a < x + width and x < b), default=0), x)
            for x in lefts
        )
        taken = [each for each in taken if not left <= each[0] < each[1] <= left + width]
        taken.append((left, left + width, top + height))
        for gene, box in part.items():
            boxes[gene] = replace(box, left=box.left + left, y=box.y + top)
    return boxes
