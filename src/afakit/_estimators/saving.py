"""A fitted model to its file, and back. See docs/estimators.md."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from afakit._core.problem import Goal, Problem
from afakit._core.randomness import seeded
from afakit._core.surrogate import SURROGATES
from afakit._estimators.fitted import Fitted
from afakit._estimators.spend_curve import Point
from afakit._model_file.container import Model, read_container, write_container
from afakit._model_file.params import decode_param, encode_param
from afakit._model_file.parts import (
    Arrays,
    pack,
    under_prefix,
    unpack_policy,
    unpack_surrogate,
    with_prefix,
)
from afakit._preprocessing.calibration import Calibration
from afakit._preprocessing.columns import Column
from afakit._preprocessing.layout import Layout, Target
from afakit._preprocessing.reading import Reading
from afakit._preprocessing.scaling import Scaler
from afakit.policies._base import POLICIES
from afakit.policies._stopping import StopRule


class SavedEstimator(NamedTuple):
    task: str
    params: dict[str, Any]
    has_feature_names: bool
    target_name: str | None
    fitted: Fitted


def write_model(path: Path, saved: SavedEstimator) -> None:
    fitted, layout = saved.fitted, saved.fitted.layout
    surrogates, policies, arrays = _pack_methods(fitted)
    classes = None
    if layout.classes is not None:
        classes = {"values": encode_param(layout.classes), "dtype": layout.classes.dtype.str}
    model = {
        "estimator": {
            "class": saved.task,
            "params": {name: encode_param(value) for name, value in saved.params.items()},
            "named": saved.has_feature_names,
            "target": saved.target_name,
        },
        "problem": layout.problem.to_json(),
        "columns": [asdict(column) for column in layout.columns],
        "classes": classes,
        "target": asdict(layout.target),
        "target_range": layout.target_range,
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
    scaler = {"raw": layout.scaler.raw, "scaled": layout.scaler.scaled}
    # As an array, since a rule may hold infinity, and JSON cannot.
    arrays["curve"] = np.array([(point.spend, point.loss, *point.rule) for point in fitted.curve])
    write_container(path, model, arrays | with_prefix("scaler", scaler))


def _pack_methods(fitted: Fitted) -> tuple[list[Model], list[Model], Arrays]:
    surrogates: dict[str, Model] = {}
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


def _fitted(model: Model, arrays: Arrays) -> Fitted:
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
    layout = _layout(model, arrays, problem, calibration)
    points = arrays["curve"].tolist() if "curve" in arrays else []
    curve = tuple(Point(spend, loss, StopRule(*rule)) for spend, loss, *rule in points)
    return Fitted(layout, policies, **model["choices"], calibrations=calibrations, curve=curve)


def _layout(model: Model, arrays: Arrays, problem: Problem, calibration: Calibration) -> Layout:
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
    return Layout(problem, columns, scaler, classes, target, target_range, calibration)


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
