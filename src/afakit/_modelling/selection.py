"""Training with no tuning: sizes follow the table, and validation rows make the choices."""

import math
from typing import Any

import torch
from torch import Tensor

from afakit._evaluation import evaluate
from afakit._modelling.fitted import Fitted, without_stop
from afakit._modelling.layout import Layout
from afakit._modelling.sizing import (
    FEWEST_ROWS_TO_STACK,
    FEWEST_ROWS_TO_TUNE,
    Values,
    policy_settings,
    suits_image_mixture,
    surrogate_settings,
)
from afakit._policies.base import Policy, policy_type
from afakit._policies.greedy import Greedy
from afakit._policies.ranking import RankingPolicy
from afakit._policies.stopping import StopRule, tune_stop
from afakit._predictors.masked_network import MaskedNetwork
from afakit._problem import Goal, Problem, Rows
from afakit._settings import unknown_name
from afakit._surrogates.base import Surrogate, mixture_for, surrogate_type
from afakit._training import report_progress, seeded

METHODS = ("auto", "greedy", "static", "random", "gsmrl", "genex", "eddi", "jafa")
SURROGATES = ("auto", "mixture", "acflow")
MOST_MIXTURE_ROWS = 20_000
DEFAULT_PURCHASES = 30  # without max_budget, train for this many of average price


def _surrogate(name: str, layout: Layout, train: Rows, valid: Rows, values: Values) -> Surrogate:
    model = surrogate_type(name)
    report_progress(model.__name__, 0)
    surrogate = model(layout.problem, model.settings_type(**values))
    holds_every_row = name in ("categorical_mixture", "gaussian_mixture")
    surrogate.fit(train.at_most(MOST_MIXTURE_ROWS) if holds_every_row else train, valid)
    return surrogate.eval().requires_grad_(False)


def _best_of(names: list[str], layout: Layout, train: Rows, valid: Rows) -> Surrogate:
    fitted = [
        _surrogate(name, layout, train, valid, values)
        for name in names
        for values in surrogate_settings(name, layout, len(train))
    ]
    return fitted[0] if len(fitted) == 1 else min(fitted, key=lambda s: s.masked_loss(valid))


def _best_surrogate(
    choice: str, layout: Layout, train: Rows, valid: Rows, refit: bool
) -> Surrogate:
    if choice == "acflow":
        return _best_of(["acflow"], layout, train, valid)
    if suits_image_mixture(layout.problem, len(train)):
        return _best_of(["image_mixture"], layout, train, valid)
    names, classes = [mixture_for(layout.problem.task)], layout.classes
    # The Gaussian mixture's cost per step grows with the classes and the features.
    if choice == "auto" and classes is not None and len(classes) * layout.problem.n_features <= 500:
        names.append("gaussian_mixture")
    if len(valid) < FEWEST_ROWS_TO_TUNE:
        return _simplest_good_mixture(names, layout, train, valid, refit)
    return _best_of(names, layout, train, valid)


def _simplest_good_mixture(
    names: list[str], layout: Layout, train: Rows, valid: Rows, refit: bool
) -> Surrogate:
    """On a small table a richer mixture must win clearly. With ``refit``, no row is left unused."""
    candidates = []
    for name in names:
        values = surrogate_settings(name, layout, len(train))[0]
        sized = surrogate_type(name).settings_type(**values).model_dump()
        single = {key: v[-1:] if isinstance(v, tuple) else v for key, v in sized.items()}
        candidates += [
            (count, name, single | {"components": (count,)}) for count in sized["components"]
        ]
    contenders: list[tuple[float, Surrogate, str, Values]] = []
    for _, name, values in sorted(candidates, key=lambda candidate: candidate[0]):
        surrogate = _surrogate(name, layout, train, valid, values)
        loss = surrogate.masked_loss(valid)
        if not contenders or loss < (1 - 1 / math.sqrt(len(valid))) * contenders[-1][0]:
            contenders.append((loss, surrogate, name, values))
    _, surrogate, name, values = contenders[-1]
    if not refit:
        return surrogate
    every_row = Rows(torch.cat([train.x, valid.x]), torch.cat([train.y, valid.y]))
    return _surrogate(name, layout, every_row, valid, values)


def _goal(
    problem: Problem, alpha: float | None, max_budget: float | None, blind_loss: float
) -> Goal:
    prices = [price for price in problem.prices if price] or [1.0]
    typical = sum(prices) / len(prices)
    if alpha is None:  # a typical purchase must remove a small share of the loss of a blind guess
        alpha = min(max(0.5 / len(prices), 0.015), 0.04) * blind_loss / typical
    if max_budget is None:
        max_budget = max(DEFAULT_PURCHASES * typical, max(prices))
    most = min(float(max_budget), sum(prices))
    steps = math.floor(min(max(most / min(prices), 1), 8))
    return Goal(most, float(alpha), tuple(most * (step + 1) / steps for step in range(steps)))


def _tune_stop(policy: Policy, valid: Rows) -> None:
    if not isinstance(policy, RankingPolicy):
        return
    goal = policy.goal
    if (
        isinstance(policy, Greedy)
        and len(valid) < FEWEST_ROWS_TO_TUNE
        and policy.problem.task.name == "classification"
    ):
        policy.stop_by(
            StopRule(gain=goal.alpha)
        )  # information gain is the expected fall in this loss
        return
    trace = evaluate(policy, valid, goal.max_budget)
    policy.stop_by(tune_stop(trace, lambda cut: cut.returns(valid.y, goal.alpha))[0])


def _merits(policy: Policy, valid: Rows, by_return: bool) -> Tensor:
    """(cases,) the return with the policy's own stop, or minus the mean loss over the budgets."""
    goal = policy.goal
    if by_return:
        return evaluate(policy, valid, goal.max_budget).returns(valid.y, goal.alpha)
    traces = without_stop(policy).per_budget(valid, goal.budgets)
    return torch.stack([trace.returns(valid.y, 0) for trace in traces]).mean(0)


def _winner(candidates: dict[str, Policy], valid: Rows, by_return: bool) -> str:
    """A later candidate must lead by a standard error, or a small table would pick by chance."""
    merits = {name: _merits(policy, valid, by_return) for name, policy in candidates.items()}
    best, *rivals = merits
    for rival in rivals:
        lead = merits[rival] - merits[best]
        if lead.mean() > lead.std(correction=0) / math.sqrt(len(lead)) + 1e-6:
            best = rival
    return best


def check_choices(params: dict[str, Any]) -> None:
    for name, choices in (("method", METHODS), ("surrogate", SURROGATES)):
        if params[name] not in choices:
            raise unknown_name(name, str(params[name]), choices)
    for name in ("alpha", "max_budget"):
        if params[name] is not None and not 0 <= params[name] < math.inf:
            raise ValueError(f"{name} must be finite and zero or more, not {params[name]}.")


def _policy(
    name: str,
    layout: Layout,
    goal: Goal,
    surrogate: Surrogate,
    train: Rows,
    valid: Rows,
    first: Policy | None,
    contender: bool,
) -> Policy:
    problem, method = layout.problem, policy_type(name)
    fixed = method.fixed_surrogate
    own = _best_of([fixed], layout, train, valid) if fixed else surrogate
    values = policy_settings(name, problem, len(train), contender=contender)
    # A network that starts from the first policy's needs fewer steps.
    start = getattr(first, "network", None)
    warm = (
        isinstance(start, MaskedNetwork)
        and values.get("network_steps")
        and issubclass(method, RankingPolicy)
    )
    if warm:
        values["network_steps"] = values["network_steps"] * 2 // 5
    settings = method.settings_type(**values)
    policy = method(problem, goal, own if method.needs_surrogate else None, settings)
    if warm:
        policy.network.load_state_dict(start.state_dict())  # type: ignore[union-attr]
    policy.fit(train, valid)
    return policy.eval().requires_grad_(False)


def fit_model(
    layout: Layout, train: Rows, valid: Rows, params: dict[str, Any], seed: int
) -> Fitted:
    problem, alpha_given = layout.problem, params["alpha"] is not None
    names = [params["method"]]
    if params["method"] == "auto":
        # Greedy cannot plan for time. The agent always stops itself, so it needs a price for that.
        names = ["static"] if problem.time_order else ["greedy", "static"]
        names += ["gsmrl"] * (alpha_given or problem.time_order)
        if len(valid) < FEWEST_ROWS_TO_TUNE or suits_image_mixture(problem, len(train)):
            names = names[:1]
    if problem.task.name not in policy_type(names[0]).tasks:
        raise ValueError(f"The method {names[0]} does not handle {problem.task.name}.")
    # A checkpoint or a stack is chosen on validation rows, which the surrogate must not have seen.
    refit = not policy_type(names[0]).trains_per_alpha and len(train) < FEWEST_ROWS_TO_STACK
    surrogate = _best_surrogate(params["surrogate"], layout, train, valid, refit)
    with torch.no_grad():
        blind = surrogate.start(1).prediction.expand(len(train), -1)
    goal = _goal(
        problem,
        params["alpha"],
        params["max_budget"],
        float(problem.task.loss(blind, train.y).mean()),
    )

    policies: dict[str, Policy] = {}
    for name in dict.fromkeys([*names, "static", "random"]):
        with seeded(seed):
            first, contender = policies.get(names[0]), name in names
            policies[name] = _policy(name, layout, goal, surrogate, train, valid, first, contender)
    contenders, by_return = (
        {name: policies[name] for name in names},
        alpha_given or "gsmrl" in names,
    )
    if by_return:
        for policy in contenders.values():
            _tune_stop(policy, valid)
    chosen = _winner(contenders, valid, by_return) if len(names) > 1 else names[0]
    if not by_return:
        _tune_stop(policies[chosen], valid)
    kept = {name: policies[name] for name in (chosen, "static", "random")}
    return Fitted(layout, kept, chosen, goal.alpha, alpha_given, seed)
