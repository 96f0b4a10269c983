"""Joining a surrogate's prediction with those of any predictors, by fitted weights."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from afakit._core.problem import Problem
from afakit._core.surrogate import Belief, Surrogate
from afakit._predictors.base import PREDICTORS, Predictor
from afakit._predictors.sampler import PartialRows

PRIOR_ROWS = 30  # validation rows' worth of pull towards equal weights
NEWTON_STEPS = 4


class Stack(nn.Module):
    """A weighted sum of raw outputs: the surrogate's first, and then each member's.

    The weights need not sum to one, which calibrates it. Until they are fitted, the surrogate
    predicts alone.
    """

    weights: Tensor  # (2, 1 + members) with nothing in hand, and with `most_known` features or more
    most_known: Tensor

    def __init__(self, problem: Problem, members: Sequence[str], settings: Any) -> None:
        super().__init__()
        self.problem = problem
        self.members = nn.ModuleDict(
            {name: PREDICTORS[name](problem, settings) for name in members}
        )
        self.register_buffer("weights", torch.eye(1, 1 + len(members)).repeat(2, 1))
        self.register_buffer("most_known", torch.tensor(1.0))

    @property
    def predictors(self) -> list[Predictor]:
        return [member for member in self.members.values() if isinstance(member, Predictor)]

    @property
    def is_surrogate_alone(self) -> bool:
        return bool((self.weights[:, 0] == 1).all() and not self.weights[:, 1:].any())

    def forward(self, belief: Belief) -> Tensor:
        """The prediction."""
        if self.is_surrogate_alone:
            return belief.prediction
        outputs = self._joined(self._outputs(belief), belief.known, self.weights)
        return self.problem.task.from_outputs(outputs, belief.values, belief.known)

    def _outputs(self, belief: Belief) -> Tensor:
        """(cases, 1 + members, outputs)."""
        others = [member(belief.values, belief.known) for member in self.predictors]
        return torch.stack([self.problem.task.to_outputs(belief.prediction), *others], dim=1)

    def _joined(self, outputs: Tensor, known: Tensor, weights: Tensor) -> Tensor:
        """The weights move from their first row to their second as more becomes known."""
        fullness = (known.sum(1, keepdim=True) / self.most_known).clamp_max(1)
        per_case = torch.lerp(weights[0], weights[1], fullness)
        return (per_case[..., None] * outputs).sum(1)

    def fit_weights(self, surrogate: Surrogate, valid: PartialRows, cases: int) -> None:
        """``valid`` holds partial copies of so many ``cases`` that no member was fitted on."""
        values, known, y = valid.values, valid.known, valid.rows.y
        with torch.no_grad():
            batches = valid.with_rest_hidden().x.split(surrogate.cases_per_batch)
            outputs = torch.cat([self._outputs(surrogate.given(batch)) for batch in batches])
        self.most_known = known.sum(1).float().quantile(0.75).clamp_min(1)
        equal = torch.full_like(self.weights, 1 / outputs.shape[1])

        def objective(weights: Tensor) -> Tensor:
            joined = self._joined(outputs, known, weights.view_as(equal))
            pull = (weights - equal.flatten()).square().sum() * PRIOR_ROWS / cases
            return self.problem.task.output_loss(joined, y, values, known).mean() + 0.1 * pull

        weights = equal.flatten()
        for _ in range(NEWTON_STEPS):
            weights = _newton_step(objective, weights)
        self.weights = weights.view_as(equal)


def _newton_step(objective: Callable[[Tensor], Tensor], point: Tensor) -> Tensor:
    """One damped step of Newton's method, on a convex function of a few numbers."""
    gradient = torch.autograd.functional.jacobian(objective, point)
    hessian = torch.autograd.functional.hessian(objective, point)
    step = torch.linalg.solve(hessian, gradient)

    def objective_after(size: float) -> float:
        return float(objective(point - size * step))

    size = min((1, 0.3, 0), key=objective_after)
    if size == 0:
        # Overconfident members have little curvature, so a full step can overshoot by far.
        size = min((0.1, 0.03, 0.01, 0.001, 0), key=objective_after)
    return point - size * step
