"""The environment and the evaluator, on cases small enough to work out by hand."""

import json
import math

import pytest
import torch
from helpers import TWO_CLASSES, correlated_rows, fitted_surrogate, problem_of

from afakit._core.environment import Environment, IllegalRequestError
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Problem
from afakit._core.stop import StopRule
from afakit.policies._greedy import Greedy
from afakit.policies._stop_search import stop_for_alpha

ROW = torch.tensor([[1.0, 2.0, math.nan, 4.0, 5.0]])


def shop(**extra):
    return problem_of(TWO_CLASSES, 5, [0, 1, 2, 3, 1], [0, 0.1, 0.2, 0.4], **extra)


def ask(*groups):
    return torch.tensor([[group in groups for group in range(4)]])


def test_a_group_is_one_purchase_and_a_missing_value_is_charged():
    env = Environment(shop(), ROW, budget=0.3)
    assert env.view.values.tolist() == [[1, 0, 0, 0, 0]]
    assert env.view.available.tolist() == [[False, True, True, False]]
    env.step(ask(1))
    env.step(ask(2))
    assert env.view.values.tolist() == [[1, 2, 0, 0, 5]]
    assert env.view.known.tolist() == [[True, True, False, False, True]]
    assert env.view.spent.item() == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("requests", "budget"),
    [([[0]], 1), ([[1], [1]], 1), ([[3]], 0.3), ([[2, 3]], 0.5), ([[2], [1]], 1)],
    ids=["free", "twice", "too dear", "together too dear", "in the past"],
)
def test_illegal_requests_are_refused(requests, budget):
    env = Environment(shop(time_order=True), ROW, budget=budget)
    for groups in requests[:-1]:
        env.step(ask(*groups))
    with pytest.raises(IllegalRequestError):
        env.step(ask(*requests[-1]))


@pytest.mark.parametrize("prices", [[-1.0], [math.nan], [math.inf], [1.0, 1.0]])
def test_bad_prices_are_refused(prices):
    with pytest.raises(ValueError, match=r"[Pp]rice"):
        problem_of(TWO_CLASSES, 1, prices=prices)


def test_a_problem_survives_json():
    problem = shop(shared_costs=[("draw", 2.0, [1, 2])], requires=((3, 1),), max_rounds=2)
    assert Problem.from_json(json.loads(json.dumps(problem.to_json()))) == problem


@pytest.fixture
def greedy():
    problem = problem_of(TWO_CLASSES, 6)
    model = fitted_surrogate(
        "categorical_mixture", problem, correlated_rows("classification", 500, 6)
    )
    return Greedy(problem, Goal(6), model), correlated_rows("classification", 700, 6)


@pytest.mark.parametrize("rule", [StopRule(risk=0.1), StopRule(gain=0.03), StopRule()])
def test_cutting_a_trace_equals_replaying_with_the_rule_and_budget(greedy, rule):
    policy, rows = greedy
    cut = rule.applied({3: evaluate(policy, rows, 6).capped(3)})
    policy.stop_rule = rule
    replayed = evaluate(policy, rows, 3)
    assert torch.equal(cut.asked, replayed.asked)
    torch.testing.assert_close(cut.prediction, replayed.prediction)
    assert (cut.cost.min() < 3) == (rule != StopRule())


@pytest.mark.parametrize("rules", [{}, {"max_rounds": 2}, {"prices": [1, 2, 1, 0.5, 3, 1]}])
def test_the_tuned_stop_earns_in_use_what_it_earned_in_tuning(greedy, rules):
    policy, rows = greedy
    policy = Greedy(problem_of(TWO_CLASSES, 6, **rules), Goal(6), policy.surrogate)
    traces = policy.per_budget(rows, [1, 2, 4, 6])
    rule = stop_for_alpha(policy, traces, rows.y, alpha=0.05)
    policy.stop_rule = rule
    in_use = evaluate(policy, rows, 6)
    assert torch.equal(in_use.asked, rule.applied(traces).asked)
    unstopped = max(trace.returns(rows.y, 0.05).mean() for trace in traces.values())
    assert in_use.returns(rows.y, 0.05).mean() >= unstopped - 1e-6
    assert 0 < in_use.cost.mean() < 5
