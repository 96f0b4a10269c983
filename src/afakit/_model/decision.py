"""From a policy's prediction to an answer: calibration first, and then the decision rule."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.tasks import Classification, Regression, Task
from afakit._tables.schema import Schema


@dataclass(frozen=True)
class Calibration:
    """Corrects one policy's predictions, as held-out rows showed to be needed."""

    inverse_temperature: float = 1.0  # the power to which the evidence is raised
    class_shares: tuple[float, ...] = ()  # the probabilities without any evidence
    shifts: tuple[float, ...] = ()  # added to each standardised target

    def __call__(self, task: Task, prediction: Tensor) -> Tensor:
        if self.shifts:
            return prediction + prediction.new_tensor(self.shifts)
        if not isinstance(task, Classification):
            return prediction
        if not task.error_costs and self.inverse_temperature == 1:
            return prediction
        # Training weights each class by its error cost. Dividing by that undoes the tilt.
        weights = prediction.double() / torch.tensor(task.error_costs or 1, dtype=torch.float64)
        if self.inverse_temperature != 1:
            shares = weights.new_tensor(self.class_shares)
            weights = (weights / shares) ** self.inverse_temperature * shares
        return (weights / weights.sum(-1, keepdim=True)).float()


class Answers(NamedTuple):
    """For some cases, in the user's terms. What the task or the model lacks is None."""

    prediction: np.ndarray  # labels, targets or completed rows
    classes: np.ndarray | None = None  # (cases,) the numbers of those labels
    probabilities: np.ndarray | None = None  # (cases, classes)
    sets: np.ndarray | None = None  # (cases, classes) that cannot be ruled out
    intervals: np.ndarray | None = None  # (cases, 2) or (cases, targets, 2)


@dataclass(frozen=True)
class DecisionRule:
    """Decides on calibrated predictions. The thresholds of a guarantee that was not made are empty.

    The decided class has the least expected cost, unless a guaranteed recall overrules it.
    """

    calibration_rows: int = 0  # that were set aside for the guarantee
    # (class number, the least probability at which it is decided). An earlier class comes first.
    cutoffs: tuple[tuple[int, float], ...] = ()
    set_cutoff: float | None = None  # the least probability of a class in a prediction set
    half_widths: tuple[float, ...] = ()  # of each target's interval, standardised

    def answers(
        self, schema: Schema, prediction: Tensor, held: pd.DataFrame | None = None
    ) -> Answers:
        """A completed row keeps its ``held`` cells."""
        task = schema.problem.task
        if isinstance(task, Classification):
            return self._labels(schema, task, prediction.double().cpu().numpy())
        if isinstance(task, Regression):
            return self._numbers(task, schema.targets(prediction))
        return Answers(schema.rows(prediction, held))

    def _labels(self, schema: Schema, task: Classification, outputs: np.ndarray) -> Answers:
        assert schema.classes is not None
        probabilities = outputs / outputs.sum(1, keepdims=True)
        classes = (probabilities * np.array(task.error_costs or 1.0)).argmax(1)
        for number, cutoff in reversed(self.cutoffs):
            classes = np.where(probabilities[:, number] >= cutoff, number, classes)
        sets = None
        if self.set_cutoff is not None:
            sets = probabilities >= self.set_cutoff
            sets[np.arange(len(sets)), classes] = True
        return Answers(schema.classes[classes], classes, probabilities, sets)

    def _numbers(self, task: Regression, targets: np.ndarray) -> Answers:
        answers = Answers(_one_or_several(targets))
        if not self.half_widths:
            return answers
        middle, half_widths = task.standardised(targets), np.array(self.half_widths)
        ends = [task.in_own_units(middle - half_widths), task.in_own_units(middle + half_widths)]
        return answers._replace(intervals=_one_or_several(np.stack(ends, axis=-1)))


def _one_or_several(by_target: np.ndarray) -> np.ndarray:
    """A single target has no axis of its own."""
    return by_target[:, 0] if by_target.shape[1] == 1 else by_target
