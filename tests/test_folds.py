"""Cross-validation: the folds' rows, and the pooling of their scores."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import configure, write_tiny_config

from afakit._core.evaluator import evaluate
from afakit._estimators.prepare import prepare
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.split import TEST, TRAIN, VALID, Fold, split_fold
from afakit._storage import arrays as storage
from reproduction.fitting.rows import load_problem, load_rows
from reproduction.fitting.stored import load_policy
from reproduction.plan.graph import load_plan, with_inputs
from reproduction.results import Report
from reproduction.running.worker import run_job

ROWS = 120
FOLDS = 3


def test_every_row_is_tested_once_and_a_subject_stays_on_one_side():
    subject = np.arange(300) // 3
    y = subject % 5 == 0
    sides = np.stack([split_fold(subject, y, (0.2, 0.2), 0, Fold(n, 5)) for n in range(5)])
    assert ((sides == TEST).sum(0) == 1).all()
    assert (sides[:, ::3].repeat(3, axis=1) == sides).all()
    for side in sides:
        assert [(side == code).sum() for code in (TRAIN, VALID, TEST)] == [180, 60, 60]
        assert y[side == TEST].mean() == y.mean()
    assert (split_fold(subject, y, (0.2, 0.2), 1, Fold(0, 5)) != sides[0]).any()


def test_an_official_test_set_takes_no_folds():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)))
    dataset = Dataset(x, np.arange(40) % 2, is_test=np.arange(40) > 30)
    with pytest.raises(ValueError, match="official test set"):
        prepare(dataset, "classification", fold=Fold(0, 2))


@pytest.fixture
def target(tmp_path, monkeypatch):
    """Of a regression with four rows for each subject, in a project that cross-validates it."""
    write_tiny_config(tmp_path)
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(ROWS, 3)), columns=list("abc"))
    table["person"] = np.arange(ROWS) // 4
    table["y"] = 500 + 100 * (table.a + generator.normal(size=ROWS // 4)[table.person])
    table.to_csv("table.csv", index=False)
    options = {"target": "y", "subject": "person"}
    source = {"reader": "user_csv", "paths": ["table.csv"], "options": options}
    configure(tmp_path, "datasets", "breast_cancer", {"source": source, "task": "regression"})
    for key, value in {"folds": FOLDS, "runs": ["greedy"], "surrogate": "gaussian_mixture"}.items():
        configure(tmp_path, "tiers/demo", f"datasets.breast_cancer.{key}", value)
    configure(tmp_path, "tiers/demo", "settings.gaussian_mixture", {"components": [1]})
    return table.y.to_numpy()


@pytest.mark.slow
def test_the_folds_are_fitted_apart_and_pooled_into_one_result(target):
    plan = load_plan("demo")
    counts = [len(plan.jobs(rule)) for rule in ("prepare", "surrogate", "policy", "score")]
    assert counts == [FOLDS, FOLDS, FOLDS, 1]
    for job in with_inputs([plan.tables]):
        run_job("demo", job.output)

    curves = pd.read_csv("results/demo/report/curves.csv")
    assert set(curves.n_test) == {ROWS}
    row = curves[(curves.metric == "rmse") & (curves.budget == 1)].iloc[0]
    report = Report.load("results/demo/report")
    units = report.units(row)
    assert sorted(units) == sorted(np.arange(ROWS) // 4 * 4)

    # The error again, from each fold's own scale and the table's own target.
    predicted = []
    for job in plan.jobs("policy"):
        inputs = job.input_paths()
        (data,) = inputs["data"]
        problem = load_problem(data)
        policy = load_policy(Path(job.output), problem, inputs["surrogate"]).policy
        standardised = evaluate(policy, load_rows(data, "test"), 1).prediction[:, 0].numpy()
        predicted.append(problem.task.centre + problem.task.scale * standardised)
    squares = (np.concatenate(predicted) - target[units + np.arange(ROWS) % 4]) ** 2
    assert row.value == pytest.approx(np.sqrt(squares.mean()), rel=1e-3)
    assert np.corrcoef(report.tally(row, "rmse")[:, 0], squares)[0, 1] > 0.99
    by_subject = squares.reshape(-1, 4).mean(1)
    error = by_subject.std() / np.sqrt(len(by_subject)) / (2 * row.value)
    assert row.standard_error == pytest.approx(error, rel=1e-2)


def test_a_sample_of_the_training_rows_keeps_each_rows_own_unit(target, tmp_path):
    configure(tmp_path, "datasets", "breast_cancer.training_rows", 20)
    job = load_plan("demo").jobs("prepare")[0]
    run_job("demo", job.output)
    manifest, arrays = storage.read(Path(job.output))
    task = manifest["problem"]["task"]
    y = task["centre"] + task["scale"] * arrays["train/y"].reshape(20, 1)
    row = np.abs(y - target).argmin(1)
    assert arrays["train/unit"].tolist() == (row // 4 * 4).tolist()
