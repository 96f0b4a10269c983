"""A fitted model, as plain data: a schema with its problem, and the routes that serve cases."""

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.environment import Environment, View
from afakit._core.problem import Goal, Problem
from afakit._core.stop import Point
from afakit._core.surrogate import Belief, Surrogate
from afakit._model.decision import Answers, Progress
from afakit._model.guarantee import Guarantee
from afakit._model.routes import Route, Router
from afakit._tables.schema import Schema
from afakit._training.runtime import running_on
from afakit.policies._base import Policy

PROTOCOL = "tree"  # the method that can be followed on paper, and so is validated as a baseline too


@dataclass(frozen=True)
class Model:
    schema: Schema
    own_stop: Router  # where no budget is given
    under_budget: Router  # where one is
    spending: Router  # uses any budget up. It is `under_budget`, unless a stop was asked for
    baselines: Mapping[str, Router]  # by name: "cascade" or "static", "random", and perhaps "tree"
    seed: int
    guarantee: Guarantee | None
    # By name, for the chosen policy and the tree: quality and spend on validation rows.
    validation: Mapping[str, dict[str, Any]]
    curve: tuple[Point, ...]  # stop rules for the policy of `spending`, by rising spend

    @property
    def problem(self) -> Problem:
        return self.schema.problem

    @property
    def policy(self) -> Policy:
        """The one that was chosen."""
        return self.own_stop.policy

    @property
    def goal(self) -> Goal:
        return self.policy.goal

    @property
    def policies(self) -> dict[str, Policy]:
        """Of every route, by name."""
        routers = (self.own_stop, self.under_budget, self.spending, *self.baselines.values())
        return {route.policy.name: route.policy for each in routers for route in each.routes}

    @property
    def surrogate(self) -> Surrogate:
        """The one that says what a purchase would tell: the policy's, or else the baselines'."""
        policy = self.policy
        if policy.needs_surrogate and policy.fixed_surrogate is None:
            return policy.surrogate
        return self.baselines["random"].surrogate

    def running_on(self, device: str) -> AbstractContextManager[torch.Generator]:
        """Every use of the model happens inside this."""
        policies = self.policies.values()
        return running_on(device, self.seed, *policies, *(policy.surrogate for policy in policies))

    def router_for(self, budget: float | None) -> tuple[Router, float]:
        """The routes to follow, and their cap."""
        cap = checked_amount("The budget", budget, may_be_infinite=True)
        return (self.own_stop, self.goal.max_budget) if cap is None else (self.under_budget, cap)

    @torch.no_grad()
    def expected_gain(self, belief: Belief, request: Tensor) -> Tensor:
        """(cases,) the summed utilities of the requested groups, in nats."""
        if belief.model is not self.surrogate:
            belief = self.surrogate.given(belief.values.where(belief.known, math.nan))
        return (belief.utilities * request).sum(1)

    @torch.no_grad()
    def predict(self, x: Tensor) -> Tensor:
        """What the policy would predict, had it bought all that is not NaN."""
        problem = self.problem
        # Rounding depends on a row's place in its batch. Sorted, the order given cannot matter.
        distinct, place = x.nan_to_num(math.inf, math.inf).unique(dim=0, return_inverse=True)
        x = distinct.where(distinct.isfinite(), math.nan)
        paid = problem.any_in_group(~x.isnan()) & ~problem.is_free
        predictions = torch.zeros(len(x), problem.task.n_outputs)
        for route, rows in self._rows_by_route(Environment(problem, x, paid=paid).view):
            surrogate = route.policy.surrogate
            for cases in rows.split(surrogate.cases_per_batch):
                view = Environment(problem, x[cases], None, self.goal.max_budget, paid[cases]).view
                predictions[cases] = route.predict(surrogate.start(len(cases)).seeing(view), view)
        return predictions[place]

    def answers(self, x: Tensor, cells: pd.DataFrame | None = None) -> Answers:
        """From `predict`. No policy chose these values, so they count as an unfinished case's."""
        asked = self.problem.any_in_group(~x.isnan())
        progress = Progress.of(self.problem, asked, x, None, torch.zeros(len(x), dtype=torch.bool))
        return self.own_stop.decision.answers(self.schema, self.predict(x), progress, cells)

    def _rows_by_route(self, view: View) -> Iterator[tuple[Route, Tensor]]:
        """Each row's number goes to the first route whose predictor is sound on it."""
        left = torch.ones_like(view.spent, dtype=torch.bool)
        for router in (self.own_stop, self.spending, self.baselines["random"]):
            for route, can_serve in router.offers(view):
                rows = left & can_serve & route.policy.can_predict(view)
                if rows.any():
                    yield route, rows.nonzero()[:, 0]
                left &= ~rows


def checked_amount(name: str, value: Any, *, may_be_infinite: bool = False) -> float | None:
    if value is None:
        return None
    if not hasattr(value, "__float__") or isinstance(value, str) or np.size(value) != 1:
        raise ValueError(f"{name} must be a number or None, not {value!r}.")
    amount = float(np.asarray(value).item())
    if not amount >= 0 or (amount == math.inf and not may_be_infinite):
        finite = "" if may_be_infinite else "finite and "
        raise ValueError(f"{name} must be {finite}zero or more, not {value}.")
    return amount
