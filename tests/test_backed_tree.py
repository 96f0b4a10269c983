"""Where a tree has won, another policy takes the cases that the tree cannot serve."""

from functools import partial

import numpy as np
import pytest

from afakit import AcquisitionClassifier, AcquisitionRegressor, load
from afakit._estimators import auto
from afakit._reports import assessment as curves
from afakit._reports.assessment import labelled_rows
from afakit.policies._tree import NO_VALUE


def near_copy_table(rows=1300):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, 5))
    x[:, 3] = x[:, 0] + 0.15 * rng.normal(size=rows)
    return x, (x[:, 0] > -0.5) & (x[:, 1] > -0.6)


@pytest.fixture(scope="module")
def with_a_near_copy(tmp_path_factory):
    """The tree needs column 0, and column 3 could stand in for it."""
    x, y = near_copy_table()
    file = tmp_path_factory.mktemp("tree") / "model"
    AcquisitionClassifier().fit(x[:300], y[:300]).save(file)
    model = load(file)
    assert model.method_ == "tree"
    return model, x[300:], y[300:]


@pytest.mark.parametrize("budget", [None, 5])
def test_a_case_that_lacks_the_trees_test_gets_another(with_a_near_copy, budget):
    model, x, y = with_a_near_copy
    assert not model.acquire(x, budget).bought[:, 3].any()
    trace = model.acquire(x * [np.nan, 1, 1, 1, 1], budget)
    assert np.mean(trace.prediction == y) > 0.9


def test_values_off_the_trees_path_are_used_when_it_cannot_go_on(with_a_near_copy):
    model, x, y = with_a_near_copy
    trace = model.acquire(x, budget=0, observed=np.array([False, True, True, True, True]))
    assert np.mean(trace.prediction == y) > 0.9
    case = model.start({"1": 2.0, "3": -2.0}, budget=0)
    predicted = model.predict_proba([[np.nan, 2, np.nan, -2, np.nan]])
    np.testing.assert_allclose(case.probabilities, predicted[0], atol=1e-5)


@pytest.fixture
def tree_always_wins(monkeypatch):
    def tree_for_both(rival, tree, train, valid, _):
        auto.tune_own_stop(rival, valid, train)
        return tree, tree

    monkeypatch.setattr(auto, "_tree_or", tree_for_both)


def test_a_few_gaps_in_training_do_not_switch_the_backup_off(tree_always_wins):
    x, y = near_copy_table()
    x[:300:30, 0] = np.nan
    model = AcquisitionClassifier().fit(x[:300], y[:300])
    tree = model._model.policy
    assert tree.feature[0] in (0, 1)
    assert tree.shares[tree.branches[tree.feature == 0, NO_VALUE]].max() > 0
    trace = model.acquire(x[300:] * [np.nan, 1, 1, 1, 1], budget=4)
    assert np.mean(trace.prediction == y[300:]) > 0.9


@pytest.mark.parametrize("task", ["skewed", "error_costs"])
def test_the_backup_keeps_its_own_calibration(tree_always_wins, task):
    x, y = near_copy_table(400)
    if task == "skewed":
        estimator = AcquisitionRegressor
        y = np.exp(2 * y + 0.8 * x[:, 4])
    else:
        estimator = partial(AcquisitionClassifier, error_costs={True: 5})
        y = y ^ (np.arange(400) % 9 == 0)
    backed, alone = (estimator(method).fit(x[:300], y[:300]) for method in ("auto", "greedy"))
    assert backed._model.schema.calibration != alone._model.schema.calibration
    lacking = x[300:].copy()
    lacking[:, int(backed._model.policy.feature[0])] = np.nan
    read = "predict" if task == "skewed" else "predict_proba"
    np.testing.assert_allclose(
        getattr(backed, read)(lacking), getattr(alone, read)(lacking), rtol=1e-3
    )


def test_the_reports_curve_has_the_backup_too(with_a_near_copy):
    model, x, y = with_a_near_copy
    fitted = model._model
    cases = labelled_rows(fitted.schema, model._read(x * [np.nan, 1, 1, 1, 1]), y.astype(int))
    at_most_spend = curves.spend_curves(fitted, cases)[curves.MODEL][-1]
    assert np.mean(at_most_spend.answer == y) > 0.9


@pytest.mark.parametrize(
    "rules",
    [
        {"requires": {0: [4], 3: [4]}},
        {"max_rounds": 3},
        {"time_order": True},
        {"costs": [2, 1, 1, 3, 1]},
    ],
    ids=lambda rules: next(iter(rules)),
)
def test_the_backup_takes_over_under_every_price_rule(tree_always_wins, rules):
    x, y = near_copy_table()
    model = AcquisitionClassifier(**rules).fit(x[:300], y[:300])
    trace = model.acquire(x[300:] * [np.nan, 1, 1, 1, 1], budget=7)
    assert trace.cost.max() <= 7
    assert np.mean(trace.prediction == y[300:]) > 0.9
