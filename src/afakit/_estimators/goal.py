"""What to train for where the user names no alpha or no largest budget."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from afakit._core.evaluator import Trace
from afakit._core.gaps import with_gaps_marked
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Surrogate
from afakit._training.randomness import seeded

DEFAULT_PURCHASES = 30  # without max_budget, train for this many of average price
MAX_BUDGETS = 8  # at which policies are compared, and stopping rules tried
EXPENSIVE = 2  # times the mean of the lower prices
MAX_PROBED_ROWS = 2000
FORGONE_SHARE = 0.03  # of the loss before any purchase, that the default stop may leave
LOWEST_SHARE = 0.25  # of the first alpha, to which it may be lowered for that
MORE_ALARMS = 0.02  # of all cases, that stopping may add under a guaranteed recall
MAX_HALVINGS = 6


def default_goal(
    surrogate: Surrogate, train: Rows, alpha: float | None, max_budget: float | None
) -> Goal:
    problem = surrogate.problem
    if alpha is None:
        alpha = default_alpha(surrogate, train)
    if max_budget is None:
        max_budget = default_cap(problem)
    most = min(max_budget, problem.full_price or 1.0)
    count = math.floor(min(max(most / min(_prices(problem)), 1), MAX_BUDGETS))
    return Goal(most, alpha, tuple(most * (number + 1) / count for number in range(count)))


def default_cap(problem: Problem) -> float:
    """It has room for any one group, with its prerequisites."""
    prices = _prices(problem)
    chains = [problem.cost_of(problem.chain_to(group)) for group, _ in problem.requires]
    cap = max(DEFAULT_PURCHASES * _mean(prices), *prices, *map(float, chains))
    return min(cap, problem.full_price or 1.0)


@torch.no_grad()
def default_alpha(surrogate: Surrogate, train: Rows) -> float:
    """A purchase of average price must remove a small share of the loss of a blind guess."""
    guess = surrogate.start(1).prediction.expand(len(train), -1)
    blind_loss = float(surrogate.problem.task.loss(guess, train.y).mean())
    with seeded(0):
        prices = _prices_that_count(surrogate, train, blind_loss)
    return _share(prices) * blind_loss / _mean(prices)


def affordable_alpha(
    alpha: float, whole: Trace, forecast: Callable[[Trace], Tensor], recalls: Mapping[int, float]
) -> float:
    """That alpha, or a lower one if stopping the ``whole`` trace at it would give up too much.

    Many weak features can each be worth less than their price, and still add up. And to keep the
    ``recalls``, a model that stops too soon must raise many false alarms. Both are judged by the
    policy's own ``forecast`` of its loss, which has no label noise.
    """

    def doubt(trace: Trace) -> float:
        return float(forecast(trace).mean())

    at_the_start = replace(whole, rounds=torch.zeros_like(whole.rounds))
    most_doubt = doubt(whole) + FORGONE_SHARE * doubt(at_the_start)
    most_alarms = _alarms(whole, recalls) + MORE_ALARMS
    for share in 0.5 ** np.arange(0, MAX_HALVINGS, 0.25):
        trace = whole.stopped_at_first(whole.gain <= share * alpha)
        is_sure_enough = doubt(trace) <= most_doubt or share <= LOWEST_SHARE
        if is_sure_enough and _alarms(trace, recalls) <= most_alarms:
            break
    return float(share * alpha)


def _alarms(trace: Trace, recalls: Mapping[int, float]) -> float:
    """The share of the cases that must be given these classes, to miss half of what is allowed."""
    total = 0.0
    for number, recall in recalls.items():
        likeliest_first = trace.prediction[:, number].sort(descending=True).values
        found = likeliest_first.cumsum(0) / likeliest_first.sum()
        total += float((found < (1 + recall) / 2).float().mean())
    return total


def _prices(problem: Problem) -> list[float]:
    return [price for price in problem.first_price.tolist() if price] or [1.0]


def _mean(prices: list[float]) -> float:
    return sum(prices) / len(prices)


def _share(prices: list[float]) -> float:
    """Of the blind loss. Among few groups, each can be asked for more."""
    return min(max(0.5 / len(prices), 0.015), 0.04)


def _prices_that_count(surrogate: Surrogate, train: Rows, blind_loss: float) -> list[float]:
    """All but the most expensive, if those groups together tell less than one purchase must.

    Nobody would buy them, but in the average they would make every other group look cheap.
    """
    problem = surrogate.problem
    prices = _prices(problem)
    for level in sorted(set(prices), reverse=True)[:-1]:
        lower = [price for price in prices if price < level]
        if level <= EXPENSIVE * _mean(lower):
            break
        is_expensive = problem.per_feature(problem.first_price[None] >= level)[0]
        if _loss_removed_by(is_expensive, surrogate, train) >= _share(lower) * blind_loss:
            break
        prices = lower
    return prices


def _loss_removed_by(features: Tensor, surrogate: Surrogate, train: Rows) -> float:
    """By the masked features, alone or beside all others: whichever is more."""
    problem = surrogate.problem
    rows = with_gaps_marked(problem, train.at_most(MAX_PROBED_ROWS))

    def loss(shown: Tensor) -> float:
        batches = rows.x.where(shown, math.nan).split(surrogate.cases_per_batch)
        prediction = torch.cat([surrogate.given(batch).prediction for batch in batches])
        return float(problem.task.loss(prediction, rows.y).mean())

    nothing = torch.zeros_like(features)
    return max(loss(nothing) - loss(features), loss(~features) - loss(~nothing))
