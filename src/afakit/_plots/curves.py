"""Quality against cost."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._plots.report import Z95
from afakit._plots.style import METRICS, label, look


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """One method's points, with 95% margins that cover both test cases and seeds."""
    # A tuned stop may choose another cap for each seed, and is still the same point.
    setting = [rows.alpha.fillna(-1), rows.point, rows.budget.where(rows.budget_kind != "soft", -1)]
    points = rows.assign(squared_error=rows.standard_error**2).groupby(setting)
    between_seeds = (points.value.var() / points.size()).fillna(0)
    margin = Z95 * np.sqrt(points.squared_error.mean() + between_seeds)
    return points[["mean_cost", "value"]].mean().assign(margin=margin).sort_values("mean_cost")


def draw_curves(axes: Axes, rows: pd.DataFrame) -> None:
    for (method, surrogate), own in rows.groupby(["method", "surrogate"]):
        points, (_, colour, marker) = over_seeds(own), look(method)
        name = label(method, surrogate)
        if (own.budget_kind == "all").all():
            axes.axhline(points.value.iloc[0], color=colour, linestyle=":", linewidth=1, label=name)
            continue
        flow = surrogate == "acflow"
        axes.errorbar(
            points.mean_cost,
            points.value,
            points.margin,
            label=name,
            color=colour,
            marker=marker,
            markersize=4.5,
            markerfacecolor="white" if flow else colour,
            linestyle="--" if flow else "-",
            linewidth=1.2,
            elinewidth=0.6,
        )
    axes.grid(alpha=0.2)


def add_legend(figure: Figure) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries.update(zip(names, handles, strict=True))
    figure.legend(entries.values(), entries.keys(), loc="outside right center", fontsize=8)


def quality_against_cost(rows: pd.DataFrame, unit: str = "features") -> Figure:
    """One data set's headline metric. Hard and soft budgets are different results: a panel each."""
    figure, panels = plt.subplots(1, 2, figsize=(11, 4.2), sharey=True)
    titles = {"hard": "Hard budget: a cap on every case", "soft": "Soft budget: the policy stops"}
    for axes, (kind, title) in zip(panels, titles.items(), strict=True):
        draw_curves(axes, rows[rows.budget_kind.isin([kind, "all"])])
        axes.set(title=title, xlabel=f"Mean cost per case ({unit})", xlim=(0, None))
    panels[0].set_ylabel(METRICS[rows.metric.iloc[0]])
    figure.suptitle(rows.dataset.iloc[0], x=0.01, ha="left", fontweight="bold")
    add_legend(figure)
    return figure


def training_curves(training: pd.DataFrame) -> Figure:
    """Fig. 15: the mean return of the episodes played, smoothed over a tenth of the run."""
    figure, axes = plt.subplots(figsize=(9, 4.2))
    played = training.dropna(subset="training_return")
    for (method, surrogate), own in played.groupby(["method", "surrogate"]):
        first_seed = own[own.seed == own.seed.min()].drop_duplicates("transitions")
        smooth = first_seed.training_return.rolling(len(first_seed) // 10 + 1, min_periods=1).mean()
        name, dashes = label(method, surrogate), "--" if surrogate == "acflow" else "-"
        axes.plot(
            first_seed.transitions / 1000, smooth, dashes, label=name, color=look(method).colour
        )
    axes.set(xlabel="Transitions (thousands)", ylabel="Training return, without shaping")
    axes.grid(alpha=0.2)
    add_legend(figure)
    return figure
