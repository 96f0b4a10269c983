"""Boosted trees on partial rows, and the weights that join them with other predictors."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from afakit._core.problem import Problem, Rows
from afakit._predictors.trees import Trees, boosted

PRIOR_ROWS = 30  # validation rows' worth of pull towards equal weights
NEWTON_STEPS = 4


class Stack(nn.Module):
    """A weighted sum of raw outputs. The weights need not sum to one, which calibrates it."""

    weights: Tensor  # (2, members) with nothing in hand, and with `most_known` features or more
    most_known: Tensor

    def __init__(self, problem: Problem, with_trees: bool) -> None:
        super().__init__()
        self.problem = problem
        self.trees = Trees(problem.task) if with_trees else None
        self.register_buffer("weights", torch.empty(0))
        self.register_buffer("most_known", torch.tensor(1.0))

    def fit_trees(self, train: Rows, valid: Rows, rounds: int, copies: float) -> None:
        """In both sets of rows NaN is unknown. ``train`` holds each case about ``copies`` times."""
        assert self.trees is not None
        model = boosted(
            self.problem.task,
            train,
            max_iter=rounds,
            learning_rate=0.12,
            max_bins=32,
            max_features=0.3,
            min_samples_leaf=math.ceil(8 * copies),
            l2_regularization=5 * copies,
        )
        self.trees.adopt(model, train.x)
        self.trees.keep_best_rounds(valid)

    def _joined(self, members: Tensor, known: Tensor, weights: Tensor) -> Tensor:
        """The weights move from their first row to their second as more becomes known."""
        fullness = (known.sum(1, keepdim=True) / self.most_known).clamp_max(1)
        per_case = torch.lerp(weights[0], weights[1], fullness)
        return (per_case[..., None] * members).sum(1)

    def _members(self, others: list[Tensor], values: Tensor, known: Tensor) -> Tensor:
        """(cases, members, outputs): the outputs of the other predictors, then of the trees."""
        members = list(others)
        if self.trees is not None:
            members.append(self.trees(values, known))
        return torch.stack(members, dim=1)

    def forward(self, others: list[Tensor], values: Tensor, known: Tensor) -> Tensor:
        return self._joined(self._members(others, values, known), known, self.weights)

    def fit_weights(self, others: list[Tensor], valid: Rows, cases: int) -> None:
        """``valid`` holds partial copies of ``cases`` rows that no member was fitted on."""
        values = valid.x.nan_to_num()
        known = ~valid.x.isnan()
        members = self._members(others, values, known)
        self.most_known = known.sum(1).float().quantile(0.75).clamp_min(1)
        equal = torch.full((2, members.shape[1]), 1 / members.shape[1])

        def objective(weights: Tensor) -> Tensor:
            outputs = self._joined(members, known, weights.view_as(equal))
            pull = (weights - equal.flatten()).square().sum() * PRIOR_ROWS / cases
            loss = self.problem.task.output_loss(outputs, valid.y, values, known).mean()
            return loss + 0.1 * pull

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
