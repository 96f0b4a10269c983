"""The figures of a model's HTML report."""

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._core.evaluator import Trace, evaluate
from afakit._core.metrics import headline_metric
from afakit._core.problem import Rows
from afakit._core.training import report_progress
from afakit._estimators.fitted import Fitted
from afakit._estimators.replay import Acquisition
from afakit._reports.scoring import headline, trace_headline
from afakit._reports.style import METRICS, Z95
from afakit.policies._base import Policy
from afakit.policies._stopping import without_stop

MOST_BARS = 30
# A colour and a marker for the model, and for each baseline after it.
LOOKS = (("#0072B2", "o"), ("#E69F00", "s"), ("#999999", "x"))


def _canvas(height: float = 3.8) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, height))
    return figure, figure.subplots()


def _draw_curve(
    axes: Axes, fitted: Fitted, policy: Policy, rows: Rows, look: tuple[str, str]
) -> None:
    goal = policy.goal
    prices = [price for price in policy.problem.first_price.tolist() if price]
    cheapest = min(prices, default=0)
    budgets = sorted({0, min(cheapest, goal.max_budget), goal.budgets[0] / 2, *goal.budgets})
    traces: list[Trace] = []
    for budget in budgets:
        report_progress(f"the {policy.name} curve", len(traces) / len(budgets))
        traces.append(evaluate(without_stop(policy), rows, budget, fitted.seed))
    values, errors = np.array([trace_headline(fitted.layout, trace, rows) for trace in traces]).T
    costs = [float(trace.cost.mean()) for trace in traces]
    colour, marker = look
    label = f"{policy.label} (this model)" if policy is fitted.policy else policy.label
    axes.plot(costs, values, color=colour, marker=marker, markersize=4, label=label)
    margins = Z95 * errors
    axes.fill_between(
        costs, values - margins, values + margins, color=colour, alpha=0.12, linewidth=0
    )


def quality_against_spend(fitted: Fitted, rows: Rows) -> Figure:
    figure, axes = _canvas()
    layout = fitted.layout
    for policy, look in zip(fitted.policies.values(), LOOKS, strict=False):
        _draw_curve(axes, fitted, policy, rows, look)
    own = evaluate(fitted.policy, rows, fitted.policy.goal.max_budget, fitted.seed)
    axes.plot(
        float(own.cost.mean()),
        trace_headline(layout, own, rows).value,
        "*",
        label="This model, with its own stop",
        color=LOOKS[0][0],
        markersize=14,
        markeredgecolor="white",
    )
    if layout.problem.task.supervised:
        everything = headline(layout, fitted.predict(rows.x), rows, torch.ones_like(rows.x).bool())
        label = f"All features (price {layout.problem.full_price:g})"
        axes.axhline(everything.value, color="black", linestyle=":", label=label)
    axes.set(xlabel="Mean spend per case", ylabel=METRICS[headline_metric(layout.problem.task)])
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
    figure, axes = _canvas()
    layout = fitted.layout
    probabilities = layout.probabilities(trace.prediction)
    if probabilities is not None:
        predicted = probabilities.max(1)
        actual = probabilities.argmax(1) == rows.y.numpy()
        axes.set(xlabel="Mean confidence", ylabel="Share of right answers")
    elif layout.problem.task.supervised:
        predicted = layout.answers(trace.prediction)
        actual = layout.answers(rows.y[:, None])
        axes.set(xlabel="Mean prediction", ylabel="Mean true value")
    else:
        hidden = ~layout.problem.per_feature(trace.asked) & ~rows.x.isnan()
        predicted = trace.prediction[hidden].numpy()
        actual = rows.x[hidden].numpy()
        axes.set(xlabel="Mean filled-in value (scaled)", ylabel="Mean true value (scaled)")
    if len(predicted):
        n_bins = min(max(len(predicted) // 20, 1), 10)
        bins = np.array_split(np.argsort(predicted), n_bins)
        x = np.array([predicted[cases].mean() for cases in bins])
        y = np.array([actual[cases].mean() for cases in bins])
        error = np.array([actual[cases].std() / np.sqrt(len(cases)) for cases in bins])
        axes.errorbar(x, y, Z95 * error, marker="o", color="#0072B2", label="This model")
        axes.axline(
            (x[0], x[0]), slope=1, color="#777777", linestyle=":", label="Perfect calibration"
        )
        axes.legend()
    return figure
