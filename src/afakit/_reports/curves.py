"""What each level of average spend buys on a user's rows, for a model and its baselines."""

from typing import NamedTuple

import numpy as np
import torch

from afakit._core.evaluator import Trace, evaluate
from afakit._model.model import Model
from afakit._reports.scoring import Labelled, Scored, score, score_trace
from afakit._training.optimiser import report_progress
from afakit.policies._base import Policy
from afakit.policies._random import RandomOrder
from afakit.policies._static import StaticOrder
from afakit.policies._stop_search import without_stop
from afakit.policies._tree import DecisionTree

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


def _replay(fitted: Model, policy: Policy, cases: Labelled) -> Trace:
    return evaluate(policy, cases.rows, policy.goal.max_budget, fitted.seed)


def _cut_short(fitted: Model, policy: Policy, cases: Labelled) -> list[Trace]:
    """One replay, with each case stopped before it passes each level."""
    trace = _replay(fitted, without_stop(policy), cases)
    return [trace.capped(cap) for cap in policy.goal.max_budget * LEVELS]


def _under_stopping_rules(fitted: Model, cases: Labelled) -> list[Trace]:
    """The rules that ``mean_budget`` would pick. Validation rows chose them, and not these."""
    policy = without_stop(fitted.budget_policy)
    most = policy.goal.max_budget
    spends = np.array([point.spend for point in fitted.curve])
    nearest = np.abs(spends - spends.max() * LEVELS[:, None]).argmin(1)
    rules = [fitted.curve[place].rule for place in nearest]
    caps = sorted({min(rule.spend, most) for rule in rules})
    traces = policy.per_budget(cases.rows, caps, fitted.seed)
    return [rule.applied(traces) for rule in rules]


def spend_curves(fitted: Model, cases: Labelled) -> Curves:
    """Every fit of one table gives each curve as many points, so that folds can be pooled."""
    schema = fitted.schema
    most_rows = min(MAX_ROWS, max(MAX_ENTRIES // schema.problem.n_features, 200))
    cases = cases.sample(most_rows)
    report_progress("the curves", 0)
    schemas = {}
    if fitted.curve:
        traces = {MODEL: _under_stopping_rules(fitted, cases)}
        schemas[MODEL] = fitted.schema_of(fitted.budget_policy.name)
    else:
        traces = {MODEL: _cut_short(fitted, fitted.spender_without_stop, cases)}
    report_progress("the curves", 0.7)
    traces[OWN_STOP] = [_replay(fitted, fitted.acting(None)[0], cases)]
    traces[FIXED] = _cut_short(fitted, fitted.policies[StaticOrder.name], cases)
    traces[RANDOM] = _cut_short(fitted, fitted.policies[RandomOrder.name], cases)
    curves = {
        role: [score_trace(schemas.get(role, schema), trace, cases) for trace in curve]
        for role, curve in traces.items()
    }
    if tree := fitted.policies.get(DecisionTree.name):
        trace = _replay(fitted, tree, cases)
        curves[TREE] = [score_trace(fitted.schema_of(tree.name), trace, cases)]
    if schema.problem.task.supervised:
        full_price = np.full(len(cases.x), schema.problem.full_price)
        curves[EVERYTHING] = [score(schema, fitted.predict(cases.x), full_price, cases)]
    return curves


def fixed_order(fitted: Model) -> list[Place]:
    """What the fixed order buys of a case that has every value."""
    schema = fitted.schema
    policy = without_stop(fitted.policies[StaticOrder.name])
    x = torch.zeros(1, schema.problem.n_features)
    trace = _replay(fitted, policy, Labelled(x, np.zeros(1), np.zeros(1)))
    names = np.array(schema.names.names, dtype=object)
    bought_at = trace.bought_at[0].numpy()[schema.group_of_column]
    return [
        Place(", ".join(names[bought_at == step]), float(trace.spent[0, step]))
        for step in range(1, int(trace.rounds[0]) + 1)
    ]
