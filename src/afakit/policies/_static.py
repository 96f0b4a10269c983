"""A static order: the same for every case, fitted on training rows."""

from dataclasses import replace
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor

from afakit._core.budgeting import affordable_prefix, chain_to_best, earliest, value_for_money
from afakit._core.environment import Environment, View
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._sizes import has_many_labelled_images
from afakit.policies._base import register
from afakit.policies._ranking import Choice, RankingPolicy, RankingSettings

# Few subsets occur, and a network learns those better than the image mixture knows them.
ONE_ROUND_ON_IMAGES = {
    "stacked": True,
    "network_steps": 3000,
    "random_share": 0.15,
    "fresh_rows": True,
}


class StaticSettings(RankingSettings):
    order_rows: PositiveInt = 2000  # training rows over which utilities are averaged
    # In time order, a budget goes to the most useful group first if it then tells more in all.
    saves_for_best: bool = False


@register
class StaticOrder(RankingPolicy):
    """Each place goes to the group with the best mean utility per price, given those before."""

    name = "static"
    label = "Fixed order"
    settings_type = StaticSettings
    settings: StaticSettings
    reads_belief = False
    priority: Tensor  # (groups,); the highest is bought first
    told: Tensor | None  # (groups,) each one's utility, after those before it in the order

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.register_buffer("priority", torch.zeros(problem.n_groups))
        saves = self.settings.saves_for_best and problem.time_order
        self.register_buffer("told", torch.zeros(problem.n_groups) if saves else None)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        values = super().default_settings(problem, rows)
        if has_many_labelled_images(problem, rows) and problem.max_rounds == 1:
            values |= ONE_ROUND_ON_IMAGES
        if values.get("stacked"):
            values["order_rows"] = 1000  # the time is better spent on the stack
        values["saves_for_best"] = problem.time_order and len(set(problem.prices) - {0}) > 1
        return values

    def choose(self, belief: Belief, view: View) -> Choice:
        return self._choose_beside(belief, view, ordered=torch.zeros_like(view.asked))

    def _choose_for_order(self, belief: Belief, view: View, ordered: Tensor) -> Choice:
        if self.told is not None and ordered.any():
            return self._choose_beside(belief, view, ordered)
        return super()._choose_for_order(belief, view, ordered)

    def _choose_beside(self, belief: Belief, view: View, ordered: Tensor) -> Choice:
        priority = self.priority.expand(len(belief), -1)
        if self.told is None:
            return Choice(self.by_rank(priority, view))
        plan = _better_plan(view, priority, self.told.expand_as(priority), ordered)
        return Choice(earliest(plan) & view.available)  # it may wait for an ordered prerequisite

    def fit(self, train: Rows, valid: Rows) -> None:
        order = self._fit_order(train.at_most(self.settings.order_rows))
        self.priority[order] = -torch.arange(len(order), dtype=torch.float32)
        super().fit(train, valid)

    @torch.no_grad()
    def _fit_order(self, rows: Rows) -> Tensor:
        # The order says which groups matter most. When to buy them is decided case by case.
        problem = replace(self.problem, time_order=False)
        numbers = torch.arange(len(rows)).split(self.surrogate.cases_per_batch)
        batches = [rows[cases] for cases in numbers]
        beliefs = [self.surrogate.start(len(batch)) for batch in batches]
        placed = problem.is_free
        order = torch.zeros(0, dtype=torch.long)
        while not placed.all():
            total = torch.zeros(problem.n_groups)
            for number, batch in enumerate(batches):
                held = placed if batch.free is None else placed | batch.free
                view = Environment(problem, batch.x, held).view
                beliefs[number] = beliefs[number].seeing(view)
                # A group that was never measured costs its price and tells nothing.
                measured = problem.any_in_group(~batch.x.isnan())
                total += (beliefs[number].utilities * measured).sum(0)

            typical = Environment(problem, torch.zeros(1, problem.n_features), placed).view
            value = value_for_money(typical, total[None])[0]
            if problem.cost_of(placed) < self.goal.max_budget:
                chosen = typical.best(value[None])[0].nonzero()[:, 0]
            else:  # past the largest budget, this ranking settles all the remaining places
                ranked = value.argsort(descending=True, stable=True)
                chosen = ranked[~placed[ranked]]
            if self.told is not None:
                self.told[chosen] = total[chosen] / len(rows)
            placed = placed.index_fill(0, chosen, True)
            order = torch.cat([order, chosen])
        return order


def _better_plan(view: View, priority: Tensor, told: Tensor, ordered: Tensor) -> Tensor:
    """(cases, groups) what the money buys in order, or with the most useful group put first."""
    in_order = affordable_prefix(view, priority, view.available)
    best = chain_to_best(view, told, ordered)
    best_first = affordable_prefix(view, priority.masked_fill(best, 1), view.available | best)
    tells_more = (told * best_first).sum(1) > (told * in_order).sum(1)
    return torch.where(tells_more[:, None], best_first, in_order)
