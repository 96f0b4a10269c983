"""Quality against cost."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import FillStyleType

from afakit._reports.style import METRICS, Z95
from afakit._reproduction.claims.intervals import seed_margin
from afakit._reproduction.results.report import RUN
from afakit._reproduction.specs.fitting import AUTO, NONE
from afakit._reproduction.specs.report import Looks

# A colour and a marker are a method. A line and a filling are a surrogate.
STROKES: dict[str, tuple[str | tuple[int, tuple[int, ...]], FillStyleType]] = {
    NONE: ("-", "full"),
    AUTO: ("-", "full"),
    "acflow": ("-", "full"),
    "partial_vae": ("-.", "bottom"),
    "categorical_mixture": ("--", "none"),
    "gaussian_mixture": (":", "left"),
    "image_mixture": ((0, (7, 2)), "right"),
}
OTHER_STROKE: tuple[tuple[int, tuple[int, ...]], FillStyleType] = ((0, (3, 1, 1, 1, 1, 1)), "top")
TITLES = ("hard budgets, and agents", "every policy stops by itself")
RANGES = {"accuracy": (0, 1), "f1": (0, 1), "rmse": (0, math.inf)}


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """One method's points, each with a 95% interval that covers both test cases and seeds."""
    # A tuned stop may choose another cap for each seed, and is still the same point.
    cap = rows.budget.where(rows.budget_kind != "soft", -1)
    setting = [rows.alpha.fillna(-1), rows.point, cap]
    groups = rows.assign(squared_error=rows.standard_error**2).groupby(setting)
    points = groups[["mean_cost", "value"]].mean()
    margin = np.hypot(Z95 * np.sqrt(groups.squared_error.mean()), groups.value.agg(seed_margin))
    lowest, highest = RANGES.get(rows.metric.iloc[0], (-math.inf, math.inf))
    points["below"] = np.minimum(margin, points.value - lowest)
    points["above"] = np.minimum(margin, highest - points.value)
    return points.sort_values("mean_cost")


def bars(points: pd.DataFrame) -> np.ndarray:
    """The intervals of `over_seeds`, as Matplotlib takes them."""
    return points[["below", "above"]].to_numpy().T


def style(looks: Looks, method: str, surrogate: str) -> dict[str, Any]:
    look = looks.of(method)
    linestyle, fillstyle = STROKES.get(surrogate, OTHER_STROKE)
    return {
        "label": looks.label(method, surrogate),
        "color": look.colour,
        "marker": look.marker,
        "markersize": 5,
        "fillstyle": fillstyle,
        "linestyle": linestyle,
        "linewidth": 1.2,
    }


def draw_curves(axes: Axes, rows: pd.DataFrame, looks: Looks) -> None:
    for (method, surrogate), own in rows.groupby(["method", "surrogate"]):
        points = over_seeds(own)
        if (own.budget_kind == "all").all():  # one level, and one name whatever its surrogate
            look = looks.of(method)
            level = points.value.iloc[0]
            axes.axhline(level, color=look.colour, linestyle=":", linewidth=1, label=look.label)
            continue
        drawn = style(looks, method, surrogate)
        axes.errorbar(points.mean_cost, points.value, bars(points), elinewidth=0.6, **drawn)
    axes.grid(alpha=0.2)


def as_in_the_paper(rows: pd.DataFrame) -> pd.DataFrame:
    """A run's hard budgets, or for an agent, which has none, the points where it stops."""
    is_soft = rows.budget_kind == "soft"
    has_only_soft = is_soft.groupby([rows[column] for column in RUN]).transform("all")
    return rows[~is_soft | has_only_soft]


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
    """A row per data set: the paper's comparison, and one in which every policy may stop."""
    size = (11.5, 3.1 * len(units) + 1.2)
    figure, grid = plt.subplots(
        len(units), 2, figsize=size, sharex="row", sharey="row", squeeze=False
    )
    for panels, (dataset, unit) in zip(grid, units.items(), strict=True):
        own = rows[rows.dataset == dataset]
        draw_curves(panels[0], as_in_the_paper(own), looks)
        draw_curves(panels[1], own[own.budget_kind != "hard"], looks)
        for axes, title in zip(panels, TITLES, strict=True):
            label_axes(axes, own, unit, f"{dataset}: {title}")
    add_legend(figure)
    return figure


def one_panel(rows: pd.DataFrame, unit: str, title: str, looks: Looks) -> Figure:
    figure, axes = plt.subplots(figsize=(9, 4.6))
    draw_curves(axes, rows, looks)
    label_axes(axes, rows, unit, f"{rows.dataset.iloc[0]}: {title}")
    add_legend(figure)
    return figure
