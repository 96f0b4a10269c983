"""What `auto` tries, and how it chooses, on tables large enough for a contest."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit import AcquisitionClassifier
from afakit._core.problem import Goal, Rows
from afakit._core.stop import StopRule
from afakit._core.tasks import Regression
from afakit._estimators import auto
from afakit._estimators.auto import best_under_budgets, best_with_own_stop, proposed_methods
from afakit.evaluation import Decision
from afakit.policies import Policy
from afakit.policies._greedy import Greedy
from afakit.policies._planner import Planner
from afakit.policies._ranking import Choice
from afakit.policies._static import StaticOrder
from afakit.policies._tree import DecisionTree


@pytest.mark.parametrize(
    ("rules", "rows", "alpha_given", "expected"),
    [
        ({}, 1000, False, ["greedy", "static", "planner", "tree"]),
        ({}, 1000, True, ["greedy", "static", "gsmrl", "planner", "tree"]),
        ({}, 500, True, ["greedy"]),
        ({}, 200, False, ["greedy", "tree"]),
        ({"task": Regression()}, 500, False, ["greedy", "tree"]),
        ({"time_order": True}, 1000, False, ["static", "gsmrl", "planner", "tree"]),
        ({"max_rounds": 2}, 1000, True, ["greedy", "static", "tree"]),
        ({"image_shape": (2, 2)}, 2000, False, ["greedy"]),
        ({"image_shape": (2, 2), "max_rounds": 1}, 2000, False, ["greedy", "static"]),
    ],
)
def test_the_contenders_follow_the_table(rules, rows, alpha_given, expected):
    table = Rows(torch.zeros(rows, 4), torch.zeros(rows))
    problem = replace(problem_of(TWO_CLASSES, 4), **rules)
    methods = proposed_methods(problem, table, table[: rows // 4], alpha_given=alpha_given)
    assert [method.name for method in methods] == expected


class Reads(Policy):
    """Buys one feature, and takes it for the probability of class 1."""

    needs_surrogate = False
    feature = 0

    def fit(self, train, valid):
        pass

    def decide(self, belief, view):
        said = view.values[:, self.feature].where(view.known[:, self.feature], 0.5)
        wanted = view.available & (torch.arange(3) == self.feature)
        return Decision(wanted, torch.stack([1 - said, said], dim=1))


@pytest.mark.parametrize("winner", [best_under_budgets, best_with_own_stop])
def test_a_later_contender_wins_only_by_more_than_a_standard_error(winner):
    y = torch.arange(400) % 2
    fair = 0.3 + 0.4 * y
    lucky = fair.clone()
    lucky[:3] = torch.tensor([0.1, 0.9, 0.5])  # better on two cases, and worse on one
    rows = Rows(torch.stack([fair, lucky, 0.1 + 0.8 * y], dim=1), y)
    first, slightly_better, far_better = contenders = [
        Reads(problem_of(TWO_CLASSES, 3), Goal(1, 0.01, (1,))) for _ in range(3)
    ]
    for feature, policy in enumerate(contenders):
        policy.feature = feature
    assert slightly_better.validation_return(rows) > first.validation_return(rows)
    assert winner([first, slightly_better], rows) is first
    assert winner(contenders, rows) is far_better


def switch_table(rows, seed):
    """Column 0 says which of columns 1 and 2 is the label. No fixed pair can know both."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    x[:, 0] = rng.integers(2, size=rows)
    return x, np.where(x[:, 0] == 1, x[:, 1], x[:, 2]) > 0


def test_auto_adapts_to_each_case_where_that_pays():
    model = AcquisitionClassifier(costs={"0": 0}, max_budget=1).fit(*switch_table(1100, 0))
    assert model.method_ != "static"
    assert model.score(*switch_table(500, 1)) > 0.9


def test_auto_takes_the_fixed_order_when_greedy_does_worse(monkeypatch):
    monkeypatch.setattr(auto, "proposed_methods", lambda *_, **__: [Greedy, StaticOrder])

    def worst_first(self, belief, view):
        return Choice(view.best(-belief.utilities))

    monkeypatch.setattr(Greedy, "choose", worst_first)
    model = AcquisitionClassifier(costs={"0": 0}, max_budget=1).fit(*switch_table(1100, 0))
    assert model.method_ == "static"
    assert model.score(*switch_table(500, 1)) > 0.68


@pytest.fixture(scope="module")
def won_by_the_tree():
    """A dear rule that a tree states exactly, and a cheap hint."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1800, 3))
    y = x[:, 0] > 0
    x[:, 1] += 2 * y
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(auto, "proposed_methods", lambda *_, **__: [Greedy, DecisionTree])
        patch.setattr(Greedy, "default_settings", lambda *_: {})
        patch.setattr(Greedy, "best_stop", lambda *_: StopRule())  # it buys all that it can
        model = AcquisitionClassifier(costs=[5, 3, 3], alpha=0.01).fit(x[:1200], y[:1200])
    assert model.method_ == "tree"
    return model, x[1200:], y[1200:]


def test_a_budget_below_the_trees_first_test_still_buys_something(won_by_the_tree):
    model, x, y = won_by_the_tree
    assert np.mean(model.acquire(x, budget=3).prediction == y) > 0.8


def test_predict_uses_the_tree_only_for_rows_that_hold_its_whole_path(won_by_the_tree):
    model, x, y = won_by_the_tree
    np.testing.assert_allclose(model.predict_proba(x), model.acquire(x).probabilities, atol=1e-6)
    assert np.mean(model.predict(x * [np.nan, 1, 1]) == y) > 0.8


@pytest.mark.parametrize("method", [Greedy, Planner])
def test_networks_grow_with_the_table(method):
    problem = problem_of(TWO_CLASSES, 20)
    small, large = (method.default_settings(problem, rows) for rows in (1000, 50_000))
    assert large["network_steps"] > small["network_steps"]
    assert large["network_width"] > small["network_width"]


def test_the_second_order_depends_on_what_the_first_brought():
    """Column 0 is a hint, and says which of the two pairs behind it holds the rest."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    x = rng.normal(size=(1000, 5))
    x[:, 0] = rng.integers(2, size=1000) * 2 + np.where(rng.random(1000) < 0.8, y, 1 - y)
    is_left = x[:, 0] < 2
    x[:, 1:] += 1.5 * (2 * y[:, None] - 1) * (is_left[:, None] == [True, True, False, False])
    model = AcquisitionClassifier("greedy", costs=[0.1, 1, 1, 1, 1], max_rounds=2, max_budget=1.1)
    bought = model.fit(x[:360], y[:360]).acquire(x[360:], budget=1.1).bought
    assert np.mean(bought[:, 1:3].any(1) == is_left[360:]) > 0.9
