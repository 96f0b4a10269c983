"""Quality against cost."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._reports.style import METRICS, Z95
from afakit._reproduction.specs.report import Looks

LINES = {"acflow": "--", "partial_vae": "-."}  # a colour is a method, and a line a surrogate
TITLES = {"hard": "hard budget (a cap on every case)", "soft": "soft budget (the policy stops)"}


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """One method's points, with 95% margins that cover both test cases and seeds."""
    # A tuned stop may choose another cap for each seed, and is still the same point.
    cap = rows.budget.where(rows.budget_kind != "soft", -1)
    setting = [rows.alpha.fillna(-1), rows.point, cap]
    points = rows.assign(squared_error=rows.standard_error**2).groupby(setting)
    between_seeds = (points.value.var() / points.size()).fillna(0)
    margin = Z95 * np.sqrt(points.squared_error.mean() + between_seeds)
    return points[["mean_cost", "value"]].mean().assign(margin=margin).sort_values("mean_cost")


def draw_curves(axes: Axes, rows: pd.DataFrame, looks: Looks) -> None:
    for (method, surrogate), own in rows.groupby(["method", "surrogate"]):
        points = over_seeds(own)
        look = looks.of(method)
        name = looks.label(method, surrogate)
        if (own.budget_kind == "all").all():
            level = points.value.iloc[0]
            axes.axhline(level, color=look.colour, linestyle=":", linewidth=1, label=name)
            continue
        linestyle = "-" if method == "eddi" else LINES.get(surrogate, "-")  # EDDI has only one
        axes.errorbar(
            points.mean_cost,
            points.value,
            points.margin,
            label=name,
            color=look.colour,
            marker=look.marker,
            markersize=4.5,
            markerfacecolor=look.colour if linestyle == "-" else "white",
            linestyle=linestyle,
            linewidth=1.2,
            elinewidth=0.6,
        )
    axes.grid(alpha=0.2)


def add_legend(figure: Figure) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries.update(zip(names, handles, strict=True))
    figure.legend(
        entries.values(), entries.keys(), loc="outside right center", fontsize=8, handlelength=3.5
    )


def label_axes(axes: Axes, rows: pd.DataFrame, unit: str, title: str = "") -> None:
    metric = METRICS[rows.metric.iloc[0]]
    if rows.metric.iloc[0] == "rmse":
        metric += " (target's unit)" if rows.task.iloc[0] == "regression" else " (range 0 to 1)"
    axes.set(title=title, xlabel=f"Mean cost per case ({unit})", ylabel=metric)
    axes.set_xlim(0, max(axes.get_xlim()[1], 1.04 * axes.dataLim.x1))


def quality_against_cost(rows: pd.DataFrame, units: dict[str, str], looks: Looks) -> Figure:
    """A row per data set. Hard and soft budgets are different results, and get a panel each."""
    size = (11.5, 3.1 * len(units) + 1.2)
    figure, grid = plt.subplots(
        len(units), 2, figsize=size, sharex="row", sharey="row", squeeze=False
    )
    for panels, (dataset, unit) in zip(grid, units.items(), strict=True):
        own = rows[rows.dataset == dataset]
        for axes, kind in zip(panels, TITLES, strict=True):
            draw_curves(axes, own[own.budget_kind.isin([kind, "all"])], looks)
        for axes, title in zip(panels, TITLES.values(), strict=True):
            label_axes(axes, own, unit, f"{dataset}: {title}")
    add_legend(figure)
    return figure


def one_panel(rows: pd.DataFrame, unit: str, title: str, looks: Looks) -> Figure:
    figure, axes = plt.subplots(figsize=(9, 4.6))
    draw_curves(axes, rows, looks)
    label_axes(axes, rows, unit, f"{rows.dataset.iloc[0]}: {title}")
    add_legend(figure)
    return figure


def training_curves(training: pd.DataFrame, looks: Looks) -> Figure:
    """Fig. 15, a panel per α: the mean return of the episodes played, and its spread."""
    played = training.dropna(subset="training_return")
    figure, (panels,) = plt.subplots(1, played.alpha.nunique(), figsize=(11.5, 4.4), squeeze=False)
    for axes, (alpha, priced) in zip(panels, played.groupby("alpha"), strict=True):
        for (method, surrogate), own in priced.groupby(["method", "surrogate"]):
            first_seed = own[own.seed == own.seed.min()]
            window = first_seed.training_return.rolling(len(first_seed) // 10 + 2, 1, center=True)
            x = first_seed.transitions / 1000
            mean = window.mean()
            margin = Z95 * window.sem()
            colour = looks.of(method).colour
            name = looks.label(method, surrogate)
            axes.plot(x, mean, LINES.get(surrogate, "-"), label=name, color=colour)
            axes.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.15, lw=0)
        axes.set(title=f"α = {alpha:g}", xlabel="Transitions (thousands)")
        axes.set(ylabel="Training return without shaping (nats)")
        axes.grid(alpha=0.2)
    add_legend(figure)
    return figure
