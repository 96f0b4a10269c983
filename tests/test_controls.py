"""A policy's control: random order at the same spend, with the policy's own predictor."""

import math

import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Rows
from afakit._core.surrogate import Surrogate
from afakit.policies._base import Policy
from reproduction.fitting.stored import TrainedPolicy
from reproduction.scoring.cases import ScoredPoint
from reproduction.scoring.control import control_of
from reproduction.scoring.operating_points import Point

CASES = 2000
FEATURES = 5


class FirstColumn(Policy):
    """Buys the first column. Its predictor is right with that column, and says "no" without it."""

    needs_surrogate = False
    passes = 0

    def fit(self, train, valid):
        pass

    def decide(self, belief, view):
        self.passes += len(belief)
        yes = 0.1 + 0.8 * (view.values[:, 0] > 0)
        request = view.available & (torch.arange(FEATURES) == 0)
        return Decision(request, torch.stack([1 - yes, yes], dim=1))


def rows_with(free=None):
    x = torch.randn(CASES, FEATURES, generator=torch.Generator().manual_seed(0))
    return Rows(x, (x[:, 0] > 0).long(), free)


def policy_for(**rules):
    return FirstColumn(problem_of(TWO_CLASSES, FEATURES, **rules), Goal(FEATURES))


def control(spend, rows=None, **rules):
    spend = torch.as_tensor(spend, dtype=torch.float64).expand(CASES)
    return control_of(policy_for(**rules), rows or rows_with(), spend, math.inf, seed=1)


@pytest.mark.parametrize("rules", [{}, {"time_order": True}, {"max_rounds": 1}])
def test_each_case_spends_what_it_did_on_a_uniform_subset(rules):
    spend = torch.arange(CASES) % 4
    trace = control(spend, **rules)
    assert torch.equal(trace.cost, spend.double())
    shares = trace.asked.float().mean(0)
    assert shares.tolist() == pytest.approx([1.5 / FEATURES] * FEATURES, abs=0.04)


def test_a_free_start_is_kept_and_costs_nothing():
    free = (torch.arange(FEATURES) == 3).expand(CASES, -1)
    trace = control(1, rows_with(free))
    assert trace.asked[:, 3].all()
    assert (trace.asked.sum(1) == 2).all()


def test_money_that_a_dear_group_leaves_goes_to_cheap_ones_even_in_one_round():
    trace = control(4, prices=[1, 1, 1, 1, 4], max_rounds=1)
    assert (trace.cost == 4).all()


def test_a_shared_cost_is_paid_once():
    trace = control(5, shared_costs=[("draw", 3.0, tuple(range(FEATURES)))])
    assert (trace.asked.sum(1) == 2).all()


@pytest.mark.parametrize("rules", [{}, {"max_rounds": 2}, {"time_order": True}])
def test_a_group_is_reached_through_its_prerequisite(rules):
    asked = control(2, requires=((4, 1),), **rules).asked
    assert asked[:, 4].any()
    assert asked[asked[:, 4], 1].all()


def test_the_control_uses_the_policys_predictor_once_for_each_case():
    policy, rows = policy_for(), rows_with()
    trace = evaluate(policy, rows, 2)
    policy.passes = 0
    scored = ScoredPoint.of(
        TrainedPolicy(policy, None), Point("own", "soft", 2, 2, None, trace, trace), rows, rows, 1
    )
    assert policy.passes == 2 * CASES  # validation and test rows

    accuracy = scored.table_rows(torch.arange(CASES))[0]
    assert accuracy["value"] == 1
    # One case in five draws the first column, and half of the others are right by chance.
    assert accuracy["control_value"] == pytest.approx(0.6, abs=0.03)
    assert accuracy["validation_stopped_early"] == 1
    assert accuracy["validation_bought_part"] == 1


def test_a_stop_at_the_cap_is_not_an_early_stop():
    policy, rows = policy_for(), rows_with()
    trace = evaluate(policy, rows, 1)
    scored = ScoredPoint.of(
        TrainedPolicy(policy, None), Point("own", "soft", 1, 1, None, trace, trace), rows, rows, 1
    )
    assert not scored.valid["stopped_early"].any()


class CoinToss(Surrogate):
    def predict(self, belief):
        return torch.tensor([0.6, 0.4]).expand(len(belief), -1)


class FirstColumnAgent(FirstColumn):
    needs_surrogate = trains_per_alpha = True


def test_an_agents_purchases_are_also_scored_with_its_surrogates_prediction():
    plain, rows = policy_for(), rows_with()
    agent = FirstColumnAgent(plain.problem, plain.goal, CoinToss(plain.problem))
    trace = evaluate(agent, rows, 1)
    point = Point("own", "soft", 1, 1, None, trace, trace)
    own, other = (
        ScoredPoint.of(TrainedPolicy(policy, None), point, rows, rows, 1).table_rows(
            torch.arange(CASES)
        )[0]
        for policy in (agent, plain)
    )
    assert own["value"] == 1
    assert own["surrogate_value"] == pytest.approx(float((rows.y == 0).float().mean()))
    assert other["surrogate_value"] is None
