"""What each level of average spend buys, and the stopping rule that spends it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import Trace
from afakit._core.problem import Rows
from afakit.policies._stop_search import OFF, PolicyWithStopRule, StopRule, Traces, negligible_gain

LEVELS = 24  # points on a curve, at most
# A rule may leave this share of an average spend unused, if its loss is lower.
UNUSED_SHARE = 0.05


class Point(NamedTuple):
    """Means over validation rows."""

    spend: float
    loss: float  # the task's own
    rule: StopRule


class _Family(NamedTuple):
    """Rules that differ in one threshold, from the one that stops first."""

    base: StopRule
    signal: str  # the field of the rule that varies
    thresholds: Tensor
    spends: Tensor  # the mean under each

    def dearest_within(self, spend: float) -> StopRule | None:
        affordable = self.thresholds[self.spends <= spend + ROUNDING]
        if not len(affordable):
            return None
        threshold = max(float(affordable[-1]), getattr(self.base, self.signal))
        return self.base._replace(**{self.signal: threshold})


def traces_for_rules(policy: PolicyWithStopRule, rows: Rows, seed: int = 0) -> Traces:
    """The replays from which `StopRule.applied` gives any point's trace."""
    goal = policy.goal
    return policy.spending_twin().per_budget(rows, [*goal.budgets[:-1], goal.max_budget], seed)


class StopRules:
    """Every stopping rule of a policy, with what it spends on some validation rows."""

    def __init__(self, policy: PolicyWithStopRule, valid: Rows) -> None:
        self._y = valid.y
        self._traces = traces_for_rules(policy, valid)
        self._families = list(self._all_families(negligible_gain(policy.problem)))

    def _all_families(self, least_gain: float) -> Iterator[_Family]:
        for budget, trace in self._traces.items():
            limit = budget if budget < max(self._traces) else math.inf
            base = StopRule(gain=least_gain, spend=limit)
            for signal in ("risk", "gain"):
                yield _Family(base, signal, *_spend_by_threshold(trace, getattr(trace, signal)))

    def _point(self, rule: StopRule) -> Point:
        trace = rule.applied(self._traces)
        return Point(float(trace.cost.mean()), -float(trace.returns(self._y, 0).mean()), rule)

    def point_at(self, spend: float) -> Point:
        """The rule with the lowest loss, among those that come closest to this mean from below."""
        rules = (family.dearest_within(spend) for family in self._families)
        points = [self._point(rule) for rule in rules if rule is not None]
        if not points:  # the policy gives no signal to stop by
            return self._without_purchases()
        most = max(point.spend for point in points)
        close = (point for point in points if point.spend >= (1 - UNUSED_SHARE) * most)
        return min(close, key=lambda point: point.loss)

    def _without_purchases(self) -> Point:
        trace = self._traces[min(self._traces)].capped(0)
        return Point(0.0, -float(trace.returns(self._y, 0).mean()), StopRule(spend=0.0))

    def curve(self) -> tuple[Point, ...]:
        """From no spend to the most that the policy will spend. Low spends lie closer together."""
        most = max(float(trace.cost.mean()) for trace in self._traces.values())
        points = [self.point_at(spend) for spend in most * np.linspace(0, 1, LEVELS) ** 1.5]
        by_spend = {point.spend: point for point in points if point.rule.spend > 0}
        return tuple(by_spend[spend] for spend in sorted(by_spend))


def _spend_by_threshold(trace: Trace, signal: Tensor) -> tuple[Tensor, Tensor]:
    """Falling thresholds on the (cases, steps) signal, and the mean spend under each.

    A purchase is made if the signal has stayed above the threshold until then.
    """
    is_made = torch.arange(signal.shape[1] - 1) < trace.rounds[:, None]
    lowest_so_far = signal.nan_to_num(math.inf, math.inf).cummin(1).values[:, :-1]
    levels, order = lowest_so_far[is_made].double().sort()
    prices = trace.spent.diff(dim=1)[is_made][order]
    # Just above a value that occurs, so that rounding cannot split the cases that share it.
    thresholds = levels[levels.isfinite()].unique().flip(0).clamp_min(0) * 1.001 + 1e-7
    thresholds = torch.cat([thresholds, thresholds.new_tensor([OFF])])
    saved = torch.cat([prices.new_zeros(1), prices.cumsum(0)])
    stopped = torch.searchsorted(levels, thresholds, right=True)
    return thresholds, (saved[-1] - saved[stopped]) / len(signal)
