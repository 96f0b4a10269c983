"""Seeding, devices and gradient descent, shared by every model."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class DivergedError(FloatingPointError):
    """A loss or a prediction is NaN or infinite."""


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix torch's random numbers inside the block, and leave the caller's as they were."""
    device = torch.get_default_device()
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        yield


@contextmanager
def running_on(device: str, seed: int) -> Iterator[None]:
    """Create every tensor of the block on ``device``, from seeded random numbers."""
    # Torch's device mode slows every call, so the CPU goes without it.
    with nullcontext() if device == "cpu" else torch.device(device), seeded(seed):
        yield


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


def mlp(
    sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU, *, silent: bool = False
) -> nn.Sequential:
    """A perceptron with a linear last layer, which starts at zero if ``silent``."""
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(sizes):
        layers += [last := nn.Linear(before, after), activation()]
    if silent:
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    return nn.Sequential(*layers[:-1])


class Descent:
    """AdamW with clipped gradients. It refuses a gradient that is not finite."""

    def __init__(
        self, what: str, parameters: Iterable[nn.Parameter], rate: float, weight_decay: float = 0
    ) -> None:
        self._what, self._full_rate, self._weight_decay = what, rate, weight_decay
        self.rate = rate
        # Torch's optimiser classes import its compiler, which takes longer than a small job trains.
        self._states: list[tuple[Tensor, ...]] = [
            (p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros((), dtype=torch.float32))
            for p in parameters
            if p.requires_grad
        ]

    def anneal(self, progress: float) -> None:
        """Follow a cosine from the full rate at progress 0 to a twentieth at 1."""
        report_progress(self._what, progress)
        self.rate = self._full_rate * (0.05 + 0.475 * (1 + math.cos(math.pi * min(progress, 1))))

    def step(self, loss: Tensor) -> None:
        for state in self._states:
            state[0].grad = None
        require_finite(loss, f"The training loss of {self._what}").backward()
        moved = [(*state, state[0].grad) for state in self._states if state[0].grad is not None]
        parameters, means, squares, counts, gradients = map(list, zip(*moved, strict=True))
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        require_finite(norm, f"The gradient of {self._what}")
        with torch.no_grad():
            adamw(
                parameters,
                gradients,
                means,
                squares,
                [],
                counts,
                fused=True,
                grad_scale=norm.clamp_min(1).float(),  # which clips the norm at 1
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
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
        if better := loss < self.loss:
            self.loss, self._state = loss, copy.deepcopy(self._module.state_dict())
        return better

    def restore(self) -> None:
        load_state(self._module, self._state)


def load_state(module: nn.Module, state: dict[str, Tensor]) -> None:
    """`load_state_dict`, for modules whose buffers take their size from the data."""
    for name, _ in list(module.named_buffers()):
        if name in state:
            owner, _, attribute = name.rpartition(".")
            setattr(module.get_submodule(owner), attribute, state[name])
    module.load_state_dict(state)


def minimise(
    module: nn.Module,
    batch_loss: Callable[[], Tensor],
    validation_loss: Callable[[], Tensor],
    *,
    steps: int,
    rate: float,
    weight_decay: float = 0,
    checks: int = 10,
) -> None:
    """Descend for ``steps`` batches, and keep the best of ``checks`` validated checkpoints."""
    descent = Descent(type(module).__name__, module.parameters(), rate, weight_decay)
    best = BestCheckpoint(module)
    # Checks are denser early on, where small tables start to overfit.
    due = {math.ceil(steps * (check / checks) ** 2) for check in range(1, checks + 1)}
    for step in range(steps + 1):
        if step:
            module.train()
            descent.anneal(step / steps)
            descent.step(batch_loss())
        if step in due:
            module.eval()
            with torch.no_grad(), seeded(0):  # the same masks and noise at every check
                best.offer(float(validation_loss()))
    best.restore()


def random_subsets(cases: int, size: int, most: int | None = None) -> Tensor:
    """(cases, size) masks. Each has a uniform count from 0 to ``most``, in uniform places."""
    counts = torch.randint(min(size, size if most is None else most) + 1, (cases, 1))
    return torch.rand(cases, size).argsort(1) < counts


def mostly_small_subsets(cases: int, size: int) -> Tensor:
    """Like `random_subsets`, but half of the counts are log-uniform: policies hold few features."""
    level = torch.rand(cases, 1)
    counts = torch.where(torch.rand(cases, 1) < 0.5, (size + 2) ** level - 1, (size + 1) * level)
    return torch.rand(cases, size).argsort(1) < counts.long()
