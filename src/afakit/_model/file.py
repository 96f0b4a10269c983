"""A fitted model to its file, and back. See docs/estimators.md."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from afakit._core.problem import Goal, Problem
from afakit._core.surrogate import SURROGATES, Surrogate
from afakit._estimators.spend_curve import Point
from afakit._model import migrations as version1
from afakit._model.decision import Calibration
from afakit._model.model import Model
from afakit._preprocessing.columns import Column
from afakit._preprocessing.scaling import Scaler
from afakit._storage import arrays as storage
from afakit._storage.methods import (
    Arrays,
    pack,
    under_prefix,
    unpack_policy,
    unpack_surrogate,
    with_prefix,
)
from afakit._tables.reading import Reading
from afakit._tables.schema import Schema, Target
from afakit._training.randomness import seeded
from afakit.policies._base import POLICIES, Policy
from afakit.policies._stop_search import StopRule

Stored = dict[str, Any]

FORMAT_VERSION = 2
# Each turns a model of its version into one of the next.
MIGRATIONS: dict[int, Callable[[Stored, Arrays], tuple[Stored, Arrays]]] = {1: version1.migrate}


def _checksum(model: Stored, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(model, sort_keys=True).encode())
    for name, values in sorted(arrays.items()):
        digest.update(f"{name} {values.dtype} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()


def write_container(path: Path, model: Stored, arrays: Arrays) -> None:
    manifest = {
        "format_version": FORMAT_VERSION,
        "model": model,
        "sha256": _checksum(model, arrays),
    }
    storage.write(path, manifest, arrays)


def read_container(path: Path) -> tuple[Stored, Arrays]:
    """In today's format, whichever it was written in."""
    if not path.is_file():
        raise FileNotFoundError(2, "No such file", str(path))
    manifest, arrays = storage.read(path)
    version = manifest.get("format_version")
    model = manifest.get("model")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this afakit reads up to version "
            f"{FORMAT_VERSION}. Upgrade afakit."
        )
    known_version = isinstance(version, int) and version >= 1
    if not known_version or not model or manifest.get("sha256") != _checksum(model, arrays):
        raise ValueError(f"{path} is damaged, or is not a saved model.")
    for old_version in range(manifest["format_version"], FORMAT_VERSION):
        model, arrays = MIGRATIONS[old_version](model, arrays)
    return model, arrays


def encode_param(value: Any) -> Any:
    """Mappings become pairs, so that their keys keep their type. A class goes by its name."""
    if isinstance(value, type) and issubclass(value, Policy):
        return {"policy": value.name}
    if isinstance(value, type) and issubclass(value, Surrogate):
        return {"surrogate": value.name}
    if hasattr(value, "items"):
        return {"pairs": [[encode_param(key), encode_param(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [encode_param(item) for item in value]}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Decimal | Fraction):
        return float(value)
    if hasattr(value, "__iter__"):
        return [encode_param(item) for item in value]
    return None  # such as a RandomState, whose seed the model holds


def decode_param(stored: Any) -> Any:
    match stored:
        case {"policy": name}:
            return POLICIES[name]
        case {"surrogate": name}:
            return SURROGATES[name]
        case {"pairs": pairs}:
            return {decode_param(key): decode_param(item) for key, item in pairs}
        case {"tuple": items}:
            return tuple(map(decode_param, items))
        case list():
            return list(map(decode_param, stored))
    return stored


class SavedEstimator(NamedTuple):
    task: str
    params: dict[str, Any]
    has_feature_names: bool
    target_name: str | None
    fitted: Model


def write_model(path: Path, saved: SavedEstimator) -> None:
    fitted, schema = saved.fitted, saved.fitted.schema
    surrogates, policies, arrays = _pack_methods(fitted)
    classes = None
    if schema.classes is not None:
        classes = {"values": encode_param(schema.classes), "dtype": schema.classes.dtype.str}
    model = {
        "estimator": {
            "class": saved.task,
            "params": {name: encode_param(value) for name, value in saved.params.items()},
            "named": saved.has_feature_names,
            "target": saved.target_name,
        },
        "problem": schema.problem.to_json(),
        "columns": [asdict(column) for column in schema.columns],
        "classes": classes,
        "target": asdict(schema.target),
        "target_range": schema.target_range,
        "calibrations": {name: asdict(entry) for name, entry in fitted.calibrations.items()},
        "goal": asdict(fitted.policy.goal),
        "choices": {
            "method": fitted.method,
            "budget_method": fitted.budget_method,
            "backup_method": fitted.backup_method,
            "alpha": fitted.alpha,
            "alpha_given": fitted.alpha_given,
            "seed": fitted.seed,
            "validation": fitted.validation,
        },
        "surrogates": surrogates,
        "policies": policies,
    }
    scaler = {"raw": schema.scaler.raw, "scaled": schema.scaler.scaled}
    # As an array, since a rule may hold infinity, and JSON cannot.
    arrays["curve"] = np.array([(point.spend, point.loss, *point.rule) for point in fitted.curve])
    write_container(path, model, arrays | with_prefix("scaler", scaler))


def _pack_methods(fitted: Model) -> tuple[list[Stored], list[Stored], Arrays]:
    surrogates: dict[str, Stored] = {}
    policies = []
    arrays: Arrays = {}
    for policy in fitted.policies.values():
        POLICIES.check_is_registered(type(policy))
        surrogate = policy.surrogate if policy.needs_surrogate else None
        if surrogate is not None:
            SURROGATES.check_is_registered(type(surrogate))
            surrogates[surrogate.name], state = pack(surrogate)
            arrays |= with_prefix(f"surrogates/{surrogate.name}", state)
        entry, state = pack(policy)
        policies.append(entry | {"surrogate": None if surrogate is None else surrogate.name})
        arrays |= with_prefix(f"policies/{policy.name}", state)
    return list(surrogates.values()), policies, arrays


def read_model(path: Path) -> SavedEstimator:
    model, arrays = read_container(path)
    for kind, registry in (("policies", POLICIES), ("surrogates", SURROGATES)):
        if unknown := {entry["name"] for entry in model[kind]} - registry.all().keys():
            raise ValueError(
                f"{path} needs the method {min(unknown)!r}, which is not registered. In Python, "
                "import the module that registers it before loading. If it is one of afakit's "
                "own, upgrade afakit."
            )
    methods = [POLICIES[entry["name"]] for entry in model["policies"]]
    surrogates = [SURROGATES[entry["name"]] for entry in model["surrogates"]]
    try:
        with seeded(0, *methods, *surrogates):  # a constructor draws its first weights
            fitted = _fitted(model, arrays)
        estimator = model["estimator"]
        return SavedEstimator(
            task=estimator["class"],
            params={name: decode_param(value) for name, value in estimator["params"].items()},
            has_feature_names=estimator["named"],
            target_name=estimator["target"],
            fitted=fitted,
        )
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(
            f"{path} holds a model that cannot be built: {cause} Upgrade afakit or, for a method "
            "of your own, use the code that saved it."
        ) from error


def _fitted(model: Stored, arrays: Arrays) -> Model:
    problem = Problem.from_json(model["problem"])
    goal = Goal(**model["goal"] | {"budgets": tuple(model["goal"]["budgets"])})
    surrogates = {}
    for entry in model["surrogates"]:
        state = under_prefix(f"surrogates/{entry['name']}", arrays)
        surrogates[entry["name"]] = unpack_surrogate(entry, state, problem)
    policies = {}
    for entry in model["policies"]:
        state = under_prefix(f"policies/{entry['name']}", arrays)
        surrogate = surrogates.get(entry["surrogate"])
        policies[entry["name"]] = unpack_policy(entry, state, problem, goal, surrogate)
    calibrations = {
        name: Calibration.from_json(entry) for name, entry in model.get("calibrations", {}).items()
    }
    calibration = calibrations.get(model["choices"]["method"], Calibration())
    schema = _schema(model, arrays, problem, calibration)
    points = arrays["curve"].tolist() if "curve" in arrays else []
    curve = tuple(Point(spend, loss, StopRule(*rule)) for spend, loss, *rule in points)
    return Model(schema, policies, **model["choices"], calibrations=calibrations, curve=curve)


def _schema(model: Stored, arrays: Arrays, problem: Problem, calibration: Calibration) -> Schema:
    classes = None
    if model["classes"] is not None:
        classes = np.array(model["classes"]["values"], model["classes"]["dtype"])
    columns = tuple(map(_column, model["columns"]))
    scaler = Scaler(arrays["scaler/raw"], arrays["scaler/scaled"])
    stored = model["target"]
    spellings = stored["spellings"] and tuple(stored["spellings"])
    names = tuple(stored.get("names", ()))
    target = Target(_reading(stored["reading"]), spellings, stored.get("positive"), names)
    target_range = None
    if model.get("target_range") is not None:
        low, high = model["target_range"]
        target_range = (tuple(low), tuple(high))
    return Schema(problem, columns, scaler, classes, target, target_range, calibration)


def _reading(stored: dict[str, Any]) -> Reading:
    return replace(Reading(**stored), missing=tuple(stored["missing"]))


def _column(stored: dict[str, Any]) -> Column:
    levels = None if stored["levels"] is None else tuple(stored["levels"])
    return Column(
        stored["name"],
        _reading(stored["reading"]),
        levels,
        tuple(stored["rare"]),
        stored["one_hot"],
        stored.get("is_ordered", False),
    )
