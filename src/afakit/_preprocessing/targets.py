"""From the target column to a task: its classes and their weights, or its scale."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._core.settings import unknown_name
from afakit._core.tasks import TASKS, Classification, Reconstruction, Regression, Task

MAX_CLASSES = 200


class TypedTarget(NamedTuple):
    y: np.ndarray | None  # class numbers, or (rows,) or (rows, targets) amounts
    classes: np.ndarray | None  # in the user's own type
    strata: np.ndarray  # (rows,) each stratum is split in the same shares

    def as_columns(self, rows: np.ndarray) -> np.ndarray | None:
        """(rows, k) the targets of these rows, or an indicator for each class."""
        if self.y is None:
            return None
        if self.classes is None:
            return self.y.reshape(len(self.y), -1)[rows].astype(float)
        return np.eye(len(self.classes), dtype=np.float32)[self.y[rows]]


def typed_target(y: Any, rows: int, task: str) -> TypedTarget:
    """Check that ``y`` suits the task, and number its classes."""
    if task not in TASKS:
        raise unknown_name("task", str(task), TASKS)
    if task == "reconstruction":
        return TypedTarget(None, None, np.zeros(rows))
    if y is None:
        raise ValueError(f"{task.capitalize()} needs a target column.")
    y = np.asarray(y)
    has_several_targets = task == "regression" and y.ndim == 2 and y.shape[1] > 1
    expected_shape = (rows, y.shape[1]) if has_several_targets else (rows,)
    if y.shape != expected_shape or pd.isna(y).any():
        raise ValueError(f"y must hold one value, not NaN, for each of the {rows} rows.")
    if task == "classification":
        classes = _classes_of(y)
        numbers = classes.searchsorted(y)
        return TypedTarget(numbers, classes, numbers)
    if y.dtype.kind not in "biuf":
        raise ValueError(f"Regression needs numbers, and the target holds {str(y.flat[0])!r}.")
    return TypedTarget(y, None, np.zeros(rows))


def _classes_of(y: np.ndarray) -> np.ndarray:
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(
            f"The target has only one class, {str(classes[0])!r}: there is nothing to learn."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"The target has {len(classes):,} classes, and the limit is {MAX_CLASSES}."
        )
    return classes


def task_and_target(
    n_features: int,
    target: TypedTarget,
    is_training: np.ndarray,
    class_weight: Any,
    error_costs: Any,
    knees: tuple[float, ...],
) -> tuple[Task, np.ndarray | None]:
    """The task as the training rows set it, and every row's target on the task's scale."""
    y, classes, _ = target
    for setting, value in {"class_weight": class_weight, "error_costs": error_costs}.items():
        if value is not None and classes is None:
            raise ValueError(f"{setting} is only for a classifier.")
    if class_weight is not None and error_costs is not None:
        raise ValueError("error_costs and class_weight both weight the classes. Give only one.")
    if y is None:
        return Reconstruction(n_features), None
    if classes is None:
        regression = _regression(y[is_training], knees)
        return regression, regression.standardised(y).astype(np.float32)
    names = tuple(map(str, classes))
    if error_costs is None:
        return Classification(names, _class_weights(class_weight, classes, y[is_training])), y
    costs = _by_class("error_costs", error_costs, classes, "a positive cost by class")
    # The mean weight is 1, so that only the ratios of the costs matter.
    weights = np.array(costs) / np.array(costs)[y[is_training]].mean()
    return Classification(names, tuple(weights.tolist()), costs), y


def _class_weights(
    class_weight: Any, classes: np.ndarray, y: np.ndarray
) -> tuple[float, ...] | None:
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        counts = np.bincount(y, minlength=len(classes)).clip(1)
        return tuple((counts.sum() / len(counts) / counts).tolist())
    expected = "None, 'balanced', or a positive weight by class"
    return _by_class("class_weight", class_weight, classes, expected)


def _by_class(setting: str, given: Any, classes: np.ndarray, expected: str) -> tuple[float, ...]:
    """A positive number for each class. One that is not named gets 1."""
    if not isinstance(given, Mapping) or not all(map(_is_weight, given.values())):
        raise ValueError(f"{setting} must be {expected}, not {given!r}.")
    values = [1.0] * len(classes)
    for label, value in given.items():
        values[class_number(setting, label, classes)] = float(value)
    return tuple(values)


def class_number(setting: str, label: Any, classes: np.ndarray) -> int:
    known = classes.tolist()
    if label not in known:
        raise ValueError(f"{setting} names {label!r}, which is not among the classes {known}.")
    return int(known.index(label))


def _is_weight(value: Any) -> bool:
    return pd.api.types.is_number(value) and 0 < value < np.inf


def _regression(y: np.ndarray, knees: tuple[float, ...]) -> Regression:
    """From the training rows' targets, of shape (rows,) or (rows, targets)."""
    if knees:
        y = Regression(knees=knees).standardised(y)
    centre = y.mean(0)
    scale = np.where(y.std(0) > 0, y.std(0), 1.0)
    if y.ndim == 1:
        return Regression(float(centre), float(scale), knees)
    return Regression(tuple(centre.tolist()), tuple(scale.tolist()), knees)
