"""``reference_model`` and ``min_agreement``."""

import copy
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import afakit, clinic
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

from afakit import (
    AcquisitionClassifier,
    AcquisitionRegressor,
    InstanceRecognizer,
    cross_validate,
    load,
)
from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._core.stop import NO_STOP
from afakit._estimators.reference import stop_for_agreement

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")


def typed(rows, seed):
    frame, y = clinic(rows, seed)
    return frame.astype({"pain": "category"}), y


X, Y = typed(350, 1)
NEW, NEW_Y = typed(1000, 2)
TRUSTED = LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1).fit(*typed(400, 0))


class Rough(BaseEstimator):
    """Follows the first column, but near zero it follows digits that nobody could learn."""

    def predict(self, x):
        x = np.asarray(x, dtype=float)
        return (x[:, 0] + np.sin(1e6 * x.sum(1)) / 2 > 0).astype(int)


class AboveTheMean(BaseEstimator):
    """Takes any of the tables of scikit-learn's checks."""

    def predict(self, x):
        first = np.asarray(x)[:, 0]
        return (first > np.nanmean(first)).astype(int)


def normal(rows, seed, columns=3):
    return np.random.default_rng(seed).normal(size=(rows, columns))


@pytest.fixture(scope="module")
def model():
    return AcquisitionClassifier("greedy", reference_model=TRUSTED, min_agreement=0.97).fit(X)


@pytest.mark.slow
def test_a_case_that_bought_everything_gets_the_references_answer(model):
    trace, its_answers = model.acquire(NEW), TRUSTED.predict(NEW)
    assert (trace.deferred == trace.bought.all(1)).all()
    assert 0 < trace.deferred.mean() < 0.7
    assert (trace.prediction == its_answers)[trace.deferred].all()
    assert (model.classes_[trace.probabilities.argmax(1)] == trace.prediction).all()
    assert (trace.to_frame().groupby("row").prediction.last() == trace.prediction).all()
    assert (model.predict(NEW.dropna()) == TRUSTED.predict(NEW.dropna())).all()


def test_evaluate_and_score_report_the_agreement(model):
    trace = model.acquire(NEW)
    agreement = np.mean(trace.prediction == TRUSTED.predict(NEW))
    line = model.evaluate(NEW.assign(other=1), NEW_Y).summary.iloc[0]
    assert (line.agreement, line.deferred) == (agreement, trace.deferred.sum())
    assert line.accuracy == np.mean(trace.prediction == NEW_Y) < agreement
    assert model.evaluate(NEW).summary.accuracy.iloc[0] == model.score(NEW) == agreement


def test_the_reports_curve_ends_in_full_agreement(model):
    page = model.evaluate(NEW[:200], NEW_Y[:200])._report
    agreement = page.measures[0].estimate
    first, *_, last = page.curves["This model"]
    assert (first.spend, last.spend, agreement(last).value) == (0, 7, 1)
    assert agreement(first).value < 0.7
    assert "200 of 200" in page.page()


def test_the_cascade_defers_its_unsure_cases_as_the_model_does(model):
    cascade = model.evaluate(NEW)._report.curves["Cascade"]
    halfway = min(cascade, key=lambda scored: abs(scored.spend - 4))
    router = model._model.baselines["cascade"]
    whole = replace(router, routes=(replace(router.routes[0], stop=NO_STOP),))
    rows = Rows(model._model.schema.features(model._read(NEW)), torch.zeros(len(NEW)))
    least_risk = evaluate(whole, rows, 7).risk[:, :7].amin(1).numpy()
    assert least_risk[halfway.deferred].min() > least_risk[~halfway.deferred].max()


def test_deferring_a_close_call_does_not_spoil_the_auroc(model):
    with pytest.warns(UserWarning, match="deferred"):
        guesses = copy.copy(model).set_params(reference_model=None).acquire(NEW).probabilities
    found = model.evaluate(NEW, NEW_Y).summary.auroc.iloc[0]
    assert found == pytest.approx(roc_auc_score(NEW_Y == "ill", guesses[:, 0]), abs=1e-3)


def test_the_validation_figures_are_of_a_surrogate_that_never_saw_those_rows(monkeypatch):
    used = []

    def noting(policy, *rest):
        used.append(policy.surrogate)
        return evaluate(policy, *rest)

    monkeypatch.setattr("afakit._estimators.reference.evaluate", noting)
    model = AcquisitionClassifier("greedy", reference_model=Rough(), min_agreement=0.9)
    own = model.fit(normal(200, 0))._model.policy.surrogate  # a small table's learns every row
    assert [each is own for each in used] == [True, False]


def test_the_reference_is_shown_only_rows_that_were_bought_whole(model, monkeypatch):
    shown = []
    predict = TRUSTED.predict
    monkeypatch.setattr(TRUSTED, "predict", lambda x: shown.extend(x.index) or predict(x))
    trace = model.acquire(NEW)
    assert shown == NEW.index[trace.bought.all(1)].tolist()


def test_a_saved_model_holds_nothing_of_the_reference_and_still_marks_its_cases(model, tmp_path):
    model.save(tmp_path / "model")
    assert b"lgbm" not in (tmp_path / "model").read_bytes().lower()
    loaded, trace = load(tmp_path / "model"), model.acquire(NEW)
    assert (loaded.reference_model, loaded.min_agreement) == (None, 0.97)
    with pytest.warns(UserWarning, match="deferred"):
        assert (loaded.acquire(NEW).deferred == trace.deferred).all()
    loaded.set_params(reference_model=TRUSTED)
    assert (loaded.acquire(NEW).prediction == trace.prediction).all()

    for row in (trace.deferred.argmax(), trace.deferred.argmin()):
        case = loaded.start()
        while request := case.next():
            case.observe({name: NEW[name][row] for name in request.features})
        assert (case.deferred, case.cost) == (trace.deferred[row], trace.cost[row])
    cells = NEW.astype(object).fillna("!").where(trace.bought)[:50]
    cells.to_csv(tmp_path / "cases.csv", index=False)
    advice = pd.read_csv(
        io.StringIO(afakit("next", tmp_path / "model", tmp_path / "cases.csv").stdout)
    )
    assert (advice.deferred == trace.deferred[:50]).all()


@pytest.mark.slow
def test_the_stop_keeps_its_level_when_each_row_is_left_out_in_turn():
    x = normal(300, 0)
    fitted = AcquisitionClassifier("greedy", reference_model=Rough(), min_agreement=0.9).fit(x)
    model, x = fitted._model, normal(200, 1)
    y = torch.as_tensor(Rough().predict(x))
    route = replace(model.own_stop.routes[0], stop=NO_STOP)
    rows = Rows(model.schema.features(fitted._read(x)), y)
    trace = evaluate(replace(model.own_stop, routes=(route,)), rows)
    assert (trace.prediction.argmax(1) != y).float().mean() > 0.1  # so only deferring can do it

    def of(kept):
        fields = {name: part[kept] for name, part in vars(trace).items() if name != "problem"}
        return replace(trace, **fields)

    misses = 0
    for row in torch.eye(len(y), dtype=torch.bool):
        stopped = stop_for_agreement(model.schema, of(~row), y[~row], 0.95).applied({3: of(row)})
        misses += bool(stopped.prediction.argmax(1) != y[row] and not stopped.asked.all())
    assert 5 <= misses <= 10  # of 200


@pytest.mark.slow
def test_the_agreement_holds_on_average_over_fits():
    new, agreements, spends = normal(1000, 100), [], []
    for seed in range(16):
        model = AcquisitionClassifier("static", reference_model=Rough(), min_agreement=0.95)
        trace = model.fit(normal(300, seed)).acquire(new)
        agreements.append(np.mean(trace.prediction == Rough().predict(new)))
        spends.append(trace.cost.mean())
    assert 0.93 < np.mean(agreements) < 0.975  # the standard error is about 0.007
    assert np.mean(spends) < 2


@pytest.mark.slow
def test_an_unsure_case_buys_past_the_default_cap():
    x = normal(300, 0, columns=33)
    model = AcquisitionClassifier("static", reference_model=Rough(), min_agreement=0.98).fit(x)
    trace = model.acquire(normal(100, 1, columns=33))
    assert trace.deferred.any()
    assert set(trace.cost[trace.deferred]) == {33}
    assert (model.acquire(x, budget=40).cost == model.acquire(x).cost).all()
    with pytest.raises(ValueError, match="min_agreement"):
        model.acquire(x, budget=32)


@pytest.mark.slow
def test_a_gap_that_the_reference_reads_is_learned():
    class OfGaps(BaseEstimator):
        def predict(self, x):
            return np.isnan(x[:, 1])

    x = normal(300, 0)
    x[::3, 1] = np.nan
    model = AcquisitionClassifier("greedy", reference_model=OfGaps()).fit(x)
    assert np.mean(model.acquire(x, budget=1).prediction == np.isnan(x[:, 1])) > 0.95


@pytest.mark.slow
def test_a_fitted_pipeline_survives_cloning_and_both_cross_validations():
    columns = make_column_transformer((OneHotEncoder(), ["pain"]), ("passthrough", ["chol"]))
    trusted = make_pipeline(columns, LogisticRegression()).fit(NEW, NEW_Y)
    model = AcquisitionClassifier("static", reference_model=trusted, min_agreement=0.9)
    assert clone(model).reference_model is trusted is model.reference_model
    assert cross_val_score(model, X, cv=2, error_score="raise").min() > 0.8
    line = cross_validate(model, X, Y, folds=2).summary.iloc[0]
    assert line.agreement > max(line.accuracy, 0.8)
    assert line.mean_cost < 3.5


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_get_params_invariance",
        "check_estimators_overwrite_params",
        "check_estimators_pickle",
        "check_fit_idempotent",
        "check_n_features_in",
        "check_classifier_data_not_an_array",
        "check_supervised_y_no_nan",
    ],
)
@pytest.mark.slow
def test_scikit_learns_checks_with_a_reference(check):
    model = AcquisitionClassifier("static", reference_model=AboveTheMean())
    getattr(estimator_checks, check)("AcquisitionClassifier", model)


@pytest.mark.slow
def test_a_regressor_learns_the_references_numbers_and_not_y():
    x = normal(300, 0)
    trusted = RandomForestRegressor(10, random_state=0).fit(x, 3 * x[:, 2])
    model = AcquisitionRegressor("static", reference_model=trusted).fit(x, x[:, 0])
    trace = model.acquire(x, budget=1)
    assert trace.bought[:, 2].all()
    apart = np.mean((trace.prediction - trusted.predict(x)) ** 2) ** 0.5
    line = model.evaluate(x, x[:, 0], budgets=[1]).summary.iloc[0]
    assert line.rmse_to_reference == pytest.approx(apart)
    assert apart < 0.5 < line.rmse


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"reference_model": None}, "needs a reference_model"),
        ({"reference_model": "model.pkl"}, "predict method"),
        ({"reference_model": LogisticRegression()}, "not fitted"),
        ({"reference_model": TRUSTED.booster_}, "fractions"),
        ({"min_agreement": 99}, "share"),
        ({"min_agreement": 0.999}, "1,998 rows"),
        ({"max_budget": 3}, "max_budget"),
        ({"max_rounds": 2}, "max_rounds"),
        ({"time_order": True}, "time_order"),
        ({"mean_budget": 2}, "mean_budget"),
        ({"coverage": 0.9}, "coverage"),
        ({"method": "tree"}, "stopping rule"),
    ],
)
def test_what_cannot_be_guaranteed_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        AcquisitionClassifier(**{"reference_model": TRUSTED, "min_agreement": 0.9} | settings).fit(
            X
        )


@pytest.mark.filterwarnings("ignore:.*identifier")
def test_the_reference_cannot_read_a_column_that_no_case_buys():
    frame = pd.DataFrame(normal(300, 0)).add_prefix("x")
    frame["merchant"] = [f"m{number}" for number in range(len(frame))]

    def prepared(*columns, **settings):
        encoded = make_column_transformer((OneHotEncoder(), list(columns)), ("passthrough", ["x0"]))
        reference = make_pipeline(encoded, LogisticRegression(C=100))
        reference.fit(frame, frame.x0 + frame.x1 > 0)
        model = AcquisitionClassifier(reference_model=reference, min_agreement=0.9, **settings)
        return model._prepare(frame, None, None, 0)[0]

    with pytest.raises(ValueError, match="reads the column 'merchant'"):
        prepared("merchant")
    assert prepared().problem.full_price == 3
    assert prepared("merchant", categorical=["merchant"]).problem.full_price == 4


def test_each_setting_is_for_its_own_estimators():
    with pytest.raises(ValueError, match="classifier"):
        AcquisitionRegressor(reference_model=Rough(), min_agreement=0.9).fit(X)
    with pytest.raises(ValueError, match="regressor"):
        InstanceRecognizer(reference_model=Rough()).fit(X)
