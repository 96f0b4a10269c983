"""Replaying a model on a user's labelled rows: what it spends and answers on each.

For the report, the same is found at each level of spend, for the model and for its baselines.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.evaluator import Trace, evaluate, traces_by_budget
from afakit._core.gaps import has_answer
from afakit._core.problem import Rows
from afakit._model.acquisition import Acquisition
from afakit._model.decision import Answers, DecisionRule, Progress
from afakit._model.model import Model
from afakit._model.routes import Router
from afakit._tables.schema import Schema
from afakit._training.optimiser import report_progress

EXAMPLES = 3  # cases that the report goes through step by step
# Each curve replays a policy, and the model's own does so several times.
MAX_ROWS = 2000
MAX_ENTRIES = 200_000  # rows times features
# Shares of the largest spend. Low ones lie closer together, since most is gained there.
LEVELS = np.linspace(0, 1, 24) ** 1.5

# The roles that a curve or a single point can have.
MODEL, OWN_STOP, FIXED, RANDOM, TREE, EVERYTHING = (
    "This model",
    "This model, with its own stop",
    "Fixed order",
    "Random order",
    "Decision tree",
    "All features",
)


class Labelled(NamedTuple):
    x: Tensor
    # (rows,) places in the classes, with -1 for an unknown label; (rows, targets) in their own
    # units; or (rows, features) scaled values to reconstruct.
    truth: np.ndarray
    unit: np.ndarray  # (rows,) shared by the rows of one subject

    @property
    def rows(self) -> Rows:
        return Rows(self.x, torch.zeros(len(self.x)))

    def sample(self, most: int) -> "Labelled":
        if len(self.x) <= most:
            return self
        kept = np.sort(np.random.default_rng(0).choice(len(self.x), most, replace=False))
        return Labelled(self.x[kept], self.truth[kept], self.unit[kept])


class Scored(NamedTuple):
    """One entry per row. A field that the task or the model lacks is None."""

    unit: np.ndarray
    cost: np.ndarray
    truth: np.ndarray  # in a reconstruction, NaN where a value was in hand
    answer: np.ndarray  # like the truth
    probabilities: np.ndarray | None = None
    covered: np.ndarray | None = None  # whether the set or the interval holds the truth
    size: np.ndarray | None = None  # of the set, or the width of the interval
    orders: np.ndarray | None = None  # (rows, 2) the purchases that brought no value, and all


Curves = dict[str, list[Scored]]  # by role


class Examples(NamedTuple):
    """The first few cases."""

    steps: pd.DataFrame  # as `Acquisition.to_frame` gives them
    values: pd.DataFrame


class Assessment(NamedTuple):
    model: Model  # of the first fold
    by_budget: list[Scored]
    # The rest is for the report, and is about the first budget.
    bought: np.ndarray  # (rows, columns)
    examples: Examples
    curves: Curves


def labelled_rows(
    schema: Schema, values: pd.DataFrame, answers: np.ndarray | None, unit: np.ndarray | None = None
) -> Labelled:
    x = schema.features(values)
    if answers is None:
        truth = x.numpy()
    else:
        truth = answers.reshape(len(x), -1) if schema.classes is None else answers.astype(int)
    return Labelled(x, truth, np.arange(len(x)) if unit is None else unit)


def score(answers: Answers, cost: np.ndarray, cases: Labelled) -> Scored:
    """Score the answers of a model with a target."""
    truth = cases.truth
    if answers.classes is None:
        scored = Scored(cases.unit, cost, truth, answers.prediction.reshape(truth.shape))
        if answers.intervals is None:
            return scored
        low, high = np.moveaxis(answers.intervals.reshape(*truth.shape, 2), -1, 0)
        return scored._replace(covered=(low <= truth) & (truth <= high), size=high - low)
    scored = Scored(cases.unit, cost, truth, answers.classes, answers.probabilities)
    if (sets := answers.sets) is None:
        return scored
    covered = sets[np.arange(len(sets)), truth] & (truth >= 0)
    return scored._replace(covered=covered, size=sets.sum(1))


def score_trace(
    schema: Schema,
    rule: DecisionRule,
    trace: Trace,
    cases: Labelled,
    budget: float | None = None,
    values: pd.DataFrame | None = None,
) -> Scored:
    """Score a replay, by the answers that ``acquire`` gives."""
    problem, cost = schema.problem, trace.cost.numpy()
    ordered = trace.asked & (trace.bought_at > 0) & ~problem.costs_nothing
    is_answered = has_answer(problem, cases.x)
    orders = torch.stack([(ordered & ~is_answered).sum(1), ordered.sum(1)], dim=1).numpy()
    if problem.task.supervised:
        progress = Progress.at_end(trace, cases.x, budget)
        held = (
            None if values is None else values.where(trace.asked.numpy()[:, schema.group_of_column])
        )
        answers = rule.answers(schema, trace.prediction, progress, held)
        return score(answers, cost, cases)._replace(orders=orders)
    hidden = np.where(schema.problem.per_feature(trace.asked).numpy(), np.nan, cases.truth)
    return Scored(cases.unit, cost, hidden, trace.prediction.numpy(), orders=orders)


def assess(
    model: Model,
    values: pd.DataFrame,
    cases: Labelled,
    budgets: Sequence[float | None],
    *,
    with_curves: bool,
) -> Assessment:
    """Replay the model under each budget, where None is its own stop."""
    schema, rule = model.schema, model.own_stop.decision
    traces = []
    with model.running_on("cpu"):
        for number, budget in enumerate(budgets):
            report_progress("budgets", number / len(budgets))
            router, cap = model.router_for(budget)
            rule.check_budget(budget)
            traces.append(evaluate(router, cases.rows, cap, model.seed))
        first = Acquisition(schema, rule, traces[0], values, cases.x, budgets[0])
        return Assessment(
            model=model,
            by_budget=[
                score_trace(schema, rule, trace, cases, budget, values)
                for trace, budget in zip(traces, budgets, strict=True)
            ],
            bought=first.bought,
            examples=Examples(first._steps(EXAMPLES), values[:EXAMPLES]),
            curves=spend_curves(model, cases) if with_curves else {},
        )


def pooled_folds(folds: Sequence[Assessment]) -> Assessment:
    """The rows of several folds as one."""

    def by_place(lists: list[list[Scored]]) -> list[Scored]:
        return [_pooled(parts) for parts in zip(*lists, strict=True)]

    return folds[0]._replace(
        by_budget=by_place([fold.by_budget for fold in folds]),
        bought=np.concatenate([fold.bought for fold in folds]),
        curves={role: by_place([fold.curves[role] for fold in folds]) for role in folds[0].curves},
    )


def _pooled(parts: Sequence[Scored]) -> Scored:
    fields: list[Any] = [
        None if field[0] is None else np.concatenate(field) for field in zip(*parts, strict=True)
    ]
    return Scored(*fields)


def _replay(model: Model, router: Router, cases: Labelled) -> Trace:
    return evaluate(router, cases.rows, model.goal.max_budget, model.seed)


def _cut_short(model: Model, router: Router, cases: Labelled) -> list[Trace]:
    """One replay, with each case stopped before it passes each level."""
    trace = _replay(model, router, cases)
    return [trace.capped(cap) for cap in model.goal.max_budget * LEVELS]


def _under_stopping_rules(model: Model, cases: Labelled) -> list[Trace]:
    """The rules that ``mean_budget`` would pick. Validation rows chose them, and not these."""
    router, most = model.spending, model.goal.max_budget
    spends = np.array([point.spend for point in model.curve])
    nearest = np.abs(spends - spends.max() * LEVELS[:, None]).argmin(1)
    rules = [model.curve[place].rule for place in nearest]
    caps = sorted({min(rule.spend, most) for rule in rules})
    traces = traces_by_budget(
        router, cases.rows, caps, model.seed, replans=router.policy.plans_for_budget
    )
    return [rule.applied(traces) for rule in rules]


def spend_curves(model: Model, cases: Labelled) -> Curves:
    """The scored rows at each level of spend, for the model and its baselines.

    Every fit of one table gives each curve as many points, so that folds can be pooled.
    """
    schema = model.schema
    most_rows = min(MAX_ROWS, max(MAX_ENTRIES // schema.problem.n_features, 200))
    cases = cases.sample(most_rows)
    report_progress("the curves", 0)
    if model.curve:
        traces = {MODEL: _under_stopping_rules(model, cases)}
    else:
        traces = {MODEL: _cut_short(model, model.spending, cases)}
    report_progress("the curves", 0.7)
    traces[OWN_STOP] = [_replay(model, model.own_stop, cases)]
    traces[FIXED] = _cut_short(model, model.baselines["static"], cases)
    traces[RANDOM] = _cut_short(model, model.baselines["random"], cases)
    rule = model.own_stop.decision
    curves = {
        role: [score_trace(schema, rule, trace, cases) for trace in curve]
        for role, curve in traces.items()
    }
    if tree := model.baselines.get("tree"):
        curves[TREE] = [score_trace(schema, tree.decision, _replay(model, tree, cases), cases)]
    if schema.problem.task.supervised:
        full_price = np.full(len(cases.x), schema.problem.full_price)
        curves[EVERYTHING] = [score(model.answers(cases.x), full_price, cases)]
    return curves


class Place(NamedTuple):
    """One step of the fixed order."""

    features: str
    spent: float


def fixed_order(model: Model) -> list[Place]:
    """What the fixed order buys of a case that has every value."""
    schema = model.schema
    x = torch.zeros(1, schema.problem.n_features)
    trace = _replay(model, model.baselines["static"], Labelled(x, np.zeros(1), np.zeros(1)))
    names = np.array(schema.names.names, dtype=object)
    bought_at = trace.bought_at[0].numpy()[schema.group_of_column]
    return [
        Place(", ".join(names[bought_at == step]), float(trace.spent[0, step]))
        for step in range(1, int(trace.rounds[0]) + 1)
    ]
