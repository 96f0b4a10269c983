"""What to train for where the user names no alpha or no largest budget."""

import math

import torch

from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Surrogate

DEFAULT_PURCHASES = 30  # without max_budget, train for this many of average price
MOST_BUDGETS = 8  # at which policies are compared, and stopping rules tried


def default_goal(
    problem: Problem, alpha: float | None, max_budget: float | None, blind_loss: float
) -> Goal:
    """``blind_loss`` is that of a prediction from nothing."""
    prices = [price for price in problem.first_price.tolist() if price] or [1.0]
    full_price = problem.full_price or 1.0
    typical = sum(prices) / len(prices)
    if alpha is None:  # a typical purchase must remove a small share of the blind loss
        share = min(max(0.5 / len(prices), 0.015), 0.04)
        alpha = share * blind_loss / typical
    if max_budget is None:
        chains = [problem.cost_of(problem.chain_to(group)) for group, _ in problem.requires]
        max_budget = max(DEFAULT_PURCHASES * typical, *prices, *map(float, chains))
    most = min(max_budget, full_price)
    count = math.floor(min(max(most / min(prices), 1), MOST_BUDGETS))
    return Goal(most, alpha, tuple(most * (number + 1) / count for number in range(count)))


def blind_loss_of(surrogate: Surrogate, train: Rows) -> float:
    with torch.no_grad():
        guess = surrogate.start(1).prediction.expand(len(train), -1)
    return float(surrogate.problem.task.loss(guess, train.y).mean())
