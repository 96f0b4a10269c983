"""The shared part of baselines that, like GENEX, must ask for everything in one round."""

from abc import abstractmethod

import torch
from torch import Tensor

from afakit._env import Environment, View, affordable_prefix
from afakit._evaluation import Decision
from afakit._policies.ranking import Choice, RankingPolicy
from afakit._predictors.masked_network import MaskedBatches
from afakit._problem import Rows
from afakit._surrogates.base import Belief


class OneBatch(RankingPolicy):
    reads_belief = False

    @property
    def plans_for_budget(self) -> bool:
        return True

    @abstractmethod
    def scores(self, cases: int) -> Tensor:
        """(cases, groups); the batch is the highest that the budget covers."""

    def choose(self, belief: Belief, view: View) -> Choice:
        wanted = view.available & (view.spent == 0)[:, None]
        return Choice(
            affordable_prefix(self.problem, self.scores(len(belief)), wanted, view.remaining)
        )

    def decide(self, belief: Belief, view: View) -> Decision:
        return Decision(*super().decide(belief, view)[:2])  # one round leaves nothing to stop early

    def subsets(self, rows: Rows) -> MaskedBatches:
        budgets = torch.tensor(self.goal.budgets or [self.goal.max_budget], dtype=torch.float64)

        def draw(count: int) -> tuple[Rows, Tensor]:
            batch, budget = rows.draw(count), budgets[torch.randint(len(budgets), (count,))]
            free = Environment(self.problem, batch.x, batch.free).view.free
            return batch, free | affordable_prefix(self.problem, self.scores(count), ~free, budget)

        return draw
