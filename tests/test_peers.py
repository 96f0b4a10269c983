"""The default policy's simple peers: greedy alone, forward selection and GDFS."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, problem_of, trained

from afakit._core.tasks import Regression
from afakit.datasets import Dataset
from afakit.evaluation import Rows, evaluate, fit_policy, prepare


def test_greedy_can_pass_over_a_feature_that_is_seldom_there():
    y = torch.randint(2, (1500,))
    x = y[:, None] + torch.randn(1500, 2) * torch.tensor([0.2, 0.6])
    x[torch.rand(1500) < 0.9, 0] = torch.nan
    rows, problem = Rows(x, y), problem_of(TWO_CLASSES, 2)
    model = fitted_surrogate("categorical_mixture", problem, rows)
    for expects_gaps, first in ((False, 0), (True, 1)):
        policy = trained("greedy", problem, rows, 1, model, expects_gaps=expects_gaps)
        assert evaluate(policy, rows, 1).asked[:, first].all()


@pytest.mark.parametrize(("prices", "order"), [([1, 1, 1], [2, 1]), ([1, 0.1, 1.9], [1, 2])])
def test_forward_selection_orders_by_gain_per_price(prices, order):
    x = torch.randn(1600, 3)
    rows, problem = Rows(x, x[:, 1] + 2 * x[:, 2]), problem_of(Regression(), 3, prices=prices)
    policy = trained("forward", problem, rows, 2, tree_rounds=60, leaves=(8,))
    assert policy.order.tolist() == order
    assert (evaluate(policy, rows, 2).prediction[:, 0] - rows.y).square().mean() < 0.1


@pytest.mark.slow
def test_forward_selection_is_not_misled_by_features_that_only_tell_subjects_apart():
    rng = np.random.default_rng(0)
    subjects = np.arange(60).repeat(8)
    y = rng.integers(2, size=60)[subjects]
    of_the_person = rng.normal(size=(60, 3))[subjects] + 0.01 * rng.normal(size=(480, 3))
    x = pd.DataFrame(np.c_[of_the_person, y + 0.7 * rng.normal(size=480)], columns=list("abcd"))
    data = prepare(Dataset(x, y, subjects=subjects))
    assert fit_policy("forward", data, max_budget=1).order.tolist() == [3]


@pytest.mark.slow
def test_gdfs_learns_to_choose_by_what_it_has_seen():
    """Feature 0 says which of features 1 and 2 is the label, and leans towards it."""
    x = torch.randint(2, (3000, 5)) * 2.0 - 1
    x[:, 1:3] = (torch.rand(3000, 2) < torch.tensor([0.85, 0.15])) * 2.0 - 1
    rows = Rows(x, (x[:, 1].where(x[:, 0] > 0, x[:, 2]) > 0).long())
    policy = trained(
        "gdfs", problem_of(TWO_CLASSES, 5), rows, 2, width=32, most_epochs=6, learning_rate=0.01
    )
    assert (evaluate(policy, rows, 2).prediction.argmax(1) == rows.y).float().mean() > 0.99
