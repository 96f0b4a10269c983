"""The measures of a surrogate, and the linear model that is their yardstick."""

import math

import pytest
import torch
from helpers import correlated_rows, fitted_surrogate, problem_of, task_of
from torch.testing import assert_close

from afakit import datasets
from afakit._core.problem import Rows
from afakit.evaluation import prepare
from reproduction.scoring.surrogate_quality import LinearGaussian, linear_quality, quality_of


@pytest.mark.parametrize("task", ["classification", "regression", "reconstruction"])
def test_the_yardstick_is_the_single_gaussian(task):
    problem, rows = problem_of(task_of(task, 5), 5), correlated_rows(task, 4000, 5)
    linear = LinearGaussian(problem)
    linear.fit(rows, rows)
    x = rows.x[:50].masked_fill(torch.rand(50, 5) < 0.5, torch.nan)
    ours, theirs = linear.given(x), fitted_surrogate("single_gaussian", problem, rows).given(x)
    for reading in ("prediction", "imputation", "utilities"):
        assert_close(getattr(ours, reading), getattr(theirs, reading), atol=0.06, rtol=0)


def test_the_errors_are_those_that_theory_gives_for_equally_correlated_columns():
    problem = problem_of(task_of("reconstruction", 8), 8)
    train, valid, rows = (correlated_rows("reconstruction", 4000, 8) for _ in range(3))
    quality = linear_quality(problem, train, valid, rows, budget=6)

    def of_hidden(known):  # a shared factor and each column's own noise, of deviation 0.7
        return 0.7 * math.sqrt(1 + 1 / (1 + known))

    def of_row(known):
        return of_hidden(known) * math.sqrt(1 - known / 8)

    expected = (of_hidden(2), of_hidden(4), of_row(2), of_row(4), of_row(6))
    assert quality == pytest.approx(expected, rel=0.04)


def test_greedy_finds_the_feature_that_random_subsets_miss_and_gaps_are_not_scored():
    x = torch.randn(3000, 8)
    x[:, 1:] = x[:, 1:].masked_fill(torch.rand(3000, 7) < 0.3, torch.nan)
    rows, problem = Rows(x, (x[:, 0] > 0).long()), problem_of(task_of("classification", 8), 8)
    quality = linear_quality(problem, rows, rows, rows, budget=1)
    assert quality.score_greedy > 0.97
    assert quality.score_small == pytest.approx(0.5 + 0.5 / 4, abs=0.05)
    assert quality.score_large == pytest.approx(0.5 + 0.5 / 2, abs=0.05)
    assert quality.imputation_large == pytest.approx(1, abs=0.04)


@pytest.mark.slow
def test_on_images_acflow_beats_the_yardstick():
    data = prepare(datasets.load("digits"))
    sides = (data.train, data.valid, data.valid)
    flow = fitted_surrogate("acflow", data.problem, *sides[:2], blocks=0, latent_components=8)
    ours, linear = (
        quality_of(flow, *sides, budget=8),
        linear_quality(data.problem, *sides, budget=8),
    )
    assert ours.imputation_small < linear.imputation_small
    assert ours.imputation_large < linear.imputation_large
    assert ours.score_large > linear.score_large > 0.8
