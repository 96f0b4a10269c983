"""Models that earlier releases saved. These files and their traces are never rewritten."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afakit import load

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


def assert_gives_recorded_traces(model, record):
    rows = pd.DataFrame(record["rows"])
    for expected in record["traces"]:
        trace = model.acquire(rows, expected["budget"])
        steps = trace.to_frame()
        assert steps.features.map(list).tolist() == expected["features"]
        assert steps.cost.tolist() == pytest.approx(expected["cost"])
        outputs = trace._trace.predictions.numpy()[steps.row, steps.step]
        np.testing.assert_allclose(outputs, expected["outputs"], atol=2e-4)
        answers = np.array(expected["prediction"], dtype=object).ravel().tolist()
        assert trace.prediction.ravel().tolist() == pytest.approx(answers, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("name", VERSION_1)
def test_a_version_1_model_gives_its_traces_and_again_once_saved_anew(name, tmp_path):
    record = json.loads((FIXTURES / f"version1/{name}.json").read_text())
    model = load(FIXTURES / f"version1/{name}.afakit")
    assert_gives_recorded_traces(model, record)
    model.save(tmp_path / "model")
    assert_gives_recorded_traces(load(tmp_path / "model"), record)


@pytest.mark.parametrize("name", ["classifier", "regressor", "stacked"])
def test_a_version_1_model_that_lacks_later_settings_gives_its_answers(name):
    path = FIXTURES / f"version1_early/version1_{name}.afakit"
    expected = json.loads(path.with_suffix(".json").read_text())
    trace = load(path).acquire(pd.DataFrame(expected["rows"]), budget=8)
    assert trace.bought.tolist() == expected["bought"]
    answers = trace.prediction if trace.probabilities is None else trace.probabilities
    np.testing.assert_allclose(answers, expected["answers"], atol=1e-3)
