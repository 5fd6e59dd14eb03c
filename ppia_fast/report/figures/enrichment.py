"""Enriched gene sets."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ppia_fast.enrichment import COMPARED_P, SIGNIFICANT_Q
from ppia_fast.report.figures import style
from ppia_fast.report.figures.checks import first_rows
from ppia_fast.report.figures.lettering import shorten

_DASHES = ("-", "--", ":", "-.")


@style.literal_text
def enrichment_figure(enrichment: pd.DataFrame, *, top: int | None = 15) -> Figure:
    """A bar for each of one list's most enriched sets, coloured where it is significant.

    Args:
        enrichment: `set`, `p_value` and `q_value`, best first.
        top: How many rows to draw, or None for all.
    """
    table = first_rows(enrichment, top, ["set", "p_value", "q_value"])
    figure, axes = style.new_figure(style.WIDTH, 44 + style.ROW * len(table))
    colours = np.where(table["q_value"] <= SIGNIFICANT_Q, style.BLUE, style.GREY)
    axes.barh(np.arange(len(table)), -np.log10(table["p_value"]), 0.7, color=colours)
    style.name_rows(axes, list(table["set"]), width=370)
    axes.set_xlabel("\N{MINUS SIGN}log10 p")
    axes.locator_params(axis="x", nbins=8, steps=[1, 2, 5, 10])
    axes.grid(axis="x", color=style.FAINT)
    entries = [
        (f"significant (q \N{LESS-THAN OR EQUAL TO} {SIGNIFICANT_Q})", Patch(color=style.BLUE)),
        ("not significant", Patch(color=style.GREY)),
    ]
    style.add_legend(figure, entries)
    return figure


@style.literal_text
def p_value_figure(enrichment: pd.DataFrame) -> Figure:
    """Each list's p-values below 0.1, in order, from a table with `list` and `p_value`."""
    table = first_rows(enrichment, None, ["list", "p_value"])
    figure, axes = style.new_figure(style.WIDTH, 240)
    entries = []
    for number, (name, values) in enumerate(table.groupby("list", sort=False)["p_value"]):
        best = np.sort(values[values < COMPARED_P])
        turn, colour = divmod(number, len(style.COLOURS))
        [line] = axes.plot(
            np.arange(1, len(best) + 1),
            -np.log10(best),
            color=style.COLOURS[colour],
            linestyle=_DASHES[turn % len(_DASHES)],
            marker="o",
            markersize=2,
        )
        entries.append((f"{shorten(name)} ({len(best):,})", line))
    axes.set(xlabel="gene sets, best first", ylabel="\N{MINUS SIGN}log10 p", xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid(color=style.FAINT)
    style.add_legend(figure, entries)
    return figure
