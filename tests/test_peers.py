"""Boosted trees as arrays, the stack, forward selection and GDFS."""

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, correlated_rows, fitted_surrogate, problem_of
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.testing import assert_close

from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows
from afakit._core.tasks import Classification, Regression
from afakit._predictors.stack import Stack
from afakit._predictors.trees import Trees, boosted
from afakit._stats.metrics import calibration_error, estimate
from afakit._training.optimiser import Optimizer
from afakit.policies._base import POLICIES
from reproduction.scoring.cases import auroc_tally


def trained(name, problem, rows, budget, surrogate=None, **settings):
    method = POLICIES[name]
    policy = method(problem, Goal(budget), surrogate, method.settings_type(**settings))
    policy.fit(rows[: -len(rows) // 4], rows[-len(rows) // 4 :])
    return policy.eval()


@pytest.mark.parametrize("task", [Regression(), TWO_CLASSES, Classification(tuple("abcd"))])
def test_trees_as_arrays_predict_what_scikit_learn_does(task):
    rows = correlated_rows("regression", 900, 5, missing=0.3)
    if isinstance(task, Classification):  # the last of four classes has no row
        rows = Rows(rows.x, rows.y.round().clamp(0, min(task.n_outputs - 1, 2)).long())
    rows.x[:, 0] = torch.nan
    model, trees, x = boosted(task, rows[:600], max_iter=15), Trees(task), rows.x
    trees.adopt(model, x)
    ours = task.from_outputs(trees(x.nan_to_num(), ~x.isnan()), x, x)
    theirs = model.predict(x)[:, None] if task.n_outputs == 1 else model.predict_proba(x)
    assert_close(ours, torch.as_tensor(theirs).float(), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("change", ["renamed", "other meaning"])
def test_trees_that_scikit_learn_lays_out_otherwise_are_refused(change, monkeypatch):
    rows = correlated_rows("regression", 200, 3)
    model = boosted(Regression(), rows, max_iter=3)
    if change == "renamed":
        del model._predictors
    else:
        monkeypatch.setattr(model, "predict", lambda x, old=model.predict: old(x) + 1)
    with pytest.raises(RuntimeError, match="cannot read the boosted trees of scikit-learn"):
        Trees(Regression()).adopt(model, rows.x)


def test_validation_rows_cut_boosting_at_its_best_round():
    rows = correlated_rows("regression", 400, 3)
    model, trees = (
        boosted(Regression(), rows[:100], max_iter=40, learning_rate=0.8),
        Trees(Regression()),
    )
    trees.adopt(model, rows.x)
    staged = [((p - rows.y[100:].numpy()) ** 2).mean() for p in model.staged_predict(rows.x[100:])]
    assert trees.keep_best_rounds(rows[100:]) == pytest.approx(min(staged), rel=1e-4)
    assert len(trees.roots) == np.argmin(staged) + 1 < 40


def test_the_stack_undoes_overconfidence_and_ignores_noise():
    logits = torch.randn(20_000, 2)
    y = torch.multinomial(logits.softmax(1), 1)[:, 0]
    x = torch.zeros(len(y), 2).masked_fill(torch.rand(len(y), 2) < 0.5, torch.nan)
    stack = Stack(problem_of(TWO_CLASSES, 2), with_trees=False)
    stack.fit_weights([4 * logits, torch.randn_like(logits)], Rows(x, y), len(y))
    assert_close(stack.weights, torch.tensor([[0.25, 0.0]] * 2), atol=0.05, rtol=0)


def test_the_stack_tempers_a_member_that_is_always_certain():
    y = (torch.arange(4000) % 25 == 0).long()  # it says class 0, and is wrong 4% of the time
    x = torch.zeros(len(y), 2).masked_fill(torch.rand(len(y), 2) < 0.5, torch.nan)
    certain = [torch.tensor([0.0, -13.8]).expand(len(y), -1)]
    stack = Stack(problem_of(TWO_CLASSES, 2), with_trees=False)
    stack.fit_weights(certain, Rows(x, y), len(y))
    doubt = stack(certain, x.nan_to_num(), ~x.isnan()).softmax(1)[:, 1]
    assert float(doubt.mean()) == pytest.approx(0.04, abs=0.01)


def test_the_stack_learns_an_interaction_that_its_surrogate_cannot():
    x = torch.randn(2500, 2)
    rows, problem = Rows(x, (x.prod(1) > 0).long()), problem_of(TWO_CLASSES, 2)
    naive = fitted_surrogate("categorical_mixture", problem, rows[:1000], components=(1,))
    plain = trained("greedy", problem, rows[:2000], 2, naive)
    stacked = trained("greedy", problem, rows[:2000], 2, naive, stacked=True, tree_rounds=60)
    right = [
        evaluate(p, rows[2000:], 2).prediction.argmax(1) == rows.y[2000:] for p in (plain, stacked)
    ]
    assert right[0].float().mean() < 0.65 < 0.9 < right[1].float().mean()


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


def test_gdfs_learns_to_choose_by_what_it_has_seen():
    """Feature 0 says which of features 1 and 2 is the label, and leans towards it."""
    x = torch.randint(2, (3000, 5)) * 2.0 - 1
    x[:, 1:3] = (torch.rand(3000, 2) < torch.tensor([0.85, 0.15])) * 2.0 - 1
    rows = Rows(x, (x[:, 1].where(x[:, 0] > 0, x[:, 2]) > 0).long())
    policy = trained(
        "gdfs", problem_of(TWO_CLASSES, 5), rows, 2, width=32, most_epochs=6, learning_rate=0.01
    )
    assert (evaluate(policy, rows, 2).prediction.argmax(1) == rows.y).float().mean() > 0.99


def test_the_auroc_tally_has_the_right_mean_and_the_spread_of_a_bootstrap():
    is_positive = torch.rand(600) < 0.3
    score = (is_positive + torch.randn(600)).round(decimals=1)  # with ties
    area, error = estimate("auroc", auroc_tally(score, is_positive))
    assert area == pytest.approx(roc_auc_score(is_positive, score), abs=1e-5)
    resamples = torch.randint(600, (300, 600))
    areas = [roc_auc_score(is_positive[rows], score[rows]) for rows in resamples]
    assert error == pytest.approx(float(torch.tensor(areas).std()), rel=0.15)


def test_calibration_error_matches_a_hand_calculation():
    confidence, right = np.array([1.0, 1.0, 0.5, 0.5]), np.array([1, 0, 1, 1])
    assert calibration_error(confidence, right) == pytest.approx(0.5)
    assert calibration_error(np.full(4, 0.75), np.array([1, 1, 1, 0])) == 0


def test_the_optimizer_is_torchs_adamw_with_a_clipped_gradient():
    ours, theirs, x = nn.Linear(3, 2), nn.Linear(3, 2), torch.randn(20, 3)
    theirs.load_state_dict(ours.state_dict())
    optimizer = Optimizer("test", ours.parameters(), 0.1, 0.05)
    adam = torch.optim.AdamW(theirs.parameters(), 0.1, weight_decay=0.05)
    for scale in (50, 0.01, 3):
        optimizer.step(scale * ours(x).square().mean())
        adam.zero_grad()
        (scale * theirs(x).square().mean()).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        adam.step()
    assert_close(ours.state_dict(), theirs.state_dict())
