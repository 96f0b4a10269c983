"""Metrics against hand calculations and scikit-learn."""

import math

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from afakit._core.tasks import Classification, Reconstruction, Regression
from afakit._stats.metrics import (
    auroc_tally,
    best_cutoff,
    calibration_error,
    estimate,
    task_tallies,
)

ROW = torch.tensor([[1.0, 2.0, math.nan, 4.0, 5.0]])


def test_metrics_match_hand_calculations():
    task, y = Classification(("a", "b"), (0.5, 2.0)), torch.tensor([1, 0, 1, 0, 0])
    score = torch.tensor([0.9, 0.4, 0.3, 0.2, 0.1])
    prediction = torch.stack([1 - score, score], dim=1)
    cutoff = best_cutoff(task, prediction, y)
    assert cutoff == pytest.approx(0.25)
    assert estimate("f1", task_tallies(task, prediction, y, None, cutoff)["f1"])[
        0
    ] == pytest.approx(0.8)
    assert task.loss(prediction, y)[0] == pytest.approx(-2 * math.log(0.9))

    tally = task_tallies(Regression(5, 2), torch.zeros(2, 1), torch.tensor([3.0, 4.0]), None, 0)[
        "rmse"
    ]
    assert estimate("rmse", tally)[0] == pytest.approx(2 * math.sqrt(12.5))

    known = torch.tensor([[True, False, False, False, True]])
    tally = task_tallies(Reconstruction(5), ROW.where(known, 0), ROW, known, 0)["rmse"]
    assert estimate("rmse", tally)[0] == pytest.approx(math.sqrt(10))


def test_the_error_cost_metric_charges_by_the_true_class():
    task = Classification(("ill", "well"), error_costs=(10.0, 1.0))
    decided = torch.eye(2)[[1, 0, 0, 1]]
    tallies = task_tallies(task, decided, torch.tensor([0, 1, 0, 1]), torch.ones(4, 1))
    assert tallies["error_cost"][:, 0].tolist() == [10, 1, 0, 0]


def test_calibration_error_matches_a_hand_calculation():
    confidence, right = np.array([1.0, 1.0, 0.5, 0.5]), np.array([1, 0, 1, 1])
    assert calibration_error(confidence, right) == pytest.approx(0.5)
    assert calibration_error(np.full(4, 0.75), np.array([1, 1, 1, 0])) == 0


@pytest.mark.slow
def test_the_auroc_tally_has_the_right_mean_and_the_spread_of_a_bootstrap():
    is_positive = torch.rand(600) < 0.3
    score = (is_positive + torch.randn(600)).round(decimals=1)  # with ties
    area, error = estimate("auroc", auroc_tally(score, is_positive))
    assert area == pytest.approx(roc_auc_score(is_positive, score), abs=1e-5)
    resamples = torch.randint(600, (300, 600))
    areas = [roc_auc_score(is_positive[rows], score[rows]) for rows in resamples]
    assert error == pytest.approx(float(torch.tensor(areas).std()), rel=0.15)
