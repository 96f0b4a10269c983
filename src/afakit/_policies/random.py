"""Random order: the floor that every other method must beat."""

import torch

from afakit._env import View
from afakit._policies.ranking import Choice, RankingPolicy
from afakit._surrogates.base import Belief


class RandomOrder(RankingPolicy):
    """Each case gets its own order. In time order, a uniform subset of the affordable size."""

    reads_belief = False

    def choose(self, belief: Belief, view: View) -> Choice:
        return Choice(self.by_rank(torch.rand(view.available.shape), view))


POLICY = RandomOrder
