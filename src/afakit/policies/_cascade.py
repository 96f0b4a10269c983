"""The cascade: one order for all cases, in which each goes only as far as it needs.

It compares three ways to spend the money left: by value for money, with the most useful group
first, and by usefulness. A joint gain counts only if the money also covers the groups that it
needs, and less if they cost more.

Under ``max_rounds`` or ``time_order``, an order is filled one group at a time, each valued beside
those already in it. The stop is then the one with the least sum of spend and of the loss that the
student forecasts, so no label chooses it.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple, cast

import torch
from pydantic import NonNegativeInt
from torch import Tensor

from afakit._core.budgeting import (
    affordable_prefix,
    chain_to_best,
    earliest,
    joint_utility,
    value_for_money,
)
from afakit._core.environment import View, best_of, with_pending
from afakit._core.evaluator import Trace
from afakit._core.problem import Problem
from afakit._core.stop import negligible_gain
from afakit._core.surrogate import Belief
from afakit._core.tasks import Classification, entropy
from afakit.policies._base import budget_changes_purchases, register
from afakit.policies._ranking import Choice, RankingPolicy, RankingSettings
from afakit.surrogates._student.model import Student, mean_weight
from afakit.surrogates._student.network import Gains, plans_in_batches


class CascadeSettings(RankingSettings):
    # The student predicts, so no other network is needed.
    network_steps: NonNegativeInt = 0


class Ranking(NamedTuple):
    priority: Tensor  # (cases, groups); the highest is bought first
    gains: Gains  # by which a plan is judged
    doubt: Tensor  # (cases,) of which each group in a plan removes a share


def _filled(view: View, plan: Tensor, *scores: Tensor) -> Tensor:
    """The (cases, groups) plan, with what the rest of the money buys by each score in turn."""
    for score in scores:
        after = with_pending(view, plan)
        plan = plan | affordable_prefix(after, score, after.available)
    return plan


def best_plan(view: View, priority: Tensor, gains: Gains, doubt: Tensor, ordered: Tensor) -> Tensor:
    """(cases, groups) to spend the money on, so that cheap groups never crowd out better ones.

    It is the best of three: by priority, with the most useful group first, and by usefulness.
    """
    worth = gains.worth(view)
    best = chain_to_best(view, worth, ordered)
    plans = [
        _filled(view, torch.zeros_like(best), priority, priority),
        _filled(view, best, priority, priority),
        _filled(view, best, worth, priority),
    ]
    totals = [joint_utility(gains.worth_in(plan, view), plan, doubt) for plan in plans]
    return torch.stack(plans)[torch.stack(totals).argmax(0), torch.arange(len(best))]


def _outside_time(view: View) -> View:
    return replace(view, problem=replace(view.problem, time_order=False))


@register
class Cascade(RankingPolicy):
    """The student's fixed order. A case stops once nothing promises as much as it costs."""

    name = "cascade"
    label = "Cascade"
    settings_type = CascadeSettings
    tasks = Student.tasks
    fixed_surrogate = Student

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return {}

    @property
    def min_rows_to_tune_stop(self) -> float:
        # A gain is the expected fall in the loss, but it does not say how much to order at once.
        return 0 if plans_in_batches(self.problem) else math.inf

    def loss_of_stopping(self, trace: Trace, y: Tensor) -> Tensor:
        return self.forecast_loss(trace)  # a few rows' labels would choose a stop by luck

    def forecast_loss(self, trace: Trace) -> Tensor:
        task = self.problem.task
        if not isinstance(task, Classification):
            return trace.at_end(trace.risk)
        return entropy(trace.prediction) * mean_weight(task, trace.prediction)

    def _ranking(self, belief: Belief, view: View, gains: Gains, value: Tensor) -> Ranking:
        """It is the same for every case, whatever its own ``gains`` and ``value`` for the price."""
        student = cast(Student, belief.model)
        told = Gains(*(part.expand_as(value) for part in student.network.told))
        doubt = student.doubt(student.start(1)).expand(len(value))
        return Ranking(student.network.priority.expand_as(value), told, doubt)

    def choose(self, belief: Belief, view: View) -> Choice:
        return self._choose_for_order(belief, view, torch.zeros_like(view.asked))

    def _choose_for_order(self, belief: Belief, view: View, ordered: Tensor) -> Choice:
        if not self.problem.time_order:
            return self._next(belief, view, ordered)
        # All that the money is for is chosen now, and the earliest of it is bought.
        planning, plan = _outside_time(view), torch.zeros_like(ordered)
        request, first_gain = self._next(belief, planning, ordered)
        while request.any():
            plan = plan | request
            is_open = (earliest(view.available) & ~plan).any(1)
            if not is_open.any():
                break
            planning = with_pending(planning, request)
            request, gain = self._next(belief, planning, ordered | plan)
            assert gain is not None
            request = request & (is_open & (gain > negligible_gain(self.problem)))[:, None]
        return Choice(earliest(plan), first_gain)

    def _next(self, belief: Belief, view: View, pending: Tensor) -> Choice:
        gains = cast(Student, belief.model).gains(belief, pending)
        gains = Gains(*(part * view.obtainable for part in gains))
        value = value_for_money(view, gains.worth(view), pending)
        ranking = self._ranking(belief, view, gains, value)
        wanted = view.available
        if budget_changes_purchases(self.problem):
            wanted = wanted & best_plan(view, *ranking, pending)
        return Choice(best_of(ranking.priority, wanted), (value * wanted).amax(1))
