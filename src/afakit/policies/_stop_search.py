"""How a stop is chosen, on validation rows: for a price of information, or for a mean spend."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import Trace, Variant, traces_by_budget
from afakit._core.problem import Rows
from afakit._core.stop import NO_STOP, OFF, Point, StopRule, Traces, negligible_gain
from afakit._core.surrogate import Surrogate
from afakit.policies._base import Policy, budget_changes_purchases, spending_rule

THRESHOLDS = 64  # that are tried on each signal, for an alpha
LEVELS = 24  # points on a curve, at most
# A rule may leave this share of an average spend unused, if its loss is lower.
UNUSED_SHARE = 0.05


def _traces(policy: Policy, rule: StopRule, surrogate: Surrogate, rows: Rows) -> Traces:
    """A replay under each budget that a rule may set. Any stricter rule only cuts these short.

    Under one price and no rule of buying, a policy that plans changes little but its last purchase.
    Smaller budgets then do not repay their replays, and thresholds alone stop it.
    """
    goal, problem = policy.goal, policy.problem
    has_plans_to_make = budget_changes_purchases(problem) or problem.time_order
    smaller = goal.budgets[:-1] if has_plans_to_make or not policy.plans_for_budget else ()
    budgets = [*smaller, goal.max_budget]
    variant = Variant(policy, rule, surrogate)
    return traces_by_budget(variant, rows, budgets, replans=policy.plans_for_budget)


def _just_above(signals: Tensor) -> Tensor:
    """Thresholds that rounding cannot put between the cases that share one of these signals."""
    return signals.clamp_min(0) * 1.001 + 1e-7


# For an alpha


def choose_stop(policy: Policy, surrogate: Surrogate, valid: Rows) -> StopRule:
    """The policy's stop for its goal's alpha."""
    alpha = policy.goal.alpha
    if not policy.takes_stop_rule:
        return NO_STOP
    if _trusts_its_gains(policy, len(valid)):  # then nothing need be replayed
        return StopRule(gain=alpha)
    return stop_for_alpha(policy, _traces(policy, NO_STOP, surrogate, valid), valid.y, alpha)


def _trusts_its_gains(policy: Policy, rows: int) -> bool:
    """Whether they are surer than so many rows. It then stops once one is less than the price."""
    return rows < policy.min_rows_to_tune_stop


def stop_for_alpha(policy: Policy, traces: Traces, y: Tensor, alpha: float) -> StopRule:
    """The rule with the highest return on the validation rows behind ``traces``."""
    if _trusts_its_gains(policy, len(y)):
        return StopRule(gain=alpha)
    return best_stop(
        traces, lambda cut: -policy.loss_of_stopping(cut, y) - alpha * cut.cost.float()
    )


def best_stop(traces: Traces, objective: Callable[[Trace], Tensor]) -> StopRule:
    """The rule with the highest mean of the per-case ``objective``. The first of equals wins."""
    scores: dict[StopRule, float] = {}
    for budget, trace in traces.items():
        # Each step is scored once, and a rule only picks a step for each case.
        steps = range(trace.spent.shape[1])
        cuts = (replace(trace, rounds=trace.rounds.clamp_max(step)) for step in steps)
        by_step = torch.stack([objective(cut) for cut in cuts], dim=1)
        for rule in _candidates(trace, budget if budget < max(traces) else math.inf):
            scores[rule] = float(rule.applied(traces).at_end(by_step).mean())
    return max(scores, key=scores.__getitem__)


def _candidates(trace: Trace, spend: float) -> Iterator[StopRule]:
    yield StopRule(spend=spend)
    yield from (StopRule(risk=level, spend=spend) for level in _thresholds(trace.risk))
    yield from (StopRule(gain=level, spend=spend) for level in _thresholds(trace.gain))


def _thresholds(signal: Tensor) -> list[float]:
    seen = signal[signal.isfinite()].sort().values
    if not len(seen):
        return []
    return _just_above(seen[torch.linspace(0, len(seen) - 1, THRESHOLDS).long()].unique()).tolist()


# For a mean spend


class _Family(NamedTuple):
    """Rules that differ in one threshold, from the one that stops first."""

    base: StopRule
    signal: str  # the field of the rule that varies
    thresholds: Tensor
    spends: Tensor  # the mean under each

    def costliest_within(self, spend: float) -> StopRule | None:
        affordable = self.thresholds[self.spends <= spend + ROUNDING]
        if not len(affordable):
            return None
        threshold = max(float(affordable[-1]), getattr(self.base, self.signal))
        return self.base._replace(**{self.signal: threshold})


class SpendCurve:
    """Every stop rule of a policy, with what it spends on some validation rows.

    The losses are those on the ``blind`` surrogate, where the policy's own has learned these rows.
    """

    def __init__(self, policy: Policy, valid: Rows, blind: Surrogate | None = None) -> None:
        self._y = valid.y
        self._traces = self._judged = _traces(
            policy, spending_rule(policy), policy.surrogate, valid
        )
        if blind is not None and blind is not policy.surrogate:
            self._judged = _traces(policy, spending_rule(policy), blind, valid)
        self._families = list(self._all_families(negligible_gain(policy.problem)))

    def _all_families(self, least_gain: float) -> Iterator[_Family]:
        for budget, trace in self._traces.items():
            limit = budget if budget < max(self._traces) else math.inf
            base = StopRule(gain=least_gain, spend=limit)
            for signal in ("risk", "gain"):
                yield _Family(base, signal, *_spend_by_threshold(trace, getattr(trace, signal)))

    def _point(self, rule: StopRule) -> Point:
        loss = -float(rule.applied(self._judged).returns(self._y, 0).mean())
        return Point(float(rule.applied(self._traces).cost.mean()), loss, rule)

    def point_at(self, spend: float) -> Point:
        """The rule with the lowest loss, among those that come closest to this mean from below."""
        rules = (family.costliest_within(spend) for family in self._families)
        points = [self._point(rule) for rule in rules if rule is not None]
        if not points:  # the policy gives no signal to stop by
            return self._without_purchases()
        most = max(point.spend for point in points)
        close = (point for point in points if point.spend >= (1 - UNUSED_SHARE) * most)
        return min(close, key=lambda point: point.loss)

    def _without_purchases(self) -> Point:
        trace = self._judged[min(self._judged)].capped(0)
        return Point(0.0, -float(trace.returns(self._y, 0).mean()), StopRule(spend=0.0))

    def points(self) -> tuple[Point, ...]:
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
    thresholds = _just_above(levels[levels.isfinite()].unique().flip(0))
    thresholds = torch.cat([thresholds, thresholds.new_tensor([OFF])])
    saved = torch.cat([prices.new_zeros(1), prices.cumsum(0)])
    stopped = torch.searchsorted(levels, thresholds, right=True)
    return thresholds, (saved[-1] - saved[stopped]) / len(signal)
