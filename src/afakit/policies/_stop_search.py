"""How a stop is chosen for a price of information, on validation rows.

The papers' scores depend on this file. For a mean spend, see `afakit._estimators.spend_curve`.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from afakit._core.evaluator import Trace, Variant, traces_by_budget
from afakit._core.problem import Rows
from afakit._core.stop import NO_STOP, StopRule, Traces
from afakit._core.surrogate import Surrogate
from afakit.policies._base import Policy, budget_changes_purchases

THRESHOLDS = 64  # that are tried on each signal, for an alpha


def replays(policy: Policy, rule: StopRule, surrogate: Surrogate, rows: Rows) -> Traces:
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


def just_above(signals: Tensor) -> Tensor:
    """Thresholds that rounding cannot put between the cases that share one of these signals."""
    return signals.clamp_min(0) * 1.001 + 1e-7


def choose_stop(policy: Policy, surrogate: Surrogate, valid: Rows) -> StopRule:
    """The policy's stop for its goal's alpha."""
    alpha = policy.goal.alpha
    if not policy.takes_stop_rule:
        return NO_STOP
    if _trusts_its_gains(policy, len(valid)):  # then nothing need be replayed
        return StopRule(gain=alpha)
    return stop_for_alpha(policy, replays(policy, NO_STOP, surrogate, valid), valid.y, alpha)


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
    return just_above(seen[torch.linspace(0, len(seen) - 1, THRESHOLDS).long()].unique()).tolist()
