"""Baselines that, like GENEX, must ask for everything in one round, and predict as it does."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor

from afakit._core.budgeting import affordable_prefix
from afakit._core.environment import Environment, View
from afakit._core.evaluator import Decision
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._predictors.network import NetworkSettings
from afakit._training import randomness
from afakit.policies._base import Policy, register
from afakit.policies._papers.genex_buckets import Buckets
from afakit.policies._papers.genex_classifier import (
    BatchClassifier,
    Bucket,
    BucketClassifiers,
    BucketRows,
    Cases,
    PredictorSettings,
    Situations,
    pretrain,
    starts_of,
)
from afakit.policies._static import StaticOrder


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


@register
class RandomBatch(OneBatch):
    """Each case gets its own. GENEX's shared classifier, made for random subsets, predicts."""

    name = "random_batch"
    label = "Random batch"
    settings_type = NetworkSettings
    settings: NetworkSettings
    needs_surrogate = False

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.classifier = BatchClassifier(problem, self.settings)

    def scores(self, cases: int) -> Tensor:
        return randomness.rand(cases, self.problem.n_groups)

    def predict(self, belief: Belief, view: View) -> Tensor:
        return self.classifier.predict(belief.values, belief.known)

    def describe(self) -> dict[str, str]:
        return {"predictor": "network"}

    def fit(self, train: Rows, valid: Rows) -> None:
        pretrain(self.classifier, train, valid, self.goal.max_budget)


class FixedBatchSettings(PredictorSettings):
    # Training rows over which the surrogate's utilities are averaged.
    order_rows: PositiveInt = 2000


@register
class FixedBatch(OneBatch):
    """The head of the static order, with one bucket for each start.

    So it differs from GENEX only in what the two buy and generate.
    """

    name = "fixed_batch"
    label = "Best fixed batch"
    settings_type = FixedBatchSettings
    settings: FixedBatchSettings
    priority: Tensor  # (groups,); the highest are bought

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.buckets = Buckets("single", bits=0)
        self.predictor = BucketClassifiers(problem, self.settings)
        self.register_buffer("priority", torch.zeros(problem.n_groups))

    def scores(self, cases: int) -> Tensor:
        return self.priority.expand(cases, -1)

    def predict(self, belief: Belief, view: View) -> Tensor:
        start = self.problem.per_feature(view.free)
        return self.predictor(belief, self.buckets(belief.values, belief.known, start))

    def describe(self) -> dict[str, str]:
        return {"predictor": "network per bucket"}

    def fit(self, train: Rows, valid: Rows) -> None:
        self.priority = self._static_priority(train, valid)
        self.predictor.pretrain(train, valid, self.goal.max_budget)
        self.buckets.fit(train.x, self.problem.per_feature(starts_of(self.problem, train)))
        sides = [Cases.of(self.problem, rows) for rows in (train, valid)]
        buckets = []
        for start in self.buckets.starts:
            own_train, own_valid = (
                BucketRows(replace(cases, start=start), torch.ones(len(cases), dtype=torch.bool))
                for cases in sides
            )
            situations = self._situations(start)
            buckets.append(Bucket(self.predictor.shared, situations, own_train, own_valid))
        self.predictor.tune(buckets)

    def _static_priority(self, train: Rows, valid: Rows) -> Tensor:
        order_only = StaticOrder.make_settings(
            {"network_steps": 0, "order_rows": self.settings.order_rows}
        )
        static = StaticOrder(self.problem, self.goal, self.surrogate, order_only)
        static.fit(train, valid)
        return static.priority

    def _situations(self, start: Tensor) -> Situations:
        """The batch that each of the goal's budgets buys after this start."""
        problem = self.problem
        budgets = torch.tensor(
            sorted({*self.goal.budgets, self.goal.max_budget}), dtype=torch.float64
        )
        starts = start.expand(len(budgets), -1)
        blank_rows = torch.zeros(starts.shape)
        view = Environment(problem, blank_rows, problem.any_in_group(starts), budgets).view
        return Situations(problem.per_feature(self.batch(view)))
