"""Plots that compare agents, orders, seeds, image sizes, peers, rounds and thresholds."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reproduction.figures.curves import (
    DASHED,
    SOLID,
    add_legend,
    as_in_the_paper,
    draw_curves,
    draw_returns,
    draw_runs,
    draw_seeds,
    label_axes,
    over_seeds,
    panels,
    quality_against_cost,
    range_of,
    stroked,
    styles_of,
)
from reproduction.results import Report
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
    for pair, (alpha, priced) in zip(grid, training.groupby("alpha"), strict=True):
        for axes, (column, name) in zip(pair, RETURNS.items(), strict=True):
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


# Test accuracy by pixels bought, from the notebook that Covert et al. (2023) released.
PUBLISHED_GDFS = {"mnist28": {10: 0.8708, 20: 0.9443, 30: 0.9636, 50: 0.9736}}
SECOND_SURROGATE = {"color": "#44AA99", "marker": "s"}  # in Fig. D.8, where lines tell sizes apart


def static_and_dynamic(
    rows: pd.DataFrame, static: str, units: dict[str, str], looks: Looks
) -> Figure:
    """Fig. 16. The ``static`` method has the colour of the dynamic policy on its surrogate."""
    styles = styles_of(rows, looks)
    for (method, surrogate), dynamic in list(styles.items()):
        if method != static and (static, surrogate) in styles:
            dashed = stroked(styles[static, surrogate], DASHED)
            styles[static, surrogate] = dashed | {key: dynamic[key] for key in ("color", "marker")}
    return quality_against_cost(rows, units, looks, styles)


def seeds(rows: pd.DataFrame, method: str, unit: str, looks: Looks) -> Figure:
    """Fig. D.7. The second panel enlarges the seeds, whose spread the baselines would hide."""
    figure, (beside, alone) = plt.subplots(1, 2, figsize=(11.5, 4))
    styles = styles_of(rows, looks)
    agents = rows[rows.method == method]
    points = agents.groupby("alpha")[["mean_cost", "value"]]
    mean = points.mean()
    spread = points.std().fillna(0)
    lowest, highest = range_of(rows)
    vertical = np.minimum([spread.value] * 2, [mean.value - lowest, highest - mean.value])
    horizontal = [np.minimum(spread.mean_cost, mean.mean_cost), spread.mean_cost]
    style = styles[method, agents.surrogate.iloc[0]]
    for axes in (beside, alone):
        axes.errorbar(mean.mean_cost, mean.value, vertical, horizontal, **style)
        axes.plot(agents.mean_cost, agents.value, ".", color="black", markersize=3, zorder=3)
        axes.grid(alpha=0.2)
    draw_runs(beside, rows[rows.method != method], styles, looks)
    title = looks.title(rows.dataset.iloc[0])
    label_axes(beside, rows, unit, f"{title}: beside the baselines")
    label_axes(alone, rows, unit, f"{title}: the seeds alone")
    alone.autoscale()
    add_legend(figure)
    return figure


def action_spaces(rows: pd.DataFrame, sizes: dict[str, int], looks: Looks) -> Figure:
    """Fig. D.8, with cost as a share of each image. The smallest images have solid lines."""
    figure, (axes,) = panels(1)
    figure.set_figwidth(10)
    styles = styles_of(rows, looks)
    curves = []
    for dataset, size in sizes.items():
        shares = rows[rows.dataset == dataset].assign(mean_cost=100 * rows.mean_cost / size)
        for run, own in shares.groupby(["method", "surrogate"], sort=False):
            method, surrogate = run
            first_surrogate = shares.surrogate[shares.method == method].iloc[0]
            stroke = SOLID if size == min(sizes.values()) else DASHED
            style = stroked(styles[run], stroke)
            if surrogate != first_surrogate:
                style |= SECOND_SURROGATE
            label = f"{style['label']}, {looks.title(dataset)}"
            curves.append((over_seeds(own), style | {"label": label}))
    draw_curves(axes, curves)
    label_axes(axes, rows, "% of the pixels", " and ".join(map(looks.title, sizes)))
    add_legend(figure)
    return figure


def against_peers(
    rows: pd.DataFrame, stops: pd.DataFrame, units: dict[str, str], looks: Looks
) -> Figure:
    """``stops`` are further points of some of the runs, where they stop by a tuned rule."""
    figure, grid = panels(len(units))
    styles = styles_of(rows, looks, plain=True)
    for axes, (dataset, unit) in zip(grid, units.items(), strict=True):
        own = rows[rows.dataset == dataset]
        tuned = []
        for run, points in stops[stops.dataset == dataset].groupby(["method", "surrogate"]):
            label = f"{styles[run]['label']}, tuned stop"
            tuned.append((over_seeds(points), stroked(styles[run], DASHED) | {"label": label}))
        draw_runs(axes, own, styles, looks, tuned)
        if published := PUBLISHED_GDFS.get(dataset):
            look = looks.of("gdfs")
            axes.plot(
                list(published),
                list(published.values()),
                look.marker,
                color=look.colour,
                fillstyle="none",
                label="GDFS, published",
                zorder=4,
            )
        label_axes(axes, own, unit, looks.title(dataset))
        if unit == "pixels":  # the first few pixels would flatten the rest
            axes.set_ylim(max(own.value.min(), own.value.max() - 0.25), 1)
    add_legend(figure)
    return figure


def against_rounds(rows: pd.DataFrame, looks: Looks) -> Figure:
    """One budget, spent in more and more orders. Each limit on rounds is a data set of its own."""
    figure, (axes,) = panels(1)
    ticks = sorted(rows.max_rounds.unique())
    places = rows.max_rounds.map(ticks.index) + 1
    by_rounds = rows.assign(mean_cost=places, point=places)
    draw_runs(axes, by_rounds, styles_of(rows, looks), looks)
    label_axes(axes, rows, "", looks.title(rows.dataset.iloc[0]))
    axes.set_xticks(range(1, len(ticks) + 1), map(str, ticks))
    axes.set(xlabel="Most orders per case", xlim=(0.5, len(ticks) + 0.5))
    add_legend(figure)
    return figure


GENEX = "genex"
UNIT = "queries"


def as_its_authors_run_it(rows: pd.DataFrame) -> pd.DataFrame:
    """GENEX and its ablations free to fall back, and any other method as in GSMRL's figures."""
    is_genex = rows.method.str.startswith(GENEX)
    free = rows[is_genex & (rows.budget_kind == "soft")]
    return pd.concat([free, as_in_the_paper(rows[~is_genex])])


def units_of(rows: pd.DataFrame) -> dict[str, str]:
    return dict.fromkeys(rows.dataset, UNIT)


def threshold_sweep(report: Report, datasets: list[str]) -> Figure:
    """At any threshold, each case is either that of the run that never falls back, or always."""
    figure, grid = panels(len(datasets))
    thresholds = np.append(np.linspace(0, 1, 51), 2)
    for axes, dataset in zip(grid, datasets, strict=True):
        rows = report.rows(dataset=dataset, metric="accuracy", budget_kind="soft")
        for _, budget in rows[rows.seed == rows.seed.min()].groupby("budget"):
            by_method = budget.drop_duplicates("method").set_index("method", drop=False)
            if GENEX not in by_method.index:
                continue
            never = report.arrays(by_method.loc["genex_no_fallback"], "point")
            always = report.arrays(by_method.loc["genex_always"], "point")
            unsure = report.confidence(by_method.loc["genex_no_fallback"]) < thresholds[:, None]
            cost = np.where(unsure, always["cost"], never["cost"]).mean(1)
            right = np.where(unsure, always["accuracy"][:, 0], never["accuracy"][:, 0]).mean(1)
            axes.plot(cost, right, color="#777777", label="Threshold from 0 to 1")
            chosen = by_method.loc[GENEX]
            axes.plot(
                chosen.mean_cost,
                chosen.value,
                "*",
                color=report.looks.of(GENEX).colour,
                markersize=9,
                label="Chosen on validation rows",
            )
        axes.grid(alpha=0.2)
        label_axes(axes, rows, UNIT, report.looks.title(dataset))
    add_legend(figure)
    return figure
