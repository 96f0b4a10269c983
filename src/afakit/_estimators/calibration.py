"""What is learned about a finished policy from rows that it was not trained on."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._core.tasks import Classification, Regression
from afakit._estimators.prepare import PreparedWithUnits
from afakit._estimators.refitting import fitted_again
from afakit._model.decision import Calibration
from afakit._model.guarantee import Guarantee
from afakit._sizes import MIN_ROWS_TO_STACK
from afakit._tables.schema import Schema
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._fitting import Recipe, fit_recipe
from afakit.policies._ranking import RankingPolicy

FOLDS = 5


def calibrated(
    schema: Schema, policy: Policy, data: PreparedWithUnits, guarantee: Guarantee | None, seed: int
) -> Schema:
    """The layout for this policy. The test rows of ``data`` serve the promise, and nothing else."""
    task = schema.problem.task
    if isinstance(task, Classification) and task.error_costs:
        # Unequal costs decide in the tail of the probabilities, where overconfidence is worst.
        prediction, y = _held_out_predictions(policy, data, seed)
        tempered = Calibration.tempered(schema.class_probabilities(prediction), y.cpu().numpy())
        schema = replace(schema, calibration=tempered)
    if isinstance(task, Regression) and task.knees:
        shifts = _shifts(task, *_held_out_predictions(policy, data, seed))
        schema = replace(schema, calibration=Calibration(shifts=shifts))
    if guarantee is None:
        return schema
    return replace(schema, calibration=_keeping(guarantee, schema, policy, data.test))


def _at_own_stop(policy: Policy, rows: Rows) -> Tensor:
    return evaluate(policy, rows, policy.goal.max_budget).prediction


def _shifts(task: Regression, prediction: Tensor, y: Tensor) -> tuple[float, ...]:
    """A mean of logarithms is below the logarithm of the mean. Duan's smearing adds the gap."""
    errors = y.reshape(len(y), -1) - prediction
    scale = np.array(task.scale)
    gaps = np.log(np.exp(errors.double().cpu().numpy() * scale).mean(0)) / scale
    return tuple(np.where(task.knees, gaps, 0.0).tolist())


def _keeping(guarantee: Guarantee, schema: Schema, policy: Policy, rows: Rows) -> Calibration:
    prediction = _at_own_stop(policy, rows)
    if schema.classes is not None:
        probabilities = schema.class_probabilities(prediction)
        y = rows.y.cpu().numpy()
        return schema.calibration.with_cutoffs(guarantee, schema.classes, probabilities, y)
    assert guarantee.coverage is not None
    errors = schema.decided(prediction) - rows.y.reshape(len(rows), -1)
    return schema.calibration.with_intervals(errors.double().cpu().numpy(), guarantee.coverage)


def _held_out_predictions(
    policy: Policy, data: PreparedWithUnits, seed: int
) -> tuple[Tensor, Tensor]:
    """With the truth. A small table's mixture has seen every row, so it is cross-validated."""
    train, valid = data.train, data.valid
    units = np.unique(np.concatenate([data.train_units, data.valid_units]), return_inverse=True)[1]
    is_small = len(train) < MIN_ROWS_TO_STACK and units.max() >= FOLDS
    if not (is_small and isinstance(policy, RankingPolicy) and policy.network is None):
        return _at_own_stop(policy, valid), valid.y
    rows = Rows(torch.cat([train.x, valid.x]), torch.cat([train.y, valid.y]))
    fold_of = torch.as_tensor(units % FOLDS)
    predictions = torch.zeros(len(rows), policy.problem.task.n_outputs)
    for fold in range(FOLDS):
        is_held_out = fold_of == fold
        with seeded(seed):
            twin = _refitted(policy, rows[~is_held_out])
        predictions[is_held_out] = _at_own_stop(twin, rows[is_held_out])
    return predictions, rows.y


def _refitted(policy: RankingPolicy, rows: Rows) -> Policy:
    """The same settings and stopping rule, on other rows."""
    surrogate = fitted_again(policy.surrogate, rows, rows)
    recipe = Recipe(type(policy), policy.settings)
    twin = fit_recipe(recipe, policy.problem, policy.goal, rows, rows, surrogate)
    assert isinstance(twin, RankingPolicy)
    twin.stop_by(policy.stop_rule)
    return twin
