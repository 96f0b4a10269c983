"""The decision tree against brute force, and against tasks whose best tree is known."""

import math

import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit import AcquisitionClassifier
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows, SharedCost
from afakit._core.tasks import Classification, Regression
from afakit._training import randomness
from afakit.policies._tree import (
    DecisionTree,
    Grower,
    Growth,
    best_splits,
    shrunk_prediction,
    statistics,
)


def loss_of_best_constant(task, y):
    if not len(y):
        return 0.0
    if isinstance(task, Regression):
        return float((y - y.mean()).square().sum())
    weighted = torch.bincount(y, minlength=task.n_outputs) * task.weights()
    return float(task.loss((weighted / weighted.sum()).expand(len(y), -1), y).sum())


@pytest.mark.parametrize(
    "task", [Regression(), Classification(("a", "b", "c"), class_weight=(1.0, 3.0, 0.5))]
)
def test_the_best_split_is_the_best_of_all(task):
    x = randomness.randn(40, 4).mul(2).round().masked_fill(randomness.rand(40, 4) < 0.2, math.nan)
    y = randomness.randn(40) if isinstance(task, Regression) else randomness.randint(3, (40,))
    splits = best_splits(task, x, statistics(task, y), fewest_rows=1)

    def gain(column, threshold):
        branches = (column <= threshold, column > threshold, column.isnan())
        after = sum(loss_of_best_constant(task, y[branch]) for branch in branches)
        return loss_of_best_constant(task, y) - after

    for column, found, threshold in zip(x.T, *splits, strict=True):
        best = max(gain(column, value) for value in column[~column.isnan()])
        assert float(found) == pytest.approx(best, abs=1e-3)
        assert gain(column, threshold) == pytest.approx(best, abs=1e-3)


def screened(count):
    """Only the quarter of cases with x0 above 0.5 can be ill, and then x2 decides. x1 is noise."""
    x = 2 * randomness.rand(count, 3) - 1
    return Rows(x, ((x[:, 0] > 0.5) & (x[:, 2] > 0)).long())


def fitted(alpha, most=100, **rules):
    problem = problem_of(TWO_CLASSES, 3, prices=(1, 2, 10), **rules)
    tree = DecisionTree(problem, Goal(most, alpha))
    tree.fit(screened(3000), screened(1000))
    return tree


# x2 saves 0.69 nats where it is asked for, and x0 alone saves 0.2.
@pytest.mark.parametrize(
    ("alpha", "most", "rules", "spend"),
    [
        (0.01, 100, {}, 1 + 10 / 4),
        (0.1, 100, {}, 1),
        (0.3, 100, {}, 0),
        (0.01, 10.5, {}, 1),
        (0.01, 100, {"requires": ((2, 1),)}, 1 + 12 / 4),
        (0.01, 100, {"shared_costs": (SharedCost("visit", 2, (0, 2)),)}, 3 + 10 / 4),
        (0.01, 100, {"max_rounds": 1}, 1),
    ],
)
def test_it_buys_the_dear_test_only_where_that_is_allowed_and_pays(alpha, most, rules, spend):
    trace = evaluate(fitted(alpha, most, **rules), screened(4000), most)
    assert float(trace.cost.mean()) == pytest.approx(spend, abs=0.2)


def series(count):
    """The class is two bits: the first step, and the last, which tells more."""
    first, last = (randomness.rand(count, 2) < torch.tensor([0.3, 0.5])).T
    x = torch.column_stack([first, randomness.randn(count, 2), last])
    return Rows(x, first + 2 * last)


def test_in_time_order_it_does_not_jump_to_the_last_step_and_lose_the_first():
    problem = problem_of(Classification(("a", "b", "c", "d")), 4, time_order=True)
    tree = DecisionTree(problem, Goal(4, 0.01))
    tree.fit(series(500), series(200))
    rows = series(200)
    trace = evaluate(tree, rows, 4)
    assert (trace.prediction.argmax(1) == rows.y).all()
    assert (trace.cost == 2).all()


def test_in_time_order_a_free_column_is_no_step_to_skip_but_waiting_for_it_skips_others():
    problem = problem_of(TWO_CLASSES, 5, prices=[0, 1, 0, 1, 1], time_order=True)
    growth = Growth(depth=1, fewest_rows=1, least_gain=0, shrinkage=0, price_weight=0, patience=1)
    grower = Grower(problem, Goal(3), Rows(torch.zeros(2, 5), torch.arange(2)), growth)
    discounts = grower._discounts(torch.zeros(5, dtype=torch.bool))
    assert discounts.tolist() == pytest.approx([1, 1, 2 / 3, 2 / 3, 1 / 3])


def test_it_buys_no_prerequisite_of_what_it_cannot_afford():
    trace = evaluate(fitted(0.01, requires=((2, 1),)), screened(500), budget=12)
    assert trace.cost.max() == 1


def test_a_prerequisite_in_hand_spares_what_that_one_requires():
    x = randomness.randn(1000, 3)
    rows = Rows(x, (x[:, 2] > 0).long())
    tree = DecisionTree(problem_of(TWO_CLASSES, 3, requires=((2, 1), (1, 0))), Goal(3, 0.01))
    tree.fit(rows[:600], rows[600:])
    started = Rows(x, rows.y, free=torch.tensor([False, True, False]).expand(1000, -1))
    assert evaluate(tree, rows).cost.min() == 3
    assert evaluate(tree, started).cost.unique().tolist() == [1]


@pytest.mark.parametrize(("rows", "expected"), [(1, 1.0), (2, 1.6), (3, 4.0)])
def test_it_takes_three_rows_that_agree_to_escape_the_pull_of_the_parent(rows, expected):
    sums = statistics(Regression(), torch.full((rows,), 4.0)).sum(0)
    prediction = shrunk_prediction(Regression(), sums, parent=torch.zeros(1), parent_rows=3.0)
    assert prediction.item() == pytest.approx(expected)


def test_it_learns_from_a_value_that_does_not_come_back():
    def rows(count):
        y = randomness.randint(2, (count,))
        x = randomness.randn(count, 3)
        x[y == 1, 1] = math.nan
        return Rows(x, y)

    tree = DecisionTree(problem_of(TWO_CLASSES, 3, informative_gaps=(1,)), Goal(3, 0.01))
    tree.fit(rows(300), rows(100))
    test = rows(200)
    trace = evaluate(tree, test)
    assert torch.equal(trace.prediction.argmax(1), test.y)
    assert trace.cost.max() == 1


@pytest.mark.slow
def test_on_thyroid_it_is_right_99_times_in_100_for_a_third_of_the_full_price(real_table):
    data = real_table("thyroid")
    assert (data.X.shape, data.is_test.sum()) == ((7200, 20), 3428)
    model = AcquisitionClassifier("tree", **data.settings)
    model.fit(data.X[~data.is_test], data.y[~data.is_test])
    trace = model.acquire(data.X[data.is_test])
    assert (trace.prediction == data.y[data.is_test]).mean() > 0.988
    assert trace.cost.mean() < 26
