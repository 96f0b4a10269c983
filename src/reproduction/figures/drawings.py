"""How each kind of figure is drawn: its rows, its plot, and the note that ends its caption."""

from collections.abc import Callable
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reproduction.claims.comparisons import against_the_strongest
from reproduction.claims.measures import preferring
from reproduction.claims.wording import ARMS, listed
from reproduction.figures import images
from reproduction.figures.curves import (
    DASHED,
    SOLID,
    add_legend,
    draw_curves,
    draw_runs,
    label_axes,
    over_seeds,
    panels,
    quality_against_cost,
    range_of,
    stroked,
    styles_of,
)
from reproduction.figures.shown import AGENT, Shown, as_compared
from reproduction.specs.fitting import AUTO, NONE
from reproduction.specs.report import Looks

BARS = "Bars are 95% intervals. Points are moved a little apart where their bars would overlap."
MEAN_COST = "An agent may stop by itself, so its cost is a mean. The others have a hard budget."
ARMS_KEY = (
    "Strong rivals: all have a pretrained predictor, and stop by themselves. Exact surrogate: a "
    "mixture, with the per-feature actor. Other methods are outside the arms. None gives a verdict."
)
FALLBACK = "GENEX's fallback is a second round of queries, which may exceed its plan's budget."
GENEX = "genex"
GRID = 100  # points at which a learning curve is drawn
RETURNS = {"training_return": "Training return", "validation_return": "Validation return"}
# Test accuracy by pixels bought, from the notebook that Covert et al. (2023) released.
PUBLISHED_GDFS = {"mnist28": {10: 0.8708, 20: 0.9443, 30: 0.9636, 50: 0.9736}}


class Drawn(NamedTuple):
    figure: Figure
    rows: pd.DataFrame  # those that it shows
    note: str
    claims: pd.DataFrame | None = None  # by default, the ledger's rows for this figure
    below: Figure | None = None  # a second plot, as wide as the first


Draw = Callable[[Shown], Drawn]


def _setting(row: pd.Series) -> str:
    return f"α = {row.alpha:g}" if pd.notna(row.alpha) else f"a budget of {row.budget:g}"


def _pictures(shown: Shown, method: str, draw: Callable[[images.ImageCases], Figure]) -> Drawn:
    row = shown.example(method)
    cases = images.ImageCases.load(shown.report, row)
    below = "The orange bar is the true class." if cases.classes else "Below is the inpainting."
    label = shown.looks.label(method, row.surrogate)
    figure = draw(cases)
    figure.suptitle(f"{shown.looks.title(row.dataset)}: {label}, {_setting(row)}")
    note = f"Test cases are taken in order. {images.KEY} {below}"
    return Drawn(figure, shown.rows.loc[[row.name]], note)


def process(method: str, cases: range) -> Draw:
    return lambda shown: _pictures(
        shown, method, lambda loaded: images.acquisition_process(loaded, cases)
    )


def _adaptivity(shown: Shown, width: float) -> Figure:
    """A panel for each arm, with every run of the figure's methods."""
    rows = as_compared(shown.all_rows)
    arms = [arm for arm in ARMS if arm in set(rows.arm)]
    figure, (grid,) = plt.subplots(1, len(arms), figsize=(width, 2.8), sharey=True, squeeze=False)
    styles = styles_of(rows, shown.looks)
    for axes, arm in zip(grid, arms, strict=True):
        own = rows[rows.arm == arm].dropna(subset="adaptivity")
        own = own.assign(value=own.adaptivity, standard_error=0.0, metric="adaptivity")
        draw_runs(axes, own, styles, shown.looks)
        axes.set(title=ARMS[arm], xlabel=f"Mean cost ({shown.unit})", ylim=(-0.03, 1), xlim=0)
    grid[0].set(ylabel="Adaptivity")
    add_legend(figure)
    return figure


def examples(shown: Shown) -> Drawn:
    drawn = _pictures(shown, AGENT, images.examples)
    note = (
        f"{drawn.note} Adaptivity is the share of an image's purchases that another image of equal "
        "spend did not get, so a fixed order has none. Its bars are 95% intervals over seeds."
    )
    return drawn._replace(note=note, below=_adaptivity(shown, drawn.figure.get_figwidth()))


def frequencies(shown: Shown) -> Drawn:
    rows = [shown.example(method) for method in (AGENT, "greedy")]
    named = {}
    for row in rows:
        label = shown.looks.label(row.method, row.surrogate)
        where = shown.looks.title(row.dataset)
        title = f"{where}\n{label}, {_setting(row)}: {row.mean_cost:.1f} pixels"
        named[title] = images.ImageCases.load(shown.report, row)
    return Drawn(images.frequencies(named), pd.DataFrame(rows), "Greedy has the nearest budget.")


def _on_the_protocol(shown: Shown, rows: pd.DataFrame) -> str:
    """What a reader needs to know to read these curves."""
    note = ""
    filled = rows[(rows.method == AGENT) & (rows.validation_cost >= rows.budget)]
    if len(filled):
        where = listed(shown.looks.title(name) for name in filled.dataset.unique())
        note += f" On {where}, GSMRL has points at which it never stops, and so fills its cap."
    if (rows.missing == "imputed").any():
        note += " Where gaps are filled, as in the paper, each method fills them first."
    if (rows.task == "reconstruction").any():
        note += " The error is over the features that were not bought."
    if "steps" in shown.units.values():
        note += " Steps are bought in order, so a policy may run out of them before its budget."
    return note


def quality(shown: Shown) -> Drawn:
    rows = as_compared(shown.rows)
    figure = quality_against_cost(rows, shown.units, shown.looks)
    costs = MEAN_COST if (rows.budget_kind == "soft").any() else "Budgets are hard."
    return Drawn(figure, rows, f"{BARS} {costs}{_on_the_protocol(shown, rows)}")


def _in_panels(shown: Shown, parts: dict[tuple[str, str], pd.DataFrame], note: str) -> Drawn:
    """``parts`` has the rows of each panel, by its data set and the rest of its title."""
    parts = {name: own for name, own in parts.items() if len(own)}
    rows = pd.concat(parts.values())
    rows = rows[~rows.index.duplicated()]
    styles = styles_of(rows, shown.looks)
    figure, grid = panels(len(parts))
    for axes, ((dataset, title), own) in zip(grid, parts.items(), strict=True):
        draw_runs(axes, own, styles, shown.looks)
        label_axes(axes, own, shown.units[dataset], f"{shown.looks.title(dataset)}\n{title}")
    add_legend(figure)
    return Drawn(figure, rows, f"{BARS} {note}{_on_the_protocol(shown, rows)}")


def other_arms(shown: Shown) -> Drawn | None:
    """Each other arm that compares something, and the methods outside the arms."""
    rows = as_compared(shown.all_rows)
    parts = {}
    for dataset in shown.units:
        own = rows[rows.dataset == dataset]
        papers = own[own.index.isin(shown.rows.index)]
        by_arm = dict(list(own.drop(papers.index).groupby("arm")))
        outside = by_arm.pop(NONE, None)
        for arm, title in ARMS.items():
            if arm in by_arm and by_arm[arm].method.nunique() > 1:
                parts[dataset, title] = by_arm[arm]
        if outside is not None:
            # A run with the look of one of the paper's would be drawn as a part of its curve.
            looks = pd.MultiIndex.from_frame(outside[["method", "surrogate"]])
            is_twin = looks.isin(set(zip(papers.method, papers.surrogate, strict=True)))
            title = f"{ARMS[NONE]}, beside the paper's"
            parts[dataset, title] = pd.concat([papers, outside[~is_twin]])
    return _in_panels(shown, parts, ARMS_KEY) if parts else None


def every_run(shown: Shown) -> Drawn:
    """One data set: each arm, and the methods outside the arms with and without their stops."""
    (dataset,) = shown.units
    rows = shown.all_rows
    parts = {(dataset, name): as_compared(rows[rows.arm == arm]) for arm, name in ARMS.items()}
    parts[dataset, f"{ARMS[NONE]}, with stops"] = preferring("soft", rows[rows.arm == NONE])
    return _in_panels(shown, parts, ARMS_KEY)


def _curves_by_seed(updates: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The transitions, and the (seeds, transitions) values of one method at one α."""
    updates = updates.dropna(subset=column)
    grid = np.linspace(updates.transitions.min(), updates.transitions.max(), GRID)
    runs = updates.astype({"transitions": float}).groupby(["seed", "fold"])
    curves = [np.interp(grid, run.transitions, run[column]) for _, run in runs]
    return grid, np.array(curves)


def rewards(shown: Shown) -> Drawn:
    """Fig. 15, with a row per α. A line is the mean of the seeds, and its band their range."""
    rows = shown.rows
    training = shown.report.training[shown.report.training.file.isin(rows.file)]
    note = (
        "A line is the mean of the seeds, and its band their range. On the left is the paper's "
        "plot, without shaping: actions are sampled, and each agent is charged its own loss. "
        "Those returns are means over thirtieths of the run. The verdict is on the validation "
        "checks on the right. "
        "Markers only tell the lines apart."
    )
    lines = training.alpha.nunique()
    figure, grid = plt.subplots(lines, 2, figsize=(11.5, 2.8 * lines + 1), squeeze=False)
    styles = styles_of(training, shown.looks)
    title = shown.looks.title(training.dataset.iloc[0])
    for pair, (alpha, priced) in zip(grid, training.groupby("alpha"), strict=True):
        for axes, (column, name) in zip(pair, RETURNS.items(), strict=True):
            for run, own in priced.groupby(["method", "surrogate"]):
                transitions, curves = _curves_by_seed(own, column)
                x = transitions / 1000
                axes.plot(x, curves.mean(0), markevery=GRID // 8, **styles[run])
                low, high = curves.min(0), curves.max(0)
                axes.fill_between(x, low, high, color=styles[run]["color"], alpha=0.15, linewidth=0)
            axes.set(title=f"{title}, α = {alpha:g}", ylabel=f"{name} (nats)")
            axes.set(xlabel="Transitions (thousands)")
            axes.grid(alpha=0.2)
    add_legend(figure)
    return Drawn(figure, rows, note)


def seeds(shown: Shown) -> Drawn:
    """Fig. D.7. The second panel enlarges the seeds, whose spread the baselines would hide."""
    note = (
        "Small dots are GSMRL's seeds, and its bars their standard deviation on both axes. "
        f"The baselines' bars are 95% intervals. {MEAN_COST}"
    )
    rows = as_compared(shown.rows)
    figure, (beside, alone) = plt.subplots(1, 2, figsize=(11.5, 4))
    styles = styles_of(rows, shown.looks)
    agents = rows[rows.method == AGENT]
    points = agents.groupby("alpha")[["mean_cost", "value"]]
    mean = points.mean()
    spread = points.std().fillna(0)
    lowest, highest = range_of(rows)
    vertical = np.minimum([spread.value] * 2, [mean.value - lowest, highest - mean.value])
    horizontal = [np.minimum(spread.mean_cost, mean.mean_cost), spread.mean_cost]
    style = styles[AGENT, agents.surrogate.iloc[0]]
    for axes in (beside, alone):
        axes.errorbar(mean.mean_cost, mean.value, vertical, horizontal, **style)
        axes.plot(agents.mean_cost, agents.value, ".", color="black", markersize=3, zorder=3)
        axes.grid(alpha=0.2)
    draw_runs(beside, rows[rows.method != AGENT], styles, shown.looks)
    title = shown.looks.title(rows.dataset.iloc[0])
    label_axes(beside, rows, shown.unit, f"{title}: beside the baselines")
    label_axes(alone, rows, shown.unit, f"{title}: the seeds alone")
    alone.autoscale()
    add_legend(figure)
    return Drawn(figure, rows, note)


def action_spaces(shown: Shown) -> Drawn:
    """Fig. D.8, with cost as a share of each image. The smallest images have solid lines."""
    rows = as_compared(shown.rows)
    sizes = {name: shown.report.n_groups(name) for name in shown.units}
    note = f"{BARS} {MEAN_COST}"
    figure, (axes,) = panels(1)
    figure.set_figwidth(10)
    styles = styles_of(rows, shown.looks)
    curves = []
    for dataset, size in sizes.items():
        shares = rows[rows.dataset == dataset].assign(mean_cost=100 * rows.mean_cost / size)
        for run, own in shares.groupby(["method", "surrogate"], sort=False):
            stroke = SOLID if size == min(sizes.values()) else DASHED
            style = stroked(styles[run], stroke)
            label = f"{style['label']}, {shown.looks.title(dataset)}"
            curves.append((over_seeds(own), style | {"label": label}))
    draw_curves(axes, curves)
    label_axes(axes, rows, "% of the pixels", " and ".join(map(shown.looks.title, sizes)))
    add_legend(figure)
    return Drawn(figure, rows, note)


def genex(shown: Shown) -> Drawn:
    note = f"{BARS} {FALLBACK} Its rivals query one feature at a time, from the same free start."
    return quality(shown)._replace(note=note)


def genex_ablations(shown: Shown) -> Drawn:
    return quality(shown)._replace(note=f"{BARS} {FALLBACK}")


def genex_start(shown: Shown) -> Drawn:
    """The rivals on each version of one data set, beside GENEX on the version that has a start."""
    rows = as_compared(shown.rows)
    is_genex = rows.method == GENEX
    parts = {
        (dataset, "GENEX has its start"): rows[is_genex | (rows.dataset == dataset)]
        for dataset in shown.units
    }
    return _in_panels(shown, parts, FALLBACK)


def genex_threshold(shown: Shown) -> Drawn:
    """At any threshold, each case is either that of the run that never falls back, or always."""
    report = shown.report
    figure, grid = panels(len(shown.units))
    thresholds = np.arange(102)  # in percent
    for axes, dataset in zip(grid, shown.units, strict=True):
        rows = shown.rows[(shown.rows.dataset == dataset) & (shown.rows.budget_kind == "soft")]
        for _, budget in rows[rows.seed == rows.seed.min()].groupby("budget"):
            by_method = budget.drop_duplicates("method").set_index("method", drop=False)
            if GENEX not in by_method.index:
                continue
            never = report.arrays(by_method.loc["genex_no_fallback"])
            always = report.arrays(by_method.loc["genex_always"])
            unsure = never["confidence_percent"] < thresholds[:, None]
            cost = np.where(unsure, always["cost"], never["cost"]).mean(1)
            right = np.where(unsure, always["accuracy"], never["accuracy"]).mean(1)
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
        label_axes(axes, rows, "queries", report.looks.title(dataset))
    add_legend(figure)
    note = "Each line is one plan, for the first seed. A plan that generates nothing has no line."
    return Drawn(figure, shown.rows, f"{note} {FALLBACK}")


def _plot_peers(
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


def peers(shown: Shown) -> Drawn:
    rows = as_compared(shown.all_rows)
    note = f"{BARS} Budgets are hard."
    # A mean cost goes further than a cap, so beside a peer that stops, the others' stops are shown.
    stopping = rows.dataset[(rows.budget_kind == "soft") & (rows.surrogate != AUTO)]
    stops = shown.all_rows[shown.all_rows.dataset.isin(stopping)]
    stops = stops[(stops.method != "random") & (stops.budget_kind == "soft")]
    stops = stops.drop(rows.index, errors="ignore")
    if (rows.budget_kind == "soft").any():
        note += " But the tree and the stops are shown, and compared, at their mean cost."
    note += " afakit leaves a budget unspent once no feature can tell it more."
    if "pixels" in shown.units.values():
        note += " On images, low accuracies are cut off, and with them most of random order."
    if shown.units.keys() & PUBLISHED_GDFS.keys():
        note += " GDFS's figures are its authors'. All else was measured here."
    figure = _plot_peers(rows, stops, shown.units, shown.looks)
    return Drawn(figure, rows, note, against_the_strongest(shown.report, pd.concat([rows, stops])))


def rounds(shown: Shown) -> Drawn:
    """One budget, spent in more and more orders. Each limit on rounds is a data set of its own."""
    rows = shown.all_rows[shown.all_rows.budget_kind == "hard"]
    budget = rows.groupby(["dataset", "method"]).budget.max().min()
    rows = rows[rows.budget == budget]
    note = f"Bars are 95% intervals. Every case buys at most {budget:g} {shown.unit}."
    figure, (axes,) = panels(1)
    ticks = sorted(rows.max_rounds.unique())
    places = rows.max_rounds.map(ticks.index) + 1
    by_rounds = rows.assign(mean_cost=places, point=places)
    draw_runs(axes, by_rounds, styles_of(rows, shown.looks), shown.looks)
    label_axes(axes, rows, "", shown.looks.title(rows.dataset.iloc[0]))
    axes.set_xticks(range(1, len(ticks) + 1), map(str, ticks))
    axes.set(xlabel="Most orders per case", xlim=(0.5, len(ticks) + 0.5))
    add_legend(figure)
    return Drawn(figure, rows, note)
