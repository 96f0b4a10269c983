"""A fitted model as a manifest and arrays. Nothing is pickled. See docs/estimators.md."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from afakit import _storage
from afakit._datasets.scaling import Scaler
from afakit._modelling.fitted import Fitted
from afakit._modelling.layout import Layout
from afakit._policies.base import policy_type
from afakit._problem import Goal, Problem
from afakit._surrogates.base import surrogate_type
from afakit._tables.columns import Column
from afakit._training import load_state


def as_json(value: Any) -> Any:
    """A constructor's argument in JSON. Mappings become pairs, so that keys keep their type."""
    if hasattr(value, "items"):
        return {"pairs": [[as_json(key), as_json(item)] for key, item in value.items()]}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    return [as_json(item) for item in value] if hasattr(value, "__iter__") else None


def from_json(value: Any) -> Any:
    return (
        {key: from_json(item) for key, item in value["pairs"]} if isinstance(value, dict) else value
    )


def _checksum(model: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(model, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(
            f"{name} {arrays[name].dtype} {arrays[name].shape}".encode() + arrays[name].tobytes()
        )
    return digest.hexdigest()


def _kind(module: nn.Module) -> str:
    return type(module).__module__.rpartition(".")[2]


def write_model(path: Path, estimator: dict[str, Any], fitted: Fitted) -> None:
    layout, policies = fitted.layout, fitted.policies
    surrogates = {_kind(p.surrogate): p.surrogate for p in policies.values() if p.needs_surrogate}
    classes = layout.classes
    model = {
        "estimator": estimator,
        "problem": layout.problem.to_json(),
        "columns": [asdict(column) for column in layout.columns],
        "classes": None
        if classes is None
        else {"values": as_json(classes), "dtype": classes.dtype.str},
        "goal": asdict(fitted.policy.goal),
        "choices": {
            name: getattr(fitted, name) for name in ("method", "alpha", "alpha_given", "seed")
        },
        "surrogates": {name: s.settings.model_dump(mode="json") for name, s in surrogates.items()},
        "policies": {
            name: {"settings": p.settings.model_dump(mode="json"), "surrogate": _kind(p.surrogate)}
            for name, p in policies.items()
        },
    }
    arrays = {f"scaler/{name}": part for name, part in layout.scaler._asdict().items()}
    for owner, module in {**surrogates, **policies}.items():
        arrays |= {
            f"{owner}/{name}": values.cpu().numpy() for name, values in module.state_dict().items()
        }
    _storage.write(path, {"model": model, "sha256": _checksum(model, arrays)}, arrays)


def read_model(path: Path) -> tuple[dict[str, Any], Fitted]:
    if not path.is_file():
        raise FileNotFoundError(2, "No such file", str(path))
    manifest, arrays = _storage.read(path)
    if "model" not in manifest or manifest.get("sha256") != _checksum(manifest["model"], arrays):
        raise ValueError(f"{path} is damaged, or is not a saved model.")
    try:
        return manifest["model"]["estimator"], _rebuilt(manifest["model"], arrays)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"{path} holds a model that this afakit cannot build. Upgrade afakit."
        ) from error


def _rebuilt(model: dict[str, Any], arrays: dict[str, np.ndarray]) -> Fitted:
    def loaded(owner: str, module: Any) -> Any:
        state = {
            name.partition("/")[2]: values
            for name, values in arrays.items()
            if name.startswith(f"{owner}/")
        }
        load_state(module, {name: torch.as_tensor(values) for name, values in state.items()})
        return module.eval().requires_grad_(False)

    problem, goal = Problem.from_json(model["problem"]), Goal(**model["goal"])
    surrogates, policies = {}, {}
    for name, settings in model["surrogates"].items():
        kind = surrogate_type(name)
        surrogates[name] = loaded(name, kind(problem, kind.settings_type(**settings)))
    for name, entry in model["policies"].items():
        method = policy_type(name)
        built = method(
            problem,
            goal,
            surrogates.get(entry["surrogate"]),
            method.settings_type(**entry["settings"]),
        )
        policies[name] = loaded(name, built)
    columns = tuple(
        Column(
            c["name"],
            None if c["levels"] is None else tuple(c["levels"]),
            tuple(c["rare"]),
            c["one_hot"],
        )
        for c in model["columns"]
    )
    classes = model["classes"] and np.array(model["classes"]["values"], model["classes"]["dtype"])
    layout = Layout(
        problem, columns, Scaler(arrays["scaler/raw"], arrays["scaler/scaled"]), classes
    )
    return Fitted(layout, policies, **model["choices"])
