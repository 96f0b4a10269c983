"""Stopping rules for policies that have no stop action, tuned on validation rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._evaluation import Trace

OFF = -1.0  # no risk or gain is this low


class StopRule(NamedTuple):
    risk: float = OFF  # stop once the prediction expects to be at most this wrong
    gain: float = OFF  # or once the next purchase promises at most this per unit of price

    def fires(self, risk: Tensor, gain: Tensor) -> Tensor:
        return (risk <= self.risk) | (gain <= self.gain)

    def applied(self, trace: Trace) -> Trace:
        """What the policy behind ``trace`` would have done under this rule."""
        return trace.stopped_at_first(self.fires(trace.risk, trace.gain))


def _thresholds(values: Tensor) -> list[float]:
    seen = values[values.isfinite()].sort().values
    if not len(seen):
        return []
    quantiles = seen[torch.linspace(0, len(seen) - 1, 64).long()].unique()
    # Just above a value that occurs, so that rounding cannot split the cases that share it.
    return (quantiles.clamp_min(0) * 1.001 + 1e-7).tolist()


def _candidates(trace: Trace) -> Iterator[StopRule]:
    yield StopRule()
    yield from (StopRule(risk=level) for level in _thresholds(trace.risk))
    yield from (StopRule(gain=level) for level in _thresholds(trace.gain))


def tune_stop(trace: Trace, objective: Callable[[Trace], Tensor]) -> tuple[StopRule, float]:
    """The rule with the highest mean of the per-case ``objective``, and that mean."""
    scored = ((rule, float(objective(rule.applied(trace)).mean())) for rule in _candidates(trace))
    return max(scored, key=lambda pair: pair[1])
