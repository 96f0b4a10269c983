"""The one evaluator: it replays a policy on rows that the policy never sees."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from afakit._env import ROUNDING, Environment, View
from afakit._problem import Problem, Rows
from afakit._surrogates.base import Belief, Surrogate
from afakit._training import require_finite, seeded

NEVER = torch.iinfo(torch.int16).max


class Decision(NamedTuple):
    request: Tensor  # (cases, groups); an empty row stops
    prediction: Tensor  # (cases, outputs), from what is known now
    risk: Tensor | None = None  # (cases,) how wrong the prediction expects to be
    gain: Tensor | None = None  # (cases,) the request's utility per unit of price


class Decider(Protocol):
    @property
    def problem(self) -> Problem: ...
    @property
    def surrogate(self) -> Surrogate: ...
    def decide(self, belief: Belief, view: View) -> Decision: ...


@dataclass(frozen=True)
class Trace:
    """Every step of every case. Step t is the state after t requests.

    Entries past a case's last step mean nothing.
    """

    problem: Problem
    bought_at: Tensor  # (cases, groups) the step that first held the group: 0 if free, or NEVER
    rounds: Tensor  # (cases,) requests made, which is also the last step
    predictions: Tensor  # (cases, steps, outputs)
    spent: Tensor  # (cases, steps)
    risk: Tensor  # (cases, steps); NaN if the policy gives none
    gain: Tensor  # (cases, steps); likewise

    def at_end(self, per_step: Tensor) -> Tensor:
        return per_step[torch.arange(len(self.rounds)), self.rounds]

    @property
    def prediction(self) -> Tensor:
        return self.at_end(self.predictions)

    @property
    def cost(self) -> Tensor:
        return self.at_end(self.spent)

    @property
    def asked(self) -> Tensor:
        """(cases, groups), free or paid for."""
        return self.bought_at <= self.rounds[:, None]

    def stopped_at_first(self, stop: Tensor) -> "Trace":
        """The trace, had each case stopped at the first step that (cases, steps) ``stop`` marks."""
        before = (stop.cumsum(1) == 0).sum(1)
        return replace(self, rounds=torch.minimum(self.rounds, before))

    def capped(self, budget: float) -> "Trace":
        """The trace, had each case stopped before the first request beyond ``budget``."""
        return self.stopped_at_first(self.spent[:, 1:] > budget + ROUNDING)

    def returns(self, y: Tensor, alpha: float) -> Tensor:
        """Minus the objective of eq. 1, per case."""
        return -self.problem.task.loss(self.prediction, y) - alpha * self.cost.float()


def _blank_step(problem: Problem, cases: int) -> tuple[Tensor, ...]:
    """One step of a trace's predictions, spent, risk and gain."""
    predictions, spent = (
        torch.zeros(cases, problem.task.n_outputs),
        torch.zeros(cases, dtype=torch.float64),
    )
    return predictions, spent, torch.full((cases,), math.nan), torch.full((cases,), math.nan)


@torch.no_grad()
def evaluate(policy: Decider, rows: Rows, budget: float = math.inf, seed: int = 0) -> Trace:
    """Let ``policy`` buy from every row until it stops. No case spends more than ``budget``."""
    problem, size = policy.problem, policy.surrogate.cases_per_batch
    bought_at = torch.full((len(rows), problem.n_groups), NEVER, dtype=torch.int16)
    rounds = torch.zeros(len(rows), dtype=torch.long)
    # Written in place: small tensors kept among the large passing ones would fragment the heap.
    steps = [_blank_step(problem, len(rows))]
    with seeded(seed):
        for cases in torch.arange(len(rows)).split(size):
            batch = rows[cases]
            env = Environment(problem, batch.x, batch.free, budget)
            belief, step = policy.surrogate.start(len(cases)), 0
            while len(cases):
                view = env.view
                belief = belief.updated(view.values, view.known)
                request, prediction, risk, gain = policy.decide(belief, view)
                require_finite(prediction, f"A prediction of {type(policy).__name__}")
                if step == len(steps):
                    steps.append(_blank_step(problem, len(rows)))
                record = (prediction, view.spent, risk, gain)
                for column, values in zip(steps[step], record, strict=True):
                    if values is not None:
                        column[cases] = values
                so_far = bought_at[cases]
                bought_at[cases] = so_far.masked_fill(view.asked & (so_far == NEVER), step)
                rounds[cases] = step
                going = env.step(request)
                cases, belief, step = cases[going], belief.select(going), step + 1
    columns = (torch.stack(column, dim=1) for column in zip(*steps, strict=True))
    return Trace(problem, bought_at, rounds, *columns)
