"""What `auto` tries, and how it chooses, on tables large enough for a contest."""

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit import AcquisitionClassifier
from afakit._core.problem import Goal, Rows
from afakit._estimators import auto
from afakit._estimators.auto import best_under_budgets, best_with_own_stop, proposed_methods
from afakit.evaluation import Decision
from afakit.policies import Policy
from afakit.policies._greedy import Greedy
from afakit.policies._rounds import Choice
from afakit.policies._static import StaticOrder


@pytest.mark.parametrize(
    ("rules", "rows", "alpha_given", "expected"),
    [
        ({}, 1000, False, ["greedy", "static", "planner", "tree"]),
        ({}, 1000, True, ["greedy", "static", "gsmrl", "planner", "tree"]),
        ({}, 500, True, ["greedy"]),
        ({"time_order": True}, 1000, False, ["static", "gsmrl", "planner", "tree"]),
        ({"max_rounds": 2}, 1000, True, ["greedy", "static", "tree"]),
        ({"image_shape": (2, 2)}, 2000, False, ["greedy"]),
    ],
)
def test_the_contenders_follow_the_table(rules, rows, alpha_given, expected):
    table = Rows(torch.zeros(rows, 4), torch.zeros(rows))
    problem = problem_of(TWO_CLASSES, 4, **rules)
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
