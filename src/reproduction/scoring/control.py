"""A policy's control: random order at the same spend, with the policy's own predictor."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core.budgeting import affordable_prefix, earliest
from afakit._core.environment import View, with_pending
from afakit._core.evaluator import Decision, Trace, evaluate
from afakit._core.problem import Problem, Rows
from afakit._core.stop import NO_STOP, StopRule
from afakit._core.surrogate import Belief, Surrogate
from afakit._training import randomness
from afakit._training.optimiser import require_finite
from afakit.policies._base import final_predictions
from afakit.policies._ranking import Choice, fill_order
from reproduction.fitting.stored import Actor


def _random_prefix(view: View) -> Tensor:
    return affordable_prefix(view, randomness.rand(*view.available.shape), view.available)


def _all_at_once(view: View) -> Tensor:
    """One order that leaves nothing affordable."""
    order = torch.zeros_like(view.available)
    while view.available.any():
        added = _random_prefix(view)
        order |= added
        view = with_pending(view, added)
    return order


def _one_group(view: View) -> Choice:
    if view.problem.time_order:
        return Choice(earliest(_random_prefix(view)))
    return Choice(view.best(randomness.rand(*view.available.shape)))


class _RandomBuyer(NamedTuple):
    """Spends each case's budget in random order, and predicts nothing."""

    problem: Problem
    surrogate: Surrogate
    stop_rule: StopRule = NO_STOP

    def decide(self, belief: Belief, view: View) -> Decision:
        if not self.problem.requires:  # no result can unlock a group, so none is waited for
            request = _all_at_once(view)
        elif self.problem.max_rounds is None:
            request = _one_group(view).request
        else:
            request = fill_order(_one_group, view, self.problem.max_rounds).request
        return Decision(request, torch.zeros(len(belief), 1))


@torch.no_grad()
def control_of(policy: Actor, rows: Rows, spend: Tensor, cap: float, seed: int) -> Trace:
    """Each case buys in random order what its ``spend`` covers, and ``policy`` then predicts.

    The predictor runs once for each case, so only the trace's last step has a true prediction.
    ``cap`` is the budget that the policy itself was shown.
    """
    problem = policy.problem
    bought = evaluate(_RandomBuyer(problem, Surrogate(problem)), rows, spend, seed)
    prediction = final_predictions(policy.predict, policy.surrogate, bought, rows, cap, seed)
    require_finite(prediction, f"A prediction of {type(policy).__name__} on a random subset")
    return replace(bought, predictions=prediction[:, None].expand_as(bought.predictions))
