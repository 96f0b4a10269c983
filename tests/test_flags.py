"""Each flag of the command line has the effect that its help promises."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import afakit, clinic

from afakit import __version__, load
from afakit._estimators import prepare as preparing

X, Y = clinic(200)


@pytest.fixture
def fit(tmp_path):
    """Runs ``afakit fit`` on the clinic, and gives the model or, on failure, the message."""
    rows = np.arange(len(X))
    X.assign(ward=rows % 3, person=rows // 2, outcome=Y).to_csv(tmp_path / "data.csv", index=False)

    def run(*options, code=0):
        where = [tmp_path / "data.csv", "--out", tmp_path / "model"]
        if "--method" not in options:
            options = ["--method", "greedy", *options]
        result = afakit("fit", *where, "--target", "outcome", *options, code=code)
        return load(tmp_path / "model") if code == 0 else result.stderr

    return run


def test_version():
    assert afakit("--version").stdout == f"afakit {__version__}\n"


@pytest.mark.slow
def test_method_and_method_params(fit):
    model = fit("--method", "static", "--method-params", "order_rows=7")
    assert (model.method_, model._model.policy.settings.order_rows) == ("static", 7)
    options = ["--method-params", "leaves=[4]", "--method-params", '{"scoring_rounds": 2}']
    model = fit("--method", "forward", "--max-budget", 1, *options)
    assert model.method_params == {"leaves": [4], "scoring_rounds": 2}
    assert model._model.policy.settings.leaves == (4,)


@pytest.mark.slow
def test_max_budget_and_alpha(fit):
    rows = X.assign(ward=0, person=0)
    assert fit("--max-budget", 2, "--alpha", 0).acquire(rows).cost.max() == 2
    assert fit("--alpha", 9).acquire(rows).cost.max() == 0


@pytest.mark.slow
def test_categorical_and_drop(fit):
    model = fit("--categorical", "ward", "--drop", "person", "--drop", "noise")
    assert not {"person", "noise"} & set(model.feature_names_in_)
    with pytest.warns(UserWarning, match="category 7 was not seen"):
        model.predict(X.assign(ward=7))


@pytest.mark.slow
def test_informative_gaps(fit):
    assert not fit()._model.problem.informative_gaps
    problem = fit("--informative-gaps", "SCAN", "--informative-gaps", "chol")._model.problem
    assert {problem.feature_names[place] for place in problem.informative_gaps} == {"chol", "scan"}


@pytest.mark.slow
def test_subject(fit, monkeypatch):
    seen = []

    def spy(dataset, *rest, prepare=preparing.prepare, **named):
        seen.append(dataset.subjects)
        return prepare(dataset, *rest, **named)

    monkeypatch.setattr(preparing, "prepare", spy)
    assert "person" not in fit("--subject", "person").feature_names_in_
    assert pd.factorize(seen[0])[0].tolist() == (np.arange(len(X)) // 2).tolist()


@pytest.mark.slow
def test_balanced_time_order_and_seed(fit):
    model = fit("--balanced", "--time-order", "--seed", 5)
    assert (model.class_weight, model.random_state) == ("balanced", 5)
    steps = model.acquire(X[:1].assign(ward=0, person=0), budget=4).to_frame()
    places = [list(model.feature_names_in_).index(name) for (name,) in steps.features[1:]]
    assert len(places) == 4
    assert places == sorted(places)


@pytest.mark.slow
def test_price_rules_from_flags_and_from_the_price_list_agree(fit, tmp_path):
    (tmp_path / "costs.csv").write_text(
        "feature,cost,shared,shared_cost,requires\nchol,1,draw,2.1,\nhdl,1,draw,,\nscan,1,,,pain\n"
    )
    short = ["--shared-costs", "draw=2.10:chol,hdl", "--requires", "scan=pain"]
    as_json = [
        "--shared-costs",
        '{"draw": [2.1, ["chol", "hdl"]]}',
        "--requires",
        '{"scan": "pain"}',
    ]
    for options in (short, as_json, ["--costs", tmp_path / "costs.csv"]):
        problem = fit(*options, "--max-rounds", 2)._model.schema.problem
        chol, hdl, scan, pain = map(problem.feature_names.index, ["chol", "hdl", "scan", "pain"])
        assert problem.shared_costs == (("draw", 2.1, tuple(sorted([chol, hdl]))),)
        assert (problem.requires, problem.max_rounds) == (((scan, pain),), 2)
    message = fit("--costs", tmp_path / "costs.csv", *short, code=1)
    assert "'draw'" in message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shared-costs", "draw=chol,hdl"], "--shared-costs"),
        (["--requires", "scan"], "--requires"),
        (["--requires", "scan=pian"], "'pain'"),
        (["--informative-gaps", "scna"], "'scan'"),
        (["--method", "jafa", "--max-rounds", 2], "max_rounds"),
        (["--method", "gsmrl", "--method-params", "transitons=9"], "'transitions'"),
    ],
)
def test_a_mistake_in_a_flag_is_named(fit, options, message):
    assert message in fit(*options, code=1).splitlines()[-1]


@pytest.mark.slow
def test_evaluate_target_and_next_unavailable_and_budget(fit, tmp_path):
    fit("--drop", "ward", "--drop", "person")
    model = tmp_path / "model"
    X.assign(truth=Y).to_csv(tmp_path / "test.csv", index=False)
    printed = afakit("evaluate", model, tmp_path / "test.csv", "--target", "truth", "--json").stdout
    assert json.loads(printed)["results"][0]["accuracy"] > 0.8

    def request(*options):
        printed = afakit("next", model, tmp_path / "case.csv", "--unavailable", "no", *options)
        return printed.stdout.splitlines()[1].split(",")[1]

    (tmp_path / "case.csv").write_text("age,scan\n55,no\n")
    assert request("--budget", 1) not in ("", "scan")
    assert request("--budget", 0.5) == ""
