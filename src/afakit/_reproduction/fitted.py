"""Storing and reloading what jobs fit."""

import resource
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from afakit import _storage
from afakit._problem import Problem
from afakit._surrogates.base import Surrogate, surrogate_type
from afakit._training import load_state


def state_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    return {f"state/{name}": values.cpu().numpy() for name, values in module.state_dict().items()}


def new_surrogate(problem: Problem, spec: dict[str, Any]) -> Surrogate:
    model = surrogate_type(spec["surrogate"])
    return model(problem, model.settings_type(**spec["settings"]))


def load_surrogate(problem: Problem, path: Path) -> Surrogate:
    manifest, arrays = _storage.read(path, "state/")
    surrogate = new_surrogate(problem, manifest["spec"])
    load_state(surrogate, {name: torch.as_tensor(values) for name, values in arrays.items()})
    return surrogate.eval().requires_grad_(False)


class Stopwatch:
    """A job's time and memory."""

    def __init__(self) -> None:
        self._started = self._fitted = time.perf_counter()

    def fitted(self) -> None:
        self._fitted = time.perf_counter()

    def usage(self) -> dict[str, float]:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return {
            "fit_seconds": self._fitted - self._started,
            "seconds": time.perf_counter() - self._started,
            "cpu_seconds": time.process_time(),  # of the whole process, with its start
            "peak_memory_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
        }
