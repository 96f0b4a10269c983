"""Plots of quality against cost: for each run, the mean of its seeds' curves and their range."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from afakit._reports.style import METRICS
from reproduction.specs.report import Looks

WIDTH = 9.0  # inches. All figures share it, so that their text has one size on a page
AXIS_NAMES = METRICS | {"auroc": "Test AUROC"}
DASHES = ("-", "--", "-.", ":", (0, (3, 1, 1, 1, 1, 1)))

Style = dict[str, Any]  # Matplotlib's arguments for a line


def at_shared_costs(curves: Sequence[pd.Series]) -> tuple[np.ndarray, np.ndarray]:
    """The x at which any curve has a point, and (curves, x) values. No curve is extended."""
    x = np.unique(np.concatenate([curve.index for curve in curves]))
    first = max(curve.index.min() for curve in curves)
    last = min(curve.index.max() for curve in curves)
    x = x[(first <= x) & (x <= last)]
    return x, np.array([np.interp(x, curve.index, curve) for curve in curves])


class Band(NamedTuple):
    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, curves: Sequence[pd.Series]) -> "Band":
        """The seeds' curves, read at equal x with straight lines between points, as in the ledger.

        An agent's cost at one α differs between seeds. A mean at equal α would mix cheap runs with
        expensive ones, and fall below a curve that bends.
        """
        x, values = at_shared_costs(curves)
        return cls(x, values.mean(0), values.min(0), values.max(0))


def style_of(method: str, looks: Looks) -> Style:
    look = looks.of(method)
    return {"label": look.label, "color": look.colour, "marker": look.marker}


def draw_seeds(
    axes: Axes, rows: pd.DataFrame, style: Style, x: str = "mean_cost", y: str = "value"
) -> None:
    """One run. Each seed's own curve is drawn faintly, so it shows beyond the band too."""
    curves = [own.groupby(x)[y].mean() for _, own in rows.groupby("seed")]
    band = Band.of(curves)
    if len(curves) > 1:
        faint: Style = style | {"label": None, "alpha": 0.4, "linewidth": 0.5, "markersize": 3.5}
        for curve in curves:
            axes.plot(curve.index, curve, markeredgewidth=0.5, **faint)
        axes.fill_between(band.x, band.low, band.high, color=style["color"], alpha=0.18, lw=0)
    # The bends of a mean are not points at which anything was measured.
    marked: list[int] | None = [] if len(curves) > 1 and len(band.x) > 1 else None
    size = 9 if style["marker"] == "*" else 4.5
    layer = 3 - len(axes.lines) / 1000  # a figure's first method is its subject, and lies on top
    axes.plot(band.x, band.mean, lw=1.8, markersize=size, markevery=marked, zorder=layer, **style)


def draw_runs(axes: Axes, rows: pd.DataFrame, looks: Looks) -> None:
    """On one data set. A method that is there on several surrogates has a dash for each."""
    for method, runs in rows.groupby("method", sort=False):
        style = style_of(method, looks)
        if (runs.budget_kind == "all").all():
            axes.axhline(runs.value.mean(), ls=":", color=style["color"], label=style["label"])
            continue
        for number, (surrogate, own) in enumerate(runs.groupby("surrogate", sort=False)):
            if len(own) < len(runs):
                dashes = DASHES[number % len(DASHES)]
                style |= {"label": looks.label(method, surrogate), "linestyle": dashes}
            draw_seeds(axes, own, style)


def label_axes(axes: Axes, rows: pd.DataFrame, unit: str, title: str) -> None:
    """Call it after drawing."""
    metric = AXIS_NAMES.get(rows.metric.iloc[0], rows.metric.iloc[0])
    if rows.metric.iloc[0] == "rmse":
        metric += " (target's unit)" if rows.task.iloc[0] == "regression" else " (range 0 to 1)"
    axes.set(title=title, xlabel=f"Mean cost ({unit})", ylabel=metric)
    axes.set_xlim(left=0)
    axes.locator_params("x", nbins=6, integer=True, steps=[1, 2, 5, 10])


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """In rows of up to three."""
    columns = 2 if count == 4 else min(count, 3)
    lines = math.ceil(count / columns)
    height = 4.0 if lines == 1 else 2.9 * lines + 0.5
    figure, grid = plt.subplots(lines, columns, figsize=(WIDTH, height), squeeze=False)
    for axes in grid.flat:
        axes.grid(alpha=0.2)
    for unused in grid.flat[count:]:
        unused.remove()
    return figure, list(grid.flat[:count])


def add_legend(figure: Figure) -> None:
    """One for all panels: beside a single one, and below several."""
    entries: dict[str, Line2D] = {}
    for axes in figure.axes:
        for line in axes.lines:
            if not (label := str(line.get_label())).startswith("_"):
                entries[label] = line
    if len(figure.axes) == 1:
        place: Style = {"loc": "outside right center"}
    else:
        fitting = max(int(13 * WIDTH) // (max(map(len, entries)) + 6), 1)
        lines = math.ceil(len(entries) / fitting)
        place = {"loc": "outside lower center", "ncols": math.ceil(len(entries) / lines)}
    figure.legend(entries.values(), entries.keys(), handlelength=2.6, **place)


def quality_against_cost(
    parts: Mapping[str, pd.DataFrame], units: Mapping[str, str], looks: Looks
) -> Figure:
    """``parts`` has each panel's rows, all of one data set, by its title. It has no legend."""
    figure, grid = panels(len(parts))
    for axes, (title, rows) in zip(grid, parts.items(), strict=True):
        draw_runs(axes, rows, looks)
        label_axes(axes, rows, units[rows.dataset.iloc[0]], title)
    return figure
