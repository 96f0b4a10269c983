"""A policy or a surrogate as JSON and arrays: its registered name, its settings and its state."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import torch

from afakit._core.problem import Goal, Problem
from afakit._core.registry import Method
from afakit._core.surrogate import SURROGATES, Surrogate
from afakit._training.optimiser import load_state
from afakit.policies._base import POLICIES, Policy

Entry = dict[str, Any]
Arrays = dict[str, np.ndarray]
MethodT = TypeVar("MethodT", bound=Method)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """In half precision, if that loses nothing."""
    if values.dtype != np.float32:
        return values
    with np.errstate(over="ignore"):
        half = values.astype(np.float16)
    return half if np.array_equal(half, values) else values


def _widened(values: torch.Tensor) -> torch.Tensor:
    return values.float() if values.dtype == torch.float16 else values


def pack(method: Policy | Surrogate) -> tuple[Entry, Arrays]:
    entry = {"name": method.name, "settings": method.settings.model_dump(mode="json")}
    arrays = {name: _narrowed(values.cpu().numpy()) for name, values in method.state_dict().items()}
    return entry, arrays


def unpack_surrogate(entry: Entry, arrays: Mapping[str, np.ndarray], problem: Problem) -> Surrogate:
    surrogate_type = SURROGATES[entry["name"]]
    surrogate = surrogate_type(problem, surrogate_type.make_settings(entry["settings"]))
    return restored(surrogate, arrays)


def unpack_policy(
    entry: Entry,
    arrays: Mapping[str, np.ndarray],
    problem: Problem,
    goal: Goal,
    surrogate: Surrogate | None,
) -> Policy:
    policy_type = POLICIES[entry["name"]]
    policy = policy_type(problem, goal, surrogate, policy_type.make_settings(entry["settings"]))
    return restored(policy, arrays)


def restored(method: MethodT, arrays: Mapping[str, np.ndarray]) -> MethodT:
    load_state(method, {name: _widened(torch.as_tensor(values)) for name, values in arrays.items()})
    return method.eval().requires_grad_(False)


def with_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def under_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The inverse of `with_prefix`."""
    start = f"{prefix}/"
    return {
        name.removeprefix(start): values
        for name, values in arrays.items()
        if name.startswith(start)
    }
