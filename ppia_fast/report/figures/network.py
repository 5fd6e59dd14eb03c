"""A panel, or a list of pair rules, drawn as genes joined by their interactions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.collections import PatchCollection, PathCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Patch
from matplotlib.path import Path

from ppia_fast.report.figures import style
from ppia_fast.report.figures.checks import first_rows
from ppia_fast.report.figures.lettering import FONT_SIZE, shorten, text_width
from ppia_fast.report.figures.network_layout import GAP, ROW, Box, place_genes

NETWORK_ROWS = 60
_BOX_HEIGHT = 15
_BORDER = 6


@style.literal_text
def network_figure(
    biomarkers: pd.DataFrame,
    *,
    top: int | None = NETWORK_ROWS,
    colour_by: str = "highest_in",
    classes: Iterable[str] = (),
) -> Figure:
    """A line for each selected interaction, and a filled box for each gene selected by itself.

    Args:
        biomarkers: `gene_1` and `gene_2`, which is empty for a single gene, the most important
            first. A `weight` column sets the lines' thickness.
        top: How many rows to draw, or None for all.
        colour_by: The column of classes that colours each row, where the table has it.
        classes: All of the cohort's, so that each has the same colour as in other figures.
    """
    table = first_rows(biomarkers, top, ["gene_1", "gene_2"])
    ends = table[["gene_1", "gene_2"]].fillna("").astype(str).to_numpy()
    names = {gene: shorten(gene, 110) for gene in ends.ravel() if gene}
    is_edge = ends[:, 1] != ""
    widths = {gene: max(34, text_width(name) + 8) for gene, name in names.items()}
    boxes = place_genes(widths, map(tuple, ends[is_edge]), style.WIDTH)

    groups = table[colour_by].astype(str).tolist() if colour_by in table else [""] * len(table)
    palette = style.class_colours([*map(str, classes), *groups] if any(groups) else groups)
    colours = np.array([to_rgb(palette[group]) for group in groups])
    weights = (
        table["weight"].to_numpy(dtype=float) if "weight" in table else np.ones(len(table)) / 3
    )
    thickness = 0.8 + 3.2 * (weights / weights.max() if "weight" in table else weights)

    reach = max(box.right for box in boxes.values()) + GAP
    width, height = max(style.WIDTH, reach + _BORDER), max(box.y for box in boxes.values()) + ROW
    figure = Figure((width / 72, (height + _BORDER) / 72))
    foot = 0.0
    if 1 < len(palette) <= len(style.COLOURS):
        prefix = colour_by.replace("_", " ")
        shown = [(name, Patch(color=colour)) for name, colour in palette.items() if name in groups]
        foot = style.add_legend(figure, [(f"{prefix} {shorten(name)}", key) for name, key in shown])
    axes = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[], frame_on=False)
    left = (reach - GAP - width) / 2 if reach < width - GAP else -_BORDER
    axes.set(xlim=(left, left + width), ylim=(height + foot, -_BORDER))

    lines = [_line(boxes[first], boxes[second]) for first, second in ends[is_edge]]
    axes.add_collection(
        PathCollection(
            lines, facecolors="none", edgecolors=colours[is_edge], linewidths=thickness[is_edge]
        )
    )
    own = dict(zip(ends[~is_edge, 0], colours[~is_edge], strict=True))
    axes.add_collection(
        PatchCollection(
            map(_frame, boxes.values()),
            facecolors=[0.7 + 0.3 * own.get(gene, np.ones(3)) for gene in boxes],
            edgecolors=[own.get(gene, to_rgb(style.GREY)) for gene in boxes],
            linewidths=[1.4 if gene in own else 0.8 for gene in boxes],
        )
    )
    centred = {"ha": "center", "va": "baseline", "size": FONT_SIZE, "color": style.INK}
    for gene, box in boxes.items():
        axes.text(box.left + box.width / 2, box.y + FONT_SIZE / 2.8, names[gene], **centred)
    return figure


def _line(one: Box, other: Box) -> Path:
    """An S between two columns, or a bow beside one."""
    start, end = sorted([one, other], key=lambda box: box.left)
    if start.left == end.left:
        bend = start.right + min(GAP, 8 + abs(start.y - end.y) / 5)
        xs = [start.right, bend, bend, end.right]
    else:
        xs = [start.right, start.right + GAP / 2, end.left - GAP / 2, end.left]
    points = np.column_stack([xs, [start.y, start.y, end.y, end.y]])
    return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])


def _frame(box: Box) -> FancyBboxPatch:
    corner = box.left, box.y - _BOX_HEIGHT / 2
    return FancyBboxPatch(corner, box.width, _BOX_HEIGHT, "round,pad=0,rounding_size=5")
