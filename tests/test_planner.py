"""The planner, on tasks that need looking ahead."""

import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, problem_of

from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows, SharedCost
from afakit._core.tasks import Regression
from afakit._training import randomness
from afakit.policies._greedy import Greedy
from afakit.policies._planner import Planner, PlannerSettings

SMALL = PlannerSettings(
    judge_steps=400,
    value_steps=400,
    value_width=48,
    network_width=48,
    network_bins=2,
    network_steps=0,
    learning_rate=0.01,
)


def planned(problem, rows, most, surrogate="categorical_mixture"):
    model = fitted_surrogate(surrogate, problem, rows(500))
    planner = Planner(problem, Goal(most, 0.1 / most), model, SMALL)
    planner.fit(rows(4000), rows(500))
    return planner


def bought(policy, rows, budget):
    """The groups that nearly every case buys, where hardly any buys another."""
    shares = evaluate(policy, rows(400), budget).asked.float().mean(0)
    assert ((shares < 0.05) | (shares > 0.95)).all()
    return (shares > 0.5).nonzero()[:, 0].tolist()


def signs(count, features):
    return 2.0 * randomness.randint(2, (count, features)) - 1


def pair_and_hint(count):
    """Columns 1 and 3 together give the label. Column 0 is right three times in four."""
    x = signs(count, 5)
    sign = x[:, 1] * x[:, 3]
    x[:, 0] = torch.where(randomness.rand(count) < 0.75, sign, -sign)
    return Rows(x, (sign > 0).long())


def test_one_fit_buys_the_hint_with_one_purchase_and_the_pair_with_two():
    planner = planned(problem_of(TWO_CLASSES, 5), pair_and_hint, most=3)
    assert bought(planner, pair_and_hint, 1) == [0]
    assert bought(planner, pair_and_hint, 2) == [1, 3]
    greedy = Greedy(planner.problem, planner.goal, planner.surrogate)
    assert evaluate(greedy, pair_and_hint(100), 2).asked[:, 0].all()


@pytest.mark.slow
def test_in_time_order_it_lets_the_hint_pass_to_afford_the_pair():
    planner = planned(problem_of(TWO_CLASSES, 5, time_order=True), pair_and_hint, most=2)
    assert bought(planner, pair_and_hint, 2) == [1, 3]


@pytest.mark.slow
def test_it_pays_a_shared_cost_once_for_the_pair():
    fee = (SharedCost("draw", 4.0, (1, 3)),)
    problem = problem_of(TWO_CLASSES, 5, prices=(1, 0.5, 1, 0.5, 1), shared_costs=fee)
    planner = planned(problem, pair_and_hint, most=5)
    assert bought(planner, pair_and_hint, 5) == [1, 3]


def dear_and_cheap(count):
    """Column 0 explains 90% of the target's variance, and the next two 5% each."""
    x = signs(count, 4)
    return Rows(x, x @ torch.tensor([0.9, 0.05, 0.05, 0]).sqrt())


@pytest.mark.slow
def test_it_keeps_the_money_for_a_dear_test():
    problem = problem_of(Regression(), 4, prices=(30, 1, 1, 1))
    planner = planned(problem, dear_and_cheap, most=31, surrogate="gaussian_mixture")
    asked = evaluate(planner, dear_and_cheap(400), 30).asked
    assert asked[:, 0].all()
    assert bought(planner, dear_and_cheap, 2) == [1, 2]


@pytest.mark.slow
def test_it_goes_through_a_prerequisite_that_tells_nothing():
    problem = problem_of(Regression(), 4, requires=((0, 3),))
    planner = planned(problem, dear_and_cheap, most=3, surrogate="gaussian_mixture")
    assert bought(planner, dear_and_cheap, 2) == [0, 3]
