"""What `auto` tries, and how it chooses among them."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, problem_of, task_of

from afakit import AcquisitionClassifier, AcquisitionRegressor, load
from afakit._core.tasks import TASKS
from afakit._estimators import auto
from afakit._estimators.held_out import winner
from afakit.datasets import Dataset
from afakit.evaluation import Decision, Goal, Rows, evaluate, fit_policy, prepare
from afakit.policies import Choice, Policy
from afakit.policies._greedy import Greedy
from afakit.policies._planner import Planner
from afakit.policies._static import StaticOrder
from afakit.policies._tree import DecisionTree


def contenders_for(problem, rows, alpha_given):
    table = Rows(torch.zeros(rows, problem.n_features), torch.zeros(rows))
    return auto.proposed_methods(problem, table, table[: rows // 4], alpha_given=alpha_given)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "rules",
    [{}, {"time_order": True}, {"max_rounds": 1}, {"requires": ((1, 0),)}, {"image_shape": (2, 2)}],
    ids="".join,
)
def test_every_contender_handles_the_problem_and_the_first_can_serve_any_case(task, rules):
    problem = problem_of(task_of(task, 4), 4, **rules)
    for rows, alpha_given in itertools.product([40, 500, 5000], [False, True]):
        methods = contenders_for(problem, rows, alpha_given)
        for method in methods:
            method.check_can_handle(problem)
        assert len(set(methods)) == len(methods)
        assert methods[0].takes_stop_rule
        assert not methods[0].needs_backup


def test_more_rows_and_a_stated_alpha_only_widen_the_contest():
    problem = problem_of(TWO_CLASSES, 4)
    few, many, priced = (
        set(contenders_for(problem, *table)) for table in [(200, True), (5000, False), (5000, True)]
    )
    assert few < many < priced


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


def best_with_own_stop(contenders, rows):
    return winner(auto.with_own_stops(contenders, rows, rows)[1])


@pytest.mark.parametrize("best_of", [auto.best_under_budgets, best_with_own_stop])
def test_a_later_contender_wins_only_by_more_than_a_standard_error(best_of):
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
    assert best_of([first, slightly_better], rows) is first
    assert best_of(contenders, rows) is far_better


def switch_table(rows, seed):
    """Column 0 says which of columns 1 and 2 is the label. No fixed pair can know both."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    x[:, 0] = rng.integers(2, size=rows)
    return x, np.where(x[:, 0] == 1, x[:, 1], x[:, 2]) > 0


@pytest.mark.slow
def test_auto_adapts_to_each_case_where_that_pays():
    model = AcquisitionClassifier(costs={"0": 0}, max_budget=1).fit(*switch_table(1100, 0))
    assert model.method_ != "static"
    assert model.score(*switch_table(500, 1)) > 0.9


@pytest.mark.slow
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
        patch.setattr(Greedy, "takes_stop_rule", False)  # it buys all that it can
        model = AcquisitionClassifier(costs=[5, 3, 3], alpha=0.01).fit(x[:1200], y[:1200])
    assert model.method_ == "tree"
    return model, x[1200:], y[1200:]


@pytest.mark.slow
def test_a_budget_below_the_trees_first_test_still_buys_something(won_by_the_tree):
    model, x, y = won_by_the_tree
    assert np.mean(model.acquire(x, budget=3).prediction == y) > 0.8


@pytest.mark.slow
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


# On a small table, a tree wins where the truth is a rule, and not by chance.


def test_a_sharp_rule_is_learned_from_a_small_table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 8))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    AcquisitionClassifier().fit(x[:300], y[:300]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    for budget in (None, 3):
        assert np.mean(model.acquire(x[300:], budget).prediction == y[300:]) > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("rows", [300, 600])
def test_a_jump_near_one_end_is_kept_with_and_without_a_budget(rows):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    model = AcquisitionRegressor().fit(x, 5.0 * (x[:, 0] > 1.7))
    for budget in (None, 1):
        predicted = model.acquire([[1.3, 0, 0], [2.1, 0, 0]], budget).prediction
        np.testing.assert_allclose(predicted, [0, 5], atol=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_tree_that_is_lucky_on_the_validation_rows_does_not_win(seed, monkeypatch):
    """The truth is linear, but the validation rows are made to agree with a tree."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 8))
    data = prepare(Dataset(x, x[:, :4].sum(1) + rng.normal(size=300) > 0))
    said = evaluate(fit_policy("tree", data), data.valid).prediction.argmax(1)
    lucky = replace(data, valid=Rows(data.valid.x, said))
    assert fit_policy("auto", lucky).name == "greedy"
    monkeypatch.setattr(auto, "tree_or_rival", lambda tree, *_: (tree, tree))
    assert fit_policy("auto", lucky).name == "tree"  # so it was the trial that stopped it


def test_a_budget_below_the_trees_first_test_still_buys_a_hint():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 4))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    x[:, 3] += 0.8 * y
    model = AcquisitionClassifier(costs=[50, 50, 50, 1], alpha=1e-5).fit(x[:300], y[:300])
    assert model.method_ == "tree"
    assert model.acquire(x[300:], budget=1).bought[:, 3].all()


@pytest.mark.slow
def test_visits_of_a_few_subjects_keep_the_tree_out_and_equal_rows_do_not():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    assert AcquisitionClassifier().fit(x, y).method_ == "tree"
    assert AcquisitionClassifier().fit(x, y, subjects=np.arange(300) // 6).method_ == "greedy"
    assert not auto.has_repeat_visits(prepare(Dataset(x.round(), y)))
