"""The figures of a model's HTML report."""

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._cli.scoring import headline, trace_headline
from afakit._evaluation import Trace, evaluate
from afakit._modelling.fitted import Fitted, without_stop
from afakit._modelling.replay import Acquisition
from afakit._plots.report import Z95
from afakit._plots.style import METRICS, look
from afakit._problem import Rows
from afakit._training import report_progress

MOST_BARS = 30


def _canvas(height: float = 3.8) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, height))
    return figure, figure.subplots()


def quality_against_spend(fitted: Fitted, rows: Rows) -> Figure:
    (figure, axes), layout, goal = _canvas(), fitted.layout, fitted.policy.goal
    cheapest = min([price for price in layout.problem.prices if price] or [0])
    budgets = sorted({0, min(cheapest, goal.max_budget), goal.budgets[0] / 2, *goal.budgets})
    for method, policy in fitted.policies.items():
        traces: list[Trace] = []
        for budget in budgets:
            report_progress(f"the {method} curve", len(traces) / len(budgets))
            traces.append(evaluate(without_stop(policy), rows, budget, fitted.seed))
        values, errors = np.array([trace_headline(layout, trace, rows) for trace in traces]).T
        costs, (name, colour, marker) = [float(trace.cost.mean()) for trace in traces], look(method)
        name += " (this model)" * (method == fitted.method)
        axes.plot(costs, values, color=colour, marker=marker, markersize=4, label=name)
        axes.fill_between(
            costs,
            values - Z95 * errors,
            values + Z95 * errors,
            color=colour,
            alpha=0.12,
            linewidth=0,
        )
    own = evaluate(fitted.policy, rows, goal.max_budget, fitted.seed)
    axes.plot(
        float(own.cost.mean()),
        trace_headline(layout, own, rows).value,
        "*",
        label="This model, with its own stop",
        color=look(fitted.method).colour,
        markersize=14,
        markeredgecolor="white",
    )
    if layout.problem.task.supervised:
        everything = headline(layout, fitted.predict(rows.x), rows, torch.ones_like(rows.x).bool())
        label = f"All features (price {sum(layout.problem.prices):g})"
        axes.axhline(everything.value, color="black", linestyle=":", label=label)
    axes.set(xlabel="Mean spend per case", ylabel=METRICS[layout.problem.task.headline])
    axes.legend()
    return figure


def purchases(names: list[str], acquisition: Acquisition) -> Figure:
    share = acquisition.bought.mean(0)
    order = np.argsort(-share, kind="stable")[:MOST_BARS][::-1]
    figure, axes = _canvas(0.9 + 0.22 * len(order))
    axes.barh(range(len(order)), 100 * share[order], color="#0072B2")
    axes.set_yticks(range(len(order)), [names[place][:40] for place in order])
    axes.set(xlabel="Cases in which it was bought (%)", xlim=(0, 100))
    return figure


def calibration(fitted: Fitted, trace: Trace, rows: Rows) -> Figure:
    """Cases in groups of equal size, by confidence or by predicted value."""
    (figure, axes), layout = _canvas(), fitted.layout
    if (probabilities := layout.probabilities(trace.prediction)) is not None:
        said, found = probabilities.max(1), probabilities.argmax(1) == rows.y.numpy()
        axes.set(xlabel="Mean confidence", ylabel="Share of right answers")
    elif layout.problem.task.supervised:
        said, found = layout.answers(trace.prediction), layout.answers(rows.y[:, None])
        axes.set(xlabel="Mean prediction", ylabel="Mean true value")
    else:
        hidden = ~layout.problem.per_feature(trace.asked) & ~rows.x.isnan()
        said, found = trace.prediction[hidden].numpy(), rows.x[hidden].numpy()
        axes.set(xlabel="Mean filled-in value (scaled)", ylabel="Mean true value (scaled)")
    if len(said):
        bins = np.array_split(np.argsort(said), min(max(len(said) // 20, 1), 10))
        x, y, error = np.array(
            [(said[b].mean(), found[b].mean(), found[b].std() / np.sqrt(len(b))) for b in bins]
        ).T
        axes.errorbar(x, y, Z95 * error, marker="o", color="#0072B2", label="This model")
        axes.axline(
            (x[0], x[0]), slope=1, color="#777777", linestyle=":", label="Perfect calibration"
        )
        axes.legend()
    return figure
