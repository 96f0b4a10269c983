"""What a policy may offer the estimators, beyond what every policy does.

A policy offers one by having its members, and need not inherit from it.
"""

from typing import Protocol, runtime_checkable

from torch import Tensor

from afakit._core.evaluator import Trace
from afakit._core.problem import Rows
from afakit.policies._base import Policy


@runtime_checkable
class RefitsForMeanBudget(Protocol):
    """A policy that takes no stop rule, and keeps to a mean spend by being fitted again."""

    def within(self, mean_budget: float, train: Rows, valid: Rows) -> Policy: ...


@runtime_checkable
class ForecastsItsLoss(Protocol):
    """A policy that knows without labels what stopping gives up, so few rows can set its stop."""

    def forecast_loss(self, trace: Trace) -> Tensor:
        """(cases,) the expected loss where the trace ends."""
