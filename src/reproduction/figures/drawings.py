"""How each kind of figure is drawn: its rows, its plot, and the note that ends its caption."""

from collections.abc import Callable
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reproduction.claims.comparisons import against_the_strongest
from reproduction.claims.wording import listed
from reproduction.figures import images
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
    three_views,
)
from reproduction.figures.shown import Shown, on_the_papers_surrogates
from reproduction.specs.fitting import AUTO
from reproduction.specs.report import Looks

AGENT = "gsmrl_paper"  # whom the figures of single cases and of seeds follow
BARS = "Bars are 95% intervals. Points are moved a little apart where their bars would overlap."
MEAN_COST = "An agent may stop by itself, so its cost is a mean. The others have a hard budget."
FALLBACK = "GENEX's fallback is a second round of queries, which may exceed its plan's budget."
GENEX = "genex"
GRID = 100  # points at which a learning curve is drawn
RETURNS = {"training_return": "Training return", "validation_return": "Validation return"}
# Test accuracy by pixels bought, from the notebook that Covert et al. (2023) released.
PUBLISHED_GDFS = {"mnist28": {10: 0.8708, 20: 0.9443, 30: 0.9636, 50: 0.9736}}
SECOND_SURROGATE = {"color": "#44AA99", "marker": "s"}  # in Fig. D.8, where lines tell sizes apart


class Drawn(NamedTuple):
    figure: Figure
    rows: pd.DataFrame  # those that it shows
    note: str
    claims: pd.DataFrame | None = None  # by default, the ledger's rows for this figure


Draw = Callable[[Shown], Drawn]


def _pictures(shown: Shown, method: str, draw: Callable[[images.ImageCases], Figure]) -> Drawn:
    row = shown.example(method)
    cases = images.ImageCases.load(shown.report, row)
    below = "The orange bar is the true class." if cases.classes else "Below is the inpainting."
    label = shown.looks.label(method, row.surrogate)
    figure = draw(cases)
    figure.suptitle(f"{shown.looks.title(row.dataset)}: {label}, α = {row.alpha:g}")
    note = f"Test cases are taken in order. {images.KEY} {below}"
    return Drawn(figure, row.to_frame().T, note)


def process(method: str, cases: range) -> Draw:
    return lambda shown: _pictures(
        shown, method, lambda loaded: images.acquisition_process(loaded, cases)
    )


def examples(shown: Shown) -> Drawn:
    return _pictures(shown, AGENT, images.examples)


def frequencies(shown: Shown) -> Drawn:
    rows = [shown.example(method) for method in (AGENT, "greedy")]
    named = {}
    for row in rows:
        label = shown.looks.label(row.method, row.surrogate)
        where = shown.looks.title(row.dataset)
        title = f"{where}\n{label}, α = {row.alpha:g}, {row.mean_cost:.1f} pixels"
        named[title] = images.ImageCases.load(shown.report, row)
    return Drawn(images.frequencies(named), pd.DataFrame(rows), "Greedy has a tuned stop.")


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
    rows = as_in_the_paper(shown.rows)
    figure = quality_against_cost(rows, shown.units, shown.looks)
    return Drawn(figure, rows, f"{BARS} {MEAN_COST}{_on_the_protocol(shown, rows)}")


def _an_agent_has_several_caps(rows: pd.DataFrame) -> bool:
    points = as_in_the_paper(rows)
    of_agents = points[points.budget_kind == "soft"]
    caps = of_agents.groupby(["dataset", "method"]).budget.nunique()
    return bool((caps > 1).any())


def all_three_views(shown: Shown) -> Drawn:
    rows = shown.all_rows
    note = f"{BARS} {MEAN_COST} In the middle and on the right, all may stop, at each α."
    if _an_agent_has_several_caps(rows):
        note += " Where an agent has several caps, its return at one α may be under a low cap."
    figure = three_views(rows, shown.returns(rows), shown.units, shown.looks)
    return Drawn(figure, rows, note + _on_the_protocol(shown, rows))


def all_qualities(shown: Shown) -> Drawn:
    rows = as_in_the_paper(shown.all_rows)
    figure = quality_against_cost(rows, shown.units, shown.looks)
    return Drawn(figure, rows, BARS, claims=shown.ledger[:0])


def _transitions(shown: Shown, rows: pd.DataFrame) -> str:
    """Agents that get the same time play very different numbers of them."""
    training = shown.report.training
    played = training[training.file.isin(rows.file)].groupby("method").transitions.max()
    counts = [f"{shown.looks.of(name).label} {most / 1000:,.0f}k" for name, most in played.items()]
    return f"Transitions played: {'; '.join(counts)}."


def _agents(shown: Shown, rows: pd.DataFrame) -> Drawn:
    """Fig. 13 and 14: the paper's plot, and the return at each α."""
    note = (
        "Each marker is one α, and any dots its seeds. Bars are 95% intervals over test cases and "
        "seeds. A verdict at equal cost compares the curves on the left, and one at equal α the "
        f"returns on the right. {_transitions(shown, rows)}"
    )
    figure, (left, right) = plt.subplots(1, 2, figsize=(11.5, 4))
    styles = styles_of(rows, shown.looks)
    title = shown.looks.title(rows.dataset.iloc[0])
    draw_runs(left, rows, styles, shown.looks)
    for method, own in rows.groupby("method"):
        draw_seeds(left, own.mean_cost, own, shown.looks.of(method).colour)
    label_axes(left, rows, shown.unit, f"{title}: each agent stops by itself")
    draw_returns(right, shown.returns(rows), styles)
    right.set(title=f"{title}: the return at equal α")
    add_legend(figure)
    return Drawn(figure, rows, note)


def ablated_agents(shown: Shown) -> Drawn:
    return _agents(shown, shown.rows)


def added_agents(shown: Shown) -> Drawn:
    rows = shown.all_rows
    return _agents(shown, rows[rows.method.isin([AGENT, *shown.contents.companion])])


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


def _rewards(shown: Shown, rows: pd.DataFrame) -> Drawn:
    """Fig. 15, with a row per α. A line is the mean of the seeds, and its band their range."""
    training = shown.report.training[shown.report.training.file.isin(rows.file)]
    note = (
        "A line is the mean of the seeds, and its band their range. On the left is the paper's "
        "plot, without shaping: actions are sampled, and each agent is charged its own loss. "
        "Higher rewards are judged on the validation checks on the right, and smoother ones on "
        "the jumps on the left, before their moving mean over a fiftieth of the run. "
        "Markers only tell the lines apart."
    )
    lines = training.alpha.nunique()
    figure, grid = plt.subplots(lines, 2, figsize=(11.5, 2.8 * lines + 1), squeeze=False)
    styles = styles_of(training, shown.looks)
    title = shown.looks.title(training.dataset.iloc[0])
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
    return Drawn(figure, rows, note)


def rewards(shown: Shown) -> Drawn:
    """At the values of α that the most methods share."""
    rows = shown.rows
    methods = rows.groupby("alpha").method.transform("nunique")
    return _rewards(shown, rows[methods == methods.max()])


def all_rewards(shown: Shown) -> Drawn:
    return _rewards(shown, shown.all_rows)


def _orders(shown: Shown, rows: pd.DataFrame, static: str, predictor: str) -> Drawn:
    """Fig. 16. The ``static`` method has the colour of the dynamic policy on its surrogate."""
    rows = rows[rows.budget_kind == "hard"]
    note = f"{BARS} Budgets are hard. Static orders come from training rows. {predictor}"
    styles = styles_of(rows, shown.looks)
    for (method, surrogate), dynamic in list(styles.items()):
        if method != static and (static, surrogate) in styles:
            dashed = stroked(styles[static, surrogate], DASHED)
            styles[static, surrogate] = dashed | {key: dynamic[key] for key in ("color", "marker")}
    return Drawn(quality_against_cost(rows, shown.units, shown.looks, styles), rows, note)


def static_or_dynamic(shown: Shown) -> Drawn:
    return _orders(shown, shown.rows, "static_no_network", "The surrogate predicts.")


def orders_with_networks(shown: Shown) -> Drawn:
    rows = on_the_papers_surrogates(shown.all_rows)
    rows = rows[rows.method.isin(shown.contents.companion)]
    return _orders(shown, rows, "static_control", "Each has a network to predict with.")


def stopping(shown: Shown) -> Drawn:
    note = f"{BARS} GSMRL stops by itself, so its cost is a mean. The others spend a hard budget."
    return quality(shown)._replace(note=note)


def seeds(shown: Shown) -> Drawn:
    """Fig. D.7. The second panel enlarges the seeds, whose spread the baselines would hide."""
    note = (
        "Small dots are GSMRL's seeds, and its bars their standard deviation on both axes. "
        f"The baselines' bars are 95% intervals. {MEAN_COST}"
    )
    rows = as_in_the_paper(shown.rows)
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
    # The two sizes are compared by greedy on one surrogate, so both of those curves are drawn.
    greedy = shown.all_rows[shown.all_rows.method == "greedy"]
    on_both = greedy.groupby("surrogate").dataset.transform("nunique") > 1
    added = greedy[on_both].drop(shown.rows.index, errors="ignore")
    rows = as_in_the_paper(pd.concat([shown.rows, added]))
    sizes = {name: shown.report.n_groups(name) for name in shown.units}
    note = f"{BARS} {MEAN_COST} The verdict on size compares greedy's two curves on one surrogate."
    figure, (axes,) = panels(1)
    figure.set_figwidth(10)
    styles = styles_of(rows, shown.looks)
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
            label = f"{style['label']}, {shown.looks.title(dataset)}"
            curves.append((over_seeds(own), style | {"label": label}))
    draw_curves(axes, curves)
    label_axes(axes, rows, "% of the pixels", " and ".join(map(shown.looks.title, sizes)))
    add_legend(figure)
    return Drawn(figure, rows, note)


def _batches(shown: Shown, rows: pd.DataFrame, note: str) -> Drawn:
    """GENEX and its ablations free to fall back, and any other method as in GSMRL's figures."""
    is_genex = rows.method.str.startswith(GENEX)
    free = rows[is_genex & (rows.budget_kind == "soft")]
    rows = pd.concat([free, as_in_the_paper(rows[~is_genex])])
    figure = quality_against_cost(rows, dict.fromkeys(rows.dataset, "queries"), shown.looks)
    return Drawn(figure, rows, note)


def genex(shown: Shown) -> Drawn:
    note = f"{BARS} {FALLBACK} Its rivals query one feature at a time. {MEAN_COST}"
    return _batches(shown, shown.rows, note)


def genex_and_batches(shown: Shown) -> Drawn:
    rows = shown.all_rows
    rows = as_in_the_paper(rows[~rows.method.isin(shown.contents.optional)])
    figure = quality_against_cost(rows, dict.fromkeys(rows.dataset, "queries"), shown.looks)
    claims = shown.own_claims(rows)
    note = f"{BARS} GENEX's budgets are hard, so its fallback buys only what still fits."
    return Drawn(figure, rows, note, claims[claims.rival != GENEX])


def genex_ablations(shown: Shown) -> Drawn:
    return _batches(shown, shown.rows, f"{BARS} {FALLBACK}")


def added_genex_ablations(shown: Shown) -> Drawn:
    rows = shown.all_rows
    rows = rows[rows.method.isin([GENEX, *shown.contents.companion])]
    return _batches(shown, rows, f"{BARS} {FALLBACK}")


def genex_threshold(shown: Shown) -> Drawn:
    """At any threshold, each case is either that of the run that never falls back, or always."""
    report = shown.report
    figure, grid = panels(len(shown.units))
    thresholds = np.append(np.linspace(0, 1, 51), 2)
    for axes, dataset in zip(grid, shown.units, strict=True):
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
    rows = as_in_the_paper(shown.all_rows)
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
