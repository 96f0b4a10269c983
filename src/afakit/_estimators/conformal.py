"""A decision rule whose guarantee holds at the model's own stop, under budgets, and on the way.

Each stage gets split conformal thresholds of its own, from the calibration rows that pass through
it. A row that is in a stage more than once counts with its worst score there.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import Trace, evaluate, traces_by_budget
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.tasks import Regression
from afakit._estimators.calibration import smearing
from afakit._model.decision import DecisionRule, Thresholds, joined
from afakit._model.guarantee import Guarantee, allowed_misses
from afakit._model.routes import Router
from afakit._preprocessing.prepare import Prepared
from afakit._tables.schema import Schema
from afakit._training.randomness import seeded

# Rounding depends on a case's batch. Thresholds are loosened by this share, so that it cannot split
# the cases that tie with a calibration row.
SLACK = 1e-3
MAX_LEVELS = 12
MAX_SHAPING_ROWS = 2000  # from which shifts and spreads are learned
SPREAD_KNOTS = 5
SPREAD_PRIOR_ROWS = 10  # rows' worth of pull towards one width for all predictions
MIN_ROWS_AT_A_BOUND = 3


class _States(NamedTuple):
    """Some steps of some rows."""

    row: np.ndarray  # (states,)
    prediction: np.ndarray  # (states, outputs)
    y: np.ndarray  # (states,) or (states, targets)

    def worst(self, scores: np.ndarray) -> np.ndarray:
        """The highest of the (states, ...) scores of each row that has any."""
        rows, place = np.unique(self.row, return_inverse=True)
        highest = np.full((len(rows), *scores.shape[1:]), -np.inf)
        np.maximum.at(highest, place, scores)
        return highest


class _Stages(NamedTuple):
    at_own_stop: _States
    by_budget: list[_States]
    unfinished: list[_States]  # on the way to the model's own stop


def decision_rule(
    schema: Schema,
    own_stop: Router,
    under_budget: Router,
    guarantee: Guarantee | None,
    data: Prepared,
    seed: int,
) -> DecisionRule:
    """The test rows of ``data`` give the thresholds. All else comes from the other rows."""
    task = schema.problem.task
    has_long_tail = isinstance(task, Regression) and bool(task.knees)
    if guarantee is None and not has_long_tail:
        return DecisionRule()
    levels = _levels(schema.problem, own_stop.policy.goal)
    nothing = (Thresholds(),) * len(levels)
    rule = DecisionRule(levels=levels, by_budget=nothing, unfinished=nothing)
    if isinstance(task, Regression):
        every_row = data.train.joined(data.valid)
        with seeded(seed):
            seen = every_row.at_most(MAX_SHAPING_ROWS)
        if has_long_tail:  # the less is known, the further a mean lies above a median
            shifted = tuple(
                Thresholds(shifts=smearing(task, states.prediction, states.y))
                for states in _by_budget(under_budget, levels, seen)
            )
            rule = replace(rule, by_budget=shifted, unfinished=shifted)
        if guarantee is not None:
            stopped = _at_the_end(evaluate(own_stop, seen, levels[-1]), seen)
            bounds = _bounds(schema, task, every_row.y.cpu().numpy())
            rule = replace(rule, spreads=_spreads(stopped), bounds=bounds)
    if guarantee is None:
        return rule
    stages = _stages(own_stop, under_budget, levels, data.test)
    return _conformalized(schema, replace(rule, calibration_rows=len(data.test)), guarantee, stages)


def _levels(problem: Problem, goal: Goal) -> tuple[float, ...]:
    """Budgets from 0 to the cap. They are multiples of the lowest price, and closer when small."""
    lowest = min((price for price in problem.first_price.tolist() if price), default=1.0)
    multiples = np.geomspace(1, max(goal.max_budget / lowest, 1), MAX_LEVELS).round() * lowest
    return tuple(np.unique([0, *multiples[multiples < goal.max_budget], goal.max_budget]).tolist())


def _states(trace: Trace, rows: Rows, marked: torch.Tensor) -> _States:
    """The (rows, steps) that are ``marked``."""
    row, step = marked.nonzero().T
    parts = (row, trace.predictions[row, step].double(), rows.y[row])
    return _States(*(part.cpu().numpy() for part in parts))


def _steps_to_go(trace: Trace) -> torch.Tensor:
    """(rows, steps) zero at a row's last step, and negative after it."""
    return trace.rounds[:, None] - torch.arange(trace.spent.shape[1])


def _spent_between(trace: Trace, low: float, high: float) -> torch.Tensor:
    return (trace.spent >= low - ROUNDING) & (trace.spent < high - ROUNDING)


def _at_the_end(trace: Trace, rows: Rows) -> _States:
    return _states(trace, rows, _steps_to_go(trace) == 0)


def _by_budget(router: Router, levels: Sequence[float], rows: Rows) -> list[_States]:
    """For each level, where the rows can end under a budget from there up to the next.

    That is where they end at the level itself, or on the way to the next.
    """
    budgets = [*levels, 2 * levels[-1]]
    traces = traces_by_budget(router, rows, budgets, replans=router.policy.plans_for_budget)
    found = []
    for level, next_budget, end in zip(levels, budgets[1:], [*levels[1:], math.inf], strict=True):
        onward = traces[next_budget]
        on_the_way = (_steps_to_go(onward) >= 0) & _spent_between(onward, level + 2 * ROUNDING, end)
        parts = _at_the_end(traces[level], rows), _states(onward, rows, on_the_way)
        found.append(joined(parts))
    return found


def _stages(own_stop: Router, under_budget: Router, levels: Sequence[float], rows: Rows) -> _Stages:
    own = evaluate(own_stop, rows, levels[-1])
    goes_on = _steps_to_go(own) > 0
    unfinished = [
        _states(own, rows, goes_on & _spent_between(own, level, end))
        for level, end in pairwise([*levels, math.inf])
    ]
    return _Stages(_at_the_end(own, rows), _by_budget(under_budget, levels, rows), unfinished)


def _conformalized(
    schema: Schema, rule: DecisionRule, guarantee: Guarantee, stages: _Stages
) -> DecisionRule:
    def thresholds(base: Thresholds, *groups: _States) -> Thresholds:
        """Those that keep the guarantee in each of these groups of states."""
        if schema.classes is not None:
            return _for_classes(guarantee, schema.classes, groups)
        task = schema.problem.task
        assert isinstance(task, Regression)
        assert guarantee.coverage is not None

        def errors(states: _States) -> np.ndarray:
            targets = schema.targets(states.prediction + np.array(base.shifts or 0.0))
            middle = task.standardised(targets)
            return abs(middle - states.y.reshape(middle.shape)) / rule.spread_at(middle)

        half_widths = _bound(groups, errors, guarantee.coverage) * (1 + SLACK)
        return replace(base, half_widths=tuple(half_widths.tolist()))

    at_own_stop = thresholds(rule.at_own_stop, stages.at_own_stop)
    if at_own_stop.cutoffs is None:
        raise ValueError(
            "min_recall cannot be kept for all its classes: those named first take too many cases "
            "of a later one. Ask for less, or use coverage, which may answer with several classes."
        )
    by_budget = list(map(thresholds, rule.by_budget, stages.by_budget))
    unfinished = list(map(thresholds, rule.unfinished, stages.by_budget, stages.unfinished))
    return replace(
        rule,
        at_own_stop=at_own_stop,
        by_budget=tuple(by_budget),
        unfinished=tuple(unfinished),
    )


def _bound(
    groups: Sequence[_States], score: Callable[[_States], np.ndarray], level: float
) -> np.ndarray:
    """A value that a new case's score keeps to, in each group, with a probability of ``level``.

    A group that is too small for that level gives its highest score.
    """
    bounds = []
    for states in groups:
        if len(states.row):
            highest_first = np.sort(states.worst(score(states)), axis=0)[::-1]
            bounds.append(highest_first[max(allowed_misses(len(highest_first), level), 0)])
    return np.max(bounds, axis=0)


def _for_classes(
    guarantee: Guarantee, classes: np.ndarray, groups: Sequence[_States]
) -> Thresholds:
    cutoffs: list[tuple[int, float]] = []

    def doubt(states: _States) -> np.ndarray:
        return -states.prediction[np.arange(len(states.y)), states.y]

    def doubt_unless_taken(states: _States) -> np.ndarray:
        """A case that an earlier class takes is lost to its own, whatever that one's cutoff."""
        taken = [states.prediction[:, number] >= cutoff for number, cutoff in cutoffs]
        return np.where(np.any(taken, axis=0), np.inf, doubt(states))

    set_cutoff = None
    if guarantee.coverage is not None:
        set_cutoff = -float(_bound(groups, doubt, guarantee.coverage)) * (1 - SLACK)
    for number, level in guarantee.recall_by_number(classes).items():
        of_class = [joined([each], each.y == number) for each in groups]
        cutoff = -float(_bound(of_class, doubt_unless_taken, level)) * (1 - SLACK)
        if cutoff < 0:
            return Thresholds(cutoffs=None, set_cutoff=set_cutoff)
        cutoffs.append((number, cutoff))
    return Thresholds(tuple(cutoffs), set_cutoff)


def _spreads(states: _States) -> tuple[tuple[tuple[float, ...], tuple[float, ...]], ...]:
    """For each target: how large the errors are at low, middling and high predictions."""
    spreads = []
    errors = abs(states.prediction - states.y.reshape(states.prediction.shape))
    for prediction, error in zip(states.prediction.T, errors.T, strict=True):
        edges = np.quantile(prediction, np.linspace(0, 1, SPREAD_KNOTS + 1)[1:-1])
        bins = np.unique(np.searchsorted(edges, prediction), return_inverse=True)[1]
        rows = np.bincount(bins)
        relative = np.bincount(bins, error / max(error.mean(), 1e-9))
        size = (relative + SPREAD_PRIOR_ROWS) / (rows + SPREAD_PRIOR_ROWS)
        spreads.append(
            (tuple((np.bincount(bins, prediction) / rows).tolist()), tuple(size.tolist()))
        )
    return tuple(spreads)


def _bounds(
    schema: Schema, task: Regression, y: np.ndarray
) -> tuple[tuple[float | None, float | None], ...]:
    """For each target: an end that several rows share is the end of its scale, and so is zero."""
    assert schema.target_range is not None
    bounds = []
    for values, low, high in zip(
        y.reshape(len(y), task.n_outputs).T, *schema.target_range, strict=True
    ):
        is_floor, is_ceiling = (
            (values == end).sum() >= MIN_ROWS_AT_A_BOUND for end in (values.min(), values.max())
        )
        bounds.append(
            (low if is_floor else 0.0 if low >= 0 else None, high if is_ceiling else None)
        )
    return tuple(bounds)
