"""A model reads every prediction through one calibration, that of its chosen policy."""

import numpy as np
from torch import Tensor

from afakit._core.environment import View
from afakit._core.evaluator import Decision
from afakit._core.problem import Rows
from afakit._core.surrogate import Belief
from afakit._core.tasks import Classification
from afakit._model.decision import Calibration
from afakit._tables.schema import Schema
from afakit.policies._base import Policy


class Recalibrated(Policy):
    """Another policy, whose predictions are restated so that they keep its own calibration."""

    def __init__(self, policy: Policy, own: Schema, read_through: Calibration) -> None:
        super().__init__(policy.problem, policy.goal, policy.surrogate)
        self.policy = policy
        self._own = own
        self._read_through = read_through

    def fit(self, train: Rows, valid: Rows) -> None:
        raise TypeError("Its policy is fitted already.")

    def decide(self, belief: Belief, view: View) -> Decision:
        decision = self.policy.decide(belief, view)
        return decision._replace(prediction=self._restated(decision.prediction))

    def predict(self, belief: Belief, view: View) -> Tensor:
        return self._restated(self.policy.predict(belief, view))

    def _restated(self, prediction: Tensor) -> Tensor:
        if self._own.classes is None:
            shifts = np.subtract(self._own.calibration.shifts, self._read_through.shifts)
            return prediction + prediction.new_tensor(shifts)
        # The layout divides by the error costs and then softens, so both are undone here.
        wanted = self._own.class_probabilities(prediction)
        shares = self._read_through.class_shares
        sharpened = Calibration(1 / self._read_through.sharpness, shares).softened(wanted)
        assert isinstance(self.problem.task, Classification)
        tilted = sharpened * np.array(self.problem.task.error_costs or 1.0)
        return prediction.new_tensor(tilted / tilted.sum(1, keepdims=True))
