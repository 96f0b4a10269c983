"""How each kind of figure is drawn: its rows, its plot, and its caption after the title."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reproduction.claims.measures import preferring
from reproduction.claims.wording import ARMS, listed
from reproduction.figures import images
from reproduction.figures.captions import on_seeds, on_surrogates
from reproduction.figures.curves import (
    Style,
    add_legend,
    at_shared_costs,
    draw_runs,
    draw_seeds,
    label_axes,
    panels,
    quality_against_cost,
    style_of,
)
from reproduction.figures.shown import AGENT, Shown, as_compared, as_peers
from reproduction.results import RUN
from reproduction.specs.fitting import NONE

GENEX = "genex"
FALLBACKS = ("genex_no_fallback", GENEX, "genex_always")
ADDED_BY_FALLBACK = [("accuracy", 100, "Accuracy gained (points)"), ("cost", 1, "Queries added")]
GENERATOR_ABLATIONS = ("genex_no_generation", "genex_start_only")  # the others change the buckets
THRESHOLDS = np.arange(102)  # in percent. The last is above every confidence
FALLBACK = "GENEX's cost counts the second round in which an unsure case falls back."
ARMS_KEYS = {
    "strong_rivals": "Strong rivals all have a pretrained predictor and a stop.",
    "exact_surrogate": "The exact surrogate comes with our per-feature actor.",
}
RETURNS = {"training_return": "Training return", "validation_return": "Validation return"}
# Test accuracy by pixels bought, from the notebook that Covert et al. (2023) released.
PUBLISHED_GDFS = {"mnist28": {10: 0.8708, 20: 0.9443, 30: 0.9636, 50: 0.9736}}

Parts = dict[str, pd.DataFrame]  # the rows of each panel, by its title


class Drawn(NamedTuple):
    figure: Figure
    rows: pd.DataFrame  # those that it shows
    note: str


Draw = Callable[[Shown], Drawn]


# Single cases


def _run_of(shown: Shown, row: pd.Series) -> str:
    setting = f"α = {row.alpha:g}" if pd.notna(row.alpha) else f"a budget of {row.budget:g}"
    return f"{shown.looks.label(row.method, row.surrogate)}, {setting}"


def _pictures(shown: Shown, method: str, draw: Callable[[images.ImageCases], Figure]) -> Drawn:
    row = shown.example(method)
    cases = images.ImageCases.load(shown.report, row)
    below = "Below is the inpainting."
    if cases.classes:
        below = "Bars are the classes' probabilities, with the true class in black."
    figure = draw(cases)
    figure.suptitle(f"{shown.looks.title(row.dataset)}: {_run_of(shown, row)}")
    note = f"The first seed, with test cases taken in order. {images.KEY} {below}"
    return Drawn(figure, shown.rows.loc[[row.name]], note)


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
        title = f"{_run_of(shown, row)}\n{row.mean_cost:.1f} pixels on average"
        named[title] = images.ImageCases.load(shown.report, row)
    where = shown.looks.title(rows[0].dataset)
    note = f"{where}, for the first seed. Greedy has the budget that is nearest to GSMRL's spend."
    return Drawn(images.frequencies(named), pd.DataFrame(rows), note)


# Quality against cost


def _by_dataset(shown: Shown, rows: pd.DataFrame) -> Parts:
    return {shown.looks.title(name): own for name, own in rows.groupby("dataset", sort=False)}


def _finished(shown: Shown, figure: Figure, rows: pd.DataFrame, note: str) -> Drawn:
    add_legend(figure)
    return Drawn(figure, rows, f"{note} {on_seeds(rows)} {on_surrogates(rows, shown.looks)}")


def _in_panels(shown: Shown, parts: Parts, note: str) -> Drawn:
    parts = {title: own for title, own in parts.items() if len(own)}
    figure = quality_against_cost(parts, shown.units, shown.looks)
    return _finished(shown, figure, pd.concat(parts.values()), note)


def _share_scales(figure: Figure) -> None:
    corners = np.concatenate([axes.viewLim.get_points() for axes in figure.axes])
    for axes in figure.axes:
        axes.axis((0, corners[:, 0].max(), corners[:, 1].min(), corners[:, 1].max()))


def _on_costs(shown: Shown, rows: pd.DataFrame) -> str:
    stops = rows.budget_kind == "soft"
    note = "All may stop early." if stops.any() else "Budgets are hard."
    if stops.nunique() > 1:
        names = listed(shown.looks.of(method).label for method in rows.method[stops].unique())
        note = f"{names} may stop early, and the others have hard budgets."
    if rows[stops].groupby(RUN).budget.nunique().max() > 1:
        note += " An agent that seldom stops has a point for each of several caps."
    if (rows.task == "reconstruction").any():
        note += " The error is over unbought features."
    return note


def quality(shown: Shown) -> Drawn:
    rows = as_compared(shown.rows)
    return _in_panels(shown, _by_dataset(shown, rows), _on_costs(shown, rows))


def other_arms(shown: Shown) -> Drawn | None:
    """Each other arm that compares something, and the methods outside the arms."""
    parts, notes = {}, {}
    for title, rows in _by_dataset(shown, as_compared(shown.all_rows)).items():
        is_main = rows.index.isin(shown.rows.index)
        for arm, key in ARMS_KEYS.items():
            if (own := rows[~is_main & (rows.arm == arm)]).method.nunique() > 1:
                parts[f"{title}\n{ARMS[arm]}"], notes[arm] = own, key
        if len(outside := rows[~is_main & (rows.arm == NONE)]):
            # The figure's first method is the yardstick, and its rivals would crowd the panel.
            first = rows[is_main & (rows.method == rows.method.iloc[0])]
            first = first[~first.method.isin(outside.method)]
            parts[f"{title}\n{ARMS[NONE]}"] = pd.concat([first, outside])
    return _in_panels(shown, parts, " ".join(notes.values())) if parts else None


def every_run(shown: Shown) -> Drawn:
    """One data set: each arm, and the methods outside the arms with and without their stops."""
    ((title, rows),) = _by_dataset(shown, shown.all_rows).items()
    parts = {f"{title}\n{name}": as_compared(rows[rows.arm == arm]) for arm, name in ARMS.items()}
    parts[f"{title}\n{ARMS[NONE]}, with stops"] = preferring("soft", rows[rows.arm == NONE])
    return _in_panels(shown, parts, "")


def adaptivity(shown: Shown) -> Drawn:
    """The companion of Fig. 4 and 5."""
    rows = as_compared(shown.all_rows).dropna(subset="adaptivity")
    rows = rows.assign(value=rows.adaptivity, metric="Adaptivity")
    parts = {
        f"{title}\n{ARMS[arm]}": own[own.arm == arm]
        for title, own in _by_dataset(shown, rows).items()
        for arm in (shown.contents.arm, "exact_surrogate")
    }
    note = "Adaptivity is the share of an image's pixels that another of equal spend did not buy."
    drawn = _in_panels(shown, parts, note)
    for axes in drawn.figure.axes:
        axes.set_ylim(-0.03, 1)
    return drawn


def rewards(shown: Shown) -> Drawn:
    """Fig. 15, with a pair of panels for each α."""
    training = shown.report.training[shown.report.training.file.isin(shown.rows.file)]
    training = training.assign(thousands=training.transitions.astype(float) / 1000)
    title = shown.looks.title(training.dataset.iloc[0])
    figure, grid = panels(len(RETURNS) * training.alpha.nunique())
    kinds = product(list(training.groupby("alpha")), RETURNS.items())
    for axes, ((alpha, priced), (column, name)) in zip(grid, kinds, strict=True):
        for method, own in priced.dropna(subset=column).groupby("method"):
            style = style_of(method, shown.looks) | {"marker": None}
            draw_seeds(axes, own, style, "thousands", column)
        axes.set(title=f"{title}, α = {alpha:g}", ylabel=f"{name} (nats)")
        axes.set(xlabel="Transitions (thousands)")
    updates = training.dropna(subset="training_return").groupby(["file", "fold"]).transitions
    stretch = float(f"{updates.diff().mean():.2g}")
    note = (
        f"Left, the paper's plot, in means over about {stretch:,.0f} transitions. Right, the "
        "checks that give the verdict. Neither counts intermediate rewards."
    )
    return _finished(shown, figure, shown.rows, note)


def seeds(shown: Shown) -> Drawn:
    """Fig. D.7."""
    rows = as_compared(shown.rows)
    figure = quality_against_cost(_by_dataset(shown, rows), shown.units, shown.looks)
    for axes, own in zip(figure.axes, _by_dataset(shown, rows).values(), strict=True):
        points = own[own.method == AGENT].groupby(["alpha", "budget"])[["mean_cost", "value"]]
        mean, spread = points.mean(), points.std().fillna(0)
        bars = (mean.mean_cost, mean.value, spread.value, spread.mean_cost)
        axes.errorbar(*bars, fmt="none", color=shown.looks.of(AGENT).colour, capsize=3, zorder=3)
    note = "Crosses are GSMRL's mean and standard deviation at each α, in cost and in score."
    return _finished(shown, figure, rows, note)


def action_spaces(shown: Shown) -> Drawn:
    """Fig. D.8, with cost as a share of each image."""
    rows = as_compared(shown.rows)
    sizes = rows.dataset.map({name: shown.report.n_groups(name) for name in shown.units})
    parts = _by_dataset(shown, rows.assign(mean_cost=100 * rows.mean_cost / sizes))
    units = dict.fromkeys(shown.units, "% of the pixels")
    figure = quality_against_cost(parts, units, shown.looks)
    _share_scales(figure)
    return _finished(
        shown, figure, rows, f"The panels have the same scales. {_on_costs(shown, rows)}"
    )


# GENEX


def genex(shown: Shown) -> Drawn:
    """A data set on which it has no rival is left to the companion."""
    parts = _by_dataset(shown, as_compared(shown.rows))
    compared = {title: rows for title, rows in parts.items() if rows.method.nunique() > 1}
    note = f"All methods get the same few features for free. {FALLBACK}"
    for title, rows in compared.items():
        if set(rows.budget_kind[rows.method == AGENT]) == {"hard"}:
            note += f" On {title}, the agents have no stop."
    return _in_panels(shown, compared or parts, note)


def genex_start(shown: Shown) -> Drawn:
    """The rivals on each version of one data set, beside GENEX on the version that has a start."""
    rows = as_compared(shown.rows)
    parts = {
        shown.looks.title(dataset): rows[(rows.method == GENEX) | (rows.dataset == dataset)]
        for dataset in shown.units
    }
    drawn = _in_panels(shown, parts, "GENEX always has its start.")
    _share_scales(drawn.figure)
    return drawn


def _lead_over_genex(rows: pd.DataFrame) -> pd.DataFrame:
    """Of one data set, in points and seed by seed, at the costs that both curves cover."""
    curves = {
        run: own.groupby("mean_cost").value.mean() for run, own in rows.groupby(["seed", "method"])
    }
    leads = []
    for _, run in rows.drop_duplicates(["seed", "method"]).iterrows():
        if (reference := curves.get((run.seed, GENEX))) is not None:
            own = curves[run.seed, run.method]
            costs, (ours, theirs) = at_shared_costs([own, reference])
            leads.append(pd.DataFrame({**run, "mean_cost": costs, "value": 100 * (ours - theirs)}))
    return pd.concat(leads, ignore_index=True).assign(metric="Lead over GENEX (points)")


def genex_ablations(shown: Shown) -> Drawn:
    """As differences, which are small beside the rise of the curves."""
    rows = as_compared(shown.rows)
    parts = {}
    for title, own in _by_dataset(shown, rows).items():
        leads = _lead_over_genex(own)
        of_generator = leads.method.isin(GENERATOR_ABLATIONS)
        parts[f"{title}: buckets"] = leads[~of_generator]
        parts[f"{title}: generator"] = leads[of_generator | (leads.method == GENEX)]
    note = "Accuracy at equal cost, less GENEX's in the same seed. Below zero, GENEX is better."
    return _in_panels(shown, parts, note)._replace(rows=rows)


def _added_by_fallback(shown: Shown, rows: pd.DataFrame, name: str) -> tuple[np.ndarray, float]:
    """To the largest plan's accuracy or cost: at each threshold, and at the one that GENEX chose.

    At any threshold, a case is either that of the run that never falls back, or always.
    """
    plan = rows[rows.budget == rows.budget.max()].set_index("method")
    never, chosen, always = (shown.report.arrays(plan.loc[method]) for method in FALLBACKS)
    falls_back = never["confidence_percent"] < THRESHOLDS[:, None]
    at_each = np.where(falls_back, always[name], never[name]).mean(1)
    return at_each - never[name].mean(), chosen[name].mean() - never[name].mean()


def genex_threshold(shown: Shown) -> Drawn:
    rows = shown.rows[shown.rows.budget_kind == "soft"]
    parts = _by_dataset(shown, rows[rows.seed == rows.seed.min()])  # only it keeps the confidences
    contents = list(product(parts, ADDED_BY_FALLBACK))
    figure, grid = panels(len(contents))
    colour = shown.looks.of(GENEX).colour
    for axes, (title, (name, scale, axis)) in zip(grid, contents, strict=True):
        at_each, at_chosen = _added_by_fallback(shown, parts[title], name)
        axes.plot(THRESHOLDS, scale * at_each, color=colour, label="At each threshold")
        label = "At the one chosen on validation rows"
        axes.axhline(scale * at_chosen, color=colour, ls="--", label=label)
        axes.set(title=title, xlabel="Threshold on confidence (%)", ylabel=axis)
    add_legend(figure)
    note = (
        "A case that is less sure than the threshold falls back: it queries what was generated. "
        "The largest plan of the first seed, against never falling back."
    )
    return Drawn(figure, shown.rows, note)


# afakit and its peers


def peers(shown: Shown) -> Drawn:
    """Under hard budgets. A mean cost goes further than a cap, so stops have their own picture."""
    rows = shown.all_rows[shown.all_rows.budget_kind != "soft"]
    parts = _by_dataset(shown, rows)
    figure = quality_against_cost(parts, shown.units, shown.looks)
    note = (
        f"Budgets are hard, though afakit leaves unspent what can tell it no more. {on_seeds(rows)}"
    )
    for axes, own in zip(figure.axes, parts.values(), strict=True):
        if published := PUBLISHED_GDFS.get(own.dataset.iloc[0]):
            style: Style = style_of("gdfs", shown.looks) | {"label": "GDFS, as published"}
            axes.plot(list(published), [*published.values()], linestyle="", zorder=4, **style)
        if shown.units[own.dataset.iloc[0]] == "pixels":  # the first few would flatten the rest
            axes.set_ylim(max(own.value.min(), own.value.max() - 0.25), 1)
    if "pixels" in shown.units.values():
        note += " Low accuracies are cut off, and with them most of random order."
    add_legend(figure)
    return Drawn(figure, rows, note)


def peers_with_stops(shown: Shown) -> Drawn | None:
    if (rows := as_peers(shown.all_rows[shown.all_rows.budget_kind == "soft"])).empty:
        return None
    figure = quality_against_cost(_by_dataset(shown, rows), shown.units, shown.looks)
    for axes in figure.axes:
        axes.autoscale(axis="x")
    add_legend(figure)
    note = "Every method stops by itself, and has a point for each α. The axes fit the points."
    return Drawn(figure, rows, f"{note} {on_seeds(rows)}")


def rounds(shown: Shown) -> Drawn:
    """One budget, spent in more and more orders. Each limit on rounds is a data set of its own."""
    rows = shown.all_rows[shown.all_rows.budget_kind == "hard"]
    budget = rows.groupby(["dataset", "method"]).budget.max().min()
    rows = rows[rows.budget == budget]
    figure, (axes,) = panels(1)
    ticks = sorted(rows.max_rounds.unique())
    draw_runs(axes, rows.assign(mean_cost=rows.max_rounds.map(ticks.index)), shown.looks)
    label_axes(axes, rows, "", shown.looks.title(rows.dataset.iloc[0]))
    axes.set_xticks(range(len(ticks)), map(str, ticks))
    axes.set(xlabel="Most orders per case", xlim=(-0.5, len(ticks) - 0.5))
    return _finished(shown, figure, rows, f"Every case buys at most {budget:g} {shown.unit}.")
