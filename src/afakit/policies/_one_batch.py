"""The shared part of baselines that, like GENEX, must ask for everything in one round."""

from abc import abstractmethod

import torch
from torch import Tensor

from afakit._core import randomness
from afakit._core.environment import Environment, View
from afakit._core.evaluator import Decision
from afakit._core.problem import Rows
from afakit._core.shopping import affordable_prefix
from afakit._core.surrogate import Belief
from afakit._predictors.masked_network import MaskedBatches
from afakit.policies._ranking import RankingPolicy
from afakit.policies._rounds import Choice


class OneBatch(RankingPolicy):
    honours = ("shared_costs", "max_rounds")  # one batch cannot wait for a prerequisite
    reproduction_only = True
    reads_belief = False

    @property
    def plans_for_budget(self) -> bool:
        return True

    @abstractmethod
    def scores(self, cases: int) -> Tensor:
        """(cases, groups); the batch is the highest that the budget covers."""

    def choose(self, belief: Belief, view: View) -> Choice:
        first_round = view.spent == 0
        wanted = view.available & first_round[:, None]
        return Choice(affordable_prefix(view, self.scores(len(belief)), wanted))

    def propose(self, belief: Belief, view: View) -> Decision:
        """It gives no risk, since one round leaves nothing to stop early."""
        return Decision(self.choose(belief, view).request, self.predict(belief, view))

    def subsets(self, rows: Rows) -> MaskedBatches:
        """Draws rows, each with its start and the batch that one of the goal's budgets buys."""
        budgets = torch.tensor(self.goal.budgets or [self.goal.max_budget], dtype=torch.float64)

        def draw(count: int) -> tuple[Rows, Tensor]:
            batch = rows.draw(count)
            budget = budgets[randomness.randint(len(budgets), (count,))]
            view = Environment(self.problem, batch.x, batch.free, budget).view
            bought = affordable_prefix(view, self.scores(count), ~view.free)
            return batch, view.free | bought

        return draw
