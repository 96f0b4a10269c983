"""What a mean budget asks for besides a stopping rule: a cap with room for it, and a tree."""

from dataclasses import replace

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import evaluate
from afakit._core.problem import Problem, Rows
from afakit._estimators.goal import default_cap
from afakit._estimators.options import Options
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._fitting import Recipe, fit_recipe

ALPHA_RANGE = 100  # a tree's alpha is sought within this factor of the default
BISECTIONS = 6


def with_room_for_mean(options: Options, problem: Problem) -> Options:
    """Hard cases need more than the mean, so a default cap is at least twice that."""
    if options.mean_budget is None or options.max_budget is not None:
        return options
    return replace(options, max_budget=max(default_cap(problem), 2 * options.mean_budget))


def tree_within(mean_budget: float, tree: Policy, train: Rows, valid: Rows, seed: int) -> Policy:
    """A tree has no stopping rule, so it is grown again for other alphas, by bisection.

    Of those that keep to the mean, the one with the lowest validation loss is returned.
    """
    goal = tree.goal

    def grown(alpha: float, cap: float) -> Policy:
        recipe = Recipe(type(tree), tree.settings)
        with seeded(seed):
            own_goal = replace(goal, alpha=alpha, max_budget=cap)
            other = fit_recipe(recipe, tree.problem, own_goal, train, valid)
        other.goal = goal  # a model's policies share one
        return other

    losses: dict[Policy, float] = {}
    low, high = goal.alpha / ALPHA_RANGE, goal.alpha * ALPHA_RANGE
    for attempt in range(BISECTIONS):
        alpha = (low * high) ** 0.5
        candidate = grown(alpha, goal.max_budget) if attempt else tree
        trace = evaluate(candidate, valid, goal.max_budget)
        if trace.cost.mean() <= mean_budget + ROUNDING:
            losses[candidate] = -float(trace.returns(valid.y, 0).mean())
            high = alpha
        else:
            low = alpha
    # A tree that never spends more than the mean keeps to it too, and may make better use of it.
    capped = grown(goal.alpha / ALPHA_RANGE, min(mean_budget, goal.max_budget))
    losses[capped] = -float(evaluate(capped, valid, goal.max_budget).returns(valid.y, 0).mean())
    return min(losses, key=losses.__getitem__)
