"""Muon (Jordan et al. 2024), which trains a small network in far fewer steps than Adam does."""

from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor

MOMENTUM = 0.9
ITERATIONS = 3
REUSES = 6
QUINTIC = (3.4445, -4.775, 2.0315)  # takes every singular value towards 1


def whitener(matrix: Tensor) -> Tensor:
    """The left factor that makes the rows roughly orthonormal, by Newton-Schulz iteration."""
    linear, cubic, quintic = QUINTIC
    gram = matrix @ matrix.T
    size = gram.trace().clamp_min(1e-24)
    gram /= size
    factors = []
    while True:
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal().add_(linear)
        factors.append(factor)
        if len(factors) == ITERATIONS:
            return reduce(torch.matmul, factors) / size.sqrt()
        gram = factor @ gram @ factor


class Muon:
    """For weight matrices. Each step follows the whitened momentum of the gradient.

    The momentum changes slowly, so one whitener serves a few steps, which all have the same length.
    """

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        self._momenta = [(matrix, torch.zeros_like(matrix)) for matrix in matrices]
        self._whiteners: dict[int, tuple[Tensor, float]] = {}
        self._steps = 0

    @torch.no_grad()
    def step(self, learning_rate: float, decay: float) -> None:
        """It uses up the gradients. ``decay`` is the share that each weight loses."""
        for number, (matrix, momentum) in enumerate(self._momenta):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            ahead = matrix.grad.lerp_(momentum, MOMENTUM)
            matrix.grad = None
            if matrix.shape[0] > matrix.shape[1]:
                matrix, ahead = matrix.T, ahead.T
            is_due = self._steps % REUSES == 0
            factor, length = (whitener(ahead), 0.0) if is_due else self._whiteners[number]
            direction = factor @ ahead
            norm = max(float(direction.norm()), 1e-12)
            if is_due:
                self._whiteners[number] = factor, (length := norm)
            matrix.mul_(1 - decay).sub_(direction, alpha=learning_rate * length / norm)
        self._steps += 1
