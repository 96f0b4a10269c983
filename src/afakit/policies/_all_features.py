"""All features: what is reached when nothing is saved."""

import torch
from torch import Tensor

from afakit._core.budgeting import affordable_prefix
from afakit._core.environment import View
from afakit._core.problem import Rows
from afakit._core.surrogate import Belief
from afakit._predictors.sampler import OwnSubsets
from afakit.policies._base import register
from afakit.policies._ranking import Choice, RankingPolicy


@register
class AllFeatures(RankingPolicy):
    """Asks for everything at once, or for as many groups as a budget covers."""

    name = "all_features"
    label = "All features"
    reproduction_only = True
    reads_belief = False
    buys_everything = True

    def choose(self, belief: Belief, view: View) -> Choice:
        in_order = torch.zeros(view.available.shape)
        return Choice(affordable_prefix(view, in_order, view.available))

    def subsets(self, rows: Rows) -> OwnSubsets:
        def draw(count: int) -> tuple[Rows, Tensor]:
            return rows.draw(count), torch.ones(count, self.problem.n_groups, dtype=torch.bool)

        return draw
