"""How a stop is chosen for a mean spend, and what each level of spend buys, on validation rows."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import Trace
from afakit._core.problem import Rows
from afakit._core.stop import OFF, Point, StopRule, Traces, negligible_gain
from afakit.policies._base import Policy, spending_rule
from afakit.policies._stop_search import just_above, replays

LEVELS = 24  # of spend on a curve
# A rule may leave this share of an average spend unused, if its loss is lower.
UNUSED_SHARE = 0.05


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


def _families(traces: Traces, least_gain: float) -> list[_Family]:
    families = []
    for budget, trace in traces.items():
        base = StopRule(gain=least_gain, spend=budget if budget < max(traces) else math.inf)
        for signal in ("risk", "gain"):
            steps = _spend_by_threshold(trace, getattr(trace, signal))
            families.append(_Family(base, signal, *steps))
    return families


class SpendCurve:
    """Every stop rule of a policy, with what it spends on some validation rows.

    Where the policy's surrogate has learned these rows, the losses are those on its `blind` twin.
    Its signals have another scale, so it is stopped at the same spend, not by the same threshold.
    """

    def __init__(self, policy: Policy, valid: Rows) -> None:
        self._y = valid.y
        rule, least_gain = spending_rule(policy), negligible_gain(policy.problem)
        self._traces = self._judged = replays(policy, rule, policy.surrogate, valid)
        self._own = self._blind = _families(self._traces, least_gain)
        if (blind := policy.surrogate.blind()) is not policy.surrogate:
            self._judged = replays(policy, rule, blind, valid)
            self._blind = _families(self._judged, least_gain)

    def _loss(self, trace: Trace) -> float:
        return -float(trace.returns(self._y, 0).mean())

    def _loss_at(self, spend: float, family: _Family) -> float:
        """Between the two thresholds around it, since many cases may share one signal."""
        above = min(int((family.spends <= spend + ROUNDING).sum()), len(family.spends) - 1)
        spends = family.spends[max(above - 1, 0) : above + 1].tolist()
        rules = filter(None, map(family.costliest_within, spends))
        losses = [self._loss(rule.applied(self._judged)) for rule in rules]
        return float(np.interp(spend, spends, losses))

    def point_at(self, spend: float) -> Point:
        """The rule with the lowest loss, among those that come closest to this mean from below."""
        points = []
        for own, blind in zip(self._own, self._blind, strict=True):
            if (rule := own.costliest_within(spend)) is not None:
                spent = float(rule.applied(self._traces).cost.mean())
                points.append(Point(spent, self._loss_at(spent, blind), rule))
        if not points:  # the policy gives no signal to stop by
            nothing = self._judged[min(self._judged)].capped(0)
            return Point(0.0, self._loss(nothing), StopRule(spend=0.0))
        most = max(point.spend for point in points)
        close = (point for point in points if point.spend >= (1 - UNUSED_SHARE) * most)
        return min(close, key=lambda point: point.loss)

    def points(self, own_spend: float) -> tuple[Point, ...]:
        """From no spend to the most that the policy will spend. Low spends lie closer together.

        One lies at the spend of the policy's own stop, which a coarser step might pass over.
        """
        most = max(float(trace.cost.mean()) for trace in self._traces.values())
        points = map(self.point_at, [*most * np.linspace(0, 1, LEVELS) ** 1.5, own_spend])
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
    thresholds = just_above(levels[levels.isfinite()].unique().flip(0))
    thresholds = torch.cat([thresholds, thresholds.new_tensor([OFF])])
    saved = torch.cat([prices.new_zeros(1), prices.cumsum(0)])
    stopped = torch.searchsorted(levels, thresholds, right=True)
    return thresholds, (saved[-1] - saved[stopped]) / len(signal)
