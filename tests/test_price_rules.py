"""Shared costs, prerequisites and rounds: by hand, by brute force, and as users meet them."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, problem_of

from afakit import AcquisitionClassifier
from afakit._core.budgeting import affordable_prefix
from afakit._core.environment import Environment, IllegalRequestError
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows
from afakit._training.optimiser import on_progress
from afakit.policies._greedy import Greedy, utilities_beside
from afakit.policies._ranking import Choice, fill_order

DRAW = [("draw", 2.0, (0, 1))]


def ask(*groups):
    return torch.tensor([[group in groups for group in range(3)]])


def shop(**rules):
    return problem_of(TWO_CLASSES, 3, prices=[5, 0, 1], **rules)


def test_a_shared_cost_is_paid_once_and_a_member_without_a_price_is_not_free():
    env = Environment(shop(shared_costs=DRAW), torch.ones(1, 3), budget=7)
    assert not env.view.asked.any()
    assert env.view.price.tolist() == [[7, 2, 1]]
    assert env.view.cost_of(ask(0, 1)).item() == 7
    env.step(ask(1))
    assert (env.view.spent.item(), env.view.price[0, 0].item()) == (2, 5)
    env.step(ask(0))
    assert (env.view.spent.item(), env.view.available.any().item()) == (7, False)


@pytest.mark.parametrize(("value", "price"), [(1.0, 5), (math.nan, 7)])
def test_a_case_that_arrives_with_a_member_has_paid_its_shared_cost(value, price):
    x = torch.tensor([[1.0, value, 1.0]])
    assert Environment(shop(shared_costs=DRAW), x, free=ask(1)).view.price[0, 0] == price


@pytest.mark.parametrize(("value", "unlocked"), [(1.0, True), (math.nan, False)])
def test_a_prerequisite_must_have_come_back(value, unlocked):
    env = Environment(shop(requires=((1, 2),)), torch.tensor([[1.0, 1.0, value]]))
    assert not env.view.asked.any()  # group 1 has no price, and must still wait
    with pytest.raises(IllegalRequestError):
        env.step(ask(1, 2))
    env.step(ask(2))
    assert env.view.available[0, 1] == unlocked


def test_nothing_is_on_offer_after_the_last_round():
    env = Environment(shop(max_rounds=1), torch.ones(1, 3))
    env.step(ask(2))
    with pytest.raises(IllegalRequestError):
        env.step(ask(0))


@pytest.mark.parametrize(("rounds", "size"), [(1, 4), (2, 2), (4, 1)])
def test_a_full_order_asks_for_no_further_choice(rounds, size):
    problem = problem_of(TWO_CLASSES, 6, max_rounds=rounds)
    view = Environment(problem, torch.ones(1, 6), budget=4).view
    choices = []

    def first_on_offer(view):
        choices.append(view.best(-torch.arange(6)[None]))
        return Choice(choices[-1])

    order = fill_order(first_on_offer, view, rounds).request
    assert order[0].nonzero()[:, 0].tolist() == list(range(size))
    assert len(choices) == size


@pytest.mark.parametrize("seed", range(10))
def test_the_affordable_prefix_is_that_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    prices = rng.integers(1, 4, size=6).tolist()
    shared = [(name, int(rng.integers(4)), rng.permutation(6)[:3].tolist()) for name in "ab"]
    problem = problem_of(TWO_CLASSES, 6, prices=prices, shared_costs=shared)

    def bill(groups):
        fees = sum(fee for _, fee, members in shared if set(members) & set(groups))
        return sum(prices[group] for group in groups) + fees

    for budget, first in itertools.product(range(6, 16, 3), range(6)):
        paid = torch.arange(6)[None] == first
        view = Environment(problem, torch.ones(1, 6), budget=budget, paid=paid).view
        scores = torch.as_tensor(rng.random((1, 6)))
        order = [group for group in scores[0].argsort(descending=True).tolist() if group != first]
        fits = [n for n in range(1, 6) if bill([first, *order[:n]]) <= budget]
        chosen = affordable_prefix(view, scores, ~paid)[0].nonzero()[:, 0].tolist()
        assert chosen == sorted(order[: max(fits, default=0)])


def ward(rows, seed):
    """The biopsy tells nearly all, the scan nothing, and each blood test a little."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.5
    frame = pd.DataFrame({name: rng.normal(0.9 * ill) for name in ("chol", "fbs", "urea", "salt")})
    return frame.assign(scan=rng.normal(size=rows), biopsy=rng.normal(5.0 * ill)), ill


X, Y = ward(300, 0)
NEW, NEW_Y = ward(200, 1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["greedy", "static"])
def test_a_useless_prerequisite_is_bought_for_what_it_unlocks(method):
    model = AcquisitionClassifier(method, requires={"biopsy": ["scan"]}).fit(X, Y)
    trace = model.acquire(NEW, budget=2)
    assert set(trace.to_frame().query("step == 1").features) == {("scan",)}
    assert (trace.prediction == NEW_Y).mean() > 0.9  # two blood tests give about 0.74


def test_greedy_leaves_a_prerequisite_alone_when_what_it_unlocks_is_out_of_reach():
    model = AcquisitionClassifier("greedy", requires={"biopsy": ["scan"]}).fit(X, Y)
    assert model.acquire(NEW, budget=1).bought[:, :4].any(1).all()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["greedy", "static", "forward"])
def test_once_the_draw_is_paid_the_other_blood_tests_are_cheap(method):
    blood = ["chol", "fbs", "urea"]
    costs = dict.fromkeys(blood, 0.1) | {"salt": 9}
    model = AcquisitionClassifier(method, costs=costs, shared_costs={"draw": (4, blood)})
    trace = model.fit(X.iloc[:, :4], Y).acquire(NEW, budget=4.3)
    assert trace.bought[:, :3].mean() > 0.95
    np.testing.assert_allclose(trace.cost, 4 + 0.1 * trace.bought.sum(1))
    assert model.max_budget_ == pytest.approx(13.3)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["greedy", "static", "random"])
def test_a_few_rounds_hold_several_features_each(method):
    model = AcquisitionClassifier(method, max_rounds=2).fit(X.iloc[:, :4], Y)
    steps = model.acquire(NEW, budget=4).to_frame().query("step > 0")
    assert steps.step.max() == 2
    assert steps.features.map(len).mean() > 1.9


@pytest.mark.slow
def test_with_one_round_the_policys_own_stop_does_not_order_everything():
    trace = AcquisitionClassifier(max_rounds=1).fit(X, Y).acquire(NEW)
    assert trace.bought[:, 5].all()
    assert trace.cost.mean() <= 2


@pytest.mark.parametrize(
    ("method", "rule"),
    [
        ("gsmrl", {"max_rounds": 2}),
        ("jafa", {"max_rounds": 2}),
        ("gdfs", {"max_rounds": 2}),
        ("forward", {"requires": {"biopsy": "scan"}}),
        ("genex", {"requires": {"biopsy": "scan"}}),
    ],
)
def test_a_method_that_cannot_honour_a_rule_says_so_before_training(method, rule):
    trained = []
    token = on_progress.set(lambda what, share: trained.append(what))
    with pytest.raises(ValueError, match=f"{method} cannot honour {next(iter(rule))}"):
        AcquisitionClassifier(method, **rule).fit(X, Y)
    on_progress.reset(token)
    assert not trained


@pytest.mark.slow
@pytest.mark.parametrize("method", ["greedy", "static"])
def test_a_prerequisite_is_not_bought_when_no_round_is_left_to_use_it(method):
    model = AcquisitionClassifier(method, requires={"biopsy": ["scan"]}, max_rounds=1).fit(X, Y)
    assert model.acquire(NEW, budget=2).bought[:, :4].sum(1).min() == 2


@pytest.mark.slow
def test_a_free_follow_up_question_waits_for_its_free_prerequisite():
    rules = {"costs": {"scan": 0, "biopsy": 0}, "requires": {"biopsy": "scan"}}
    model = AcquisitionClassifier(**rules).fit(X, Y)
    assert model.start().next().features == ("scan",)
    assert model.acquire(NEW, budget=0).known[:, 5].all()
    assert not model.acquire(NEW.assign(scan=np.nan), budget=0).known[:, 5].any()


@pytest.mark.slow
def test_a_part_of_a_group_at_the_start_pays_the_shared_cost_and_unlocks():
    model = AcquisitionClassifier(
        feature_groups={"panel": ["chol", "fbs"]},
        shared_costs={"draw": (5, ["chol", "biopsy"])},
        requires={"biopsy": "chol"},
    ).fit(X, Y)
    case = model.start({"chol": 0.1}, budget=2)
    assert (case.next().features, case.next().price) == (("biopsy",), 1)
    case.observe({"biopsy": 0.0, "fbs": 0.0})
    assert case.cost == 2


@pytest.mark.slow
def test_forward_selection_uses_a_value_from_further_down_its_order():
    model = AcquisitionClassifier("forward", max_budget=3).fit(X.iloc[:, :4], Y)
    last = X.columns[int(model._model.policy.order[-1])]
    low, high = (model.start({last: value}, budget=0).probabilities[1] for value in (-2, 3))
    assert high > low + 0.05


@pytest.mark.parametrize("surrogate", ["categorical_mixture", "gaussian_mixture"])
def test_an_order_holds_no_two_features_that_say_the_same(surrogate):
    def rows(count):
        y = torch.randint(2, (count,))
        x = torch.tensor([1.6, 1.6, 1.1, 0]) * y[:, None] + torch.randn(count, 4)
        x[:, 1] = x[:, 0] + 0.05 * torch.randn(count)
        return Rows(x, y)

    problem = problem_of(TWO_CLASSES, 4, max_rounds=1)
    sizes = {"components": (24,), "rounds": 30} if surrogate == "categorical_mixture" else {}
    model = fitted_surrogate(surrogate, problem, rows(6000), **sizes)
    assert set(model.start(1).utilities[0].topk(2).indices.tolist()) == {0, 1}
    asked = evaluate(Greedy(problem, Goal(2), model), rows(20), 2).asked
    assert asked[:, 2].all()
    assert (asked[:, 0] ^ asked[:, 1]).all()


def test_utilities_beside_an_order_are_the_mean_over_every_imagined_outcome():
    x = torch.randn(2000, 4)
    problem = problem_of(TWO_CLASSES, 4)
    rows = Rows(x, (x[:, 1] * x[:, 2] + x[:, 0] > 0).long())
    model = fitted_surrogate("categorical_mixture", problem, rows, bins=(3,))
    belief = model.given(x[:3].where(torch.arange(4) == 0, torch.nan))
    ordered = torch.tensor([[0, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0]]).bool()
    each = [
        belief.updated(drawn.where(ordered, belief.values), belief.known | ordered).utilities
        for drawn in model.imagine(belief, ordered).unbind(1)
    ]
    torch.testing.assert_close(utilities_beside(belief, ordered), torch.stack(each).mean(0))


def test_imagined_values_fall_into_bins_as_often_as_the_mixture_says():
    x = torch.stack([(torch.rand(8000) < 0.25).float(), torch.randn(8000), torch.ones(8000)], 1)
    problem = problem_of(TWO_CLASSES, 3)
    model = fitted_surrogate("categorical_mixture", problem, Rows(x, x[:, 0].long()), bins=(2,))
    cells = model._cells(model.imagine(model.start(1), torch.ones(1, 3, dtype=torch.bool))[0])
    shares = torch.bincount(cells.flatten()) / len(cells)
    assert shares[[0, 1, 4]].tolist() == pytest.approx([0.75, 0.25, 1], abs=0.03)
    assert shares[[2, 3]].tolist() == pytest.approx([0.5, 0.5], abs=0.25)
