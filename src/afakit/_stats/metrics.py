"""Scores of predictions. No training code imports this module, so a new metric retrains nothing.

A metric is a ratio of two sums over cases. Its (cases, 2) numerators and denominators are a tally.
"""

import math

import numpy as np
import torch
from torch import Tensor

from afakit._core.tasks import Classification, Regression, Task

CALIBRATION_BINS = 15


def headline_metric(task: Task) -> str:
    """The metric that figures show."""
    if not isinstance(task, Classification):
        return "rmse"
    is_rebalanced = task.class_weight and not task.error_costs
    return "f1" if is_rebalanced and task.n_outputs == 2 else "accuracy"


def tally(numerator: Tensor, denominator: Tensor | None = None) -> Tensor:
    """Without a denominator, the metric is a mean over cases."""
    if denominator is None:
        denominator = torch.ones_like(numerator)
    return torch.stack([numerator.float(), denominator.float()], dim=1)


def auroc_tally(score: Tensor, is_positive: Tensor) -> Tensor:
    """Its mean is the AUROC, and its standard error that of DeLong et al. (1988)."""

    def share_below(values: Tensor, others: Tensor) -> Tensor:
        ordered = others.sort().values
        places = torch.searchsorted(ordered, values) + torch.searchsorted(
            ordered, values, right=True
        )
        return places / (2 * len(others))  # a tie counts half

    positives, negatives = score[is_positive], score[~is_positive]
    if not (len(positives) and len(negatives)):
        return torch.zeros(len(score), 2)
    wins = share_below(positives, negatives)
    losses = 1 - share_below(negatives, positives)
    area = wins.mean()
    influence = torch.zeros_like(score)
    influence[is_positive] = (wins - area) / len(positives)
    influence[~is_positive] = (losses - area) / len(negatives)
    return tally(area + len(score) * influence)


def best_cutoff(task: Task, prediction: Tensor, y: Tensor) -> float:
    """The threshold on P(y = 1) with the highest F1 on these rows, where F1 is the headline."""
    if headline_metric(task) != "f1":
        return 0.5
    score, order = prediction[:, 1].sort(descending=True)
    positive = y[order] == 1
    f1 = 2 * positive.cumsum(0) / (torch.arange(1, len(y) + 1) + positive.sum())
    next_score = torch.cat([score[1:], score.new_full((1,), -1.0)])
    # A threshold cannot fall between equal scores.
    best = f1.masked_fill(score - next_score < 1e-6, -1).argmax()
    return float((score[best] + next_score[best]) / 2)


def task_tallies(
    task: Task, prediction: Tensor, y: Tensor, known: Tensor, cutoff: float = 0.5
) -> dict[str, Tensor]:
    """The tally of each of the task's metrics. ``known`` is the (cases, features) in hand."""
    if isinstance(task, Regression) and task.knees:
        predicted, true = (
            task.in_own_units(values.double().cpu().numpy().reshape(len(y), -1))
            for values in (prediction, y)
        )
        return {"rmse": tally(y.new_tensor(np.square(predicted - true).mean(1)))}
    if isinstance(task, Regression):
        in_own_units = task.squared_errors(prediction, y) * y.new_tensor(np.square(task.scale))
        return {"rmse": tally(in_own_units.mean(1))}
    if not isinstance(task, Classification):
        hidden = ~known & ~y.isnan()
        return {"rmse": tally(task.loss(prediction, y), hidden.sum(1))}
    is_binary = task.n_outputs == 2
    labels = (prediction[:, 1] > cutoff).long() if is_binary else prediction.argmax(1)
    tallies = {"accuracy": tally(labels == y)}
    if is_binary:
        tallies["f1"] = tally(2 * labels * y, labels + y)
    if task.error_costs:
        tallies["error_cost"] = tally(prediction.new_tensor(task.error_costs)[y] * (labels != y))
    return tallies


def ratio_with_error(
    numerators: np.ndarray, denominators: np.ndarray, unit: np.ndarray | None = None
) -> tuple[float, float]:
    """A ratio of sums, and its standard error by the delta method. A unit's rows count as one."""
    total = denominators.sum()
    ratio = numerators.sum() / total
    residuals = numerators - ratio * denominators
    if unit is not None:
        residuals = np.bincount(unit, residuals)
    return float(ratio), float(np.sqrt(np.square(residuals).sum()) / total)


def estimate(metric: str, tallied: Tensor) -> tuple[float, float]:
    """A metric's value, and its standard error over cases."""
    numerators, denominators = tallied.double().numpy(force=True).T
    if not denominators.any():
        return 0.0, 0.0
    ratio, error = ratio_with_error(numerators, denominators)
    if metric != "rmse":
        return ratio, error
    root = math.sqrt(ratio)
    return root, error / (2 * root) if root else 0.0


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error of the top class, over bins of equal width."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(bins))
