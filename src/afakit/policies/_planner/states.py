"""A batch of training cases, each part of the way through its purchases."""

from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core import randomness
from afakit._core.environment import Environment, View, one_group
from afakit._core.problem import Problem, Rows

FULL_BUDGET_SHARE = 0.1  # of the cases. The others get any smaller budget.


class States(NamedTuple):
    row: Tensor  # (cases,) numbers of training rows
    budget: Tensor  # (cases,)
    paid: Tensor  # (cases, groups)

    def view(self, problem: Problem, train: Rows) -> View:
        rows = train[self.row]
        return Environment(problem, rows.x, rows.free, self.budget, self.paid).view

    def after(self, cases: Tensor, groups: Tensor) -> "States":
        """The states of these cases, once each has bought its group."""
        bought = one_group(groups, self.paid.shape[1])
        return States(self.row[cases], self.budget[cases], self.paid[cases] | bought)

    def advanced(self, request: Tensor, fresh: "States") -> "States":
        """Each case buys its request. One that asks for nothing makes way for a ``fresh`` one."""
        goes_on = request.any(1)
        return States(
            self.row.where(goes_on, fresh.row),
            self.budget.where(goes_on, fresh.budget),
            (self.paid | request).where(goes_on[:, None], fresh.paid),
        )


def fresh_states(problem: Problem, train: Rows, count: int, most: float) -> States:
    """Each budget is the cost of some groups, so that it can be met exactly, as real ones are."""
    level = randomness.rand(count, 1).square() * most
    order = randomness.rand(count, problem.n_groups).argsort(1)
    running_cost = problem.first_price[order].cumsum(1)
    first_above = (running_cost <= level).sum(1, keepdim=True).clamp_max(problem.n_groups - 1)
    budget = running_cost.gather(1, first_above)[:, 0].clamp_max(most)
    budget = budget.masked_fill(randomness.rand(count) < FULL_BUDGET_SHARE, most)
    nothing = torch.zeros(count, problem.n_groups, dtype=torch.bool)
    return States(randomness.randint(len(train), (count,)), budget, nothing)
