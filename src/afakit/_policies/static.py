"""A static order: the same for every case, fitted on training rows."""

import math
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor

from afakit._env import Environment, View
from afakit._policies.ranking import Choice, RankingPolicy, RankingSettings
from afakit._problem import Goal, Problem, Rows
from afakit._surrogates.base import Belief, Surrogate


class StaticSettings(RankingSettings):
    order_rows: PositiveInt = 2000  # training rows over which utilities are averaged


class StaticOrder(RankingPolicy):
    """Each place goes to the group with the best mean utility per price, given those before."""

    settings_type = StaticSettings
    settings: StaticSettings
    reads_belief = False
    priority: Tensor  # (groups,); the highest is bought first

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.register_buffer("priority", torch.zeros(problem.n_groups))

    def choose(self, belief: Belief, view: View) -> Choice:
        return Choice(self.by_rank(self.priority.expand(len(belief), -1), view))

    def fit(self, train: Rows, valid: Rows) -> None:
        order = self._order(train.at_most(self.settings.order_rows))
        self.priority[order] = -torch.arange(len(order), dtype=torch.float32)
        super().fit(train, valid)

    @torch.no_grad()
    def _order(self, rows: Rows) -> Tensor:
        problem = self.problem
        batches = [
            rows[cases] for cases in torch.arange(len(rows)).split(self.surrogate.cases_per_batch)
        ]
        beliefs = [self.surrogate.start(len(batch)) for batch in batches]
        placed, order = problem.price == 0, torch.zeros(0, dtype=torch.long)
        while not placed.all():
            total = torch.zeros(problem.n_groups)
            for number, batch in enumerate(batches):
                held = placed if batch.free is None else placed | batch.free
                view = Environment(problem, batch.x, held).view
                beliefs[number] = belief = beliefs[number].updated(view.values, view.known)
                # A group that was never measured costs its price and tells nothing.
                measured = problem.group_sums((~batch.x.isnan()).float()) > 0
                total += (belief.utilities * measured).sum(0)
            ranked = (
                problem.per_price(total)
                .masked_fill(placed, -math.inf)
                .argsort(descending=True, stable=True)
            )
            # Past the largest budget, the last ranking settles all the remaining places.
            past_budget = problem.price[order].sum() >= self.goal.max_budget
            chosen = ranked[: int((~placed).sum()) if past_budget else 1]
            placed, order = placed.index_fill(0, chosen, True), torch.cat([order, chosen])
        return order


POLICY = StaticOrder
