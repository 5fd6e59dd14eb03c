"""Where a network's genes go, so that no name covers another name or a line.

Each connected part is a tree that grows sideways from its best-connected gene, a column for each
step. An edge then joins genes of the same or of neighbouring columns, and runs between the names.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

_ONE_SIDED = 5  # A gene with more partners has them on both sides.
_ROWS_BETWEEN_PARTS = 0.5

Neighbours = Mapping[str, list[str]]


class Place(NamedTuple):
    """Counted from 0 at the top left. Genes in one column are at least a row apart."""

    column: int
    row: float


def place_genes(
    genes: Iterable[str], edges: Iterable[tuple[str, str]], columns: int
) -> dict[str, Place]:
    """The larger parts come first. A part that is too long for `columns` takes more."""
    neighbours: dict[str, list[str]] = {gene: [] for gene in genes}
    for first, second in edges:
        neighbours[first].append(second)
        neighbours[second].append(first)
    parts: list[dict[str, Place]] = []
    placed: set[str] = set()
    for root in sorted(neighbours, key=lambda gene: -len(neighbours[gene])):
        if root not in placed:
            parts.append(_lay_out_part(root, neighbours, columns))
            placed.update(parts[-1])
    return _pack(sorted(parts, key=len, reverse=True), columns)


def _lay_out_part(hub: str, neighbours: Neighbours, columns: int) -> dict[str, Place]:
    """Around the hub if that fits, and otherwise from whichever gene gives the narrowest tree."""
    part = _grow(hub, neighbours, is_two_sided=len(set(neighbours[hub])) > _ONE_SIDED)
    if _width(part) <= columns:
        return part
    trees = (_grow(root, neighbours, is_two_sided=False) for root in part)
    return min(trees, key=lambda tree: max(columns, _width(tree)))


def _width(part: dict[str, Place]) -> int:
    return 1 + max(place.column for place in part.values())


def _grow(root: str, neighbours: Neighbours, is_two_sided: bool) -> dict[str, Place]:
    right: set[str] = set()
    left: set[str] = set()
    for partner in neighbours[root]:
        if partner not in right and partner not in left:
            # Genes that are joined other than through the root stay on one side.
            side = left if is_two_sided and len(left) < len(right) else right
            side.update(_branches(partner, neighbours, barred={root}))
    places = _tree(_branches(root, neighbours, barred=left), direction=1)
    places |= _tree(_branches(root, neighbours, barred=right), direction=-1)
    first_column, first_row = map(min, zip(*places.values(), strict=True))
    return {gene: Place(c - first_column, r - first_row) for gene, (c, r) in places.items()}


def _branches(root: str, neighbours: Neighbours, barred: set[str]) -> dict[str, list[str]]:
    """Each gene's children in a breadth-first search, parents first."""
    children, queue, seen = {}, [root], {root, *barred}
    for gene in queue:
        children[gene] = [other for other in dict.fromkeys(neighbours[gene]) if other not in seen]
        seen.update(children[gene])
        queue += children[gene]
    return children


def _tree(children: dict[str, list[str]], direction: int) -> dict[str, Place]:
    rows: dict[str, int] = {}
    for gene in reversed(children):
        rows[gene] = sum(rows[child] for child in children[gene]) or 1
    places = {next(iter(children)): Place(0, 0)}
    for gene, offspring in children.items():
        top = places[gene].row - rows[gene] / 2
        for child in offspring:
            places[child] = Place(places[gene].column + direction, top + rows[child] / 2)
            top += rows[child]
    return places


def _pack(parts: list[dict[str, Place]], columns: int) -> dict[str, Place]:
    """Drop each part into the highest free place."""
    widths = list(map(_width, parts))
    floors = [0.0] * max(columns, *widths)
    places: dict[str, Place] = {}
    for part, width in zip(parts, widths, strict=True):
        top, left = min((max(floors[c : c + width]), c) for c in range(len(floors) - width + 1))
        height = 1 + max(place.row for place in part.values())
        floors[left : left + width] = [top + height + _ROWS_BETWEEN_PARTS] * width
        places |= {gene: Place(left + column, top + row) for gene, (column, row) in part.items()}
    return places
