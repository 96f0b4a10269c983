"""Plots of quality against cost, with each run's colour, marker and line."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import FillStyleType

from afakit._reports.style import METRICS
from afakit._stats.standard_errors import Z95, t_margin
from reproduction.specs.fitting import AUTO, NONE
from reproduction.specs.report import Looks

Style = dict[str, Any]  # Matplotlib's arguments for a line
Styles = dict[tuple[str, str], Style]  # by method and surrogate
Stroke = tuple[str | tuple[int, tuple[int, ...]], FillStyleType]

MIXTURE = "mixture"  # stands for whichever kind each data set has
SOLID: Stroke = ("-", "full")
DASHED: Stroke = ("--", "none")
DOTTED: Stroke = (":", "left")
# A colour and a marker are a method. A line and a filling tell its surrogates apart.
STROKES: dict[str, Stroke] = {
    NONE: SOLID,
    AUTO: SOLID,
    "acflow": SOLID,
    "partial_vae": ("-.", "bottom"),
    MIXTURE: DASHED,
    "categorical_mixture": DASHED,
    "gaussian_mixture": DOTTED,
    "image_mixture": ("-.", "right"),
}
OTHER_STROKE: Stroke = ((0, (3, 1, 1, 1, 1, 1)), "top")


def stroked(style: Style, stroke: Stroke) -> Style:
    linestyle, fillstyle = stroke
    return style | {"linestyle": linestyle, "fillstyle": fillstyle}


def _kinds(rows: pd.DataFrame) -> dict[str, str]:
    """Of one method's surrogates. Mixtures share a legend entry unless two meet on a data set."""
    mixtures = rows[rows.surrogate.str.endswith(f"_{MIXTURE}")]
    meet = (mixtures.groupby("dataset").surrogate.nunique() > 1).any()
    shared = set() if meet else set(mixtures.surrogate)
    return {name: MIXTURE if name in shared else name for name in rows.surrogate}


def styles_of(rows: pd.DataFrame, looks: Looks, *, plain: bool = False) -> Styles:
    """For a whole figure. ``plain`` labels name a surrogate only where a method has several."""
    styles = {}
    for method, own in rows.groupby("method"):
        look = looks.of(method)
        kinds = _kinds(own)
        has_several = len(set(kinds.values())) > 1
        for surrogate, kind in kinds.items():
            remark = MIXTURE if kind == MIXTURE else looks.surrogates.get(surrogate)
            style = {
                "label": looks.label_with(method, remark if has_several or not plain else None),
                "color": look.colour,
                "marker": look.marker,
                "markersize": 7 if look.marker == "*" else 5,
                "linewidth": 1.2,
            }
            stroke = STROKES.get(kind, OTHER_STROKE) if has_several else SOLID
            styles[method, surrogate] = stroked(style, stroke)
    return styles


def draw_level(axes: Axes, level: float, method: str, looks: Looks) -> None:
    """For a method that buys everything. It has one name, whatever its surrogate."""
    look = looks.of(method)
    axes.axhline(level, color=look.colour, linestyle=":", linewidth=1, label=look.label)


def add_legend(figure: Figure) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries.update(zip(names, handles, strict=True))
    figure.legend(
        entries.values(), entries.keys(), loc="outside right center", fontsize=8, handlelength=3.5
    )


AXIS_NAMES = METRICS | {"auroc": "Test AUROC"}
RANGES = {
    "accuracy": (0, 1),
    "f1": (0, 1),
    "auroc": (0, 1),
    "adaptivity": (0, 1),
    "rmse": (0, math.inf),
}
# As shares of the axis: between two bars at one cost, and across all of them.
NUDGE, MAX_NUDGE = 0.009, 0.035

Curve = tuple[pd.DataFrame, Style]  # the points of `over_seeds`, and their look


def range_of(rows: pd.DataFrame) -> tuple[float, float]:
    return RANGES.get(rows.metric.iloc[0], (-math.inf, math.inf))


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """One method's points, each with a 95% interval that covers both test cases and seeds."""
    setting = [rows.alpha.fillna(-1), rows.point]
    # An agent may be trained under several caps. A tuned stop has one, which differs by seed.
    cap = rows.groupby([rows.seed, *setting]).budget.rank(method="first")
    groups = rows.assign(squared_error=rows.standard_error**2).groupby([*setting, cap])
    points = groups[["mean_cost", "value"]].mean()
    margin = np.hypot(Z95 * np.sqrt(groups.squared_error.mean()), groups.value.agg(t_margin))
    lowest, highest = range_of(rows)
    points["below"] = np.minimum(margin, points.value - lowest)
    points["above"] = np.minimum(margin, highest - points.value)
    return points.sort_values("mean_cost")


def _draw_points(axes: Axes, x: np.ndarray, points: pd.DataFrame, style: Style) -> None:
    bars = points[["below", "above"]].to_numpy().T.clip(min=0)
    axes.errorbar(x, points.value, bars, elinewidth=0.7, **style)


def _crowds(points: pd.DataFrame) -> list[np.ndarray]:
    """The positions of the points whose bars would cover each other, cost by cost."""
    low, high = (points.value - points.below).to_numpy(), (points.value + points.above).to_numpy()
    spot = (points.mean_cost / max(points.mean_cost.max(), 1e-9)).round(3).to_numpy()
    covers = (spot[:, None] == spot) & (low[:, None] <= high) & (high[:, None] >= low)
    is_covered = covers.sum(1) > 1  # by more than itself
    return [np.flatnonzero(is_covered & (spot == one)) for one in np.unique(spot[is_covered])]


def _nudged(points: pd.DataFrame) -> np.ndarray:
    """Each point's cost, moved a little where one bar would hide another."""
    costs = points.mean_cost.to_numpy(float, copy=True)
    width = costs.max()
    crowds = _crowds(points)
    centres = [costs[crowd].mean() for crowd in crowds]
    room = min(MAX_NUDGE * width, 0.6 * np.diff(centres).min(initial=math.inf))
    for crowd, centre in zip(crowds, centres, strict=True):
        spread = min(NUDGE * width * (len(crowd) - 1), room)
        first = max(centre - spread / 2, 0)
        costs[crowd] = np.linspace(first, first + spread, len(crowd))
    return costs


def draw_curves(axes: Axes, curves: Sequence[Curve]) -> None:
    axes.grid(alpha=0.2)
    if not curves:
        return
    costs = _nudged(pd.concat([points for points, _ in curves], ignore_index=True))
    ends = np.cumsum([len(points) for points, _ in curves])
    for x, (points, style) in zip(np.split(costs, ends[:-1]), curves, strict=True):
        _draw_points(axes, x, points, style)


def draw_runs(
    axes: Axes, rows: pd.DataFrame, styles: Styles, looks: Looks, more: Sequence[Curve] = ()
) -> None:
    """A curve for each method and surrogate, on one data set."""
    curves = []
    for run, own in rows.groupby(["method", "surrogate"], sort=False):
        if (own.budget_kind == "all").all():
            draw_level(axes, own.value.mean(), run[0], looks)
        else:
            curves.append((over_seeds(own), styles[run]))
    draw_curves(axes, [*curves, *more])


def label_axes(axes: Axes, rows: pd.DataFrame, unit: str, title: str = "") -> None:
    """Call it after drawing."""
    metric = AXIS_NAMES.get(rows.metric.iloc[0], rows.metric.iloc[0])
    if rows.metric.iloc[0] == "rmse":
        metric += " (target's unit)" if rows.task.iloc[0] == "regression" else " (range 0 to 1)"
    axes.set(title=title, xlabel=f"Mean cost per case ({unit})", ylabel=metric)
    axes.set_xlim(0, max(axes.get_xlim()[1], 1.04 * axes.dataLim.x1))


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """In rows of up to three, with room for a legend."""
    columns = 2 if count == 4 else min(count, 3)
    lines = math.ceil(count / columns)
    size = (6.4 + 1.9 * columns, 4.0 if count == 1 else 3.2 * lines)
    figure, grid = plt.subplots(lines, columns, figsize=size, squeeze=False)
    for unused in grid.flat[count:]:
        unused.remove()
    return figure, list(grid.flat[:count])


def quality_against_cost(
    rows: pd.DataFrame, units: dict[str, str], looks: Looks, styles: Styles | None = None
) -> Figure:
    """A panel for each data set."""
    styles = styles or styles_of(rows, looks)
    figure, grid = panels(len(units))
    for axes, (dataset, unit) in zip(grid, units.items(), strict=True):
        own = rows[rows.dataset == dataset]
        draw_runs(axes, own, styles, looks)
        label_axes(axes, own, unit, looks.title(dataset))
    add_legend(figure)
    return figure
