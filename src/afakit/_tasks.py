"""What is predicted. A task owns its loss, its metrics and its shaping potential.

A prediction is a (cases, outputs) tensor: class probabilities, the standardised target in one
column, or the completed row.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import torch
from torch import Tensor

TINY = 1e-12
# The cross-entropy is capped here, so that one confident mistake cannot decide a comparison.
SMALLEST_PROBABILITY = 1e-6


class Opinion(Protocol):
    """What a task needs from a surrogate's belief."""

    @property
    def known(self) -> Tensor: ...
    @property
    def prediction(self) -> Tensor: ...
    @property
    def target_variance(self) -> Tensor: ...
    def log_density(self, x: Tensor) -> Tensor: ...


class Task(ABC):
    name: ClassVar[str]
    supervised: ClassVar[bool] = True

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @property
    @abstractmethod
    def headline(self) -> str:
        """The metric that figures show."""

    @abstractmethod
    def loss(self, prediction: Tensor, y: Tensor) -> Tensor:
        """The loss of eq. 1, per case."""

    @abstractmethod
    def potential(self, belief: Opinion, y: Tensor) -> Tensor:
        """The potential whose differences are the intermediate rewards (eq. A.1)."""

    @abstractmethod
    def tallies(
        self, prediction: Tensor, y: Tensor, known: Tensor, cutoff: float
    ) -> dict[str, Tensor]:
        """Per metric, (cases, 2) numerators and denominators, whose sums give the metric."""

    def cutoff(self, prediction: Tensor, y: Tensor) -> float:
        """The decision threshold that these rows favour, for tasks that have one."""
        return 0.5

    def risk(self, prediction: Tensor, belief: Opinion) -> Tensor:
        """How wrong the prediction expects to be. Stopping rules read it."""
        return belief.target_variance

    def from_outputs(self, outputs: Tensor, values: Tensor, known: Tensor) -> Tensor:
        """Turn a network's raw outputs into a prediction."""
        return outputs

    def to_outputs(self, prediction: Tensor) -> Tensor:
        """The inverse of `from_outputs`."""
        return prediction

    def output_loss(self, outputs: Tensor, y: Tensor, values: Tensor, known: Tensor) -> Tensor:
        """`loss` from raw outputs, for gradient descent."""
        return self.loss(self.from_outputs(outputs, values, known), y)


def _tally(numerator: Tensor, denominator: Tensor | None = None) -> Tensor:
    below = torch.ones_like(numerator) if denominator is None else denominator
    return torch.stack([numerator.float(), below.float()], dim=1)


def entropy(probabilities: Tensor) -> Tensor:
    """In nats, over the last axis."""
    return -(probabilities * probabilities.clamp_min(TINY).log()).sum(-1)


@dataclass(frozen=True)
class Classification(Task):
    classes: tuple[str, ...]
    class_weight: tuple[float, ...] | None = None
    name: ClassVar[str] = "classification"

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @property
    def headline(self) -> str:
        return "f1" if self.class_weight and self.n_outputs == 2 else "accuracy"

    def weights(self) -> Tensor:
        return torch.tensor(self.class_weight or (1.0,) * self.n_outputs)

    def prior(self, y: Tensor) -> Tensor:
        """P(y), tilted by the class weights so that posteriors minimise the weighted loss."""
        counts = (torch.bincount(y, minlength=self.n_outputs) + 0.5) * self.weights()
        return counts / counts.sum()

    def loss(self, prediction: Tensor, y: Tensor) -> Tensor:
        truth = prediction.gather(1, y[:, None])[:, 0]
        return -truth.clamp_min(SMALLEST_PROBABILITY).log() * self.weights()[y]

    def output_loss(self, outputs: Tensor, y: Tensor, values: Tensor, known: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(outputs, y, self.weights(), reduction="none")

    def potential(self, belief: Opinion, y: Tensor) -> Tensor:
        """-H(y | x_o), which gives eq. 3."""
        return -entropy(belief.prediction)

    def risk(self, prediction: Tensor, belief: Opinion) -> Tensor:
        return 1 - prediction.amax(1)

    def from_outputs(self, outputs: Tensor, values: Tensor, known: Tensor) -> Tensor:
        return outputs.softmax(1)

    def to_outputs(self, prediction: Tensor) -> Tensor:
        return prediction.clamp_min(SMALLEST_PROBABILITY).log()

    def cutoff(self, prediction: Tensor, y: Tensor) -> float:
        if self.headline != "f1":
            return 0.5
        score, order = prediction[:, 1].sort(descending=True)
        positive = y[order] == 1
        f1 = 2 * positive.cumsum(0) / (torch.arange(1, len(y) + 1) + positive.sum())
        below = torch.cat([score[1:], score.new_full((1,), -1.0)])
        # A threshold cannot fall between equal scores.
        best = f1.masked_fill(score - below < 1e-6, -1).argmax()
        return float((score[best] + below[best]) / 2)

    def labels(self, prediction: Tensor, cutoff: float) -> Tensor:
        return (prediction[:, 1] > cutoff).long() if self.n_outputs == 2 else prediction.argmax(1)

    def tallies(
        self, prediction: Tensor, y: Tensor, known: Tensor, cutoff: float
    ) -> dict[str, Tensor]:
        labels = self.labels(prediction, cutoff)
        tallies = {"accuracy": _tally(labels == y)}
        if self.n_outputs == 2:
            tallies["f1"] = _tally(2 * labels * y, labels + y)
        return tallies


@dataclass(frozen=True)
class Regression(Task):
    """Models see (y - centre) / scale. The RMSE is in the target's own unit."""

    centre: float = 0.0
    scale: float = 1.0
    name: ClassVar[str] = "regression"

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def headline(self) -> str:
        return "rmse"

    def loss(self, prediction: Tensor, y: Tensor) -> Tensor:
        return (prediction[:, 0] - y).square()

    def potential(self, belief: Opinion, y: Tensor) -> Tensor:
        """-H(y | x_o) of a Gaussian with the belief's variance, which gives eq. 3."""
        return -0.5 * (2 * math.pi * math.e * belief.target_variance.clamp_min(1e-6)).log()

    def tallies(
        self, prediction: Tensor, y: Tensor, known: Tensor, cutoff: float
    ) -> dict[str, Tensor]:
        return {"rmse": _tally(self.loss(prediction, y) * self.scale**2)}


@dataclass(frozen=True)
class Reconstruction(Task):
    """Active instance recognition: the target is the row itself."""

    n_features: int
    name: ClassVar[str] = "reconstruction"
    supervised: ClassVar[bool] = False

    @property
    def n_outputs(self) -> int:
        return self.n_features

    @property
    def headline(self) -> str:
        return "rmse"

    def loss(self, prediction: Tensor, y: Tensor) -> Tensor:
        return ((prediction - y.nan_to_num()).square() * ~y.isnan()).sum(1)

    def potential(self, belief: Opinion, y: Tensor) -> Tensor:
        """log p(x_u | x_o) / |u|, which gives eq. 10. It is zero once u is empty."""
        hidden = (~belief.known & ~y.isnan()).sum(1)
        return belief.log_density(y) * (hidden > 0) / hidden.clamp_min(1)

    def from_outputs(self, outputs: Tensor, values: Tensor, known: Tensor) -> Tensor:
        return torch.where(known, values, outputs)

    def tallies(
        self, prediction: Tensor, y: Tensor, known: Tensor, cutoff: float
    ) -> dict[str, Tensor]:
        return {"rmse": _tally(self.loss(prediction, y), (~known & ~y.isnan()).sum(1))}


TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Classification, Regression, Reconstruction)
}
