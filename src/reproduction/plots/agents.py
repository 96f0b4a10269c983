"""Figures 13 to 15, which compare agents over several seeds."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reproduction.plots.curves import draw_returns, draw_runs, draw_seeds, label_axes
from reproduction.plots.styles import add_legend, styles_of
from reproduction.specs.report import Looks

GRID = 100  # points at which a learning curve is drawn
RETURNS = {"training_return": "Training return", "validation_return": "Validation return"}


def quality_and_return(
    rows: pd.DataFrame, returns: pd.DataFrame, unit: str, looks: Looks
) -> Figure:
    """Fig. 13 and 14: the paper's plot, and the return at each α."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(11.5, 4))
    styles = styles_of(rows, looks)
    title = looks.title(rows.dataset.iloc[0])
    draw_runs(left, rows, styles, looks)
    for method, own in rows.groupby("method"):
        draw_seeds(left, own.mean_cost, own, looks.of(method).colour)
    label_axes(left, rows, unit, f"{title}: each agent stops by itself")
    draw_returns(right, returns, styles)
    right.set(title=f"{title}: the return at equal α")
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
    """Fig. 15, with a row per α. A line is the mean of the seeds, and its band their range."""
    lines = training.alpha.nunique()
    figure, grid = plt.subplots(lines, 2, figsize=(11.5, 2.8 * lines + 1), squeeze=False)
    styles = styles_of(training, looks)
    title = looks.title(training.dataset.iloc[0])
    for panels, (alpha, priced) in zip(grid, training.groupby("alpha"), strict=True):
        for axes, (column, name) in zip(panels, RETURNS.items(), strict=True):
            for run, own in priced.groupby(["method", "surrogate"]):
                transitions, curves = _curves_by_seed(own, column, column == "training_return")
                x = transitions / 1000
                axes.plot(x, curves.mean(0), markevery=GRID // 8, **styles[run])
                low, high = curves.min(0), curves.max(0)
                axes.fill_between(x, low, high, color=styles[run]["color"], alpha=0.15, linewidth=0)
            axes.set(title=f"{title}, α = {alpha:g}", ylabel=f"{name} (nats)")
            axes.set(xlabel="Transitions (thousands)")
            axes.grid(alpha=0.2)
    add_legend(figure)
    return figure
