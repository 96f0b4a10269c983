"""The points of a policy's curve: hard budgets, and stops tuned on validation rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from afakit._core.evaluator import Trace, evaluate, traces_by_budget
from afakit._core.problem import Rows
from afakit._core.stop import StopRule, Traces
from afakit._core.tasks import Classification
from afakit.policies._base import Policy
from afakit.policies._stop_search import best_stop, stop_for_alpha
from reproduction.fitting.stored import TrainedPolicy

# hard: at most `budget` per case. soft: the policy stops. all: no limit.
BudgetKind = Literal["hard", "soft", "all"]


@dataclass(frozen=True)
class Point:
    name: str  # the same in every fold
    budget_kind: BudgetKind
    budget: float
    cap: float  # the budget that the policy was shown
    alpha: float | None
    valid: Trace
    test: Trace


def normalised_reward(trace: Trace, y: Tensor) -> Tensor:
    """1 for a right answer, less the share of the full price that was spent (Table D.2)."""
    share = trace.cost / trace.problem.full_price
    return (trace.prediction.argmax(1) == y).float() - share.float()


def operating_points(
    trained: TrainedPolicy,
    valid: Rows,
    test: Rows,
    budgets: Sequence[float],
    alphas: Sequence[float],
    seed: int,
    as_trained: bool,
) -> Iterator[Point]:
    """A policy that is scored ``as_trained`` has one point: its largest budget, and its alpha."""
    policy, actor = trained.policy, trained.actor

    def without_a_cap() -> tuple[Trace, Trace]:
        return evaluate(actor, valid, seed=seed), evaluate(actor, test, seed=seed)

    if policy.buys_everything:
        yield Point("all", "all", policy.problem.full_price, math.inf, None, *without_a_cap())
        return
    if as_trained:
        cap = max(budgets)
        traces = evaluate(actor, valid, cap, seed), evaluate(actor, test, cap, seed)
        stops = policy.stops_itself or policy.takes_stop_rule
        kind: BudgetKind = "soft" if stops else "hard"
        yield Point("as trained", kind, cap, cap, policy.goal.alpha, *traces)
        return

    on_valid, on_test = (
        traces_by_budget(actor, rows, budgets, seed, replans=policy.plans_for_budget)
        for rows in (valid, test)
    )
    for budget in budgets:
        yield Point(
            f"hard {budget}", "hard", budget, budget, None, on_valid[budget], on_test[budget]
        )
    for budget in policy.soft_variants():
        yield Point(f"soft {budget}", "soft", budget, math.inf, None, *without_a_cap())
    for alpha, rule in _tuned_stops(policy, on_valid, valid.y, alphas):
        budget = rule.budget_among(on_valid)
        traces = rule.applied(on_valid), rule.applied(on_test)
        yield Point(f"stop for {alpha}", "soft", budget, budget, alpha, *traces)


def _tuned_stops(
    policy: Policy, traces: Traces, y: Tensor, alphas: Sequence[float]
) -> Iterator[tuple[float | None, StopRule]]:
    """The best stop for each alpha, and then the one for the normalised reward."""
    if not (alphas and policy.takes_stop_rule):
        return
    if traces[max(traces)].risk.isnan().all():  # nothing for a stopping rule to read
        return
    for alpha in alphas:
        yield alpha, stop_for_alpha(policy, traces, y, alpha)
    task = policy.problem.task
    if isinstance(task, Classification) and not task.class_weight:
        yield None, best_stop(traces, lambda trace: normalised_reward(trace, y))
