"""The points of a policy's curve: hard budgets, and stops tuned on validation rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from afakit._core.evaluator import Trace, evaluate
from afakit._core.metrics import best_cutoff, estimate, tally, task_tallies
from afakit._core.problem import Rows
from afakit._core.tasks import Classification
from afakit.policies._base import Policy
from afakit.policies._stopping import PolicyWithStopRule, StopRule, Traces, tune_stop

TableRow = dict[str, str | float | None]


@dataclass(frozen=True)
class Point:
    # hard: at most `budget` per case. soft: the policy stops. all: no limit.
    budget_kind: Literal["hard", "soft", "all"]
    budget: float
    alpha: float | None
    valid: Trace
    test: Trace


def normalised_reward(trace: Trace, y: Tensor) -> Tensor:
    """1 for a right answer, less the share of the full price that was spent (Table D.2)."""
    share = trace.cost / trace.problem.full_price
    return (trace.prediction.argmax(1) == y).float() - share.float()


def operating_points(
    policy: Policy,
    valid: Rows,
    test: Rows,
    budgets: Sequence[float],
    alphas: Sequence[float],
    seed: int,
) -> Iterator[Point]:
    def without_a_cap() -> tuple[Trace, Trace]:
        return evaluate(policy, valid, seed=seed), evaluate(policy, test, seed=seed)

    if policy.buys_everything:
        yield Point("all", policy.problem.full_price, None, *without_a_cap())
        return
    if policy.trains_per_alpha:  # it was trained for one cap and one alpha
        cap = max(budgets)
        traces = evaluate(policy, valid, cap, seed), evaluate(policy, test, cap, seed)
        yield Point("soft" if policy.stops_itself else "hard", cap, policy.goal.alpha, *traces)
        return

    on_valid = policy.per_budget(valid, budgets, seed)
    on_test = policy.per_budget(test, budgets, seed)
    for budget in budgets:
        yield Point("hard", budget, None, on_valid[budget], on_test[budget])
    for budget in policy.soft_variants():
        yield Point("soft", budget, None, *without_a_cap())
    for alpha, rule in _tuned_stops(policy, on_valid, valid.y, alphas):
        budget = rule.budget_among(on_valid)
        yield Point("soft", budget, alpha, rule.applied(on_valid), rule.applied(on_test))


def _tuned_stops(
    policy: Policy, traces: Traces, y: Tensor, alphas: Sequence[float]
) -> Iterator[tuple[float | None, StopRule]]:
    """The best stop for each alpha, and then the one for the normalised reward."""
    if not isinstance(policy, PolicyWithStopRule):
        return
    if traces[max(traces)].risk.isnan().all():  # nothing for a stopping rule to read
        return
    for alpha in alphas:
        yield alpha, policy.best_stop(traces, y, alpha)
    task = policy.problem.task
    if isinstance(task, Classification) and not task.class_weight:
        yield None, tune_stop(traces, lambda trace: normalised_reward(trace, y))


def tallies(trace: Trace, rows: Rows, alpha: float | None, cutoff: float) -> dict[str, Tensor]:
    """Per metric, the (cases, 2) numerators and denominators."""
    task = trace.problem.task
    known = trace.problem.per_feature(trace.asked) & ~rows.x.isnan()
    found = task_tallies(task, trace.prediction, rows.y, known, cutoff)
    found["loss"] = tally(task.loss(trace.prediction, rows.y))
    if alpha is not None:
        found["return"] = tally(trace.returns(rows.y, alpha))
    if isinstance(task, Classification):
        found["normalised_reward"] = tally(normalised_reward(trace, rows.y))
    return found


def summarise(point: Point, valid: Rows, test: Rows) -> tuple[list[TableRow], dict[str, Tensor]]:
    """One table row per metric, and the test cases' tallies."""
    cutoff = best_cutoff(point.valid.problem.task, point.valid.prediction, valid.y)
    on_valid = tallies(point.valid, valid, point.alpha, cutoff)
    on_test = tallies(point.test, test, point.alpha, cutoff)
    shared: TableRow = {
        "budget_kind": point.budget_kind,
        "budget": point.budget,
        "alpha": point.alpha,
        "mean_cost": float(point.test.cost.mean()),
        "max_cost": float(point.test.cost.max()),
        "mean_rounds": float(point.test.rounds.float().mean()),
        "max_rounds": int(point.test.rounds.max()),
        "validation_cost": float(point.valid.cost.mean()),
        "n_test": len(test),
    }
    rows = []
    for metric, tallied in on_test.items():
        value, error = estimate(metric, tallied)
        validation_value, _ = estimate(metric, on_valid[metric])
        scores: TableRow = {
            "metric": metric,
            "value": value,
            "standard_error": error,
            "validation_value": validation_value,
        }
        rows.append(shared | scores)
    return rows, on_test
