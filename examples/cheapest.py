"""An acquisition method from outside the package: buy the cheapest feature first."""

from afakit.evaluation import View
from afakit.policies import Choice, RankingPolicy, register
from afakit.surrogates import Belief


@register
class Cheapest(RankingPolicy):
    name = "cheapest"
    label = "Cheapest first"
    reads_belief = False  # it looks only at prices

    def choose(self, belief: Belief, view: View) -> Choice:
        return Choice(self.by_rank(-view.price, view))
