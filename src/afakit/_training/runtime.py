"""Shielding a computation from whatever state the caller has put torch in."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from afakit._training.randomness import default_device, seeded


class _SinglePrecision:
    """Torch has one default dtype for all threads. The last block to end restores the caller's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open_blocks = 0
        self._callers_dtype = torch.float32

    def __enter__(self) -> None:
        with self._lock:
            self._open_blocks += 1
            if torch.get_default_dtype() != torch.float32:
                self._callers_dtype = torch.get_default_dtype()
                torch.set_default_dtype(torch.float32)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open_blocks -= 1
            if not self._open_blocks and self._callers_dtype != torch.float32:
                torch.set_default_dtype(self._callers_dtype)
                self._callers_dtype = torch.float32


_single_precision = _SinglePrecision()


def parse_device(name: str | torch.device) -> torch.device:
    try:
        return torch.device(name)
    except (RuntimeError, TypeError):
        raise ValueError(
            f"Unknown device {name!r}. Write 'cpu', 'cuda' or, for the second GPU, 'cuda:1'."
        ) from None


@contextmanager
def running_on(
    device: str | torch.device, seed: int = 0, *methods: object
) -> Iterator[torch.Generator]:
    """Make the block's tensors on ``device``, in single precision, from `seeded` random numbers."""
    device = parse_device(device)
    with ExitStack() as stack:
        stack.enter_context(_single_precision)
        # Each of these modes slows every call, so none is entered without need.
        if default_device() != device:
            stack.enter_context(device)
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        if torch.is_autocast_enabled(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield stack.enter_context(seeded(seed, *methods))
