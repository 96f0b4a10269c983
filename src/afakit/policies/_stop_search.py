"""Stopping rules for policies that have no stop action, tuned on validation rows."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from afakit._core.environment import View, limited
from afakit._core.evaluator import Decision, Trace
from afakit._core.problem import Goal, Problem
from afakit._core.surrogate import Belief, Surrogate
from afakit.policies._base import Policy

OFF = -1.0  # no risk or gain is this low
NO_GAIN = 1e-5  # nats: a purchase that promises less tells nothing

Traces = Mapping[float, Trace]  # the same rows, by hard budget


class StopRule(NamedTuple):
    risk: float = OFF  # stop once the prediction expects to be at most this wrong
    gain: float = OFF  # or once the next purchase promises at most this per unit of price
    spend: float = math.inf  # and never plan to spend more than this

    def fires(self, risk: Tensor, gain: Tensor) -> Tensor:
        return (risk <= self.risk) | (gain <= self.gain)

    def budget_among(self, traces: Traces) -> float:
        return min(self.spend, max(traces))

    def applied(self, traces: Traces) -> Trace:
        """What the policy behind ``traces`` would have done under this rule."""
        trace = traces[self.budget_among(traces)]
        return trace.stopped_at_first(self.fires(trace.risk, trace.gain))


def negligible_gain(problem: Problem) -> float:
    """`NO_GAIN`, per unit of the highest price."""
    return NO_GAIN / max(float(problem.first_price.max()), 1e-9)


def _thresholds(values: Tensor) -> list[float]:
    seen = values[values.isfinite()].sort().values
    if not len(seen):
        return []
    quantiles = seen[torch.linspace(0, len(seen) - 1, 64).long()].unique()
    # Just above a value that occurs, so that rounding cannot split the cases that share it.
    return (quantiles.clamp_min(0) * 1.001 + 1e-7).tolist()


def _candidates(trace: Trace, spend: float) -> Iterator[StopRule]:
    yield StopRule(spend=spend)
    yield from (StopRule(risk=level, spend=spend) for level in _thresholds(trace.risk))
    yield from (StopRule(gain=level, spend=spend) for level in _thresholds(trace.gain))


def tune_stop(traces: Traces, objective: Callable[[Trace], Tensor]) -> StopRule:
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


class PolicyWithStopRule(Policy):
    """Would buy until the money ran out. A `StopRule` ends it sooner."""

    thresholds: Tensor

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.register_buffer("thresholds", torch.tensor(StopRule(), dtype=torch.float64))

    @abstractmethod
    def propose(self, belief: Belief, view: View) -> Decision:
        """The decision before the stopping rule."""

    def decide(self, belief: Belief, view: View) -> Decision:
        rule = self.stop_rule
        decision = self.propose(belief, limited(view, rule.spend))
        unknown = torch.full((len(belief),), math.nan)
        stop = rule.fires(
            unknown if decision.risk is None else decision.risk,
            unknown if decision.gain is None else decision.gain,
        )
        return decision._replace(request=decision.request & ~stop[:, None])

    @property
    def plans_for_budget(self) -> bool:
        """With one price and no other rule, a smaller budget only ends the purchases sooner."""
        return bool(self.problem.rules) or len(set(self.problem.prices) - {0}) > 1

    @property
    def stop_rule(self) -> StopRule:
        return StopRule(*self.thresholds.tolist())

    def stop_by(self, rule: StopRule) -> None:
        self.thresholds = self.thresholds.new_tensor(rule)

    def best_stop(self, traces: Traces, y: Tensor, alpha: float) -> StopRule:
        """The rule with the highest return on the validation rows behind ``traces``."""
        return tune_stop(traces, lambda trace: trace.returns(y, alpha))

    def spending_twin(self) -> Self:
        """A twin that spends any budget, short of buying what can tell it nothing."""
        twin = copy.copy(self)
        twin._buffers = dict(self._buffers)
        twin.stop_by(StopRule(gain=negligible_gain(self.problem)))
        return twin


def without_stop(policy: Policy) -> Policy:
    """A policy that learned its own stop keeps it."""
    return policy.spending_twin() if isinstance(policy, PolicyWithStopRule) else policy
