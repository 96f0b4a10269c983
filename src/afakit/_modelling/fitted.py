"""A fitted model: the chosen policy, the baselines that reports show beside it, and their use."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from afakit._env import Environment
from afakit._evaluation import Decision
from afakit._modelling.layout import Layout
from afakit._policies.base import Policy
from afakit._policies.ranking import RankingPolicy
from afakit._policies.stopping import StopRule
from afakit._surrogates.base import Belief
from afakit._training import seeded

NO_GAIN = 1e-5  # nats


def without_stop(policy: Policy) -> Policy:
    """A twin that spends any budget, short of buying what can tell it nothing."""
    if not isinstance(policy, RankingPolicy):
        return policy
    twin = copy.copy(policy)
    twin._buffers = dict(policy._buffers)
    twin.stop_by(StopRule(gain=NO_GAIN / max(*policy.problem.prices, 1e-9)))
    return twin


@dataclass(frozen=True)
class Fitted:
    layout: Layout
    policies: dict[str, Policy]  # by method; always with static and random
    method: str
    alpha: float
    alpha_given: bool  # then the stopping rule applies within a budget too
    seed: int

    @property
    def policy(self) -> Policy:
        return self.policies[self.method]

    @cached_property
    def _spender(self) -> Policy:
        return self.policy if self.alpha_given else without_stop(self.policy)

    def acting(self, budget: float | None) -> tuple[Policy, float]:
        """The policy to follow, and its cap."""
        if budget is None:
            return self.policy, self.policy.goal.max_budget
        if not budget >= 0:
            raise ValueError(f"The budget must be zero or more, not {budget}.")
        return self._spender, float(budget)

    @torch.no_grad()
    def decide(
        self, policy: Policy, x: Tensor, free: Tensor, paid: Tensor, cap: float | Tensor
    ) -> tuple[Decision, Belief]:
        """One step. Every value in ``x`` is known, even if its group is not whole."""
        view = Environment(self.layout.problem, x, free, cap, paid).view
        view = replace(
            view, values=x.nan_to_num(), known=~x.isnan(), remaining=view.remaining.clamp_min(0)
        )
        belief = policy.surrogate.given(x)
        return policy.decide(belief, view), belief

    @torch.no_grad()
    def expected_gain(self, belief: Belief, request: Tensor) -> Tensor:
        """(cases,) the summed utilities of the requested groups, in nats."""
        surrogate = self.policies["static"].surrogate
        if belief.model is not surrogate:
            belief = surrogate.given(belief.values.where(belief.known, math.nan))
        return (belief.utilities * request).sum(1)

    def predict(self, x: Tensor) -> Tensor:
        """From any subset. An agent's own predictor only knows the subsets that the agent buys."""
        policy = self.policy if isinstance(self.policy, RankingPolicy) else self.policies["random"]
        # Rounding depends on a row's place in its batch. Sorted, the order given cannot matter.
        distinct, place = x.nan_to_num(math.inf, math.inf).unique(dim=0, return_inverse=True)
        x, predictions = distinct.where(distinct.isfinite(), math.nan), []
        with seeded(self.seed):
            for batch in x.split(policy.surrogate.cases_per_batch):
                everything = torch.ones(len(batch), self.layout.problem.n_groups, dtype=torch.bool)
                predictions.append(
                    self.decide(policy, batch, everything, ~everything, 0)[0].prediction
                )
        return torch.cat(predictions)[place]
