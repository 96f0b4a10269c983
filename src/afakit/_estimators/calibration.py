"""What held-out rows teach about a finished policy: its calibration, and conformal thresholds."""

import numpy as np
import torch
from torch import Tensor

from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._core.stop import StopRule
from afakit._core.tasks import SMALLEST_PROBABILITY, Classification, Regression
from afakit._estimators.held_out import held_out_predictions
from afakit._model.decision import Calibration, DecisionRule
from afakit._model.guarantee import Guarantee, allowed_misses
from afakit._model.routes import Router
from afakit._preprocessing.prepare import PreparedWithUnits
from afakit._tables.schema import Schema
from afakit.policies._base import Policy

# Rounding depends on a case's batch. Thresholds are loosened by this share, so that it cannot split
# the cases that tie with a calibration row.
SLACK = 1e-3
INVERSE_TEMPERATURES = np.linspace(1, 0.2, 17)  # tempering only ever makes a policy less sure


def calibrate(policy: Policy, stop: StopRule, data: PreparedWithUnits, seed: int) -> Calibration:
    task = policy.problem.task
    if isinstance(task, Classification) and task.error_costs:
        # Unequal costs decide in the tail of the probabilities, where overconfidence is worst.
        return tempered(task, *held_out_predictions(policy, stop, data, seed))
    if isinstance(task, Regression) and task.knees:
        return _smeared(task, *held_out_predictions(policy, stop, data, seed))
    return Calibration()


def tempered(task: Classification, prediction: Tensor, y: Tensor) -> Calibration:
    """The temperature with the lowest log loss on these rows."""
    counts = torch.bincount(y, minlength=task.n_outputs).double() + 0.5
    shares = tuple((counts / counts.sum()).tolist())

    def log_loss(candidate: Calibration) -> float:
        own = candidate(task, prediction).gather(1, y[:, None])
        return -float(own.double().clamp_min(SMALLEST_PROBABILITY).log().mean())

    return min((Calibration(each, shares) for each in INVERSE_TEMPERATURES.tolist()), key=log_loss)


def _smeared(task: Regression, prediction: Tensor, y: Tensor) -> Calibration:
    """A mean of logarithms is below the logarithm of the mean. Duan's smearing adds the gap."""
    errors = y.reshape(len(y), -1) - prediction
    scale = np.array(task.scale)
    gaps = np.log(np.exp(errors.double().cpu().numpy() * scale).mean(0)) / scale
    return Calibration(shifts=tuple(np.where(task.knees, gaps, 0.0).tolist()))


def conformalize(schema: Schema, router: Router, guarantee: Guarantee, rows: Rows) -> DecisionRule:
    """The thresholds that keep the guarantee, from rows that shaped nothing else."""
    prediction = evaluate(router, rows, router.policy.goal.max_budget).prediction
    y = rows.y.cpu().numpy()
    task = schema.problem.task
    if isinstance(task, Regression):
        assert guarantee.coverage is not None
        errors = task.standardised(schema.targets(prediction)) - y.reshape(len(y), -1)
        return with_intervals(errors, guarantee.coverage)
    assert schema.classes is not None
    return with_cutoffs(guarantee, schema.classes, prediction.double().cpu().numpy(), y)


def with_cutoffs(
    guarantee: Guarantee, classes: np.ndarray, probabilities: np.ndarray, y: np.ndarray
) -> DecisionRule:
    own = probabilities[np.arange(len(y)), y]
    taken = np.zeros(len(y), bool)  # by a class that comes earlier
    cutoffs = []
    for number, level in guarantee.recall_by_number(classes).items():
        cutoff = _lower_bound(np.where(taken, -np.inf, own)[y == number], level)
        if cutoff < 0:
            raise ValueError(
                f"min_recall cannot be kept for {classes.tolist()[number]!r}: the classes "
                "named before it take too many of its cases. Ask for less, or use coverage, "
                "which may answer with several classes."
            )
        cutoffs.append((number, cutoff))
        taken |= probabilities[:, number] >= cutoff
    set_cutoff = None if guarantee.coverage is None else _lower_bound(own, guarantee.coverage)
    return DecisionRule(calibration_rows=len(y), cutoffs=tuple(cutoffs), set_cutoff=set_cutoff)


def with_intervals(errors: np.ndarray, coverage: float) -> DecisionRule:
    """The intervals that cover this share of new cases, from (rows, targets) errors."""
    largest_first = np.sort(abs(errors), axis=0)[::-1]
    half_widths = largest_first[allowed_misses(len(errors), coverage)] * (1 + SLACK)
    return DecisionRule(calibration_rows=len(errors), half_widths=tuple(half_widths.tolist()))


def _lower_bound(scores: np.ndarray, level: float) -> float:
    """A value that a new score reaches with a probability of at least ``level``."""
    return float(np.sort(scores)[allowed_misses(len(scores), level)]) * (1 - SLACK)
