"""What a policy spent and answered on each of a user's labelled rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.evaluator import Trace
from afakit._core.problem import Rows
from afakit._model.decision import DecisionRule
from afakit._tables.schema import Schema


class Labelled(NamedTuple):
    x: Tensor
    # (rows,) places in the classes, with -1 for an unknown label; (rows, targets) in their own
    # units; or (rows, features) scaled values to reconstruct.
    truth: np.ndarray
    unit: np.ndarray  # (rows,) shared by the rows of one subject

    @property
    def rows(self) -> Rows:
        return Rows(self.x, torch.zeros(len(self.x)))

    def sample(self, most: int) -> "Labelled":
        if len(self.x) <= most:
            return self
        kept = np.sort(np.random.default_rng(0).choice(len(self.x), most, replace=False))
        return Labelled(self.x[kept], self.truth[kept], self.unit[kept])


class Scored(NamedTuple):
    """One entry per row. A field that the task or the model lacks is None."""

    unit: np.ndarray
    cost: np.ndarray
    truth: np.ndarray  # in a reconstruction, NaN where a value was in hand
    answer: np.ndarray  # like the truth
    probabilities: np.ndarray | None = None
    covered: np.ndarray | None = None  # whether the set or the interval holds the truth
    size: np.ndarray | None = None  # of the set, or the width of the interval


def labelled_rows(
    schema: Schema, values: pd.DataFrame, answers: np.ndarray | None, unit: np.ndarray | None = None
) -> Labelled:
    x = schema.features(values)
    if answers is None:
        truth = x.numpy()
    else:
        truth = answers.reshape(len(x), -1) if schema.classes is None else answers.astype(int)
    return Labelled(x, truth, np.arange(len(x)) if unit is None else unit)


def score(
    schema: Schema, rule: DecisionRule, prediction: Tensor, cost: np.ndarray, cases: Labelled
) -> Scored:
    """Of a model with a target. The answers are those of ``acquire``."""
    truth = cases.truth
    answers = rule.answers(schema, prediction)
    if answers.classes is None:
        scored = Scored(cases.unit, cost, truth, answers.prediction.reshape(truth.shape))
        if answers.intervals is None:
            return scored
        low, high = np.moveaxis(answers.intervals.reshape(*truth.shape, 2), -1, 0)
        return scored._replace(covered=(low <= truth) & (truth <= high), size=high - low)
    scored = Scored(cases.unit, cost, truth, answers.classes, answers.probabilities)
    if (sets := answers.sets) is None:
        return scored
    covered = sets[np.arange(len(sets)), truth] & (truth >= 0)
    return scored._replace(covered=covered, size=sets.sum(1))


def score_trace(schema: Schema, rule: DecisionRule, trace: Trace, cases: Labelled) -> Scored:
    cost = trace.cost.numpy()
    if schema.problem.task.supervised:
        return score(schema, rule, trace.prediction, cost, cases)
    hidden = np.where(schema.problem.per_feature(trace.asked).numpy(), np.nan, cases.truth)
    return Scored(cases.unit, cost, hidden, trace.prediction.numpy())


def pooled(parts: Sequence[Scored]) -> Scored:
    """The rows of several folds as one."""
    fields: list[Any] = [
        None if field[0] is None else np.concatenate(field) for field in zip(*parts, strict=True)
    ]
    return Scored(*fields)
