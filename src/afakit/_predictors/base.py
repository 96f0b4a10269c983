"""What every predictor provides.

To add one, subclass `Predictor` in a module of this folder that has the predictor's name, and
decorate it with `register`. Build its layers from `afakit._training.layers`. With
``method_params={"extra_predictors": [NAME]}`` it joins a ranking policy's stack, and a saved model
holds it by that name.
"""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

from torch import Tensor

from afakit._core.problem import Problem
from afakit._core.registry import Method, Registry
from afakit._predictors.sampler import PartialRows, Sampler


class Predictor(Method, ABC):
    """From values and a mask to the task's raw outputs: logits, or standardised targets.

    ``settings`` are those of the policy that owns it. All that it learns must be in its
    ``state_dict``.
    """

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__()
        self.check_can_handle(problem)
        self.problem = problem
        self.settings = settings

    @abstractmethod
    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        """(cases, outputs), from (cases, features) values that are zero unless known."""

    @abstractmethod
    def fit(self, train: Sampler, valid: PartialRows) -> None:
        """Learn from draws of ``train``. Choose among checkpoints on ``valid``."""

    def predict(self, values: Tensor, known: Tensor) -> Tensor:
        """Class probabilities, standardised targets or completed rows."""
        return self.problem.task.from_outputs(self(values, known), values, known)

    def loss(self, values: Tensor, known: Tensor, y: Tensor) -> Tensor:
        """The task's mean loss."""
        return self.problem.task.output_loss(self(values, known), y, values, known).mean()


PREDICTORS = Registry[Predictor]("predictor", Predictor, ("afakit._predictors.",))
PredictorT = TypeVar("PredictorT", bound=Predictor)


def register(predictor: type[PredictorT]) -> type[PredictorT]:
    PREDICTORS.add(predictor)
    return predictor
