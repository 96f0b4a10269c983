"""Figures 13 to 15, which compare agents over several seeds."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._reproduction.plots.curves import (
    add_legend,
    bars,
    draw_curves,
    label_axes,
    over_seeds,
    style,
)
from afakit._reproduction.specs.report import Looks

GRID = 100  # points at which a learning curve is drawn
SIDE_BY_SIDE = 0.6  # of the distance between two values of α


def _draw_seeds(axes: Axes, x: pd.Series, rows: pd.DataFrame, colour: str) -> None:
    axes.plot(x, rows.value, ".", color=colour, markersize=4, alpha=0.6)


def _draw_returns(axes: Axes, returns: pd.DataFrame, looks: Looks) -> None:
    alphas = sorted(returns.alpha.unique())
    runs = returns.groupby(["method", "surrogate"])
    for number, ((method, surrogate), own) in enumerate(runs):
        shift = SIDE_BY_SIDE * ((number + 0.5) / runs.ngroups - 0.5)
        drawn = style(looks, method, surrogate)
        drawn.update(linestyle="none", label=None)
        for alpha, priced in own.groupby("alpha"):
            place = alphas.index(alpha) + shift
            point = over_seeds(priced)
            axes.errorbar([place] * len(point), point.value, bars(point), elinewidth=0.6, **drawn)
            _draw_seeds(axes, pd.Series([place] * len(priced)), priced, drawn["color"])
    axes.set_xticks(range(len(alphas)), [f"{alpha:g}" for alpha in alphas])
    axes.set(xlabel="α", ylabel="Test return (nats)", title="The objective: -loss - α × cost")
    axes.grid(axis="y", alpha=0.2)


def quality_and_return(
    rows: pd.DataFrame, returns: pd.DataFrame, unit: str, looks: Looks
) -> Figure:
    """Fig. 13 and 14: the paper's plot, and the return at each α."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(12.5, 4.6))
    draw_curves(left, rows, looks)
    for method, own in rows.groupby("method"):
        _draw_seeds(left, own.mean_cost, own, looks.of(method).colour)
    label_axes(left, rows, unit, f"{rows.dataset.iloc[0]}: each agent stops by itself")
    _draw_returns(right, returns, looks)
    add_legend(figure)
    return figure


def _curves_by_seed(
    updates: pd.DataFrame, column: str, smooth: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The transitions, and the (seeds, transitions) values of one method at one α."""
    updates = updates.dropna(subset=column)
    grid = np.linspace(updates.transitions.min(), updates.transitions.max(), GRID)
    curves = []
    for _, run in updates.groupby(["seed", "fold"]):
        values = run[column]
        if smooth:
            values = values.rolling(len(run) // 50 + 1, min_periods=1, center=True).mean()
        curves.append(np.interp(grid, run.transitions, values))
    return grid, np.array(curves)


def learning_curves(training: pd.DataFrame, looks: Looks) -> Figure:
    """Fig. 15, with a column per α. A line is the mean of the seeds, and its band their range."""
    lines = {"training_return": "Training return", "validation_return": "Validation return"}
    figure, grid = plt.subplots(
        2, training.alpha.nunique(), figsize=(12.5, 6.8), sharex=True, squeeze=False
    )
    for panels, (alpha, priced) in zip(grid.T, training.groupby("alpha"), strict=True):
        for axes, (column, name) in zip(panels, lines.items(), strict=True):
            for (method, surrogate), own in priced.groupby(["method", "surrogate"]):
                transitions, curves = _curves_by_seed(own, column, column == "training_return")
                drawn = style(looks, method, surrogate)
                x = transitions / 1000
                axes.plot(x, curves.mean(0), markevery=GRID // 8, **drawn)
                low, high = curves.min(0), curves.max(0)
                axes.fill_between(x, low, high, color=drawn["color"], alpha=0.15, linewidth=0)
            axes.set(ylabel=f"{name} (nats)")
            axes.grid(alpha=0.2)
        panels[0].set(title=f"α = {alpha:g}")
        panels[1].set(xlabel="Transitions (thousands)")
    add_legend(figure)
    return figure
