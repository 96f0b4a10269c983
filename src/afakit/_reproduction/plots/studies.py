"""Figures that compare seeds, image sizes and peers."""

import math

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from afakit._reports.style import METRICS
from afakit._reproduction.plots.curves import add_legend, draw_curves, label_axes
from afakit._reproduction.specs.report import Looks

# Test accuracy by pixels bought, from the notebook that Covert et al. (2023) released.
PUBLISHED_GDFS = {"mnist28": {10: 0.8708, 20: 0.9443, 30: 0.9636, 50: 0.9736}}


def seeds(rows: pd.DataFrame, method: str, unit: str, looks: Looks) -> Figure:
    """Fig. D.7. The second panel enlarges the seeds, whose spread the baselines would hide."""
    figure, panels = plt.subplots(1, 2, figsize=(11.5, 4.4))
    agents = rows[rows.method == method]
    with_most_seeds = agents.groupby("surrogate").seed.nunique().idxmax()
    agents = agents[agents.surrogate == with_most_seeds]
    draw_curves(panels[0], rows[rows.method != method], looks)
    points = agents.groupby("alpha")[["mean_cost", "value"]]
    mean = points.mean()
    spread = points.std().fillna(0)
    look = looks.of(method)
    for axes, title in zip(panels, ("beside the baselines", "the seeds alone"), strict=True):
        axes.errorbar(
            mean.mean_cost,
            mean.value,
            spread.value,
            spread.mean_cost,
            color=look.colour,
            marker=look.marker,
            markersize=4.5,
            label=looks.label(method, with_most_seeds),
        )
        axes.plot(agents.mean_cost, agents.value, ".", color="black", markersize=3, zorder=3)
        axes.grid(alpha=0.2)
        label_axes(axes, rows, unit, f"{rows.dataset.iloc[0]}: {title}")
    panels[1].autoscale()
    add_legend(figure)
    return figure


def action_spaces(rows: pd.DataFrame, sizes: dict[str, int], looks: Looks) -> Figure:
    """Fig. D.8, with cost as a share of each image."""
    figure, (panels,) = plt.subplots(
        1, len(sizes), figsize=(11.5, 4.4), sharex=True, sharey=True, squeeze=False
    )
    for axes, (dataset, size) in zip(panels, sizes.items(), strict=True):
        own = rows[rows.dataset == dataset]
        draw_curves(axes, own.assign(mean_cost=100 * own.mean_cost / size), looks)
    for axes, (dataset, size) in zip(panels, sizes.items(), strict=True):
        label_axes(axes, rows, "% of the pixels", f"{dataset}: {size} pixels")
    add_legend(figure)
    return figure


def against_peers(rows: pd.DataFrame, units: dict[str, str], looks: Looks) -> Figure:
    columns = min(len(units), 3)
    lines = math.ceil(len(units) / columns)
    figure, grid = plt.subplots(lines, columns, figsize=(12, 3.2 * lines + 1.2), squeeze=False)
    for axes in grid.flat[len(units) :]:
        axes.set_axis_off()
    for axes, (dataset, unit) in zip(grid.flat, units.items(), strict=False):
        own = rows[rows.dataset == dataset]
        draw_curves(axes, own, looks)
        if published := PUBLISHED_GDFS.get(dataset):
            look = looks.of("gdfs")
            axes.plot(
                list(published),
                list(published.values()),
                look.marker,
                color=look.colour,
                markerfacecolor="white",
                label="GDFS, published",
                zorder=4,
            )
        label_axes(axes, own, unit, dataset)
        if unit == "pixels":  # the first few pixels would flatten the rest
            axes.set_ylim(max(own.value.min(), own.value.max() - 0.25), 1)
    add_legend(figure)
    return figure


def against_rounds(rows: pd.DataFrame, looks: Looks) -> Figure:
    """One budget, spent in more and more orders. Each limit on rounds is a data set of its own."""
    figure, axes = plt.subplots(figsize=(9, 4.6))
    # Each data set's point must stay apart from the others'.
    by_rounds = rows.assign(mean_cost=rows.max_rounds, point=rows.max_rounds)
    draw_curves(axes, by_rounds, looks)
    ticks = sorted(rows.max_rounds.unique())
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set(xlabel="Most orders per case", ylabel=METRICS[rows.metric.iloc[0]])
    add_legend(figure)
    return figure
