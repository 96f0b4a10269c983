"""Greedy acquisition: buy the group with the highest utility per price."""

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._env import View, best_available
from afakit._policies.ranking import Choice, RankingPolicy, RankingSettings
from afakit._surrogates.base import Belief


class GreedySettings(RankingSettings):
    network_steps: NonNegativeInt = 0  # the paper's greedy policy predicts with the surrogate
    time_prior: PositiveFloat = 10.0  # the alpha of eq. B.4: how strongly early steps are favoured
    time_draws: PositiveInt = 10  # the N of eq. B.5, per candidate


def dirichlet_concentration(
    information: Tensor, available: Tensor, prior: float, draws: int
) -> Tensor:
    """(cases, steps) parameters of the posterior in eq. B.6; zero where a step is not available."""
    steps = available.shape[1]
    odds = (information - information.amax(1, keepdim=True)).exp().clamp_min(1e-30) * available
    odds = odds + ~available.any(1, keepdim=True)  # a finished case must still be drawn from
    drawn = torch.multinomial(odds, draws * steps, replacement=True)  # eq. B.5
    counted = torch.arange(draws * steps) < draws * available.sum(1, keepdim=True)
    counts = torch.zeros_like(odds).scatter_add(1, drawn, counted.float())
    return (prior * (steps - torch.arange(steps)) + counts) * available


class Greedy(RankingPolicy):
    """The paper's GSM+Greedy. In time order it follows eq. B.4 to B.6."""

    settings_type = GreedySettings
    settings: GreedySettings

    def choose(self, belief: Belief, view: View) -> Choice:
        if not view.available.any():
            return Choice(view.available)
        scores = value = self.problem.per_price(belief.utilities)
        if self.problem.time_order:
            concentration = dirichlet_concentration(
                value, view.available, self.settings.time_prior, self.settings.time_draws
            )
            # A Dirichlet draw is these gamma draws, rescaled: the largest is the same.
            scores = torch.distributions.Gamma(concentration.clamp_min(1e-6), 1.0).sample()
        return Choice(best_available(scores, view.available), (value * view.available).amax(1))


POLICY = Greedy
