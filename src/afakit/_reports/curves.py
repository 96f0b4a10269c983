"""What each level of average spend buys on a user's rows, for a model and its baselines."""

from typing import NamedTuple

import numpy as np
import torch

from afakit._core.evaluator import Trace, evaluate, traces_by_budget
from afakit._model.model import Model
from afakit._model.routes import Router
from afakit._reports.scoring import Labelled, Scored, score, score_trace
from afakit._training.optimiser import report_progress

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

Curves = dict[str, list[Scored]]


class Place(NamedTuple):
    """One step of the fixed order."""

    features: str
    spent: float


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
    """Every fit of one table gives each curve as many points, so that folds can be pooled."""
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
        curves[EVERYTHING] = [score(schema, rule, model.predict(cases.x), full_price, cases)]
    return curves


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
