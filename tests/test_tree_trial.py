"""On a small table, a tree wins where the truth is a rule, and not by chance."""

import numpy as np
import pytest

from afakit import AcquisitionClassifier, AcquisitionRegressor, load
from afakit._estimators.tree_trial import has_repeat_visits
from afakit.datasets import Dataset
from afakit.evaluation import prepare


def test_a_sharp_rule_is_learned_from_a_small_table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 8))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    AcquisitionClassifier().fit(x[:300], y[:300]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    for budget in (None, 3):
        assert np.mean(model.acquire(x[300:], budget).prediction == y[300:]) > 0.93


@pytest.mark.parametrize("rows", [300, 600])
def test_a_jump_near_one_end_is_kept_with_and_without_a_budget(rows):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    model = AcquisitionRegressor().fit(x, 5.0 * (x[:, 0] > 1.7))
    for budget in (None, 1):
        predicted = model.acquire([[1.3, 0, 0], [2.1, 0, 0]], budget).prediction
        np.testing.assert_allclose(predicted, [0, 5], atol=0.3)


@pytest.mark.parametrize("seed", [12, 14])
def test_a_tree_that_is_lucky_on_the_validation_rows_does_not_win(seed):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 8))
    y = x[:, :4].sum(1) + rng.normal(size=1500) > 0
    rows = np.random.default_rng(seed).permutation(1500)[:100]
    assert AcquisitionClassifier().fit(x[rows], y[rows]).method_ == "greedy"


def test_a_budget_below_the_trees_first_test_still_buys_a_hint():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 4))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    x[:, 3] += 0.8 * y
    model = AcquisitionClassifier(costs=[50, 50, 50, 1], alpha=1e-5).fit(x[:300], y[:300])
    assert model.method_ == "tree"
    assert model.acquire(x[300:], budget=1).bought[:, 3].all()


def test_visits_of_a_few_subjects_keep_the_tree_out_and_equal_rows_do_not():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4))
    y = np.where(x[:, 0] > 0.3, x[:, 1] > 0.5, x[:, 2] < -0.8)
    assert AcquisitionClassifier().fit(x, y).method_ == "tree"
    assert AcquisitionClassifier().fit(x, y, subjects=np.arange(300) // 6).method_ == "greedy"
    assert not has_repeat_visits(prepare(Dataset(x.round(), y)))
