"""On a GPU every method learns, and a model moves between devices. Skipped without one."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import BRIEF, built_in
from projects import configure, write_tiny_config

import afakit
from afakit import (
    AcquisitionClassifier,
    AcquisitionRegressor,
    InstanceRecognizer,
    datasets,
    testing,
)
from afakit._core.surrogate import SURROGATES
from afakit._estimators.options import method_names
from afakit._training.runtime import running_on
from afakit.policies._base import POLICIES
from reproduction.plan.graph import load_plan, with_inputs
from reproduction.running.worker import run_job

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def contracts_on_the_gpu(monkeypatch):
    monkeypatch.setattr(testing, "running_on", lambda _, *rest: running_on("cuda", *rest))
    monkeypatch.setattr(
        SURROGATES["partial_vae"], "candidate_settings", lambda *_: [{"steps": 400}]
    )


def brief_settings(policy):
    brief = {
        name: value for name, value in BRIEF.items() if name in policy.settings_type.model_fields
    }
    return brief | ({"encoder": "set_lstm"} if policy.name == "jafa" else {})


@pytest.mark.parametrize("policy", built_in(POLICIES), ids=lambda policy: policy.name)
def test_a_policy_keeps_the_contract(policy, contracts_on_the_gpu):
    testing.check_policy(policy, brief_settings(policy))


@pytest.mark.parametrize("surrogate", built_in(SURROGATES), ids=lambda surrogate: surrogate.name)
def test_a_surrogate_keeps_the_contract(surrogate, contracts_on_the_gpu):
    brief = {"acflow": {"steps": 80, "width": 16, "blocks": 1}, "partial_vae": {"steps": 400}}
    testing.check_surrogate(surrogate, brief.get(surrogate.name))


def table(rows=1200):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    signal = (x.a + x.b).to_numpy()
    x["ward"] = rng.choice(["north", "south"], rows)
    x.loc[(signal > 0) & (rng.random(rows) < 0.3), "d"] = np.nan
    return x, signal


def assert_acts_alike_on_the_cpu(model, x, folder):
    model.save(folder / "model.afakit")
    on_gpu = afakit.load(folder / "model.afakit", device="cuda").acquire(x)
    on_cpu = afakit.load(folder / "model.afakit").acquire(x)
    assert np.array_equal(on_gpu.cost, model.acquire(x).cost)
    assert np.mean(on_cpu.cost == on_gpu.cost) > 0.9  # rounding may turn a close choice


@pytest.mark.parametrize("method", [name for name in method_names() if name != "random"])
def test_a_classifier_learns_and_moves_to_the_cpu(method, tmp_path, contracts_on_the_gpu):
    x, signal = table()
    params = None if method == "auto" else brief_settings(POLICIES[method])
    model = AcquisitionClassifier(method, method_params=params, device="cuda").fit(x, signal > 0)
    assert model.score(x, signal > 0) > 0.7
    assert np.mean(model.predict(x) == (signal > 0)) > 0.7
    assert_acts_alike_on_the_cpu(model, x, tmp_path)


def test_a_live_case_keeps_a_promise_and_resumes():
    x, signal = table()
    promises = {"min_recall": {True: 0.9}, "coverage": 0.9, "mean_budget": 1.5}
    model = AcquisitionClassifier("greedy", device="cuda", **promises).fit(x, signal > 0)
    case = model.start()
    while request := case.next():
        case.observe({name: x[name][0] for name in request.features})
        case = model.resume(case.to_dict())
    assert case.prediction == model.acquire(x[:1]).prediction[0]


def test_a_regressor_with_two_targets(tmp_path):
    x, signal = table(500)
    y = np.column_stack([signal, x.c])
    model = AcquisitionRegressor(max_rounds=2, coverage=0.9, device="cuda").fit(x, y)
    assert model.score(x, y) > 0.8
    assert_acts_alike_on_the_cpu(model, x, tmp_path)


def test_images_are_classified_and_completed(tmp_path):
    data = datasets.load("digits")
    classifier = AcquisitionClassifier(**data.settings, max_budget=10, device="cuda")
    assert classifier.fit(data.X, data.y).score(data.X, data.y) > 0.8
    assert_acts_alike_on_the_cpu(classifier, data.X, tmp_path)
    recognizer = InstanceRecognizer(**data.settings, max_budget=10, device="cuda")
    assert recognizer.fit(data.X[:600]).score(data.X[600:]) > -0.06


@pytest.mark.parametrize("missing", ["strict", "imputed"])
def test_the_pipeline_trains_and_scores_a_tier(tmp_path, monkeypatch, missing):
    write_tiny_config(tmp_path)
    configure(tmp_path, "datasets", "breast_cancer.missing", missing)
    configure(tmp_path, "tiers/demo", "device", "cuda")
    monkeypatch.chdir(tmp_path)
    plan = load_plan("demo")
    for job in with_inputs([plan.tables]):
        run_job("demo", job.output)
    assert {job.spec.device for job in plan.jobs("surrogate", "policy")} == {"cuda"}
    curves = pd.read_csv("results/demo/report/curves.csv")
    assert curves.query("metric == 'accuracy' and budget_kind == 'hard'").value.min() > 0.8
