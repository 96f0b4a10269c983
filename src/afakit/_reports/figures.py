"""The figures of a model's HTML report."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._core.tasks import Classification
from afakit._model.model import Model
from afakit._reports import summary
from afakit._reports.assessment import (
    EVERYTHING,
    FIXED,
    MODEL,
    OWN_STOP,
    RANDOM,
    TREE,
    Curves,
    Scored,
)
from afakit._reports.wording import amount, class_names
from afakit._stats import intervals
from afakit._tables.schema import Schema

MAX_BARS = 30
BLUE = "#0072B2"
POINT = {"linestyle": "none", "zorder": 4, "clip_on": False}
LOOKS: dict[str, dict[str, Any]] = {
    MODEL: {"color": BLUE, "marker": "o", "markersize": 3.5, "zorder": 3},
    OWN_STOP: POINT | {"color": BLUE, "marker": "*", "markersize": 13},
    TREE: POINT
    | {
        "color": "#009E73",
        "marker": "D",
        "markersize": 12,
        "fillstyle": "none",
        "markeredgewidth": 2,
    },
    FIXED: {"color": "#E69F00", "marker": "s", "markersize": 3.5},
    RANDOM: {"color": "#999999", "marker": "x", "markersize": 3.5},
}

Measure = Callable[[Scored], intervals.Estimate]


def _canvas(height: float = 3.8) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, height))
    return figure, figure.subplots()


def _class_to_watch(
    model: Model, task: Classification, truth: np.ndarray, positive: int | None
) -> int | None:
    """The positive class, or else a promised one, the costliest to miss, or the rarest."""
    present, counts = np.unique(truth[truth >= 0], return_counts=True)
    rarest_first = present[counts.argsort(kind="stable")].tolist()
    costs = task.error_costs or (1.0,) * task.n_outputs
    costliest_first = sorted(rarest_first, key=lambda label: -costs[label])
    promised = [label for label, _ in model.own_stop.decision.at_own_stop.cutoffs or ()]
    return next(
        (label for label in (positive, *promised, *costliest_first) if label in rarest_first), None
    )


def curve_measures(model: Model, scored: Scored, positive: int | None) -> dict[str, Measure]:
    """The metrics to draw, by label. Accuracy hides a rare class, so a recall is shown too."""
    schema, task = model.schema, model.problem.task
    if not task.supervised:
        return {"RMSE of unbought values (column's range = 1)": summary.rmse}
    if not isinstance(task, Classification):
        scale = "in the target's unit" if task.n_outputs == 1 else "over all targets"
        return {f"RMSE ({scale})": summary.rmse}
    shown: dict[str, Measure] = {"Accuracy": summary.accuracy}
    if task.error_costs:
        shown = {"Mean error cost": partial(summary.error_cost, costs=task.error_costs)}
    if (label := _class_to_watch(model, task, scored.truth, positive)) is not None:
        shown[f"Recall of {class_names(schema)[label][:30]}"] = partial(summary.recall, label=label)
    return shown


def _draw(axes: Axes, role: str, curve: list[Scored], measure: Measure) -> None:
    by_spend = {float(scored.cost.mean()): measure(scored) for scored in curve}
    spends, estimates = zip(*sorted(by_spend.items()), strict=True)
    values = [estimate.value for estimate in estimates]
    if role == EVERYTHING:
        label = f"{role} (price {amount(spends[0])})"
        axes.axhline(values[0], color="black", linestyle=":", label=label)
        return
    look = LOOKS[role]
    # A slope would credit a policy with part of a purchase that it cannot yet afford.
    axes.plot(spends, values, label=role, drawstyle="steps-post", **look)
    low, high = np.array([found.interval or (found.value,) * 2 for found in estimates]).T
    if len(spends) == 1:
        axes.vlines(spends, low, high, color=look["color"])
    elif role != RANDOM:
        axes.fill_between(spends, low, high, step="post", color=look["color"], alpha=0.14, lw=0)


def quality_against_spend(found: Curves, shown: dict[str, Measure]) -> Figure:
    figure = Figure(figsize=(7.5, 1.2 + 2.7 * len(shown)))
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, (label, measure) in zip(panels, shown.items(), strict=True):
        for role, curve in found.items():
            _draw(axes, role, curve, measure)
        axes.set_ylabel(label)
    panels[-1].set_xlabel("Mean spend per case")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def purchases(names: list[str], bought: np.ndarray) -> Figure:
    share = bought.mean(0)
    order = np.argsort(-share, kind="stable")[:MAX_BARS][::-1]
    figure, axes = _canvas(0.9 + 0.22 * len(order))
    axes.barh(range(len(order)), 100 * share[order], color=BLUE)
    axes.set_yticks(range(len(order)), [names[place][:40] for place in order])
    axes.set(xlabel="Cases in which it was bought (%)", xlim=(0, 100))
    return figure


def _bins(predicted: np.ndarray) -> list[np.ndarray]:
    """Masks of about equal size. Ties stay together, since a file may be sorted by its answers."""
    n_bins = min(max(len(predicted) // 20, 1), 10)
    n_lower = np.sort(predicted).searchsorted(predicted)
    bin_of = n_lower * n_bins // len(predicted)
    return [bin_of == number for number in np.unique(bin_of)]


def calibration(schema: Schema, scored: Scored) -> Figure:
    """Cases in groups, by confidence or by predicted value."""
    figure, axes = _canvas()
    if scored.probabilities is not None:
        predicted = scored.probabilities.max(1)
        actual = scored.probabilities.argmax(1) == scored.truth
        unit = scored.unit
        axes.set(xlabel="Mean probability of the likeliest class", ylabel="Share in that class")
    else:
        present = ~np.isnan(scored.truth)
        predicted, actual = scored.answer[present], scored.truth[present]
        unit = scored.unit[present.nonzero()[0]]
        scale = "" if schema.problem.task.supervised else " (column's range = 1)"
        axes.set(xlabel=f"Mean prediction{scale}", ylabel=f"Mean true value{scale}")
    if len(predicted):
        bins = _bins(predicted)
        x = np.array([predicted[cases].mean() for cases in bins])
        mean = intervals.share if actual.dtype == bool else intervals.mean
        means = [mean(actual[cases], unit[cases]) for cases in bins]
        y = np.array([found.value for found in means])
        low, high = np.array([found.interval for found in means]).T
        axes.errorbar(x, y, [y - low, high - y], marker="o", color=BLUE, label="This model")
        ends = [min(x[0], low.min()), max(x[-1], high.max())]
        axes.plot(ends, ends, color="#777777", linestyle=":", label="Perfect calibration")
        axes.legend()
    return figure
