"""A fitted model: the chosen policy, and the baselines that reports show beside it."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from afakit._core.environment import ROUNDING, Environment
from afakit._core.problem import Rows
from afakit._core.runtime import running_on
from afakit._core.surrogate import Belief, Surrogate
from afakit._estimators.auto import train_policy
from afakit._estimators.baselines import validation_figures, with_baselines
from afakit._estimators.options import Options, checked_amount
from afakit._preprocessing.layout import Layout
from afakit.policies._base import Policy
from afakit.policies._random import RandomOrder
from afakit.policies._static import StaticOrder
from afakit.policies._stopping import without_stop
from afakit.policies._tree.policy import DecisionTree


@dataclass(frozen=True)
class Fitted:
    layout: Layout
    # By name: the chosen methods first, and then the baselines.
    policies: dict[str, Policy]
    method: str  # the one that decides for itself when to stop
    alpha: float
    alpha_given: bool  # then the stopping rule applies within a budget too
    seed: int
    budget_method: str | None = None  # the one that spends a hard budget, if it is another
    # The `validation_figures` of the chosen method and of the tree, by name.
    validation: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def policy(self) -> Policy:
        return self.policies[self.method]

    def running_on(self, device: str) -> AbstractContextManager[torch.Generator]:
        """Every use of the model happens inside this."""
        policies = (self.policy, self.budget_policy)
        surrogates = (self._surrogate, *(policy.surrogate for policy in policies))
        return running_on(device, self.seed, *policies, *surrogates)

    @property
    def budget_policy(self) -> Policy:
        return self.policies[self.budget_method or self.method]

    @property
    def _surrogate(self) -> Surrogate:
        """The one that was chosen for the table. The policy may have another, or none."""
        return self.policies[StaticOrder.name].surrogate

    @cached_property
    def _spender(self) -> Policy:
        return self.policy if self.alpha_given else without_stop(self.budget_policy)

    def acting(self, budget: float | None) -> tuple[Policy, float]:
        """The policy to follow, and its cap."""
        cap = checked_amount("The budget", budget, may_be_infinite=True)
        if cap is None:
            return self.policy, self.policy.goal.max_budget
        return self._spender, cap

    @torch.no_grad()
    def expected_gain(self, belief: Belief, request: Tensor) -> Tensor:
        """(cases,) the summed utilities of the requested groups, in nats."""
        if belief.model is not self._surrogate:
            belief = self._surrogate.given(belief.values.where(belief.known, math.nan))
        return (belief.utilities * request).sum(1)

    @torch.no_grad()
    def predict(self, x: Tensor) -> Tensor:
        """What the policy would predict, had it bought all that is not NaN."""
        problem = self.layout.problem
        # Rounding depends on a row's place in its batch. Sorted, the order given cannot matter.
        distinct, place = x.nan_to_num(math.inf, math.inf).unique(dim=0, return_inverse=True)
        x = distinct.where(distinct.isfinite(), math.nan)
        paid = problem.any_in_group(~x.isnan()) & ~problem.is_free
        predictions = torch.zeros(len(x), problem.task.n_outputs)
        for policy, cases in self._batches_by_predictor(paid):
            env = Environment(problem, x[cases], budget=policy.goal.max_budget, paid=paid[cases])
            belief = policy.surrogate.given(x[cases])
            predictions[cases] = policy.predict(belief, env.view).float()
        return predictions[place]

    def _batches_by_predictor(self, paid: Tensor) -> Iterator[tuple[Policy, Tensor]]:
        """An agent never saw more than its budget buys. Random order predicts such rows."""
        own = self.policy if self.policy.predicts_from_any_subset else self.budget_policy
        is_own = self.layout.problem.cost_of(paid) <= own.goal.max_budget + ROUNDING
        is_own |= own.predicts_from_any_subset
        for policy, rows in ((own, is_own), (self.policies[RandomOrder.name], ~is_own)):
            if rows.any():
                for cases in rows.nonzero()[:, 0].split(policy.surrogate.cases_per_batch):
                    yield policy, cases


def fit_model(layout: Layout, train: Rows, valid: Rows, options: Options, seed: int) -> Fitted:
    trained = train_policy(layout.problem, train, valid, options, seed)
    policy, spender = trained.policy, trained.spender
    policies = with_baselines(trained, train, valid, seed)
    validated = policies.keys() & {policy.name, DecisionTree.name}
    return Fitted(
        layout=layout,
        policies=policies,
        method=policy.name,
        alpha=policy.goal.alpha,
        alpha_given=options.alpha is not None,
        seed=seed,
        budget_method=None if spender is policy else spender.name,
        validation={name: validation_figures(policies[name], valid) for name in sorted(validated)},
    )
