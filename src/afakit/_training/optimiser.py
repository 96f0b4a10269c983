"""Gradient descent, checkpoints and progress, shared by every model."""

import copy
import math
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from afakit._training.randomness import seeded


class DivergedError(FloatingPointError):
    """A loss or a prediction is NaN or infinite."""


# Whoever shows progress sets this to a function of what is being trained, and the share done.
on_progress: ContextVar[Callable[[str, float], None] | None] = ContextVar("progress", default=None)


def report_progress(what: str, share: float) -> None:
    if listener := on_progress.get():
        listener(what, share)


def require_finite(values: Tensor, what: str) -> Tensor:
    if not values.isfinite().all():
        raise DivergedError(
            f"{what} is NaN or infinite. Lower the learning rate, or look for extreme values "
            "in the data."
        )
    return values


class _AdamState(NamedTuple):
    parameter: Tensor
    mean: Tensor  # of the gradient
    square: Tensor  # the mean of its square
    steps: Tensor


class Optimizer:
    """AdamW with the gradient's norm clipped at 1. It refuses a gradient that is not finite."""

    def __init__(
        self,
        what: str,
        parameters: Iterable[nn.Parameter],
        learning_rate: float,
        weight_decay: float = 0,
    ) -> None:
        self._what = what
        self._weight_decay = weight_decay
        self._full_learning_rate = learning_rate
        self.learning_rate = learning_rate
        # Torch's optimiser classes import its compiler, which takes longer than a small job trains.
        self._states = [
            _AdamState(p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(()))
            for p in parameters
            if p.requires_grad
        ]

    def anneal(self, progress: float) -> None:
        """Follow a cosine from the full learning rate at progress 0 to a twentieth at 1."""
        report_progress(self._what, progress)
        share = 0.05 + 0.475 * (1 + math.cos(math.pi * min(progress, 1)))
        self.learning_rate = self._full_learning_rate * share

    def step(self, loss: Tensor) -> None:
        for state in self._states:
            state.parameter.grad = None
        require_finite(loss, f"The training loss of {self._what}")
        loss.backward()
        states = [state for state in self._states if state.parameter.grad is not None]
        gradients = [cast(Tensor, state.parameter.grad) for state in states]
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        require_finite(norm, f"The gradient of {self._what}")
        with torch.no_grad():
            adamw(
                params=[state.parameter for state in states],
                grads=gradients,
                exp_avgs=[state.mean for state in states],
                exp_avg_sqs=[state.square for state in states],
                max_exp_avg_sqs=[],
                state_steps=[state.steps for state in states],
                fused=True,
                grad_scale=norm.clamp_min(1).float(),  # which clips the norm
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )


class BestCheckpoint:
    """Remembers the state of a module with the lowest validation loss."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._state: dict[str, Tensor] = {}
        self.loss = math.inf

    def offer(self, loss: float) -> bool:
        require_finite(torch.tensor(loss), f"The validation loss of {type(self._module).__name__}")
        better = loss < self.loss
        if better:
            self.loss = loss
            self._state = copy.deepcopy(self._module.state_dict())
        return better

    def restore(self) -> None:
        load_state(self._module, self._state)


def load_state(module: nn.Module, state: dict[str, Tensor]) -> None:
    """`load_state_dict`, for modules whose buffers take their size from the data."""
    for path, owner in module.named_modules():
        for attribute in list(owner._buffers):  # with those that are None so far
            name = f"{path}.{attribute}".lstrip(".")
            if name in state:
                setattr(owner, attribute, state[name])
    module.load_state_dict(state)


def minimise(
    module: nn.Module,
    batch_loss: Callable[[], Tensor],
    validation_loss: Callable[[], Tensor],
    *,
    steps: int,
    learning_rate: float,
    weight_decay: float = 0,
    checks: int = 10,
) -> list[dict[str, float]]:
    """Descend for ``steps`` batches, and keep the best of ``checks`` validated checkpoints.

    Returns the learning curve: the steps and the validation loss at each check.
    """
    optimizer = Optimizer(type(module).__name__, module.parameters(), learning_rate, weight_decay)
    best = BestCheckpoint(module)
    # Checks are denser early on, where small tables start to overfit.
    due = {math.ceil(steps * (check / checks) ** 2) for check in range(1, checks + 1)}
    curve: list[dict[str, float]] = []
    for step in range(steps + 1):
        if step:
            module.train()
            optimizer.anneal(step / steps)
            optimizer.step(batch_loss())
        if step in due:
            module.eval()
            with torch.no_grad(), seeded(0):  # the same masks and noise at every check
                loss = float(validation_loss())
            best.offer(loss)
            curve.append({"steps": step, "validation_loss": loss})
    best.restore()
    return curve
