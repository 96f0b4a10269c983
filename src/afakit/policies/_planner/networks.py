"""The planner's network of values, and a quick way to read many next states."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from afakit._core.environment import View, affordable
from afakit._core.networks import Linear, mlp
from afakit._core.problem import Problem

MONEY_LEVELS = 16


class Worth(NamedTuple):
    """Two (cases, groups) parts. The first is the same under any budget, so all cases teach it."""

    information: Tensor  # what the purchase itself tells
    onward: Tensor  # the value of the state that it leads to

    def less_price(self, view: View, alpha: float) -> Tensor:
        return self.information + self.onward - alpha * view.price.float()


class ValueNetwork(nn.Module):
    """What each group is worth buying now, with all that the money left could buy after it."""

    def __init__(self, problem: Problem, code_size: int, width: int, most: float) -> None:
        super().__init__()
        self._cheapest = min(problem.prices)
        self._most = max(most, 1e-9)
        self.reads_code = Linear(code_size, width)
        self.reads_view = Linear(2 * problem.n_groups + MONEY_LEVELS, width)
        self.rest = mlp([width, width, 2 * problem.n_groups], nn.SiLU, zero_output=True)

    def forward(self, code: Tensor, view: View) -> Worth:
        return self.from_first_layer(self.reads_code(code), view)

    def from_first_layer(self, read_code: Tensor, view: View) -> Worth:
        """What is on offer shows the rules, and exactly what the money covers."""
        share_left = (view.remaining / self._most).clamp(0, 1).float()
        # The root gives finer levels to the last few purchases.
        levels = share_left.sqrt()[:, None] * MONEY_LEVELS - torch.arange(MONEY_LEVELS)
        state = torch.cat([view.asked.float(), view.available.float(), levels.clamp(0, 1)], dim=1)
        hidden = nn.functional.silu(read_code + self.reads_view(state))
        information, onward = self.rest(hidden).chunk(2, dim=1)
        can_go_on = affordable(view.price + self._cheapest, view.remaining)
        return Worth(information, onward * can_go_on)


class Purchases(NamedTuple):
    """Some next purchases of a batch of cases."""

    problem: Problem
    code: Tensor  # (cases, size) of what each case holds
    whole_code: Tensor  # (cases, size) of its whole row
    cases: Tensor  # (purchases,)
    groups: Tensor  # (purchases,)

    def first_layer_after(self, layer: nn.Linear) -> Tensor:
        """(purchases, width). The layer sums a term per feature, so a purchase adds its own."""
        by_feature = (self.problem.n_features, -1)
        code = self.whole_code.unflatten(1, by_feature).transpose(0, 1)
        weight = layer.weight.T.contiguous().unflatten(0, by_feature)
        terms = self.problem.group_sums(code @ weight, axis=0)  # (groups, cases, width)
        added = terms.flatten(0, 1).index_select(0, self.groups * len(self.code) + self.cases)
        return layer(self.code).index_select(0, self.cases) + added
