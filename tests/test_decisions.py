"""Error costs, a mean budget, the range of a regressor, and scorers."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import brier_score_loss, fbeta_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from afakit import (
    AcquisitionClassifier,
    AcquisitionRegressor,
    InstanceRecognizer,
    load,
    make_scorer,
)
from afakit._core.evaluator import Variant
from afakit._estimators import auto, fit, held_out, surrogate_choice
from afakit._reports.assessment import suggested_point
from afakit.evaluation import Rows, evaluate
from afakit.policies._fitting import fit_surrogate

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")

NO_STACK = {"stacked": False, "network_steps": 0}


def graded(rows, seed=0):
    """Five features that tell less and less."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5))
    return x, (rng.random(rows) < expit(x @ [2, 1.5, 1, 0.7, 0.5])).astype(int)


X, Y = graded(300)
NEW, NEW_Y = graded(3000, seed=1)


@pytest.mark.slow
def test_error_costs_change_the_decision_and_leave_the_probabilities():
    ill_of_1000 = {"low": 20, "middle": 200, "high": 700}
    x = pd.DataFrame({"sign": np.repeat(list(ill_of_1000), 1000)})
    y = np.concatenate([np.where(np.arange(1000) < n, "ill", "well") for n in ill_of_1000.values()])
    signs = x.drop_duplicates()
    for method, params in {"greedy": NO_STACK, "tree": None}.items():
        model = AcquisitionClassifier(method, method_params=params, error_costs={"ill": 10})
        trace = model.fit(x, y).acquire(signs)
        assert list(trace.prediction) == list(model.predict(signs)) == ["well", "ill", "ill"]
        np.testing.assert_allclose(trace.probabilities[:, 0], [0.02, 0.2, 0.7], atol=0.05)
        np.testing.assert_allclose(model.predict_proba(signs), trace.probabilities)


@pytest.mark.slow
def test_error_costs_buy_the_test_for_the_class_that_matters():
    rng = np.random.default_rng(0)
    y = rng.choice(["cold", "flu", "sepsis"], 900, p=[0.47, 0.47, 0.06])
    x = pd.DataFrame({"swab": y == "flu", "culture": y == "sepsis"})

    def first_request(error_costs):
        model = AcquisitionClassifier("greedy", method_params=NO_STACK, error_costs=error_costs)
        return model.fit(x, y).start(budget=1).next().features

    assert first_request(None) == ("swab",)
    assert first_request({"sepsis": 20}) == ("culture",)


def test_error_costs_are_not_misled_by_features_that_say_the_same(tmp_path):
    """A small table's mixture counts each echo as fresh evidence."""

    def echoes(rows, seed):
        rng = np.random.default_rng(seed)
        y = rng.integers(2, size=rows)
        cause = y + rng.normal(size=rows)
        return cause[:, None] + 0.3 * rng.normal(size=(rows, 6)) > 0.5, y

    model = AcquisitionClassifier(error_costs={1: 5}, alpha=0.001).fit(*echoes(100, 0))
    model.save(tmp_path / "model")
    new, y = echoes(3000, 1)
    trace = load(tmp_path / "model").acquire(new)
    seems_well = trace.prediction == 0
    assert y[seems_well].sum() <= 0.2 * seems_well.sum()  # the costs allow one in six
    assert brier_score_loss(y, trace.probabilities[:, 1]) < 0.23  # a blind guess gets 0.25


@pytest.mark.slow
@pytest.mark.parametrize(("method", "mean_budget"), [("greedy", 1.5), ("static", 3)])
def test_the_own_stop_spends_the_mean_budget_on_new_rows(method, mean_budget):
    model = AcquisitionClassifier(method, method_params=NO_STACK, mean_budget=mean_budget)
    cost = model.fit(*graded(1500)).acquire(NEW).cost
    assert cost.mean() == pytest.approx(mean_budget, rel=0.12)
    assert cost.max() > mean_budget  # hard cases get more
    assert model.acquire(NEW, budget=5).cost.mean() == cost.mean()
    assert model._model.validation["tree"]["cost"] <= mean_budget


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "tree"])
def test_a_mean_budget_of_zero_buys_nothing(method):
    assert not AcquisitionClassifier(method, mean_budget=0).fit(X, Y).acquire(NEW).cost.any()


def test_each_point_of_a_saved_curve_is_what_its_rule_does(tmp_path):
    model = AcquisitionClassifier(costs=[1, 2, 3, 1, 2]).fit(X, Y)
    model.save(tmp_path / "model")
    fitted = load(tmp_path / "model")._model
    curve = fitted.curve
    assert curve == model._model.curve
    assert curve[0].spend == 0
    assert curve[-1].spend == pytest.approx(9, abs=0.5)
    assert curve[-1].loss < 0.8 * curve[0].loss

    rows = Rows(fitted.schema.features(pd.DataFrame(NEW[:300])), torch.tensor(NEW_Y[:300]))
    policy, cap = fitted.spending.policy, fitted.goal.max_budget
    traces = policy.per_budget(rows, sorted({min(point.rule.spend, cap) for point in curve}))
    for point in curve[::3]:
        cost = evaluate(Variant(policy, point.rule, policy.surrogate), rows, cap).cost
        assert torch.equal(cost, point.rule.applied(traces).cost)
        assert float(cost.mean()) == pytest.approx(point.spend, abs=1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AcquisitionClassifier(mean_budget=2, alpha=0.1), "mean_budget and alpha"),
        (AcquisitionClassifier(mean_budget=3, max_budget=2), "above max_budget"),
        (AcquisitionClassifier(mean_budget=-1), "mean_budget .* zero or more"),
        (AcquisitionClassifier("jafa", mean_budget=2), "jafa .* stopping rule"),
        (AcquisitionClassifier(error_costs={"1": 5}), r"names '1', .* classes \[0, 1\]"),
        (AcquisitionClassifier(error_costs={1: 0}), "positive cost"),
        (AcquisitionClassifier(error_costs=10), "positive cost"),
        (
            AcquisitionClassifier(error_costs={1: 5}, class_weight="balanced"),
            "class_weight",
        ),
        (AcquisitionRegressor(error_costs={1: 5}), "error_costs .* classifier"),
    ],
)
def test_a_bad_setting_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


@pytest.mark.slow
@pytest.mark.trained
def test_a_regressor_stays_within_the_training_range_and_reaches_both_ends():
    y = X[:, 0] + X[:, 1]
    model = AcquisitionRegressor().fit(X, y)
    predicted = model.predict(3 * NEW)
    assert (predicted.min(), predicted.max()) == (y.min(), y.max())
    ends = y.argsort()[[3, -4]]
    np.testing.assert_allclose(model.predict(X[ends]), y[ends], rtol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_u_shaped_cause_of_several_targets_is_bought_first(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 3))
    targets = np.outer(x[:, 0] ** 2, [1, 2]) + 0.1 * rng.normal(size=(300, 2))
    trace = AcquisitionRegressor().fit(x, targets).acquire(x[:20], budget=1)
    assert trace.bought[:, 0].all()


def test_a_skewed_target_is_accurate_at_both_ends_and_right_on_average(tmp_path):
    def bills(x):
        return 1000 * np.exp(1.2 * x[:, 0] + 0.5 * x[:, 1])

    AcquisitionRegressor().fit(X, bills(X)).save(tmp_path / "model")
    cases = np.array([[-1.5, -1, 0, 0, 0], [1.5, 1, 0, 0, 0]])
    np.testing.assert_allclose(load(tmp_path / "model").predict(cases), bills(cases), rtol=0.4)

    # The second cause is hidden, so the mean is 1.38 times the median.
    amounts = np.exp(X[:, 0] + 0.8 * X[:, 1])
    model = AcquisitionRegressor().fit(X[:, :1], amounts)
    assert model.predict([[0.0]])[0] == pytest.approx(1.38, rel=0.2)


@pytest.fixture(scope="module")
def frugal():
    return AcquisitionClassifier(max_budget=1).fit(X, Y)


def test_a_scorer_judges_what_was_bought(frugal):
    trace = frugal.acquire(NEW, budget=1)
    expected = {
        make_scorer("accuracy"): (trace.prediction == NEW_Y).mean(),
        make_scorer("roc_auc"): roc_auc_score(NEW_Y, trace.probabilities[:, 1]),
        make_scorer(fbeta_score, beta=2): fbeta_score(NEW_Y, trace.prediction, beta=2),
        make_scorer("cost"): 1,
        make_scorer("neg_cost", budget=2): -2,
    }
    pipeline = make_pipeline(FunctionTransformer(np.negative), frugal)
    for scorer, value in expected.items():
        assert scorer(frugal, NEW, NEW_Y) == pytest.approx(value)
        assert pickle.loads(pickle.dumps(scorer))(pipeline, -NEW, NEW_Y) == pytest.approx(value)


@pytest.mark.slow
def test_a_search_over_budgets_is_no_tie():
    scoring = {"r2": make_scorer("r2"), "cost": make_scorer("cost")}
    grid = {"max_budget": [1, 2]}
    search = GridSearchCV(AcquisitionRegressor(), grid, scoring=scoring, refit="r2", cv=2)
    results = search.fit(X, X[:, 0] + X[:, 1]).cv_results_
    np.testing.assert_allclose(results["mean_test_r2"], [0.5, 1], atol=0.15)
    assert list(results["mean_test_cost"]) == [1, 2]
    assert scoring["cost"](search, NEW) == 2


def test_a_scorer_judges_completed_rows_without_a_target():
    model = InstanceRecognizer(max_budget=5).fit(X[:100])
    scorers = (make_scorer("neg_mean_squared_error", budget=budget) for budget in (0, 5))
    assert [scorer(model, NEW) for scorer in scorers] == pytest.approx([-1, 0], abs=0.1)


def test_a_bad_scorer_is_named():
    with pytest.raises(ValueError, match="metric 'acuracy'"):
        make_scorer("acuracy")
    with pytest.raises(ValueError, match="takes no average"):
        make_scorer("f1", average="macro")
    with pytest.raises(TypeError, match="afakit's estimators"):
        make_scorer("cost")(FunctionTransformer(), X, Y)


def test_predict_warns_when_it_gets_more_than_the_budget_could_buy(frugal):
    for predict in (frugal.predict, frugal.predict_proba):
        with pytest.warns(UserWarning, match="make_scorer") as caught:
            predict(X)
        assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        frugal.predict(np.where(frugal.acquire(X).known, X, np.nan))


@pytest.mark.slow
def test_a_dear_useless_column_leaves_the_default_alpha_and_the_spend():
    def with_noise(x):
        return np.column_stack([x, np.random.default_rng(2).normal(size=len(x))])

    plain = AcquisitionClassifier().fit(X, Y)
    padded = AcquisitionClassifier(costs={"5": 200}).fit(with_noise(X), Y)
    assert padded.alpha_ == pytest.approx(plain.alpha_, rel=0.01)
    spend = padded.acquire(with_noise(NEW)).cost.mean()
    assert spend == pytest.approx(plain.acquire(NEW).cost.mean(), rel=0.15)


def test_a_dear_column_that_tells_much_is_still_bought_by_default():
    model = AcquisitionClassifier(costs={"0": 200}).fit(X, X[:, 0] + X[:, 1] / 2 > 0)
    assert model.acquire(NEW).bought[:, 0].mean() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "method"), [(AcquisitionRegressor, "greedy"), (AcquisitionClassifier, "static")]
)
def test_a_small_table_is_judged_by_a_mixture_that_never_saw_the_validation_rows(
    estimator, method, monkeypatch
):
    """Its final mixture learns every row, and would find a pattern in their noise."""
    learned, tuned, validated = {}, [], []

    def counting_rows(method, settings, problem, train, valid):
        surrogate = fit_surrogate(method, settings, problem, train, valid)
        learned[surrogate] = len(train)
        return surrogate

    def choose_stop(policy, surrogate, valid, choose=auto.choose_stop):
        tuned.append(learned.get(surrogate))
        return choose(policy, surrogate, valid)

    def validate(variant, *more):
        validated.append(learned.get(variant.surrogate))
        return evaluate(variant, *more)

    monkeypatch.setattr(surrogate_choice, "fit_surrogate", counting_rows)
    monkeypatch.setattr(held_out, "fit_surrogate", counting_rows)
    monkeypatch.setattr(auto, "choose_stop", choose_stop)
    monkeypatch.setattr(fit, "evaluate", validate)
    model = estimator(method).fit(X, Y)
    assert learned[model._model.policy.surrogate] == 300
    assert tuned == [240]
    assert next(filter(None, validated)) == 240  # the tree has no surrogate


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_curves_losses_belong_to_its_spends(seed):
    """One column tells nearly all, so only a point that buys it can have a low loss."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(500, 5))
    model = AcquisitionClassifier().fit(x, 3 * x[:, 0] + 0.7 * rng.logistic(size=500) > 0)._model
    nothing, *others = model.curve
    assert (nothing.spend, nothing.loss) == (0, pytest.approx(np.log(2), abs=0.05))
    assert others[0].loss < 0.5
    assert suggested_point(model).spend >= 1
