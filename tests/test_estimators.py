"""The public estimators, used as a practitioner uses them."""

import numpy as np
import pandas as pd
import pytest
from helpers import COSTS, GROUPS, clinic, slow_except
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from afakit import AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer, load
from afakit.surrogates._acflow.model import ACFlow
from afakit.surrogates._partial_vae import PartialVAE

X, Y = clinic(260)
NEW, NEW_Y = clinic(120, seed=1)
METHODS = (
    "auto",
    "greedy",
    "static",
    "random",
    "planner",
    "tree",
    "forward",
    "gdfs",
    "gsmrl",
    "genex",
    "eddi",
    "jafa",
)
RULES = {"shared_costs": {"visit": (1.5, ["pain", "scan"])}, "requires": {"scan": ["smoker"]}}
KINDS = {
    **{method: (AcquisitionClassifier, {"method": method}) for method in METHODS},
    "acflow": (AcquisitionClassifier, {"method": "greedy", "surrogate": "acflow"}),
    "time": (AcquisitionClassifier, {"method": "greedy", "time_order": True, "alpha": 0.001}),
    "rules": (AcquisitionClassifier, RULES | {"max_rounds": 2}),
    "gsmrl with rules": (AcquisitionClassifier, RULES | {"method": "gsmrl"}),
    "regressor": (AcquisitionRegressor, {}),
    "recognizer": (InstanceRecognizer, {}),
}
BRIEF = {
    "gsmrl": {"transitions": 2000},
    "jafa": {"transitions": 2000, "pretraining_steps": 40},
    "genex": {"network_steps": 40, "generator_steps": 40, "final_steps": 40, "tolerance": 0.05},
    "gdfs": {"most_epochs": 2},
    "planner": {"judge_steps": 60, "value_steps": 60},
    "forward": {"scoring_rounds": 3, "tree_rounds": 10, "scored_rows": 1},
}
DRAWS_RANDOM_NUMBERS = {"random", "time"}


@pytest.mark.slow
@parametrize_with_checks([AcquisitionClassifier(), AcquisitionRegressor(), InstanceRecognizer()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module", params=slow_except(["auto", "regressor", "recognizer"], KINDS))
def fitted(request):
    kind, settings = KINDS[request.param]
    y = X.scan.fillna(0) if kind is AcquisitionRegressor else Y

    method_params = BRIEF.get(settings.get("method"))
    model = kind(costs=COSTS, feature_groups=GROUPS, method_params=method_params, **settings)
    with pytest.MonkeyPatch.context() as patch:
        for slow in (ACFlow, PartialVAE):
            patch.setattr(slow, "candidate_settings", lambda *_: [{"steps": 40}])
        return request.param, model.fit(X, y)


@pytest.fixture(scope="module")
def model():
    return AcquisitionClassifier("greedy", costs=COSTS, feature_groups=GROUPS).fit(*clinic(400))


def play(model, row, budget, given=("age",)):
    case, requests = model.start(row[list(given)], budget), []
    while request := case.next():
        assert case.next() == request
        requests.append(request.features)
        for name in request.features:
            case.skip(name) if pd.isna(row[name]) else case.observe({name: row[name]})
    return case, requests


@pytest.mark.parametrize("budget", [None, 8.5])
def test_a_live_case_makes_the_choices_of_acquire(fitted, budget):
    name, model = fitted
    together = model.acquire(NEW[:15], budget)
    for place in range(15):
        alone = name in DRAWS_RANDOM_NUMBERS
        trace, row = (
            (model.acquire(NEW[place : place + 1], budget), 0) if alone else (together, place)
        )
        case, requests = play(model, NEW.iloc[place], budget)
        steps = trace.to_frame().query("row == @row and step > 0")
        assert (requests, case.cost) == (list(steps.features), pytest.approx(trace.cost[row]))
        if trace.probabilities is not None:
            np.testing.assert_allclose(case.probabilities, trace.probabilities[row], atol=1e-4)
        elif name == "regressor":
            assert case.prediction == pytest.approx(trace.prediction[row], abs=1e-4)
        else:
            assert case.prediction["smoker"] == trace.prediction[row, 2]


def test_a_reloaded_model_gives_identical_traces(fitted, tmp_path):
    _, model = fitted
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert (type(again), again.get_params()) == (type(model), model.get_params())
    for budget in (None, 9):
        first, second = (m.acquire(NEW, budget).to_frame() for m in (model, again))
        pd.testing.assert_frame_equal(first, second, check_exact=True)
    np.testing.assert_array_equal(model.predict(NEW), again.predict(NEW))


@pytest.mark.slow
def test_prices_groups_and_free_features(model):
    trace = model.acquire(NEW, budget=9)
    bought = pd.DataFrame(trace.bought, columns=NEW.columns)
    assert not bought.age.any()
    assert bought.chol.equals(bought.hdl)
    np.testing.assert_allclose(trace.cost, bought @ [0, 2, 1, 7.27, 0, 5, 1])
    assert trace.cost.max() <= 9
    assert (trace.prediction == NEW_Y).mean() > 0.8
    assert model.acquire(NEW, budget=0).cost.max() == 0


def test_predict_agrees_with_acquire_on_what_was_bought(fitted):
    _, model = fitted
    # An agent also reads that it asked in vain, which a NaN in `predict` does not say.
    rows = NEW.dropna()
    trace = model.acquire(rows)
    bought = rows.where(trace.known)
    if trace.probabilities is not None:
        np.testing.assert_allclose(model.predict_proba(bought), trace.probabilities, atol=1e-4)
    else:
        expected = trace.prediction.ravel().tolist()
        assert model.predict(bought).ravel().tolist() == pytest.approx(expected, abs=1e-2)


def test_an_agent_leaves_rows_beyond_its_budget_to_a_predictor_that_knows_such_rows():
    brief = {"transitions": 500, "pretraining_steps": 1}
    model = AcquisitionClassifier("jafa", method_params=brief, max_budget=1).fit(X, Y)
    with pytest.warns(UserWarning, match="more than max_budget"):
        assert (model.predict(NEW) == NEW_Y).mean() > 0.8


@pytest.mark.slow
def test_method_params_override_the_default_sizes():
    params = {"network_steps": 30, "network_width": 8}
    policy = AcquisitionClassifier("static", method_params=params).fit(X, Y)._model.policy
    assert policy.stack.members["network"].layers[0].out_features == 8
    assert policy.settings.random_share == 0.3  # the size for this table, not the class's own


def test_an_observed_start_is_free(model):
    observed = pd.DataFrame(False, NEW.index, NEW.columns).assign(scan=np.arange(len(NEW)) % 2 == 0)
    trace = model.acquire(NEW, budget=0, observed=observed.to_numpy())
    assert not trace.cost.any()
    np.testing.assert_array_equal(trace.known[:, 5], observed.scan & NEW.scan.notna())
    with pytest.raises(ValueError, match=r"'chol' .* group"):
        model.acquire(NEW, observed=observed.assign(chol=True))


@pytest.mark.slow
def test_score_replays_under_the_configured_budget():
    scores = [
        cross_val_score(
            AcquisitionClassifier(max_budget=b), X[["scan", "noise"]][:140], Y[:140], cv=2
        )
        for b in (0, 1)
    ]
    assert scores[0].mean() < 0.62 < 0.68 < scores[1].mean()


def test_columns_and_categories_match_whatever_their_order_case_or_spacing(model):
    messy = (
        NEW.assign(pain=" " + NEW.pain.str.upper(), extra=1).iloc[:, ::-1].rename(columns=str.title)
    )
    np.testing.assert_array_equal(model.predict_proba(messy), model.predict_proba(NEW))
    with pytest.warns(UserWarning, match="'stabbing' was not seen"):
        unseen = model.predict_proba(NEW.assign(pain="stabbing"))
    np.testing.assert_array_equal(unseen, model.predict_proba(NEW.assign(pain=None)))


def test_a_live_case_asks_for_free_features_and_never_for_skipped_ones(model):
    case = model.start()
    assert (case.next().features, case.next().price) == (("age",), 0)
    case.observe({"age": 60})
    case.skip("scan", "pain", "smoker", "noise")
    assert (case.next().features, case.next().price, case.cost) == (("chol", "hdl"), 7.27, 0)
    case.observe({"chol": 1})
    assert (case.next().features, case.next().price, case.cost) == (("hdl",), 0, 7.27)
    with pytest.raises(ValueError, match="Did you mean 'hdl'"):
        case.observe({"hld": 1})
    with pytest.raises(ValueError, match="must hold numbers"):
        case.observe({"hdl": "high"})
    case.skip("hdl")
    assert (case.next(), case.cost) == (None, 7.27)


@pytest.mark.slow
def test_a_genex_request_holds_the_whole_batch():
    model = AcquisitionClassifier("genex", costs={"age": 0}, max_budget=3).fit(X, Y)
    assert len(model.start({"age": 50}).next().features) > 1


@pytest.mark.slow
def test_balanced_weights_find_more_of_a_rare_class():
    x = np.random.default_rng(0).normal(size=(1500, 2))
    y = x[:, 0] + np.random.default_rng(1).normal(size=1500) > 2.2
    plain, balanced = (
        AcquisitionClassifier("greedy", class_weight=w).fit(x[:140], y[:140])
        for w in (None, "balanced")
    )
    assert balanced.predict(x)[y].mean() > plain.predict(x)[y].mean() + 0.2


def test_the_recognizer_fills_gaps_in_the_users_units():
    base = np.random.default_rng(0).uniform(0, 10, 140)
    frame = pd.DataFrame({"a": base, "b": 100 + 3 * base, "c": np.where(base > 5, "high", "low")})
    filled = (
        InstanceRecognizer()
        .fit(frame)
        .predict(pd.DataFrame({"a": [8.25], "b": [np.nan], "c": [None]}))
    )
    assert filled[0].tolist() == [8.25, pytest.approx(124.75, abs=1), "high"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer])
def test_a_pipeline_scores_with_metadata_routing_and_passes_weights_on(kind):
    x, y = X[["age", "scan", "chol"]][:60], (Y == "ill")[:60].astype(int)
    is_counted = np.arange(60) < 20
    with config_context(enable_metadata_routing=True):
        model = kind(max_budget=1)
        pipeline = make_pipeline(FunctionTransformer(), model).fit(x, y)
        assert pipeline.score(x, y) == model.score(x, y)
        model.set_score_request(sample_weight=True)
        weighted = pipeline.score(x, y, sample_weight=3.0 * is_counted)
    assert weighted == pytest.approx(model.score(x[is_counted], y[is_counted]), abs=1e-5)


def test_images_and_subjects_are_accepted():
    x = np.random.default_rng(0).integers(256, size=(120, 4))
    model = AcquisitionClassifier(image_shape=(2, 2)).fit(
        x, x[:, 3] > 127, subjects=np.arange(120) // 3
    )
    assert model.acquire(x, budget=1).bought[:, 3].all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "gredy"}, "Did you mean 'greedy'"),
        ({"costs": {"choll": 1}}, "Did you mean 'chol'"),
        ({"costs": {"chol": -1}}, "not negative"),
        ({"costs": [1, 2]}, "one per feature"),
        ({"costs": {"chol": 1, "hdl": 2}, "feature_groups": GROUPS}, "two prices"),
        ({"feature_groups": {"a": ["chol"], "b": ["chol"]}}, "more than one group"),
        ({"class_weight": {"sick": 2}}, "'sick'.* classes"),
        ({"max_budget": -1}, "max_budget"),
        ({"image_shape": (2, 2)}, "pixels"),
        ({"time_order": "no"}, "time_order .* 'no'"),
        ({"alpha": "0.1"}, "alpha .* '0.1'"),
        ({"device": "cdua"}, "Unknown device 'cdua'"),
        ({"method": "ppo_syn"}, "Unknown method"),
        ({"method": dict}, "method .* subclass"),
        ({"method_params": {"network_steps": 0}, "method": "auto"}, "cannot be 'auto'"),
        ({"method_params": {"network_step": 0}}, "Did you mean 'network_steps'"),
        ({"method_params": {"network_steps": -1}}, "network_steps: .* 0"),
        ({"max_rounds": 0}, "max_rounds .* whole number"),
        ({"max_rounds": "2"}, "max_rounds .* whole number"),
        ({"shared_costs": {"draw": 2}}, "price and .*features"),
        ({"shared_costs": {"draw": (-2, ["chol"])}}, "not negative"),
        ({"shared_costs": {"draw": (2, ["choll"])}}, "Did you mean 'chol'"),
        ({"requires": ["scan"]}, "requires .* dict"),
        ({"requires": {"hdl": "chol"}, "feature_groups": GROUPS}, "bought with it"),
        ({"requires": {"scan": "pain", "pain": "scan"}}, "pain.*scan|scan.*pain"),
        ({"requires": {"pain": "scan"}, "time_order": True}, "later in time"),
    ],
)
def test_a_bad_setting_is_named(model, settings, message):
    with pytest.raises(ValueError, match=message):
        clone(model).set_params(**{"costs": None, "feature_groups": None} | settings).fit(X, Y)
