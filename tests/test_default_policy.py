"""What `auto` does on the kinds of table that fool a simple greedy policy."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TWO_CLASSES, problem_of

import afakit
from afakit import AcquisitionClassifier, AcquisitionRegressor
from afakit._core.budgeting import chain_to_best, saving_for_the_best, value_for_money
from afakit._core.environment import Environment, with_pending
from afakit._core.problem import Rows
from afakit._core.tasks import Regression
from afakit._estimators.gaps import with_informative_gaps
from afakit._training.binning import class_edges, quantile_edges

SMALL_STACK = {"network_steps": 150, "tree_rounds": 15, "tree_rows": 3000}


@pytest.mark.parametrize(
    ("budget", "cheap_utility", "expected"),
    [
        (12, 0.01, 1),  # the dear group can wait
        (10, 0.01, 0),  # its last chance
        (10, 0.2, 1),  # the cheap ones tell more together
        (9, 0.01, 1),  # it is out of reach anyway
    ],
)
def test_cheap_groups_leave_the_money_for_a_better_one(budget, cheap_utility, expected):
    problem = problem_of(TWO_CLASSES, 4, prices=[10.0, 1.0, 1.0, 1.0])
    view = Environment(problem, torch.zeros(1, 4), budget=budget).view
    utilities = torch.tensor([[0.3, *[cheap_utility] * 3]])
    cheap = torch.tensor([[False, True, False, False]])
    request = saving_for_the_best(view, cheap, utilities, doubt=torch.tensor([0.69]))
    assert request.nonzero()[:, 1].tolist() == [expected]


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"requires": {"5": ["4"]}},
        {"time_order": True},
        {"requires": {"5": ["4"]}, "max_rounds": 2},
        {"requires": {"5": ["4"]}, "max_rounds": 3},
        {"requires": {"5": ["4"]}, "time_order": True},
        {"requires": {"5": ["0"]}, "time_order": True, "max_rounds": 2},
    ],
    ids=lambda rules: "+".join(rules),
)
def test_a_budget_that_just_covers_the_one_good_test_buys_it(rules):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 6))
    y = x[:, 5] + 0.3 * rng.normal(size=900) > 0
    x[:, :4] += 0.15 * y[:, None]  # the cheap hints tell more for their price
    model = AcquisitionClassifier(costs=[1, 1, 1, 1, 1, 100], **rules).fit(x[:300], y[:300])
    trace = model.acquire(x[300:], budget=101)
    assert trace.cost.min() >= 100
    assert np.mean(trace.prediction == y[300:]) > 0.87


def test_what_a_held_prerequisite_requires_is_not_bought():
    problem = problem_of(TWO_CLASSES, 3, prices=[1.0, 1.0, 10.0], requires=((2, 1), (1, 0)))
    held = torch.tensor([[False, True, False], [False, False, False]])
    view = Environment(problem, torch.zeros(2, 3), free=held, budget=12).view
    utilities = torch.tensor([[0.0, 0.0, 0.6]]).expand(2, -1)
    assert chain_to_best(view, utilities).tolist() == [[False, False, True], [True, True, True]]
    assert value_for_money(view, utilities)[:, 0].tolist() == pytest.approx([0, 0.6 / 12])


def test_an_order_can_hold_both_prerequisites_of_the_next_one():
    problem = problem_of(TWO_CLASSES, 3, requires=((2, 0), (2, 1)), max_rounds=2)
    ordered = torch.tensor([[True, False, False]])
    view = with_pending(Environment(problem, torch.zeros(1, 3), budget=3).view, ordered)
    value = value_for_money(view, torch.tensor([[0.0, 0.0, 0.6]]), ordered)
    assert float(value[0, 1]) == pytest.approx(0.3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_feature_that_acts_in_a_u_shape_is_bought_before_noise(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(800, 3))
    y = x[:, 0] ** 2 + 0.1 * rng.normal(size=800)
    trace = AcquisitionRegressor(random_state=0).fit(x[:300], y[:300]).acquire(x[300:], budget=1)
    assert np.sqrt(np.mean((trace.prediction - y[300:]) ** 2)) < 0.5 * y.std()


@pytest.mark.slow
@pytest.mark.trained
def test_many_unrelated_columns_leave_the_slope_of_the_one_that_tells():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(2150, 20))
    y = x[:, 0] + 0.5 * rng.normal(size=2150)
    trace = AcquisitionRegressor(random_state=1).fit(x[:150], y[:150]).acquire(x[150:])
    assert np.sqrt(np.mean((trace.prediction - y[150:]) ** 2)) < 0.6


def test_an_edge_moves_to_where_the_class_changes_and_noise_moves_none():
    x = torch.stack([torch.arange(400.0), torch.randn(400)], dim=1)
    edges = class_edges(x, (x[:, 0] >= 387).long(), classes=2, bins=6, cuts=3)
    assert 386.5 in edges[0]
    assert edges.shape == (2, 5)
    assert torch.equal(edges[1], quantile_edges(x, 6)[1])


def test_a_threshold_in_the_tail_is_learned():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"potassium": rng.normal(4.3, 0.5, 300).round(1), "z": rng.normal(size=300)})
    model = AcquisitionClassifier().fit(x, x.potassium >= 5.1)
    cases = pd.DataFrame({"potassium": [4.2, 5.0, 5.1, 7.0], "z": np.nan})
    assert model.predict_proba(cases)[:, 1] == pytest.approx([0, 0, 1, 1], abs=0.15)


def towns(rows, effect, seed):
    rng = np.random.default_rng(seed)
    town = rng.integers(250, size=rows)
    marker = rng.normal(size=rows)
    y = marker + effect * (town % 2 - 0.5) + rng.normal(size=rows) > 0
    return pd.DataFrame({"marker": marker, "town": [f"t{number}" for number in town]}), y


@pytest.mark.slow
@pytest.mark.parametrize(("effect", "bought"), [(0, "marker"), (8, "town")])
def test_many_categories_are_bought_only_if_they_tell(effect, bought):
    model = AcquisitionClassifier("greedy", method_params=SMALL_STACK, categorical=["town"])
    model.fit(*towns(2000, effect, 0))  # undeclared, so many towns would act as an identifier
    assert model.start(budget=1).next().features == (bought,)


def test_an_ordered_categorical_lends_its_order_to_rare_and_unseen_bands():
    bands = pd.CategoricalDtype([f"band {number}" for number in range(30)], ordered=True)
    number = np.random.default_rng(0).choice(np.arange(0, 30, 2), 100)
    x = pd.DataFrame({"band": pd.Categorical.from_codes(number, dtype=bands)})
    model = AcquisitionClassifier().fit(x, number > 15)
    unseen = pd.DataFrame({"band": pd.Categorical.from_codes([3, 7, 23, 27], dtype=bands)})
    assert model.predict(unseen).tolist() == [False, False, True, True]


def with_telling_gaps(rows, seed):
    """Lactate was measured in most of the sick and few of the others. Its value says nothing."""
    rng = np.random.default_rng(seed)
    sick = rng.random(rows) < 0.5
    is_measured = rng.random(rows) < np.where(sick, 0.9, 0.1)
    lactate = np.where(is_measured, rng.normal(2, 0.5, rows), np.nan)
    return pd.DataFrame({"age": rng.normal(50, 10, rows), "lactate": lactate}), sick


@pytest.mark.parametrize("rows", [150, 600])
def test_a_named_gap_tells_once_it_is_asked_for_and_not_before(rows, tmp_path):
    model = AcquisitionClassifier(informative_gaps=["lactate"])
    model.fit(*with_telling_gaps(rows, 0)).save(tmp_path / "model")
    model = afakit.load(tmp_path / "model")
    x, sick = with_telling_gaps(500, 1)
    assert np.mean(model.acquire(x).prediction == sick) > 0.85
    not_asked = pd.DataFrame({"age": [50.0], "lactate": [np.nan]})
    assert model.predict_proba(not_asked)[0, 1] == pytest.approx(0.5, abs=0.15)

    came_back_empty = model.start({"age": 50}, budget=1)
    assert came_back_empty.next().features == ("lactate",)
    came_back_empty.observe({"lactate": np.nan})
    assert came_back_empty.probabilities[1] < 0.25
    skipped = model.start({"age": 50}, budget=1)
    skipped.next()
    skipped.skip()
    assert skipped.probabilities[1] == pytest.approx(0.5, abs=0.15)


@pytest.mark.slow
@pytest.mark.trained
def test_predict_reads_a_gap_in_a_free_column_as_acquire_does():
    x, sick = with_telling_gaps(200, 0)
    model = AcquisitionClassifier(costs={"age": 0, "lactate": 0}).fit(x, sick)
    np.testing.assert_allclose(model.predict_proba(x), model.acquire(x).probabilities, atol=1e-5)
    assert np.mean(model.predict(x) == x.lactate.notna()) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_small_regressor_learns_what_a_gap_tells(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(800, 4))
    is_gap = rng.random(800) < 0.4
    y = x[:, 0] + 4 * is_gap + 0.2 * rng.normal(size=800)
    x[is_gap, 1] = np.nan
    trace = AcquisitionRegressor(informative_gaps=["1"]).fit(x[:250], y[:250]).acquire(x[250:])
    # Read as a low number on a straight line, the gap would leave an error of 0.8.
    assert np.sqrt(np.mean(np.square(trace.prediction - y[250:]))) < 0.5


@pytest.mark.parametrize("task", [TWO_CLASSES, Regression()], ids=lambda task: task.name)
def test_of_the_free_columns_only_one_whose_gaps_follow_the_target_is_informative(task):
    y = torch.randint(2, (500,))
    x = torch.randn(500, 40).masked_fill(torch.rand(500, 40) < 0.3, torch.nan)
    x[:, 0] = torch.randn(500).masked_fill(torch.rand(500) < 0.1 + 0.4 * y, torch.nan)
    rows = Rows(x, y if task is TWO_CLASSES else y.float())
    for price, informative in [(0.0, (0,)), (1.0, ())]:
        problem = problem_of(task, 40, prices=[price] * 39 + [1.0])
        assert with_informative_gaps(problem, rows, None).informative_gaps == informative


@pytest.mark.slow
@pytest.mark.trained
def test_auto_looks_ahead_where_greedy_cannot():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(2000, 7))
    y = np.where(x[:, 0], x[:, 1] ^ x[:, 2], x[:, 3] ^ x[:, 4])
    model = AcquisitionClassifier().fit(x[:1500], y[:1500])
    trace = model.acquire(x[1500:])
    assert np.mean(trace.prediction == y[1500:]) >= 0.99
    assert trace.cost.mean() <= 3.3
