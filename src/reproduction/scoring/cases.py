"""The scores of each case at one operating point, and the table rows that sum them up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from afakit._core.evaluator import Trace, final_view
from afakit._core.problem import Rows
from afakit._core.tasks import Classification
from afakit._stats.metrics import (
    auroc_tally,
    best_cutoff,
    calibration_error,
    estimate,
    headline_metric,
    tally,
    task_tallies,
)
from afakit.policies._base import Policy, final_predictions
from reproduction.fitting.stored import Actor, TrainedPolicy
from reproduction.scoring.adaptivity import adaptivity
from reproduction.scoring.control import control_of
from reproduction.scoring.operating_points import Point, normalised_reward

TableRow = dict[str, str | float | None]
Columns = dict[str, Tensor]  # the first axis of each is the case

CONTROL = "control_"  # starts the name of each of the control's columns
SURROGATE = "surrogate_"  # likewise, for an agent's purchases with its surrogate's prediction


def _tallies(trace: Trace, rows: Rows, alpha: float | None, cutoff: float) -> Columns:
    """Per metric, the (cases, 2) numerators and denominators."""
    task = trace.problem.task
    known = trace.problem.per_feature(trace.asked) & ~rows.x.isnan()
    found = task_tallies(task, trace.prediction, rows.y, known, cutoff)
    found["loss"] = tally(task.loss(trace.prediction, rows.y))
    if alpha is not None:
        found["return"] = tally(trace.returns(rows.y, alpha))
    if isinstance(task, Classification):
        found["normalised_reward"] = tally(normalised_reward(trace, rows.y))
        if task.n_outputs == 2:
            found["auroc"] = auroc_tally(trace.prediction[:, 1], rows.y == 1)
    return found


def _purchases(trace: Trace, rows: Rows, cap: float) -> Columns:
    return {
        "cost": trace.cost,
        "rounds": trace.rounds.to(torch.int16),
        "bought_part": (trace.cost > 0) & ~trace.asked.all(1),
        "stopped_early": final_view(trace, rows, cap).available.any(1),
    }


def _headline_tallies(
    prefix: str, on_valid: Trace, valid: Rows, on_test: Trace, test: Rows
) -> tuple[Columns, Columns]:
    """On validation and on test rows, with a cutoff of their own."""
    task = on_valid.problem.task
    metric, cutoff = headline_metric(task), best_cutoff(task, on_valid.prediction, valid.y)
    return (
        {prefix + metric: _tallies(on_valid, valid, None, cutoff)[metric]},
        {prefix + metric: _tallies(on_test, test, None, cutoff)[metric]},
    )


def _control_tallies(
    policy: Actor, point: Point, valid: Rows, test: Rows, seed: int
) -> tuple[Columns, Columns]:
    on_valid = control_of(policy, valid, point.valid.cost, point.cap, seed)
    on_test = control_of(policy, test, point.test.cost, point.cap, seed)
    return _headline_tallies(CONTROL, on_valid, valid, on_test, test)


def _surrogate_tallies(
    agent: Policy, point: Point, valid: Rows, test: Rows
) -> tuple[Columns, Columns]:
    """They tell what an agent owes to its purchases from what it owes to its prediction head."""

    def predicted(trace: Trace, rows: Rows) -> Trace:
        prediction = final_predictions(
            lambda belief, _: belief.prediction, agent.surrogate, trace, rows, point.cap
        )
        return replace(trace, predictions=prediction[:, None].expand_as(trace.predictions))

    on_valid, on_test = predicted(point.valid, valid), predicted(point.test, test)
    return _headline_tallies(SURROGATE, on_valid, valid, on_test, test)


def _mean(values: Tensor) -> float:
    return float(values.double().mean())


def concatenated(parts: Sequence[Columns]) -> Columns:
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class ScoredPoint:
    budget_kind: str
    budget: float
    alpha: float | None
    metrics: tuple[str, ...]
    valid: Columns
    test: Columns

    @classmethod
    def of(cls, trained: TrainedPolicy, point: Point, valid: Rows, test: Rows, seed: int) -> Self:
        """``seed`` draws the control's random order."""
        policy = trained.actor
        cutoff = best_cutoff(policy.problem.task, point.valid.prediction, valid.y)
        on_valid = _tallies(point.valid, valid, point.alpha, cutoff)
        on_test = _tallies(point.test, test, point.alpha, cutoff)
        metrics = tuple(on_test)
        on_valid |= _purchases(point.valid, valid, point.cap)
        on_test |= _purchases(point.test, test, point.cap)
        on_test["adaptivity"] = adaptivity(point.test)
        if isinstance(policy.problem.task, Classification):
            on_test["confidence"] = point.test.prediction.amax(1)
        companions = []
        if not trained.policy.buys_everything:
            companions.append(_control_tallies(policy, point, valid, test, seed))
        if trained.policy.trains_per_alpha and trained.policy.needs_surrogate:
            companions.append(_surrogate_tallies(trained.policy, point, valid, test))
        for more_on_valid, more_on_test in companions:
            on_valid |= more_on_valid
            on_test |= more_on_test
        return cls(point.budget_kind, point.budget, point.alpha, metrics, on_valid, on_test)

    @classmethod
    def pooled(cls, folds: Sequence[Self]) -> Self:
        """The cases of every fold. Each fold may have tuned its stop to another budget."""
        first = folds[0]
        budget = max(fold.budget for fold in folds)
        valid = concatenated([fold.valid for fold in folds])
        test = concatenated([fold.test for fold in folds])
        return cls(first.budget_kind, budget, first.alpha, first.metrics, valid, test)

    def table_rows(self, test_units: Tensor) -> list[TableRow]:
        """One for each metric."""
        shared: TableRow = {
            "budget_kind": self.budget_kind,
            "budget": self.budget,
            "alpha": self.alpha,
            "mean_cost": _mean(self.test["cost"]),
            "max_cost": float(self.test["cost"].max()),
            "mean_rounds": _mean(self.test["rounds"]),
            "max_rounds": int(self.test["rounds"].max()),
            "adaptivity": float(self.test["adaptivity"].nanmean()),
            **self._confidence(),
            "validation_cost": _mean(self.valid["cost"]),
            "validation_bought_part": _mean(self.valid["bought_part"]),
            "validation_stopped_early": _mean(self.valid["stopped_early"]),
            "n_test": len(test_units),
        }
        return [shared | self._scores(metric, test_units) for metric in self.metrics]

    def _confidence(self) -> TableRow:
        """Of a classifier, in the class that it predicts."""
        if "confidence" not in self.test:
            return {"confidence": None, "calibration_error": None}
        confidence, right = self.test["confidence"], self.test["accuracy"][:, 0]
        error = calibration_error(confidence.double().cpu().numpy(), right.cpu().numpy())
        return {"confidence": _mean(confidence), "calibration_error": error}

    def _scores(self, metric: str, test_units: Tensor) -> TableRow:
        def of(prefix: str, columns: Columns) -> float | None:
            tallied = columns.get(prefix + metric)
            return None if tallied is None else estimate(metric, tallied)[0]

        # One subject's rows are not independent, so the standard error is over units.
        units, unit_of_case = test_units.unique(return_inverse=True)
        by_unit = torch.zeros(len(units), 2).index_add(0, unit_of_case, self.test[metric])
        value, error = estimate(metric, by_unit)
        return {
            "metric": metric,
            "value": value,
            "standard_error": error,
            "validation_value": estimate(metric, self.valid[metric])[0],
            "control_value": of(CONTROL, self.test),
            "validation_control_value": of(CONTROL, self.valid),
            "surrogate_value": of(SURROGATE, self.test),
        }
