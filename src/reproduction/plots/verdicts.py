"""The effects behind verdicts, each with its interval."""

import math

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reproduction.claims.effects import CURVES_CROSS
from reproduction.claims.wording import Scale, datasets_of
from reproduction.specs.report import Looks

COLOURS = {"holds": "#117733", "fails": "#CC3311", "inconclusive": "#444444", "untested": "#999999"}
ROW_HEIGHT = 0.2  # inches
AXIS_HEIGHT = 0.55
TITLE_HEIGHT = 0.5
KEY = (
    "A tested claim holds if the whole 95% interval of its effect lies in the shaded part, unless "
    "the curves cross."
)


def _draw_measure(axes: Axes, rows: pd.DataFrame, scale: Scale, looks: Looks) -> None:
    names = []
    for place, row in enumerate(rows.itertuples()):
        colour = COLOURS[row.verdict]
        axes.plot([scale.of(row.low), scale.of(row.high)], [place, place], color=colour)
        axes.plot(scale.of(row.effect), place, "o", color=colour, markersize=4)
        beside = axes.get_yaxis_transform()
        label = f"{row.verdict} (curves cross)" if row.reason == CURVES_CROSS else row.verdict
        axes.text(1.01, place, label, color=colour, fontsize=8, va="center", transform=beside)
        names.append(f"{row.claim}: {datasets_of(row, looks)}")

    no_effect = scale.of(0)
    axes.axvline(no_effect, color="black", linewidth=0.6)
    bounds = [scale.of(bound) for bound in {*rows.above, *rows.below} if math.isfinite(bound)]
    ends = [no_effect, *bounds, *map(scale.of, rows.low), *map(scale.of, rows.high)]
    pad = 0.06 * (max(ends) - min(ends)) or 1
    left, right = min(ends) - pad, max(ends) + pad
    for place, row in enumerate(rows.itertuples()):
        end = scale.of(row.below) if math.isfinite(row.below) else right
        claimed = [scale.of(row.above), end]
        axes.fill_between(claimed, place - 0.5, place + 0.5, color="#DCEFDC", linewidth=0)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(xlim=(left, right), ylim=(len(names) - 0.5, -0.5), xlabel=scale.name)
    axes.xaxis.set_major_locator(MaxNLocator(6))


def effects(claims: pd.DataFrame, looks: Looks, width: float) -> Figure:
    """A panel for each measure, from rows of the ledger that were measured."""
    measures = claims.groupby("measure", sort=False)
    sizes = measures.size().tolist()
    height = ROW_HEIGHT * sum(sizes) + AXIS_HEIGHT * len(sizes) + TITLE_HEIGHT
    figure, grid = plt.subplots(
        len(sizes), figsize=(width, height), height_ratios=sizes, squeeze=False
    )
    for axes, (measure, rows) in zip(grid.flat, measures, strict=True):
        _draw_measure(axes, rows, Scale(measure), looks)
    grid[0, 0].set_title("\nThe effect behind each verdict")
    return figure
