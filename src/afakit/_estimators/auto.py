"""From a method's name, or `auto`, to a fitted policy with its stop."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from afakit._core.environment import affordable
from afakit._core.evaluator import Variant, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.stop import StopRule
from afakit._core.surrogate import Surrogate
from afakit._estimators.capabilities import ForecastsItsLoss
from afakit._estimators.goal import affordable_alpha, default_cap, default_goal
from afakit._estimators.held_out import allows_refit, winner
from afakit._estimators.options import Options
from afakit._estimators.surrogate_choice import best_surrogate, choose_surrogate
from afakit._preprocessing.prepare import Prepared
from afakit._sizes import is_tabular, is_wide
from afakit._training.randomness import seeded
from afakit.policies._adaptive import Adaptive
from afakit.policies._base import Policy
from afakit.policies._fitting import fit_policy, fit_surrogate
from afakit.policies._greedy import Greedy
from afakit.policies._static import StaticOrder
from afakit.policies._stop_search import choose_stop
from afakit.surrogates._student.model import Student

MAX_WIDE_VALIDATION_ROWS = 2000
MAX_REPLAYED_ROWS = 1000  # of the validation rows, to set the stop of a policy on the student
MAX_TRAINED_PURCHASES = 40


class Trained(NamedTuple):
    policy: Policy
    stop: StopRule
    surrogate: Surrogate  # chosen for the table, even if the policy has no use for it


def default_method(problem: Problem, surrogate: type[Surrogate] | str) -> type[Policy]:
    """What `auto` means. The student needs a target, and knows nothing of images."""
    if is_tabular(problem) and surrogate in ("auto", Student):
        return Adaptive
    # Greedy cannot plan for time, and a single round leaves it nothing to adapt to.
    return StaticOrder if problem.time_order or problem.max_rounds == 1 else Greedy


def fit_student(data: Prepared, max_budget: float | None, seed: int) -> Surrogate:
    """For as many purchases as the largest budget can make."""
    problem, train = data.problem, data.train
    cap = torch.tensor([default_cap(problem) if max_budget is None else max_budget])
    cheapest_first = problem.price[~problem.is_free].sort().values.cumsum(0)
    purchases = min(max(int(affordable(cheapest_first, cap).sum()), 1), MAX_TRAINED_PURCHASES)
    settings = Student.make_settings({"purchases": purchases})
    with seeded(seed):
        return fit_surrogate(Student, settings, problem, train, data.valid)


def fit_sized(
    method: type[Policy],
    values: Mapping[str, Any],
    goal: Goal,
    surrogate: Surrogate,
    train: Rows,
    valid: Rows,
) -> Policy:
    """Fit a method with these settings, on the table's surrogate unless it has one of its own."""
    problem = surrogate.problem
    own = method.fixed_surrogate
    if own is not None and type(surrogate) is not own:
        surrogate = best_surrogate([own], problem, train, valid)
    return fit_policy(method, method.make_settings(values), problem, goal, train, valid, surrogate)


def _fitted_surrogate(
    method: type[Policy], data: Prepared, options: Options, seed: int
) -> tuple[Surrogate, Rows]:
    """With the validation rows that the method's policies can afford to replay."""
    problem, train, valid = data.problem, data.train, data.valid
    if method.fixed_surrogate is Student:
        with seeded(seed):
            valid = valid.at_most(MAX_REPLAYED_ROWS)
        return fit_student(data, options.max_budget, seed), valid
    if options.surrogate is Student:
        raise ValueError(
            f"The surrogate student serves adaptive and cascade, and not {method.name}."
        )
    with seeded(seed):
        valid = valid.at_most(MAX_WIDE_VALIDATION_ROWS) if is_wide(problem) else valid
    may_refit = allows_refit(method, len(train))
    with seeded(seed):
        chosen = choose_surrogate(options.surrogate, problem, train, valid, may_refit=may_refit)
    return chosen, valid


def train_policy(data: Prepared, options: Options, seed: int) -> Trained:
    """If the method has alternative settings, validation rows choose among them."""
    problem, train = data.problem, data.train
    method = options.method or default_method(problem, options.surrogate)
    method.check_can_handle(problem)
    surrogate, valid = _fitted_surrogate(method, data, options, seed)
    goal = default_goal(surrogate, train, options.alpha, options.max_budget)

    values = method.default_settings(problem, len(train)) | dict(options.method_params)
    contenders = []
    for changes in [{}, *method.alternative_settings(problem, len(train))]:
        if changes.keys().isdisjoint(options.method_params):  # a user's own setting stays
            with seeded(seed):
                policy = fit_sized(method, values | changes, goal, surrogate, train, valid)
            if options.alpha is None and isinstance(policy, ForecastsItsLoss):
                whole = evaluate(policy, valid, goal.max_budget)
                alpha = affordable_alpha(goal.alpha, whole, policy.forecast_loss, options.recalls)
                policy.goal = replace(goal, alpha=alpha)
            stop = choose_stop(policy, policy.surrogate.blind(), valid)
            contenders.append(Trained(policy, stop, surrogate))

    def returns(trained: Trained) -> Tensor:
        variant = Variant(trained.policy, trained.stop, trained.policy.surrogate.blind())
        return evaluate(variant, valid, goal.max_budget).returns(valid.y, goal.alpha)

    return winner(contenders, returns)
