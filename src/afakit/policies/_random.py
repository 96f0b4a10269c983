"""Random order: the floor that every other method must beat."""

from afakit._core.environment import View
from afakit._core.surrogate import Belief
from afakit._training import randomness
from afakit.policies._base import register
from afakit.policies._ranking import Choice, RankingPolicy


@register
class RandomOrder(RankingPolicy):
    """Each case gets its own order. In time order, a uniform subset of the affordable size."""

    name = "random"
    label = "Random order"
    reads_belief = False

    def choose(self, belief: Belief, view: View) -> Choice:
        return Choice(self.by_rank(randomness.rand(*view.available.shape), view))
