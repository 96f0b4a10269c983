"""The shared part of baselines that, like GENEX, must ask for everything in one round."""

from abc import abstractmethod

from torch import Tensor

from afakit._core.environment import View
from afakit._core.evaluator import Decision
from afakit._core.shopping import affordable_prefix
from afakit._core.surrogate import Belief
from afakit.policies._base import Policy


class OneBatch(Policy):
    honours = ("shared_costs", "max_rounds")  # one batch cannot wait for a prerequisite
    tasks = ("classification",)  # those of GENEX, whose predictor they use
    reproduction_only = True

    @abstractmethod
    def scores(self, cases: int) -> Tensor:
        """(cases, groups); the batch is the highest that the budget covers."""

    @abstractmethod
    def predict(self, belief: Belief, view: View) -> Tensor:
        """Class probabilities, from any subset."""

    def batch(self, view: View) -> Tensor:
        first_round = view.spent == 0
        wanted = view.available & first_round[:, None]
        return affordable_prefix(view, self.scores(len(wanted)), wanted)

    def decide(self, belief: Belief, view: View) -> Decision:
        return Decision(self.batch(view), self.predict(belief, view))
