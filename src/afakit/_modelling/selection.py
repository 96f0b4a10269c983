"""Training with no tuning: sizes follow the table, and validation rows make the choices."""

import math
from typing import Any

import torch
from torch import Tensor

from afakit._evaluation import evaluate
from afakit._modelling.fitted import Fitted, without_stop
from afakit._modelling.layout import Layout
from afakit._policies.base import Policy, policy_type
from afakit._policies.greedy import Greedy
from afakit._policies.ranking import RankingPolicy
from afakit._policies.stopping import StopRule, tune_stop
from afakit._problem import Goal, Problem, Rows
from afakit._settings import unknown_name
from afakit._surrogates.base import Surrogate, mixture_for, surrogate_type
from afakit._training import report_progress, seeded

METHODS = ("auto", "greedy", "static", "random", "gsmrl", "genex", "eddi", "jafa")
SURROGATES = ("auto", "mixture", "acflow")
MOST_MIXTURE_ROWS = 20_000
DEFAULT_PURCHASES = 30  # without max_budget, train for this many of average price
FEWEST_ROWS_TO_TUNE = 200  # with fewer validation rows, a close contest is decided by noise


def _settings(model: Any, layout: Layout, rows: int, **fixed: Any) -> Any:
    """Each model takes the ones that it knows."""
    problem, small = layout.problem, rows < 1000
    per_class = rows / (1 if layout.classes is None else len(layout.classes))
    levels = max(len(column.levels or ()) for column in layout.columns)
    wanted: dict[str, Any] = {
        "network_steps": 0 if rows < 4 * FEWEST_ROWS_TO_TUNE else min(300 + rows // 2, 5000),
        "network_width": 256 if problem.n_features > 100 else 128,
        "jitter": 0.2 * (small and problem.task.supervised and not problem.image_shape),
        "random_share": 0.3,
        "transitions": min(200 * rows, 100_000),
        "pretraining_steps": min(2 * rows, 800),
        "steps": min(5 * rows, 2000),
        "generator_steps": min(2 * rows, 1500),
        "final_steps": min(rows, 600),
        "fewest_rows": max(50, rows // 16),
    }
    if model.__name__ == "GSMRL":
        wanted["encoder"] = "flat"
    if model.__name__ == "Genex":
        wanted["network_steps"] = min(300 + rows // 2, 3000)
    if model.__name__ == "CategoricalMixture":
        wanted["components"] = [
            count for count in (1, 4, 16, 48) if count == 1 or 5 * count <= per_class
        ]
        bins = 4 if problem.image_shape else 6 if small else 8
        wanted["bins"] = sorted({bins, min(max(levels, bins), 32)})
        wanted["restarts"] = 1 if rows < 150 or problem.n_features > 100 else 4
    if model.__name__ == "GaussianMixture":
        wanted["components"] = [
            count for count in (1, 3, 8) if count == 1 or 30 * count <= per_class
        ]
        wanted["noise_floor"] = (
            (0.02, 0.1) if problem.task.supervised and not problem.image_shape else (0.001,)
        )
        wanted |= {"restarts": 1 if rows < 150 or rows > 5000 else 2, "rounds": 15}
    wanted |= fixed
    return model.settings_type(
        **{k: v for k, v in wanted.items() if k in model.settings_type.model_fields}
    )


def _surrogate(name: str, layout: Layout, train: Rows, valid: Rows, **fixed: Any) -> Surrogate:
    model = surrogate_type(name)
    report_progress(model.__name__, 0)
    surrogate = model(layout.problem, _settings(model, layout, len(train), **fixed))
    surrogate.fit(train.at_most(MOST_MIXTURE_ROWS) if name.endswith("mixture") else train, valid)
    return surrogate.eval().requires_grad_(False)


def _best_surrogate(
    choice: str, layout: Layout, train: Rows, valid: Rows, refit: bool
) -> Surrogate:
    if choice == "acflow":
        return _surrogate("acflow", layout, train, valid)
    names, classes = [mixture_for(layout.problem.task)], layout.classes
    # The Gaussian mixture's cost per step grows with the classes and the features.
    if choice == "auto" and classes is not None and len(classes) * layout.problem.n_features <= 500:
        names.append("gaussian_mixture")
    if len(valid) < FEWEST_ROWS_TO_TUNE:
        return _simplest_good_mixture(names, layout, train, valid, refit)
    fitted = [_surrogate(name, layout, train, valid) for name in names]
    return min(fitted, key=lambda model: model.masked_loss(valid))


def _simplest_good_mixture(
    names: list[str], layout: Layout, train: Rows, valid: Rows, refit: bool
) -> Surrogate:
    """On a small table a richer mixture must win clearly. With ``refit``, no row is left unused."""
    candidates = []
    for name in names:
        sized = _settings(surrogate_type(name), layout, len(train)).model_dump()
        single = {key: values[-1:] for key, values in sized.items() if isinstance(values, tuple)}
        candidates += [
            (count, name, single | {"components": (count,)}) for count in sized["components"]
        ]
    contenders: list[tuple[float, Surrogate, str, dict[str, Any]]] = []
    for _, name, fixed in sorted(candidates, key=lambda candidate: candidate[0]):
        surrogate = _surrogate(name, layout, train, valid, **fixed)
        loss = surrogate.masked_loss(valid)
        if not contenders or loss < (1 - 1 / math.sqrt(len(valid))) * contenders[-1][0]:
            contenders.append((loss, surrogate, name, fixed))
    _, surrogate, name, fixed = contenders[-1]
    if not refit:
        return surrogate
    every_row = Rows(torch.cat([train.x, valid.x]), torch.cat([train.y, valid.y]))
    return _surrogate(name, layout, every_row, valid, **fixed)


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
    spender = without_stop(policy)
    if policy.plans_for_budget:
        traces = [evaluate(spender, valid, budget) for budget in goal.budgets]
    else:
        traces = list(map(evaluate(spender, valid, goal.max_budget).capped, goal.budgets))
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


def fit_model(
    layout: Layout, train: Rows, valid: Rows, params: dict[str, Any], seed: int
) -> Fitted:
    problem, alpha_given = layout.problem, params["alpha"] is not None
    names = [params["method"]]
    if params["method"] == "auto":
        # Greedy cannot plan for time. The agent always stops itself, so it needs a price for that.
        names = ["static"] if problem.time_order else ["greedy", "static"]
        names += ["gsmrl"] * (alpha_given or problem.time_order)
        names = names[:1] if len(valid) < FEWEST_ROWS_TO_TUNE else names
    if problem.task.name not in policy_type(names[0]).tasks:
        raise ValueError(f"The method {names[0]} does not handle {problem.task.name}.")
    # An agent picks its checkpoint on validation rows, so its surrogate must not have seen them.
    refit = not policy_type(names[0]).trains_per_alpha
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
        method = policy_type(name)
        with seeded(seed):
            own = (
                _surrogate(method.fixed_surrogate, layout, train, valid)
                if method.fixed_surrogate
                else surrogate
            )
            policy = method(
                problem,
                goal,
                own if method.needs_surrogate else None,
                _settings(method, layout, len(train)),
            )
            policy.fit(train, valid)
        policies[name] = policy.eval().requires_grad_(False)
        if name in names:
            _tune_stop(policy, valid)
    chosen = names[0]
    if len(names) > 1:
        chosen = _winner(
            {name: policies[name] for name in names}, valid, alpha_given or "gsmrl" in names
        )
    kept = {name: policies[name] for name in (chosen, "static", "random")}
    return Fitted(layout, kept, chosen, goal.alpha, alpha_given, seed)
