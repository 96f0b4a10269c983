"""Random numbers that belong to one computation, so that threads cannot change each other's.

afakit draws through the functions here, which are torch's own with the generator of the
enclosing `seeded` block.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)
_holds_global_generator: ContextVar[bool] = ContextVar("holds_global_generator", default=False)
_global_generator_lock = threading.RLock()


def generator() -> torch.Generator | None:
    """The generator of the enclosing `seeded` block. None stands for torch's global one."""
    return _generator.get()


def default_device() -> torch.device:
    """Where new tensors go. Before torch 2.8, `torch.get_default_device` can be wrong."""
    return torch.empty(0).device


def _is_built_in(method: object) -> bool:
    method_type = method if isinstance(method, type) else type(method)
    return method_type.__module__.startswith("afakit.")


@contextmanager
def _borrowed_global_generator(device: torch.device) -> Iterator[torch.Generator]:
    """Torch's own generator, for one thread at a time. It is left as it was found."""
    on_gpu = device.type == "cuda"
    borrowed = torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
    with _global_generator_lock:
        state = borrowed.get_state()
        token = _holds_global_generator.set(True)
        try:
            yield borrowed
        finally:
            _holds_global_generator.reset(token)
            borrowed.set_state(state)


@contextmanager
def seeded(seed: int, *methods: object) -> Iterator[torch.Generator]:
    """Fix the random numbers inside the block, and leave the caller's as they were.

    ``methods`` are the policies and surrogates that the block runs, or their classes. One from
    outside afakit calls torch directly, so for it the global generator has to be seeded.
    """
    device = default_device()
    with ExitStack() as stack:
        if _holds_global_generator.get() or not all(map(_is_built_in, methods)):
            source = stack.enter_context(_borrowed_global_generator(device))
        else:
            source = torch.Generator(device)
        source.manual_seed(seed)
        stack.callback(_generator.reset, _generator.set(source))
        yield source


def rand(*shape: int) -> Tensor:
    return torch.rand(shape, generator=generator())


def randn(*shape: int) -> Tensor:
    return torch.randn(shape, generator=generator())


def rand_like(template: Tensor) -> Tensor:
    return torch.empty_like(template).uniform_(generator=generator())


def randn_like(template: Tensor) -> Tensor:
    return torch.empty_like(template).normal_(generator=generator())


def exponential_like(template: Tensor) -> Tensor:
    return torch.empty_like(template).exponential_(generator=generator())


def gamma(concentration: Tensor) -> Tensor:
    """Draws of rate 1. `torch.distributions.Gamma` does the same, but takes no generator."""
    drawn = torch._standard_gamma(concentration, generator=generator())
    return drawn.clamp_min(torch.finfo(drawn.dtype).tiny)


def randint(high: int, shape: Sequence[int]) -> Tensor:
    return torch.randint(high, shape, generator=generator())


def randperm(count: int) -> Tensor:
    return torch.randperm(count, generator=generator())


def multinomial(weights: Tensor, count: int, replacement: bool = False) -> Tensor:
    return torch.multinomial(weights, count, replacement, generator=generator())
