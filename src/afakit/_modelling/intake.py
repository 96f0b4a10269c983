"""From a user's table and settings to a problem with training and validation rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from afakit._datasets.preparing import task_and_target
from afakit._datasets.scaling import Scaler, normal_scores, unit_range
from afakit._datasets.splitting import TRAIN, split, units
from afakit._datasets.table import Table
from afakit._modelling.layout import Layout
from afakit._problem import Problem, Rows
from afakit._tables.columns import encode, infer_columns
from afakit._tables.names import MOST_CLASSES, Names
from afakit._tables.prices import price_list
from afakit._tasks import Classification

VALIDATION_SHARE, MOST_VALIDATION_ROWS = 0.2, 5000
FEWEST_DISTINCT_ROWS = 100


def _training_side(x: np.ndarray, strata: np.ndarray, subjects: Any, seed: int) -> np.ndarray:
    if subjects is not None:
        if np.shape(subjects) != (len(x),):
            raise ValueError(f"subjects must hold one value for each of the {len(x)} rows.")
        subjects = pd.factorize(np.asarray(subjects))[0]
        subjects = np.where(subjects < 0, len(x) + np.arange(len(x)), subjects)
    unit = units(x, subjects)
    if unit.max() < FEWEST_DISTINCT_ROWS:
        # So few patterns recur by chance. Keeping equal rows together would hide whole patterns.
        unit = np.arange(len(x)) if subjects is None else subjects
    return (
        split(unit, strata, (min(VALIDATION_SHARE, MOST_VALIDATION_ROWS / len(x)), 0), seed)
        == TRAIN
    )


def _checked_classes(y: np.ndarray) -> np.ndarray:
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(
            f"The target has only one class, {str(classes[0])!r}: there is nothing to learn."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"The target has {len(classes):,} classes, and the limit is {MOST_CLASSES}."
        )
    return classes


def _weights(classes: np.ndarray, class_weight: Any) -> tuple[float, ...]:
    if not isinstance(class_weight, Mapping) or not all(
        0 < w < np.inf for w in class_weight.values()
    ):
        raise ValueError("class_weight must be None, 'balanced', or a positive weight by class.")
    known = classes.tolist()
    for label in class_weight.keys() - set(known):
        raise ValueError(f"class_weight names {label!r}, which is not among the classes {known}.")
    return tuple(float(class_weight.get(label, 1)) for label in known)


def take_in(
    frame: pd.DataFrame,
    y: np.ndarray | None,
    subjects: Any,
    task_name: str,
    params: dict[str, Any],
    seed: int,
) -> tuple[Layout, Rows, Rows]:
    names, categorical = Names(frame.columns, "feature"), params["categorical"]
    group_of, prices = price_list(names.names, params["costs"], params["feature_groups"])
    categorical = (
        []
        if categorical is None
        else [categorical]
        if isinstance(categorical, str)
        else categorical
    )
    columns = infer_columns(frame, {names.position(name) for name in categorical})
    classes = _checked_classes(y) if task_name == "classification" and y is not None else None
    x = encode(columns, frame, warn=False)
    strata = np.zeros(len(x)) if classes is None or y is None else classes.searchsorted(y)
    trains = _training_side(x, strata, subjects, seed)

    class_weight = params["class_weight"]
    balanced = isinstance(class_weight, str) and class_weight == "balanced"
    task, target = task_and_target(Table(x, y, ()), task_name, trains, balanced)
    effects = None if target is None else target[trains, None]
    if isinstance(task, Classification) and classes is not None:
        effects = np.eye(len(classes), dtype=np.float32)[strata[trains]]
        if class_weight is not None and not balanced:
            task = replace(task, class_weight=_weights(classes, class_weight))
    columns = [
        c.learned(frame.iloc[:, place].to_numpy()[trains], effects)
        for place, c in enumerate(columns)
    ]
    x = encode(columns, frame, warn=False)
    if target is None:
        task = replace(task, n_features=x.shape[1])  # type: ignore[type-var]

    shape = None if params["image_shape"] is None else tuple(map(int, params["image_shape"]))
    if shape is None:
        scaler = (normal_scores if task.supervised else unit_range)(x[trains])
    elif len(shape) == 2:  # all pixels share one scale
        scaler = Scaler(
            *(part.repeat(x.shape[1], 0) for part in unit_range(x[trains].reshape(-1, 1)))
        )
    else:
        raise ValueError("image_shape must be (height, width).")
    owners = [place for place, column in enumerate(columns) for _ in range(column.width)]
    feature_names = tuple(names.names[place] for place in owners)
    problem = Problem(
        task,
        feature_names,
        tuple(group_of[p] for p in owners),
        prices,
        bool(params["time_order"]),
        shape,
    )
    scaled = torch.as_tensor(scaler(x))
    rows = Rows(scaled, scaled if target is None else torch.as_tensor(target))
    # With a handful of rows there may be none to spare, and training rows must stand in.
    checks = trains if trains.all() else ~trains
    return (
        Layout(problem, tuple(columns), scaler, classes),
        rows[torch.as_tensor(trains)],
        rows[torch.as_tensor(checks)],
    )
