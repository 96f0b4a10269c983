"""Who answers a case: the first of a few routes that can serve it.

Only in models of format 2 does a router have two routes: a tree, and its backup.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor

from afakit._core.environment import View
from afakit._core.evaluator import Decision, decide_or_stop
from afakit._core.problem import Problem
from afakit._core.stop import NO_STOP, StopRule
from afakit._core.surrogate import Belief, Surrogate
from afakit._model.decision import Calibration, DecisionRule
from afakit.policies._base import Policy


@dataclass(frozen=True)
class Route:
    policy: Policy  # what to buy, and what to predict
    stop: StopRule = NO_STOP
    calibration: Calibration = field(default_factory=Calibration)

    def decide(self, belief: Belief, view: View) -> Decision:
        decision = decide_or_stop(self.policy, self.stop, belief, view)
        calibrated = self.calibration(view.problem.task, decision.prediction.float())
        return decision._replace(prediction=calibrated)

    def predict(self, belief: Belief, view: View) -> Tensor:
        return self.calibration(view.problem.task, self.policy.predict(belief, view).float())


@dataclass(frozen=True)
class Router:
    """Routes in order of preference, which the evaluator replays like one policy.

    The decision rule belongs to them all, since a guarantee is about every case, whoever serves it.
    """

    routes: tuple[Route, ...]
    decision: DecisionRule = field(default_factory=DecisionRule)
    stop_rule: ClassVar[StopRule] = NO_STOP  # each route has its own

    @property
    def policy(self) -> Policy:
        """The preferred one."""
        return self.routes[0].policy

    @property
    def problem(self) -> Problem:
        return self.policy.problem

    @property
    def surrogate(self) -> Surrogate:
        """Whose belief is kept from step to step. A tree before its backup reads none."""
        return self.routes[-1].policy.surrogate

    def offers(self, view: View) -> Iterator[tuple[Route, Tensor]]:
        """Each route, with the (cases,) that it can serve. The last serves all."""
        *preferred, last = self.routes
        for route in preferred:
            yield route, route.policy.can_serve(view)
        yield last, torch.ones_like(view.spent, dtype=torch.bool)

    def _assigned(self, view: View) -> Iterator[tuple[Route, Tensor]]:
        """The first route, and each later one that takes a case, with its (cases, 1)."""
        left = torch.ones_like(view.spent, dtype=torch.bool)
        for route, can_serve in self.offers(view):
            yield route, (left & can_serve)[:, None]
            left &= ~can_serve
            if not left.any():
                return

    def decide(self, belief: Belief, view: View) -> Decision:
        (first, _), *others = self._assigned(view)
        decision = first.decide(belief, view)
        for route, cases in others:
            other = route.decide(belief, view)
            decision = Decision(
                torch.where(cases, other.request, decision.request),
                torch.where(cases, other.prediction, decision.prediction),
            )
        return decision

    def predict(self, belief: Belief, view: View) -> Tensor:
        (first, _), *others = self._assigned(view)
        prediction = first.predict(belief, view)
        for route, cases in others:
            prediction = torch.where(cases, route.predict(belief, view), prediction)
        return prediction
