"""All features: what is reached when nothing is saved."""

import torch
from torch import Tensor

from afakit._env import View, affordable_prefix
from afakit._policies.ranking import Choice, RankingPolicy
from afakit._predictors.masked_network import MaskedBatches
from afakit._problem import Rows
from afakit._surrogates.base import Belief


class AllFeatures(RankingPolicy):
    """Asks for everything at once, or for as many groups as a budget covers."""

    reads_belief = False
    buys_everything = True

    def choose(self, belief: Belief, view: View) -> Choice:
        in_order = torch.zeros(view.available.shape)
        return Choice(affordable_prefix(self.problem, in_order, view.available, view.remaining))

    def subsets(self, rows: Rows) -> MaskedBatches:
        def draw(count: int) -> tuple[Rows, Tensor]:
            return rows.draw(count), torch.ones(count, self.problem.n_groups, dtype=torch.bool)

        return draw


POLICY = AllFeatures
