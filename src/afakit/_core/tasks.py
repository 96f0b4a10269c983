"""What is predicted. A task owns its loss and its shaping potential.

A prediction is a (cases, outputs) tensor: class probabilities, a column for each standardised
target, or the completed row. Metrics are in `afakit._stats.metrics`, which training never imports.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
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

    @abstractmethod
    def loss(self, prediction: Tensor, y: Tensor) -> Tensor:
        """The loss of eq. 1, per case."""

    @abstractmethod
    def potential(self, belief: Opinion, y: Tensor) -> Tensor:
        """The potential whose differences are the intermediate rewards (eq. A.1)."""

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


def entropy(probabilities: Tensor) -> Tensor:
    """In nats, over the last axis."""
    return -(probabilities * probabilities.clamp_min(TINY).log()).sum(-1)


@dataclass(frozen=True)
class Classification(Task):
    classes: tuple[str, ...]
    class_weight: tuple[float, ...] | None = None
    # What a mistake on each true class costs. The class weights are then in proportion to these.
    error_costs: tuple[float, ...] | None = None
    name: ClassVar[str] = "classification"

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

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


@dataclass(frozen=True)
class Regression(Task):
    """Models see (y - centre) / scale. The RMSE is in the target's own unit.

    With several targets both are tuples, y is (cases, targets), and the losses add up.
    """

    centre: float | tuple[float, ...] = 0.0
    scale: float | tuple[float, ...] = 1.0
    # A target with a long tail is first taken as asinh(y / knee), which is a logarithm above its
    # knee. A knee of 0 leaves that target as it is, and the tuple is empty if all are.
    knees: tuple[float, ...] = ()
    name: ClassVar[str] = "regression"

    @property
    def n_outputs(self) -> int:
        return len(self.centre) if isinstance(self.centre, tuple) else 1

    def standardised(self, targets: np.ndarray) -> np.ndarray:
        if self.knees:
            knees = np.array(self.knees)
            targets = np.where(knees, np.arcsinh(targets / np.where(knees, knees, 1)), targets)
        return (targets - np.array(self.centre)) / np.array(self.scale)

    def in_own_units(self, standardised: np.ndarray) -> np.ndarray:
        """The inverse of `standardised`."""
        values = standardised * np.array(self.scale) + np.array(self.centre)
        if not self.knees:
            return values
        knees = np.array(self.knees)
        return np.where(knees, knees * np.sinh(np.where(knees, values, 0)), values)

    def loss(self, prediction: Tensor, y: Tensor) -> Tensor:
        return self.squared_errors(prediction, y).sum(1)

    def squared_errors(self, prediction: Tensor, y: Tensor) -> Tensor:
        """(cases, targets)."""
        return (prediction - y.reshape(len(y), self.n_outputs)).square()

    def potential(self, belief: Opinion, y: Tensor) -> Tensor:
        """-H(y | x_o) of a Gaussian with the belief's variance, which gives eq. 3."""
        return -0.5 * (2 * math.pi * math.e * belief.target_variance.clamp_min(1e-6)).log()


@dataclass(frozen=True)
class Reconstruction(Task):
    """Active instance recognition: the target is the row itself."""

    n_features: int
    name: ClassVar[str] = "reconstruction"
    supervised: ClassVar[bool] = False

    @property
    def n_outputs(self) -> int:
        return self.n_features

    def loss(self, prediction: Tensor, y: Tensor) -> Tensor:
        return ((prediction - y.nan_to_num()).square() * ~y.isnan()).sum(1)

    def potential(self, belief: Opinion, y: Tensor) -> Tensor:
        """log p(x_u | x_o) / |u|, which gives eq. 10. It is zero once u is empty."""
        hidden = (~belief.known & ~y.isnan()).sum(1)
        return belief.log_density(y) * (hidden > 0) / hidden.clamp_min(1)

    def from_outputs(self, outputs: Tensor, values: Tensor, known: Tensor) -> Tensor:
        return torch.where(known, values, outputs)


def n_classes(task: Task) -> int:
    """A task without classes counts as one."""
    return task.n_outputs if isinstance(task, Classification) else 1


def has_several_targets(task: Task) -> bool:
    return isinstance(task, Regression) and task.n_outputs > 1


def check_one_target(task: Task, method: str) -> None:
    if has_several_targets(task):
        raise ValueError(f"{method} does not handle several targets. The default settings do.")


TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Classification, Regression, Reconstruction)
}
