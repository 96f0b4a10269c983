"""What `auto` means for each kind of problem, and what it learns where the truth is known."""

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, problem_of, task_of

from afakit import AcquisitionClassifier, AcquisitionRegressor, load
from afakit._core.tasks import TASKS
from afakit._estimators.auto import default_method
from afakit._estimators.held_out import winner
from afakit.datasets import Dataset
from afakit.evaluation import Rows, evaluate, fit_policy, prepare
from afakit.policies._greedy import Greedy
from afakit.policies._planner import Planner
from afakit.policies._stop_search import choose_stop


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "rules",
    [{}, {"time_order": True}, {"max_rounds": 1}, {"requires": ((1, 0),)}, {"image_shape": (2, 2)}],
    ids="".join,
)
@pytest.mark.parametrize("surrogate", ["auto", "mixture"])
def test_the_default_method_handles_the_problem_and_takes_any_stop(task, rules, surrogate):
    problem = problem_of(task_of(task, 4), 4, **rules)
    method = default_method(problem, surrogate)
    method.check_can_handle(problem)
    assert method.takes_stop_rule
    assert surrogate == "auto" or method.fixed_surrogate is None


def test_a_later_alternative_wins_only_by_more_than_a_standard_error():
    scores = {
        "first": torch.zeros(400),
        "lucky": torch.zeros(400),
        "better": torch.full((400,), 0.1),
    }
    scores["lucky"][:3] = torch.tensor([1.0, 1.0, -1.0])
    assert winner(["first", "lucky"], scores.get) == "first"
    assert winner(scores, scores.get) == "better"


def switch_table(rows, seed):
    """Column 0 says which of columns 1 and 2 is the label. No fixed pair can know both."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    x[:, 0] = rng.integers(2, size=rows)
    return x, np.where(x[:, 0] == 1, x[:, 1], x[:, 2]) > 0


def test_auto_adapts_to_each_case_where_that_pays_and_the_cascade_cannot():
    scores = {
        method: AcquisitionClassifier(method, costs={"0": 0}, max_budget=1)
        .fit(*switch_table(1100, 0))
        .score(*switch_table(500, 1))
        for method in ("auto", "cascade")
    }
    assert scores["auto"] > 0.9
    assert scores["cascade"] == pytest.approx(0.75, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "cascade"])
def test_where_adapting_gains_nothing_all_follow_one_order_and_the_sure_ones_stop_early(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 4))
    y = x @ [0, 1, 4, 2] + 0.3 * rng.normal(size=1500) > 0
    model = AcquisitionClassifier(method).fit(x[:1000], y[:1000])
    trace = model.acquire(x[1000:])
    assert trace.bought[:, 2].all()
    assert np.mean(trace.bought[:, 3] >= trace.bought[:, 1]) > 0.95
    assert trace.cost[abs(x[1000:, 2]) > 1.5].mean() < 1.2
    assert trace.cost[abs(x[1000:, 2]) < 0.3].mean() > 2


@pytest.mark.slow
@pytest.mark.trained
@pytest.mark.parametrize("method", ["auto", "cascade"])
def test_two_expensive_tests_that_only_tell_together_are_bought_once_both_are_covered(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 8))
    y = x[:, 0] * x[:, 1] > 0
    x[:, 2:] += 0.4 * y[:, None]
    model = AcquisitionClassifier(method, costs=[50, 50, *[1] * 6]).fit(x[:1000], y[:1000])
    accuracy = {
        budget: np.mean(model.acquire(x[1000:], budget).prediction == y[1000:])
        for budget in (6, 50, 100)
    }
    assert accuracy[50] > accuracy[6] - 0.02 > 0.6
    assert accuracy[100] > 0.95


@pytest.mark.slow
@pytest.mark.trained
@pytest.mark.parametrize("rules", [{"max_rounds": 1}, {"time_order": True}], ids="".join)
def test_an_order_that_is_planned_at_once_does_not_hold_two_copies_of_one_test(rules):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 4))
    x[:, 1] = x[:, 0] + 0.05 * rng.normal(size=900)
    y = 2 * x[:, 0] + x[:, 3] + 0.1 * rng.normal(size=900)
    bought = AcquisitionRegressor(**rules).fit(x[:600], y[:600]).acquire(x[600:], budget=2).bought
    assert (bought[:, :2].sum(1) == 1).all()
    assert bought[:, 3].all()


@pytest.mark.slow
@pytest.mark.trained
def test_many_weak_features_are_not_all_given_up_because_each_is_weak():
    """Each of nine removes 3% of the variance, where a purchase must at first remove 4%."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 10))
    y = (
        np.sqrt(0.6) * x[:, 0]
        + np.sqrt(0.03) * x[:, 1:].sum(1)
        + np.sqrt(0.13) * rng.normal(size=2000)
    )
    trace = AcquisitionRegressor().fit(x[:1500], y[:1500]).acquire(x[1500:])
    assert np.mean(np.square(trace.prediction - y[1500:])) < 0.13 + 0.08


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


@pytest.mark.slow
@pytest.mark.trained
def test_a_sharp_rule_is_learned_from_a_small_table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 8))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    AcquisitionClassifier().fit(x[:300], y[:300]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    for budget in (None, 3):
        assert np.mean(model.acquire(x[300:], budget).prediction == y[300:]) > 0.93


@pytest.mark.slow
@pytest.mark.trained
@pytest.mark.parametrize("rows", [300, 600])
def test_a_jump_near_one_end_is_kept_with_and_without_a_budget(rows):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    model = AcquisitionRegressor().fit(x, 5.0 * (x[:, 0] > 1.7))
    for budget in (None, 1):
        predicted = model.acquire([[1.3, 0, 0], [2.1, 0, 0]], budget).prediction
        np.testing.assert_allclose(predicted, [0, 5], atol=0.3)


def test_a_budget_below_the_useful_tests_still_buys_a_hint():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 4))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    x[:, 3] += 0.8 * y
    model = AcquisitionClassifier(costs=[50, 50, 50, 1], alpha=1e-5).fit(x[:300], y[:300])
    assert model.acquire(x[300:], budget=1).bought[:, 3].all()


@pytest.mark.slow
@pytest.mark.trained
def test_many_free_columns_of_noise_do_not_drown_what_is_bought():
    x = np.random.default_rng(0).normal(size=(1600, 110))
    y = x[:, 0] + x[:, 1] > 0
    model = AcquisitionClassifier(costs=[1] * 10 + [0] * 100).fit(x[:600], y[:600])
    assert np.mean(model.acquire(x[600:]).prediction == y[600:]) > 0.94


@pytest.mark.parametrize("rules", [{"max_rounds": 1}, {"time_order": True}], ids="".join)
def test_no_label_of_the_few_validation_rows_chooses_the_stop(rules):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 6))
    data = prepare(Dataset(x, x[:, :2].sum(1) + rng.normal(size=150) > 0, **rules))
    policy = fit_policy("auto", data, alpha=0.02)
    stops = [
        choose_stop(policy, policy.surrogate, Rows(data.valid.x, y))
        for y in (data.valid.y, 1 - data.valid.y)
    ]
    assert stops[0] == stops[1]
    assert 1 <= evaluate(policy, data.test).cost.mean() < 5
