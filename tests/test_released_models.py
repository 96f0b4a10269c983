"""Models that earlier releases saved. These files and their traces are never rewritten."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from record_models import predicted, register_own_method, step_answers

from afakit import load
from afakit._core.problem import Problem
from afakit._core.surrogate import SURROGATES
from afakit._model.file import read_container, write_container
from afakit._model.migrations import MIGRATIONS
from afakit._storage import arrays as storage
from afakit.policies._base import POLICIES

FIXTURES = Path(__file__).parent / "fixtures"
TASKS = ("classification", "regression", "reconstruction")
METHODS = ("greedy", "static", "random", "gsmrl", "eddi", "jafa", "acflow")
# Listed by name, so that a file that goes missing fails its test.
VERSION_1 = [
    *(f"{task}-{method}" for task in TASKS for method in METHODS),
    *(f"classification-{kind}" for kind in ("genex", "auto", "balanced", "gaussian")),
    "classification-gsmrl-acflow",
    "regression-auto",
    *(f"time-{method}" for method in ("greedy", "static", "gsmrl", "jafa")),
    *(f"image-{method}" for method in ("auto", "static", "genex", "jafa", "eddi", "acflow")),
    "image-reconstruction",
]
VERSION_2 = [
    *(f"classification-{method}" for method in ("gdfs", "gsmrl", "jafa", "genex", "static")),
    *(
        f"{task}-{method}"
        for task in TASKS[:2]
        for method in ("greedy", "planner", "tree", "forward")
    ),
    *("rules", "error-costs", "promises", "mean-budget", "intervals", "long-tail"),
    *("several-targets", "typed-text", "small-classification", "small-regression"),
    *("reconstruction", "auto", "image", "image-mixture", "acflow", "balanced", "alpha", "blend"),
    *("classification-random", "classification-eddi", "own-method", "prerequisite-in-group"),
    *(f"regression-{method}" for method in ("static", "gdfs", "gsmrl", "jafa")),
    *(f"time-{method}" for method in ("static", "tree", "gsmrl")),
    *(f"tree-with-backup-and-{kind}" for kind in ("alpha", "error-costs", "long-tail")),
    *("tree-with-backup", "tree-with-coverage"),
]
VERSION_3 = [
    *(f"auto-{kind}" for kind in ("rounds", "time", "error-costs", "guarantees")),
    *("auto-with-gaussian", "classification-cascade", "classification-gsmrl"),
]
WITH_A_CASE = [
    *(f"version2/{name}" for name in VERSION_2),
    *(f"version3/{name}" for name in VERSION_3),
]
RECORDED = [f"version1/{name}" for name in VERSION_1] + WITH_A_CASE


@pytest.fixture(autouse=True, scope="module")
def _own_method():
    register_own_method()


def assert_gives_recorded_traces(model, record):
    rows = pd.DataFrame(record["rows"])
    for expected in record["traces"]:
        trace = model.acquire(rows, expected["budget"])
        steps = trace.to_frame()
        assert steps.features.map(list).tolist() == expected["features"]
        assert steps.cost.tolist() == pytest.approx(expected["cost"])
        if "steps" in expected:
            np.testing.assert_allclose(step_answers(steps), expected["steps"], 1e-4, atol=2e-4)
        else:  # the policy's own outputs, before any calibration
            outputs = trace._trace.predictions.numpy()[steps.row, steps.step]
            route = model._model.own_stop.routes[0]
            recorded = route.calibration(
                route.policy.problem.task, torch.tensor(expected["outputs"])
            )
            np.testing.assert_allclose(outputs, recorded, atol=2e-4)
        answers = np.array(expected["prediction"], dtype=object).ravel().tolist()
        assert trace.prediction.ravel().tolist() == pytest.approx(answers, abs=0.05)
        for extra in expected.keys() & {"probabilities", "sets", "intervals"}:
            np.testing.assert_allclose(getattr(trace, extra), expected[extra], atol=1e-3)
    if "predicted" in record:
        np.testing.assert_allclose(predicted(model, rows), record["predicted"], 1e-4, atol=2e-4)


@pytest.mark.parametrize("name", RECORDED)
def test_a_saved_model_gives_its_traces_and_again_once_saved_anew(name, tmp_path):
    record = json.loads((FIXTURES / f"{name}.json").read_text())
    model = load(FIXTURES / f"{name}.afakit")
    assert_gives_recorded_traces(model, record)
    model.save(tmp_path / "model")
    assert_gives_recorded_traces(load(tmp_path / "model"), record)


@pytest.mark.parametrize("name", WITH_A_CASE)
def test_a_stored_live_case_goes_on(name):
    expected = json.loads((FIXTURES / f"{name}.json").read_text())["case"]
    case = load(FIXTURES / f"{name}.afakit").resume(expected["state"])
    request = case.next()
    assert (request and list(request.features)) == expected["next"]
    assert case.cost == pytest.approx(expected["cost"])


@pytest.mark.parametrize("name", ["classifier", "regressor", "stacked"])
def test_a_version_1_model_that_lacks_later_settings_gives_its_answers(name):
    path = FIXTURES / f"version1_early/version1_{name}.afakit"
    expected = json.loads(path.with_suffix(".json").read_text())
    trace = load(path).acquire(pd.DataFrame(expected["rows"]), budget=8)
    assert trace.bought.tolist() == expected["bought"]
    answers = trace.prediction if trace.probabilities is None else trace.probabilities
    np.testing.assert_allclose(answers, expected["answers"], atol=1e-3)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.afakit")), ids=lambda path: path.stem)
def test_a_migrated_model_leans_on_no_default_of_todays_code(path):
    """A new or renamed setting needs a line in the migration, or a new default would move it."""
    model, _ = read_container(path)
    for kind, registry in (("policies", POLICIES), ("surrogates", SURROGATES)):
        for entry in model[kind]:
            fields = registry[entry["name"]].settings_type.model_fields
            assert entry["settings"].keys() == fields.keys()
            if entry["name"] == "gsmrl":
                start = fields["start"].annotation.model_fields
                assert entry["settings"]["start"].keys() == start.keys()
    assert model["problem"].keys() == {field.name for field in dataclasses.fields(Problem)}
    assert {*model["params"], "device"} == load(path).get_params().keys()


def test_a_model_of_format_2_whose_columns_had_numbers_for_names_reads_by_position(tmp_path):
    name = "version2/regression-tree"
    manifest, arrays = storage.read(FIXTURES / f"{name}.afakit")
    stored = manifest["model"]
    stored["estimator"]["named"] = False
    names = [column["name"] for column in stored["columns"]]
    numbers = dict(zip(names, map(str, np.roll(range(len(names)), 1)), strict=True))
    for column in stored["columns"]:
        column["name"] = numbers[column["name"]]
    stored["problem"]["feature_names"] = list(map(numbers.get, stored["problem"]["feature_names"]))
    write_container(tmp_path / "model", *MIGRATIONS[2](stored, arrays))
    load(tmp_path / "model").save(tmp_path / "again")

    rows = pd.DataFrame(json.loads((FIXTURES / f"{name}.json").read_text())["rows"])[names]
    expected = load(FIXTURES / f"{name}.afakit").predict(rows)
    for file in ("model", "again"):
        answers = load(tmp_path / file).predict(pd.DataFrame(rows.to_numpy()))
        np.testing.assert_array_equal(answers, expected)
