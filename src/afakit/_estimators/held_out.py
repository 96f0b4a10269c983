"""Judging on rows that were not learned: out-of-fold predictions, and who clearly leads on them.

The student, and a small table's mixture, learn every row, so validation rows would flatter them.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor

from afakit._core.evaluator import Variant, evaluate
from afakit._core.problem import Rows
from afakit._core.stop import StopRule
from afakit._core.surrogate import Surrogate
from afakit._preprocessing.prepare import Prepared
from afakit._sizes import MIN_ROWS_TO_STACK
from afakit._stats.metrics import estimate, tally
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._fitting import fit_policy, fit_surrogate
from afakit.policies._ranking import RankingPolicy

FOLDS = 5

Contender = TypeVar("Contender")


def allows_refit(method: type[Policy], rows: int) -> bool:
    """A checkpoint or a stack is chosen on validation rows, which the mixture must not see."""
    return not method.trains_per_alpha and rows < MIN_ROWS_TO_STACK


def held_out_predictions(
    policy: Policy, stop: StopRule, data: Prepared, seed: int
) -> tuple[Tensor, Tensor]:
    """At this stop, with the truth: of the validation rows or, on a small table, out of fold."""

    def at_stop(fitted: Policy, surrogate: Surrogate, rows: Rows) -> Tensor:
        variant = Variant(fitted, stop, surrogate)
        return evaluate(variant, rows, fitted.goal.max_budget).prediction

    own, valid, every = policy.surrogate, data.valid, data.train.joined(data.valid)
    is_small = len(data.train) < MIN_ROWS_TO_STACK and len(every.units.unique()) > FOLDS
    is_quick = isinstance(policy, RankingPolicy) and not policy.stack.predictors
    if not (is_small and is_quick and own.is_quick_to_fit):
        return at_stop(policy, own.blind(), valid), valid.y
    predictions, truth = [], []
    for rest, fold in every.folds(every.folds_in_turn(FOLDS), FOLDS):
        with seeded(seed):
            surrogate = fit_surrogate(type(own), own.settings, own.problem, rest, rest)
            twin = fit_policy(
                type(policy), policy.settings, policy.problem, policy.goal, rest, rest, surrogate
            )
        predictions.append(at_stop(twin, surrogate, fold))
        truth.append(fold.y)
    return torch.cat(predictions), torch.cat(truth)


def clearly_leads(lead: Tensor) -> bool:
    """Whether the mean of the (cases,) leads is over a standard error."""
    mean, standard_error = estimate("mean", tally(lead))
    return mean > standard_error + 1e-6


def winner(contenders: Iterable[Contender], score: Callable[[Contender], Tensor]) -> Contender:
    """By each one's (cases,) scores, which are only worked out if there is a choice.

    A later contender must lead clearly, or a small table would pick by chance.
    """
    best, *rivals = contenders
    scores = cache(score)
    for rival in rivals:
        if clearly_leads(scores(rival) - scores(best)):
            best = rival
    return best
