"""From a policy's prediction to an answer: calibration first, and then the decision rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import Trace
from afakit._core.gaps import has_answer
from afakit._core.problem import Problem
from afakit._core.tasks import Classification, Regression, Task
from afakit._tables.schema import Schema

# Beyond a column's range, an interval allows for a trend this many times as steep as one that
# crosses the whole range of the target within that of the column.
STEEPEST_TREND = 1.5

Record = TypeVar("Record", bound=tuple[Any, ...])


def joined(parts: Sequence[Record], rows: np.ndarray | slice = slice(None)) -> Record:
    """Named tuples of arrays by case as one, or some ``rows`` of that. A field of None stays so."""
    fields = zip(*parts, strict=True)
    kind: Any = type(parts[0])
    return kind(*(None if f[0] is None else np.concatenate(f)[rows] for f in fields))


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
    deferred: np.ndarray | None = None  # (cases,) that the reference model is to answer

    def with_reference(self, schema: Schema, labels: np.ndarray) -> Self:
        """The deferred cases get these labels, which are the reference model's and so are sure."""
        assert schema.classes is not None
        assert self.classes is not None
        assert self.probabilities is not None
        prediction = self.prediction.astype(np.result_type(self.prediction, labels))
        classes, probabilities = self.classes.copy(), self.probabilities.copy()
        matches = labels[:, None] == schema.classes
        prediction[self.deferred], probabilities[self.deferred] = labels, matches
        classes[self.deferred] = np.where(matches.any(1), matches.argmax(1), -1)
        return self._replace(prediction=prediction, classes=classes, probabilities=probabilities)


class Progress(NamedTuple):
    """How far each case has come. A threshold that holds at one stage need not hold at another."""

    held: np.ndarray  # (cases,) the price of the values in hand
    budget: np.ndarray  # (cases,) that and the money left, or NaN where the model stops by itself
    finished: np.ndarray  # (cases,) it has stopped, and all its orders came back
    skipped_none: np.ndarray | None = None  # (cases,) it has stopped, and has asked for everything

    @classmethod
    def of(
        cls, problem: Problem, asked: Tensor, x: Tensor, left: Tensor | None, stopped: Tensor
    ) -> Self:
        """From the (cases, groups) ``asked``, the rows, and the money ``left`` of a budget."""
        is_answered = has_answer(problem, x)
        held = problem.cost_of(asked & is_answered)
        finished = stopped & (is_answered | ~asked | problem.costs_nothing).all(1)
        budget = held + (math.nan if left is None else left)
        parts = (held, budget, finished, stopped & asked.all(1))
        return cls(*(part.cpu().numpy() for part in parts))

    @classmethod
    def at_end(cls, trace: Trace, x: Tensor, budget: float | None) -> Self:
        left = None if budget is None else budget - trace.cost
        return cls.of(trace.problem, trace.asked, x, left, torch.ones(len(x), dtype=torch.bool))


@dataclass(frozen=True)
class Thresholds:
    """For the cases at one stage. Those of a guarantee that was not made are empty."""

    # (class number, the least probability at which it is decided). An earlier class comes first.
    # None if the recalls cannot all be kept at this stage.
    cutoffs: tuple[tuple[int, float], ...] | None = ()
    set_cutoff: float | None = None  # the least probability of a class in a prediction set
    half_widths: tuple[float, ...] = ()  # of each target's interval, standardised, per unit spread
    shifts: tuple[float, ...] = ()  # added to each standardised target


@dataclass(frozen=True)
class DecisionRule:
    """Decides on calibrated predictions, by the thresholds of each case's stage.

    The decided class has the least expected cost, unless a guaranteed recall overrules it.
    """

    calibration_rows: int = 0  # that were set aside for the guarantee
    at_own_stop: Thresholds = Thresholds()
    # Rising amounts of money. Each starts a stage. Without any, `at_own_stop` serves every case.
    levels: tuple[float, ...] = ()
    by_budget: tuple[Thresholds, ...] = ()  # for a finished case with at least that budget
    unfinished: tuple[Thresholds, ...] = ()  # for another, that holds at least that much
    # For each target: standardised predictions, and the relative size of the errors at each.
    spreads: tuple[tuple[tuple[float, ...], tuple[float, ...]], ...] = ()
    # For each target: the least and the greatest possible value, or None for no bound.
    bounds: tuple[tuple[float | None, float | None], ...] = ()
    # With a guaranteed agreement: the price of everything. A case that has bought everything is
    # deferred to the reference model.
    deferral_price: float | None = None

    def level_of(self, money: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.levels, money + ROUNDING, "right") - 1

    def check_budget(self, budget: float | None) -> None:
        """Raise ``ValueError`` if the guarantee cannot be kept under it."""
        if budget is not None and budget < (self.deferral_price or 0) - ROUNDING:
            raise ValueError(
                f"A budget of {budget:g} cannot keep min_agreement, since an unsure case buys "
                f"everything, for {self.deferral_price:g}. Let the model stop by itself."
            )
        if budget is None or not self.levels:
            return
        if self.by_budget[int(self.level_of(np.array(budget)))].cutoffs is None:
            raise ValueError(
                f"A budget of {budget:g} buys too little to keep min_recall for all its classes. "
                "Give a larger one, or let the model stop by itself."
            )

    def answers(
        self,
        schema: Schema,
        prediction: Tensor,
        progress: Progress | None = None,
        held: pd.DataFrame | None = None,
    ) -> Answers:
        """By default the cases are at the model's own stop. ``held`` are their cells in hand."""
        if not schema.problem.task.supervised:
            return Answers(schema.rows(prediction, held))
        outputs = prediction.double().cpu().numpy()
        has_intervals = self.levels and self.at_own_stop.half_widths
        beyond = np.zeros(len(outputs))
        if has_intervals and held is not None:
            beyond = _beyond_training(schema, held)
        if progress is None or not self.levels:
            answers = self._answers(schema, self.at_own_stop, outputs, beyond)
            if progress is None or self.deferral_price is None:
                return answers
            return answers._replace(deferred=progress.skipped_none)

        stages = (self.at_own_stop, *self.by_budget, *self.unfinished)
        finished = np.where(np.isnan(progress.budget), 0, 1 + self.level_of(progress.budget))
        unfinished = 1 + len(self.levels) + self.level_of(progress.held)
        stage_of = np.where(progress.finished, finished, unfinished)
        by_stage = [np.flatnonzero(stage_of == stage) for stage in np.unique(stage_of)]
        parts = [
            self._answers(schema, stages[stage_of[cases[0]]], outputs[cases], beyond[cases])
            for cases in by_stage
        ]
        return joined(parts, np.argsort(np.concatenate(by_stage)))

    def _answers(
        self, schema: Schema, stage: Thresholds, outputs: np.ndarray, beyond: np.ndarray
    ) -> Answers:
        task = schema.problem.task
        if isinstance(task, Classification):
            return _labels(schema, task, stage, outputs)
        assert isinstance(task, Regression)
        targets = schema.targets(outputs + np.array(stage.shifts or 0.0))
        answers = Answers(_one_or_several(targets))
        if not stage.half_widths:
            return answers
        middle = task.standardised(targets)
        half_widths = np.array(stage.half_widths) * self.spread_at(middle)
        if schema.target_range is not None:
            # A prediction stays level beyond the training rows, where the truth may go on.
            span = np.ptp(task.standardised(np.array(schema.target_range)), axis=0)
            half_widths = half_widths + STEEPEST_TREND * beyond[:, None] * span
        ends = np.stack([task.in_own_units(middle + way * half_widths) for way in (-1, 1)], axis=-1)
        for target, (low, high) in enumerate(self.bounds):
            ends[:, target] = ends[:, target].clip(-np.inf if low is None else low, high)
        return answers._replace(intervals=_one_or_several(ends))

    def spread_at(self, middle: np.ndarray) -> np.ndarray:
        """(cases, targets) the relative size of the errors at these standardised predictions."""
        if not self.spreads:
            return np.ones_like(middle)
        pairs = zip(middle.T, self.spreads, strict=True)
        return np.column_stack([np.interp(own, *knots) for own, knots in pairs])


def _labels(
    schema: Schema, task: Classification, stage: Thresholds, outputs: np.ndarray
) -> Answers:
    assert schema.classes is not None
    probabilities = outputs / outputs.sum(1, keepdims=True)
    classes = (probabilities * np.array(task.error_costs or 1.0)).argmax(1)
    for number, cutoff in reversed(stage.cutoffs or ()):
        classes = np.where(probabilities[:, number] >= cutoff, number, classes)
    sets = None
    if stage.set_cutoff is not None:
        sets = probabilities >= stage.set_cutoff
        sets[np.arange(len(sets)), classes] = True
    return Answers(schema.classes[classes], classes, probabilities, sets)


def _beyond_training(schema: Schema, held: pd.DataFrame) -> np.ndarray:
    """(cases,) how far a value lies outside its column's training range, in widths of that."""
    beyond = np.zeros(len(held))
    for place, column in enumerate(schema.columns):
        low, high = column.reading.low, column.reading.high
        if column.levels is None and low is not None and high is not None and low < high:
            values = held.iloc[:, place].to_numpy(float)
            beyond = np.fmax(beyond, np.fmax(low - values, values - high) / (high - low))
    return beyond


def _one_or_several(by_target: np.ndarray) -> np.ndarray:
    """A single target has no axis of its own."""
    return by_target[:, 0] if by_target.shape[1] == 1 else by_target
