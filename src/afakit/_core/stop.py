"""The rule that stops a policy which would otherwise buy until its money ran out.

`afakit.policies._stop_search` chooses it.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from torch import Tensor

from afakit._core.problem import Problem

if TYPE_CHECKING:
    from afakit._core.evaluator import Trace

OFF = -1.0  # no risk or gain is this low
NO_GAIN = 1e-5  # nats: a purchase that promises less tells nothing

Traces = Mapping[float, "Trace"]  # the same rows, by hard budget


class StopRule(NamedTuple):
    risk: float = OFF  # stop once the prediction expects to be at most this wrong
    gain: float = OFF  # or once the next purchase promises at most this per unit of price
    spend: float = math.inf  # and never plan to spend more than this

    def fires(self, risk: Tensor, gain: Tensor) -> Tensor:
        return (risk <= self.risk) | (gain <= self.gain)

    def budget_among(self, traces: Traces) -> float:
        return min(self.spend, max(traces))

    def applied(self, traces: Traces) -> "Trace":
        """What the policy behind ``traces`` would have done under this rule."""
        trace = traces[self.budget_among(traces)]
        return trace.stopped_at_first(self.fires(trace.risk, trace.gain))


NO_STOP = StopRule()


class Point(NamedTuple):
    """A stop rule, with its means over validation rows."""

    spend: float
    loss: float  # the task's own
    rule: StopRule


def negligible_gain(problem: Problem) -> float:
    """`NO_GAIN`, per unit of the highest price."""
    return NO_GAIN / max(float(problem.first_price.max()), 1e-9)
