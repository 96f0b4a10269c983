"""A random batch for each case. GENEX's shared classifier, made for random subsets, predicts."""

from typing import Any

from torch import Tensor

from afakit._core import randomness
from afakit._core.environment import View
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._predictors.masked_network import NetworkSettings
from afakit.policies._base import register
from afakit.policies._genex.classifier import BatchClassifier
from afakit.policies._genex.predictor import pretrain
from afakit.policies._one_batch import OneBatch


@register
class RandomBatch(OneBatch):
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
        return self.classifier(view.values, view.known).softmax(1)

    def describe(self) -> dict[str, str]:
        return {"predictor": "network"}

    def fit(self, train: Rows, valid: Rows) -> None:
        pretrain(self.classifier, train, valid, self.goal.max_budget)
