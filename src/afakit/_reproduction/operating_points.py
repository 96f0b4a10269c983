"""The points of a policy's curve: hard budgets, and stops tuned on validation rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from afakit._evaluation import Trace, evaluate
from afakit._policies.base import Policy
from afakit._policies.stopping import tune_stop
from afakit._problem import Rows
from afakit._tasks import Classification


@dataclass(frozen=True)
class Point:
    budget_kind: str  # hard: at most `budget` per case; soft: the policy stops; all: no limit
    budget: float
    alpha: float | None
    valid: Trace
    test: Trace


def normalised_reward(trace: Trace, y: Tensor) -> Tensor:
    """1 for a right answer, less the share of the full price that was spent (Table D.2)."""
    share = trace.cost / trace.problem.price.sum()
    return (trace.prediction.argmax(1) == y).float() - share.float()


def operating_points(
    policy: Policy,
    valid: Rows,
    test: Rows,
    budgets: Sequence[float],
    alphas: Sequence[float],
    seed: int,
) -> Iterator[Point]:
    if policy.buys_everything:
        whole = [evaluate(policy, rows, seed=seed) for rows in (valid, test)]
        yield Point("all", sum(policy.problem.prices), None, *whole)
        return
    on_valid, on_test = (policy.per_budget(rows, budgets, seed) for rows in (valid, test))
    if policy.trains_per_alpha:
        kind = "soft" if policy.stops_itself else "hard"
        yield Point(kind, budgets[-1], alphas[0], on_valid[-1], on_test[-1])
        return
    for budget, *traces in zip(budgets, on_valid, on_test, strict=True):
        yield Point("hard", budget, None, *traces)
    for budget in policy.soft_variants():
        yield Point(
            "soft", budget, None, *(evaluate(policy, rows, seed=seed) for rows in (valid, test))
        )
    if on_valid[-1].risk.isnan().all():  # nothing for a stopping rule to read
        return
    objectives: dict[float | None, Callable[[Trace], Tensor]] = {
        alpha: partial(Trace.returns, y=valid.y, alpha=alpha) for alpha in alphas
    }
    if isinstance(policy.problem.task, Classification) and not policy.problem.task.class_weight:
        objectives[None] = partial(normalised_reward, y=valid.y)
    for alpha, objective in objectives.items():
        tuned = [tune_stop(trace, objective) for trace in on_valid]
        best = max(range(len(budgets)), key=lambda number: tuned[number][1])
        rule = tuned[best][0]
        yield Point(
            "soft", budgets[best], alpha, rule.applied(on_valid[best]), rule.applied(on_test[best])
        )


def tallies(trace: Trace, rows: Rows, alpha: float | None, cutoff: float) -> dict[str, Tensor]:
    """Per metric, the (cases, 2) numerators and denominators."""
    problem, task = trace.problem, trace.problem.task
    known = problem.per_feature(trace.asked) & ~rows.x.isnan()
    means = {"loss": task.loss(trace.prediction, rows.y)}
    if alpha is not None:
        means["return"] = trace.returns(rows.y, alpha)
    if isinstance(task, Classification):
        means["normalised_reward"] = normalised_reward(trace, rows.y)
    as_tallies = {name: torch.stack([v, torch.ones_like(v)], dim=1) for name, v in means.items()}
    return task.tallies(trace.prediction, rows.y, known, cutoff) | as_tallies


def estimate(metric: str, tally: Tensor) -> tuple[float, float]:
    """A metric's value, and its standard error over cases by the delta method."""
    above, below = tally.double().unbind(1)
    if not below.any():
        return 0.0, 0.0
    ratio = float(above.sum() / below.sum())
    error = float((above - ratio * below).square().sum().sqrt() / below.sum())
    if metric == "rmse":
        return math.sqrt(ratio), error / (2 * math.sqrt(ratio)) if ratio else 0.0
    return ratio, error


def summarise(
    point: Point, valid: Rows, test: Rows
) -> tuple[list[dict[str, Any]], dict[str, Tensor]]:
    """One table row per metric, and the test cases' tallies."""
    cutoff = point.valid.problem.task.cutoff(point.valid.prediction, valid.y)
    on_valid = tallies(point.valid, valid, point.alpha, cutoff)
    on_test = tallies(point.test, test, point.alpha, cutoff)
    shared = {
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
    for metric, tally in on_test.items():
        value, error = estimate(metric, tally)
        scores = {"metric": metric, "value": value, "standard_error": error}
        rows.append(shared | scores | {"validation_value": estimate(metric, on_valid[metric])[0]})
    return rows, on_test
