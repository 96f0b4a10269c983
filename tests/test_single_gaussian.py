"""The single Gaussian against the linear models that it stands for."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, correlated_rows, fitted_surrogate, hide, problem_of
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression

from afakit import AcquisitionClassifier, AcquisitionRegressor, evaluation, load
from afakit._core.problem import Rows
from afakit._core.tasks import Regression
from afakit._estimators.surrogate_choice import _loss_as_buyer, choose_surrogate
from afakit._training.randomness import seeded
from afakit.surrogates._single_gaussian import SingleGaussian


@pytest.mark.parametrize("shown", [[1], [0, 5], [0, 1, 2, 3, 4, 5]])
def test_it_is_least_squares_on_any_subset(shown):
    rows = correlated_rows("regression", 3000, 6)
    model = fitted_surrogate("single_gaussian", problem_of(Regression(), 6), rows)
    expected = LinearRegression().fit(rows.x[:, shown], rows.y).predict(rows.x[:20, shown])
    predicted = model.given(hide(rows.x[:20], shown)).prediction[:, 0]
    np.testing.assert_allclose(predicted, expected, atol=0.02)


@pytest.mark.parametrize("shown", [[1], [0, 1, 2, 3, 4, 5]])
def test_it_is_linear_discriminant_analysis_on_any_subset(shown):
    rows = correlated_rows("classification", 3000, 6)
    model = fitted_surrogate("single_gaussian", problem_of(TWO_CLASSES, 6), rows)
    reference = LinearDiscriminantAnalysis().fit(rows.x[:, shown], rows.y)
    predicted = model.given(hide(rows.x[:20], shown)).prediction
    np.testing.assert_allclose(predicted, reference.predict_proba(rows.x[:20, shown]), atol=0.02)


def test_gaps_constant_columns_and_few_rows_leave_it_finite():
    rows = correlated_rows("classification", 8, 12, missing=0.4)
    rows.x[:, 0] = 1
    rows.x[:, 2] = torch.nan
    rows.x[:, 3] = rows.y
    model = fitted_surrogate("single_gaussian", problem_of(TWO_CLASSES, 12), rows)
    belief = model.given(hide(rows.x, [0, 3]))
    assert belief.utilities.isfinite().all()
    assert torch.equal(belief.prediction.argmax(1), rows.y)


def test_a_copied_column_is_worth_nothing_once_its_twin_is_known():
    x = torch.randn(500, 3)
    x[:, 1] = x[:, 0]
    rows = Rows(x, x[:, 0] + 0.5 * x[:, 2] + 0.3 * torch.randn(500))
    model = fitted_surrogate("single_gaussian", problem_of(Regression(), 3), rows)
    utilities = model.given(hide(x[:1], [0])).utilities[0]
    assert utilities[1] < 0.001
    assert utilities[2] > 0.5


@pytest.mark.slow
@pytest.mark.trained
def test_auto_keeps_up_with_logistic_regression_on_a_small_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1300, 10))
    y = x @ rng.normal(size=10) > 0
    trace = AcquisitionClassifier().fit(x[:300], y[:300]).acquire(x[300:], budget=10)
    rival = LogisticRegression().fit(x[:300], y[:300]).score(x[300:], y[300:])
    assert np.mean(trace.prediction == y[300:]) > rival - 0.03


@pytest.mark.slow
@pytest.mark.trained
def test_auto_recovers_a_linear_law_from_a_small_table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(200, 6))
    slopes = 100 * rng.normal(size=6)
    AcquisitionRegressor().fit(x, x @ slopes + rng.normal(size=200)).save(tmp_path / "model")
    cases = rng.uniform(0.2, 0.8, size=(50, 6))
    np.testing.assert_allclose(load(tmp_path / "model").predict(cases), cases @ slopes, atol=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bent", "rules"), [(False, {}), (True, {}), (True, {"prices": (8,) + (1,) * 59})]
)
def test_auto_takes_it_only_if_it_also_buys_better(bent, rules, monkeypatch):
    """Columns that share their noise in pairs favour it. It cannot see a U-shaped one."""
    monkeypatch.setattr(SingleGaussian, "masked_loss", lambda *_: 0)  # it leads on random subsets
    y = torch.arange(1500) % 2
    x = 0.2 * torch.randn(1500, 60) + torch.randn(1500, 30).repeat(1, 2)
    x[:, :30] += 0.5 * (y[:, None] - 0.5)
    if bent:
        x[:, 0] = 0.15 * torch.randn(1500) + y * torch.randn(1500).sign()
    rows = Rows(x, y)
    problem = replace(problem_of(TWO_CLASSES, 60), **rules)
    with seeded(0):
        chosen = choose_surrogate("auto", problem, rows[:1000], rows[1000:], may_refit=False)
    assert chosen.problem is problem
    assert (chosen.name == "single_gaussian") is not bent


@pytest.mark.parametrize("rules", [{"prices": (1, 1, 1, 1, 1, 2000)}, {"max_rounds": 2}])
def test_a_buyer_is_judged_alike_whatever_the_prices_and_rounds(rules):
    rows = correlated_rows("classification", 600, 6)
    plain = problem_of(TWO_CLASSES, 6)
    losses = [
        _loss_as_buyer(fitted_surrogate("single_gaussian", problem, rows), rows, rows)
        for problem in (plain, replace(plain, **rules))
    ]
    assert losses[0] == pytest.approx(losses[1])


@pytest.mark.slow
def test_a_mixture_that_buys_better_is_kept_though_it_is_overconfident(real_table, monkeypatch):
    """PhysioNet's tests are missing together, and the mixture counts each gap as news."""
    monkeypatch.setattr(SingleGaussian, "masked_loss", lambda *_: 0)  # it leads on some splits
    table = real_table("physionet")
    data = evaluation.prepare(table, "classification", class_weight="balanced")
    with seeded(0):
        chosen = choose_surrogate("auto", data.problem, data.train, data.valid, may_refit=False)
    assert chosen.name == "categorical_mixture"


def test_its_shrinkage_is_chosen_on_other_subjects():
    """Near copies of a row in another fold would reward a fit that memorises each subject."""
    with seeded(0):
        people = Rows(torch.randn(540, 30), torch.randn(540))
        unit = torch.arange(40).repeat_interleave(5)
        visits = Rows(people.x[unit] + 0.05 * torch.randn(200, 30), people.y[unit], unit=unit)
    model = fitted_surrogate("single_gaussian", problem_of(Regression(), 30), visits)
    others = people[40:]
    assert (model.given(others.x).prediction[:, 0] - others.y).square().mean() < 1.4
