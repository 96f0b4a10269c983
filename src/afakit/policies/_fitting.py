"""Recipes, and the one way in which they are fitted, by the estimators and the pipeline alike."""

from dataclasses import dataclass

import torch

from afakit._core.gaps import with_gaps_marked
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Surrogate
from afakit._predictors.network import MaskedNetwork
from afakit._training.optimiser import report_progress
from afakit.policies._base import Policy


@dataclass(frozen=True)
class SurrogateRecipe:
    surrogate: type[Surrogate]
    settings: Settings


@dataclass(frozen=True)
class Recipe:
    policy: type[Policy]
    settings: Settings
    surrogate: SurrogateRecipe | None = None


def fit_surrogate(recipe: SurrogateRecipe, problem: Problem, train: Rows, valid: Rows) -> Surrogate:
    report_progress(recipe.surrogate.label, 0)
    surrogate = recipe.surrogate(problem, recipe.settings)
    with torch.enable_grad():
        surrogate.fit(train, valid)
    return surrogate.eval().requires_grad_(False)


def fit_recipe(
    recipe: Recipe,
    problem: Problem,
    goal: Goal,
    train: Rows,
    valid: Rows,
    surrogate: Surrogate | None = None,
    start_from: MaskedNetwork | None = None,
) -> Policy:
    """Train the policy, without a stopping rule.

    ``surrogate`` is the recipe's own, if that is fitted already: several policies can share one.
    ``start_from`` gives a `RankingPolicy`'s network its first weights.
    """
    recipe.policy.check_can_handle(problem)
    if not recipe.policy.needs_surrogate:
        surrogate = None
    elif surrogate is None and recipe.surrogate is not None:
        surrogate = fit_surrogate(recipe.surrogate, problem, train, valid)
    policy = recipe.policy(problem, goal, surrogate, recipe.settings)
    if start_from is not None:
        policy.get_submodule("network").load_state_dict(start_from.state_dict())
    train = with_gaps_marked(problem, train, policy.surrogate.telling_gaps)
    valid = with_gaps_marked(problem, valid, policy.surrogate.telling_gaps)
    with torch.enable_grad():
        policy.fit(train, valid)
    return policy.eval().requires_grad_(False)
