"""The batched environment: it hides the rows, and enforces prices, budgets and time order."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from afakit._problem import Problem

ROUNDING = 1e-9  # 0.1 + 0.2 must fit a budget of 0.3


class IllegalRequestError(ValueError):
    """A policy asked for something that the rules forbid."""


@dataclass(frozen=True)
class View:
    """All that a policy is told about a batch of cases."""

    values: Tensor  # (cases, features); zero unless known
    known: Tensor  # (cases, features)
    free: Tensor  # (cases, groups) held from the start
    asked: Tensor  # (cases, groups) free or paid for, whether or not a value came back
    available: Tensor  # (cases, groups) not yet asked, affordable and not in the past
    spent: Tensor  # (cases,)
    remaining: Tensor  # (cases,)


class Environment:
    """The decision process of eq. 2. A NaN cannot be obtained, and asking for it is charged."""

    def __init__(
        self,
        problem: Problem,
        x: Tensor,
        free: Tensor | None = None,
        budget: float | Tensor = math.inf,
        paid: Tensor | None = None,
    ) -> None:
        """``free`` and ``paid`` are the (cases, groups) that are held from the start."""
        if not isinstance(budget, Tensor) and not budget >= 0:
            raise ValueError(f"The budget must be zero or more, not {budget}.")
        self.problem, self.budget, self._x = problem, budget, x
        self._free = (problem.price == 0).expand(len(x), -1) | (False if free is None else free)
        self._paid = torch.zeros_like(self._free) if paid is None else paid
        self._look()

    def _look(self) -> None:
        problem, asked = self.problem, self._free | self._paid
        spent = self._paid.double() @ problem.price
        remaining = self.budget - spent
        available = ~asked & (problem.price <= remaining[:, None] + ROUNDING)
        if problem.time_order:
            available &= self._paid.flip(1).cumsum(1).flip(1) == 0
        known = problem.per_feature(asked) & ~self._x.isnan()
        self.view = View(
            self._x.where(known, 0), known, self._free, asked, available, spent, remaining
        )

    def step(self, request: Tensor) -> Tensor:
        """Buy the (cases, groups) request. Cases that ask for nothing leave the batch.

        Returns the positions, in the batch before the step, of the cases that go on.
        """
        if (request & ~self.view.available).any():
            raise IllegalRequestError(
                "A requested group is already asked, too dear or in the past."
            )
        if (request.double() @ self.problem.price > self.view.remaining + ROUNDING).any():
            raise IllegalRequestError("The requested groups together exceed the budget.")
        going = request.any(1).nonzero()[:, 0]
        self._x, self._free = self._x[going], self._free[going]
        self._paid = (self._paid | request)[going]
        if isinstance(self.budget, Tensor):  # one per case
            self.budget = self.budget[going]
        self._look()
        return going


def one_group(choice: Tensor, n_groups: int) -> Tensor:
    """The request for one group per case. The choice ``n_groups`` means stop."""
    return choice[:, None] == torch.arange(n_groups)


def best_available(scores: Tensor, available: Tensor) -> Tensor:
    """The request for each case's best available group; empty where none is."""
    best = scores.masked_fill(~available, -math.inf).argmax(1)
    return one_group(best, available.shape[1]) & available


def affordable_prefix(problem: Problem, scores: Tensor, wanted: Tensor, money: Tensor) -> Tensor:
    """The request for each case's ``wanted`` groups, best score first, while its money lasts."""
    order = scores.masked_fill(~wanted, -math.inf).argsort(dim=1, descending=True, stable=True)
    covered = problem.price[order].cumsum(1) <= money[:, None] + ROUNDING
    return torch.zeros_like(covered).scatter(1, order, covered) & wanted
