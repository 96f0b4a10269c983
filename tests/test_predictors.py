"""The sampler of partial rows, the network, trees as arrays, the stack, and a new predictor."""

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, correlated_rows, fitted_surrogate, problem_of, trained
from torch.testing import assert_close

from afakit import AcquisitionRegressor, load
from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._core.tasks import Classification, Regression
from afakit._predictors.base import PREDICTORS, Predictor, register
from afakit._predictors.network import PiecewiseCode
from afakit._predictors.sampler import PartialRows, Sampler, laid_over, mostly_small, uniform_sizes
from afakit._predictors.stack import Stack
from afakit._predictors.trees import Trees, _boosted
from afakit.surrogates import Surrogate


def numbered_rows(count, features, start=0):
    """Every cell of a row, and its target, hold the row's number."""
    numbers = torch.arange(start, start + count).float()
    return Rows(numbers[:, None].repeat(1, features), numbers)


def always(*groups):
    return lambda rows: torch.tensor(groups).bool().repeat(len(rows), 1)


def test_a_partial_row_shows_whole_groups_but_no_gap():
    rows = Rows(torch.tensor([[1, 2, 3, 4], [5, 6, 7, torch.nan]]), torch.zeros(2))
    problem = problem_of(Regression(), 4, group_of=[0, 1, 2, 1])
    partial = Sampler(problem, rows, random=always(0, 1, 0)).hide(rows)
    assert partial.values.tolist() == [[0, 2, 0, 4], [0, 6, 0, 0]]
    assert partial.known.sum(1).tolist() == [2, 1]
    assert torch.equal(partial.with_rest_hidden().x.isnan(), ~partial.known)


@pytest.mark.parametrize("share", [0, 0.3, 1])
@pytest.mark.parametrize("redraws", [False, True])
def test_the_stated_share_of_rows_shows_a_random_subset_in_place_of_the_policys(share, redraws):
    everyone, replayed = numbered_rows(50, 2), numbered_rows(5, 2, start=100)
    own = laid_over(replayed, torch.tensor([[True, False]]))
    sampler = Sampler(problem_of(Regression(), 2), everyone, own, always(0, 1), share, redraws)
    rows, known = sampler.draw(5000)
    is_random = known[:, 1]
    assert torch.equal(known[:, 0], ~is_random)
    assert float(is_random.float().mean()) == pytest.approx(share, abs=0.03)
    assert torch.equal(rows.y < 100, is_random & redraws)
    assert torch.equal(rows.x[:, 0], rows.y)
    assert replayed.y.min() == 100  # a draw is a copy


def test_uniform_sizes_come_on_top_of_what_a_row_starts_with():
    rows = numbered_rows(9000, 4)
    sizes = uniform_sizes(problem_of(Regression(), 4), most=2)(rows).sum(1)
    assert (sizes.bincount() / len(rows)).tolist() == pytest.approx([1 / 3] * 3, abs=0.03)
    started = Rows(rows.x, rows.y, always(0, 1, 0, 0)(rows))
    groups = uniform_sizes(problem_of(Regression(), 4, prices=[0, 1, 1, 1]), most=0)(started)
    assert groups.unique(dim=0).tolist() == [[True, True, False, False]]


def test_subsets_are_mostly_small_but_for_the_share_of_whole_rows():
    draw = mostly_small(problem_of(Regression(), 100), whole_share=0.25)
    sizes = draw(numbered_rows(4000, 100)).sum(1)
    assert float((sizes == 100).float().mean()) == pytest.approx(0.25, abs=0.03)
    assert sizes[sizes < 100].median() < 40  # of uniform sizes, it is 50


def test_the_code_is_piecewise_linear_and_hides_what_is_unknown():
    code = PiecewiseCode(features=2, bins=2)
    code.fit(torch.tensor([[0.0, 1], [1, 1], [3, 1], [6, 1]]))  # knots at 0, 2 and 6; a constant
    known = torch.tensor([[True, True], [True, False], [False, False]])
    coded = code(torch.tensor([[1.0, 1], [5, 7], [9, 9]]), known)
    expected = [[1, 0, -0.5, 1, 0, 0], [1, 0.5, 0.25, 0, 0, 0], [0] * 6]
    assert_close(coded, torch.tensor(expected))


@pytest.mark.parametrize("task", [Regression(), TWO_CLASSES, Classification(tuple("abcd"))])
def test_trees_as_arrays_predict_what_scikit_learn_does(task):
    rows = correlated_rows("regression", 900, 5, missing=0.3)
    if isinstance(task, Classification):  # the last of four classes has no row
        rows = Rows(rows.x, rows.y.round().clamp(0, min(task.n_outputs - 1, 2)).long())
    rows.x[:, 0] = torch.nan
    model, trees, x = _boosted(task, rows[:600], max_iter=15), Trees(problem_of(task, 5)), rows.x
    trees._adopt(model, x)
    ours = task.from_outputs(trees(x.nan_to_num(), ~x.isnan()), x, x)
    theirs = model.predict(x)[:, None] if task.n_outputs == 1 else model.predict_proba(x)
    assert_close(ours, torch.as_tensor(theirs).float(), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("change", ["renamed", "other meaning"])
def test_trees_that_scikit_learn_lays_out_otherwise_are_refused(change, monkeypatch):
    rows = correlated_rows("regression", 200, 3)
    model = _boosted(Regression(), rows, max_iter=3)
    if change == "renamed":
        del model._predictors
    else:
        monkeypatch.setattr(model, "predict", lambda x, old=model.predict: old(x) + 1)
    with pytest.raises(RuntimeError, match=r"cannot read .* scikit-learn"):
        Trees(problem_of(Regression(), 3))._adopt(model, rows.x)


def test_validation_rows_cut_boosting_at_its_best_round():
    rows = correlated_rows("regression", 400, 3)
    model, trees = (
        _boosted(Regression(), rows[:100], max_iter=40, learning_rate=0.8),
        Trees(problem_of(Regression(), 3)),
    )
    trees._adopt(model, rows.x)
    staged = [((p - rows.y[100:].numpy()) ** 2).mean() for p in model.staged_predict(rows.x[100:])]
    assert trees._keep_best_rounds(rows[100:]) == pytest.approx(min(staged), rel=1e-4)
    assert len(trees.roots) == np.argmin(staged) + 1 < 40


class SaysFirstColumn(Surrogate):
    def predict(self, belief):
        return torch.stack([0 * belief.values[:, 0], belief.values[:, 0]], dim=1).softmax(1)


@register
class SaysSecondColumn(Predictor):
    def fit(self, train, valid):
        pass

    def forward(self, values, known):
        return torch.stack([0 * values[:, 1], values[:, 1]], dim=1)


def stacked(members, log_odds, y):
    """A stack over (cases, 2) log-odds, with its risks. Two more columns are known or not."""
    x = torch.column_stack([log_odds, torch.zeros(len(y), 2)])
    known = (torch.rand_like(x) < 0.5) | (torch.arange(4) < 2)
    surrogate = SaysFirstColumn(problem_of(TWO_CLASSES, 4))
    stack = Stack(surrogate.problem, members, None)
    stack.fit_weights(surrogate, PartialRows(Rows(x, y), known), len(y))
    return stack, stack(surrogate.given(x.where(known, torch.nan)))[:, 1]


def test_the_stack_undoes_overconfidence_and_ignores_noise():
    log_odds = torch.randn(20_000, 2) * torch.tensor([1, 2])
    truth = log_odds[:, 0].sigmoid()
    stack, risk = stacked(
        ["says_second_column"], log_odds * torch.tensor([3, 1]), truth.bernoulli().long()
    )
    assert stack.weights[1].tolist() == pytest.approx([1 / 3, 0], abs=0.05)
    assert (risk - truth).abs().mean() < 0.015


def test_the_stack_tempers_a_member_that_is_always_certain():
    y = (torch.arange(4000) % 25 == 0).long()  # it says class 0, and is wrong 4% of the time
    _, risk = stacked([], torch.full((len(y), 2), -13.8), y)
    assert float(risk.mean()) == pytest.approx(0.04, abs=0.01)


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


@register
class Product(Predictor):
    """Least squares on the product of the first two features."""

    def __init__(self, problem, settings):
        super().__init__(problem, settings)
        self.register_buffer("slope", torch.zeros(()))

    def fit(self, train, valid):
        partial = train.draw(2000)
        product = partial.values[:, 0] * partial.values[:, 1]
        self.slope = product @ partial.rows.y / (product @ product)

    def forward(self, values, known):
        return self.slope * values[:, :1] * values[:, 1:2]


def test_a_predictor_that_is_named_in_the_settings_is_stacked_saved_and_loaded(
    tmp_path, monkeypatch
):
    x = np.random.default_rng(0).normal(size=(500, 2))
    y = x.prod(1)

    def fitted(*extra):
        settings = {"method_params": {"extra_predictors": extra}, "surrogate": "single_gaussian"}
        return AcquisitionRegressor("static", max_budget=2, **settings).fit(x[:300], y[:300])

    model = fitted("product")
    assert fitted().score(x[300:], y[300:]) < 0.1 < 0.8 < model.score(x[300:], y[300:])
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(x), model.predict(x))

    with pytest.raises(ValueError, match="Did you mean 'product'"):
        fitted("prodcut")
    monkeypatch.delitem(PREDICTORS._methods, "product")
    with pytest.raises(ValueError, match="'product'"):
        load(tmp_path / "model")


@pytest.mark.slow
def test_the_default_policy_trains_a_predictor_on_partial_rows_as_any_other_does():
    x = np.random.default_rng(0).normal(size=(200, 2))
    y = x.prod(1)
    model = AcquisitionRegressor("adaptive", method_params={"extra_predictors": ["product"]})
    stack = model.fit(x, y)._model.policy.stack
    assert float(stack.members["product"].slope) == pytest.approx(1, abs=0.25)
    assert (stack.weights[:, 1] > 0.1).all()
