"""A fitted model to its file, and back. Nothing is pickled. See docs/estimators.md."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from afakit._core.problem import Goal, Problem, with_tuples
from afakit._core.stop import Point, StopRule
from afakit._core.surrogate import SURROGATES, Surrogate
from afakit._model.decision import Calibration, DecisionRule, Thresholds
from afakit._model.guarantee import Guarantee
from afakit._model.migrations import MIGRATIONS
from afakit._model.model import Model
from afakit._model.routes import Route, Router
from afakit._preprocessing.transform import Scaler
from afakit._storage import arrays as storage
from afakit._storage.methods import (
    Arrays,
    pack,
    under_prefix,
    unpack_policy,
    unpack_surrogate,
    with_prefix,
)
from afakit._tables.columns import Column
from afakit._tables.reading import Reading
from afakit._tables.schema import Schema, Target
from afakit._training.randomness import seeded
from afakit._training.runtime import running_on
from afakit.policies._base import POLICIES, Policy

Stored = dict[str, Any]

FORMAT_VERSION = 3
USES = ("own_stop", "under_budget", "spending")  # the routers of every model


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


class SavedModel(NamedTuple):
    model: Model
    params: dict[str, Any]  # of the estimator that fitted it
    has_feature_names: bool


def write_model(path: Path, saved: SavedModel) -> None:
    model, schema = saved.model, saved.model.schema
    methods, arrays = pack_policies(model.policies.values())
    guarantee = model.guarantee
    stored = methods | {
        "params": {name: encode_param(value) for name, value in saved.params.items()},
        "named": saved.has_feature_names,
        "problem": schema.problem.to_json(),
        "columns": [asdict(column) for column in schema.columns],
        "classes": _classes_as_json(schema.classes),
        "target": asdict(schema.target),
        "target_range": schema.target_range,
        "subject": schema.subject,
        "by_position": schema.by_position,
        "currency": schema.currency,
        "goal": asdict(model.goal),
        "routers": {use: router_as_json(getattr(model, use)) for use in USES},
        "baselines": {name: router_as_json(router) for name, router in model.baselines.items()},
        "seed": model.seed,
        "guarantee": guarantee and list(map(encode_param, astuple(guarantee))),
        "validation": model.validation,
        "curve": [[point.spend, point.loss, _stop_as_json(point.rule)] for point in model.curve],
    }
    write_container(path, stored, arrays | with_prefix("scaler", schema.scaler._asdict()))


def _classes_as_json(classes: np.ndarray | None) -> Stored | None:
    return (
        None if classes is None else {"values": encode_param(classes), "dtype": classes.dtype.str}
    )


def _stop_as_json(rule: StopRule) -> list[float | None]:
    """JSON has no infinity."""
    return [rule.risk, rule.gain, None if rule.spend == math.inf else rule.spend]


def _stop(risk: float, gain: float, spend: float | None) -> StopRule:
    return StopRule(risk, gain, math.inf if spend is None else spend)


def router_as_json(router: Router) -> Stored:
    routes = [
        {
            "policy": route.policy.name,
            "stop": _stop_as_json(route.stop),
            "calibration": asdict(route.calibration),
        }
        for route in router.routes
    ]
    return {"routes": routes, "decision": asdict(router.decision)}


def router_from_json(stored: Stored, policies: Mapping[str, Policy]) -> Router:
    routes = tuple(
        Route(policies[route["policy"]], _stop(*route["stop"]), Calibration(**route["calibration"]))
        for route in with_tuples(stored["routes"])
    )
    rule = with_tuples(stored["decision"])
    rule["at_own_stop"] = Thresholds(**rule["at_own_stop"])
    for stages in ("by_budget", "unfinished"):
        rule[stages] = tuple(Thresholds(**stage) for stage in rule[stages])
    return Router(routes, DecisionRule(**rule))


def pack_policies(policies: Iterable[Policy]) -> tuple[Stored, Arrays]:
    """With their surrogates, of which each is stored once."""
    surrogates: dict[str, Stored] = {}
    entries = []
    arrays: Arrays = {}
    for policy in policies:
        POLICIES.check_is_registered(type(policy))
        surrogate = policy.surrogate if policy.needs_surrogate else None
        if surrogate is not None:
            SURROGATES.check_is_registered(type(surrogate))
            entry, state = pack(surrogate)
            gaps = {"informative_gaps": surrogate.problem.informative_gaps}
            surrogates[surrogate.name] = entry | gaps
            arrays |= with_prefix(f"surrogates/{surrogate.name}", state)
        entry, state = pack(policy)
        entries.append(entry | {"surrogate": None if surrogate is None else surrogate.name})
        arrays |= with_prefix(f"policies/{policy.name}", state)
    return {"surrogates": list(surrogates.values()), "policies": entries}, arrays


def unpack_policies(stored: Stored, arrays: Arrays, problem: Problem) -> dict[str, Policy]:
    """By name. ``stored`` also holds their goal."""
    goal = Goal(**with_tuples(stored["goal"]))
    surrogates = {}
    for entry in stored["surrogates"]:
        state = under_prefix(f"surrogates/{entry['name']}", arrays)
        own_problem = replace(problem, informative_gaps=tuple(entry["informative_gaps"]))
        surrogates[entry["name"]] = unpack_surrogate(entry, state, own_problem)
    policies = {}
    for entry in stored["policies"]:
        state = under_prefix(f"policies/{entry['name']}", arrays)
        surrogate = surrogates.get(entry["surrogate"])
        policies[entry["name"]] = unpack_policy(entry, state, problem, goal, surrogate)
    return policies


def read_model(path: Path) -> SavedModel:
    """Call it inside `running_on`, which says where the tensors go."""
    stored, arrays = read_container(path)
    methods: list[type] = []
    for kind, registry in (("policies", POLICIES), ("surrogates", SURROGATES)):
        for entry in stored[kind]:
            if (method := registry.get(entry["name"])) is None:
                raise ValueError(
                    f"{path} needs the method {entry['name']!r}, which is not registered. In "
                    "Python, import the module that registers it before loading. If it is one of "
                    "afakit's own, upgrade afakit."
                )
            methods.append(method)
    try:
        with seeded(0, *methods):  # a constructor draws its first weights
            model = _model(stored, arrays)
        params = {name: decode_param(value) for name, value in stored["params"].items()}
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(
            f"{path} holds a model that cannot be built: {cause} Upgrade afakit or, for a method "
            "of your own, use the code that saved it."
        ) from error
    return SavedModel(model, params, stored["named"])


def load_model(path: Path) -> Model:
    """On the CPU, and without the estimator around it."""
    with running_on("cpu"):
        return read_model(path).model


def _model(stored: Stored, arrays: Arrays) -> Model:
    schema = _schema(stored, arrays)
    policies = unpack_policies(stored, arrays, schema.problem)
    routers, baselines = (
        {name: router_from_json(entry, policies) for name, entry in stored[kind].items()}
        for kind in ("routers", "baselines")
    )
    return Model(
        schema,
        **routers,
        baselines=baselines,
        seed=stored["seed"],
        guarantee=stored["guarantee"] and Guarantee(*map(decode_param, stored["guarantee"])),
        validation=stored["validation"],
        curve=tuple(Point(spend, loss, _stop(*rule)) for spend, loss, rule in stored["curve"]),
    )


def _schema(stored: Stored, arrays: Arrays) -> Schema:
    classes, target = stored["classes"], with_tuples(stored["target"])
    return Schema(
        problem=Problem.from_json(stored["problem"]),
        columns=tuple(map(_column, stored["columns"])),
        scaler=Scaler(**under_prefix("scaler", arrays)),
        classes=classes and np.array(classes["values"], classes["dtype"]),
        target=Target(**target | {"reading": _reading(target["reading"])}),
        target_range=with_tuples(stored["target_range"]),
        subject=stored["subject"],
        by_position=stored["by_position"],
        currency=stored["currency"],
    )


def _reading(stored: dict[str, Any]) -> Reading:
    return Reading(**with_tuples(stored))


def _column(stored: dict[str, Any]) -> Column:
    levels = None if stored["levels"] is None else tuple(stored["levels"])
    return Column(
        stored["name"],
        _reading(stored["reading"]),
        levels,
        tuple(stored["rare"]),
        stored["one_hot"],
        stored["is_ordered"],
        stored["label"],
    )
