"""From the target column to a task: its classes and their weights, or its scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from afakit._core.tasks import Classification, Reconstruction, Regression, Task
from afakit._model.guarantee import class_number
from afakit._tables.names import MAX_CLASSES

LONG_TAIL = 2.0  # a skewness above that of the exponential distribution
NEARLY_SYMMETRIC = 1.0
KNEE_QUANTILE = 0.02  # above zero, or so many zeros would become a tail of their own


def checked_target(y: Any, rows: int, task: str) -> np.ndarray | None:
    if task == "reconstruction":
        return None
    if y is None:
        raise ValueError(f"{task.capitalize()} needs a target column.")
    y = np.asarray(y)
    has_several_targets = task == "regression" and y.ndim == 2 and y.shape[1] > 1
    expected_shape = (rows, y.shape[1]) if has_several_targets else (rows,)
    if y.shape != expected_shape or pd.isna(y).any():
        raise ValueError(f"y must hold one value, not NaN, for each of the {rows} rows.")
    if task == "regression" and y.dtype.kind not in "biuf":
        raise ValueError(f"Regression needs numbers, and the target holds {str(y.flat[0])!r}.")
    return y


def classes_of(y: np.ndarray) -> np.ndarray:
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
    x: np.ndarray,
    y: np.ndarray | None,
    classes: np.ndarray | None,
    is_training: np.ndarray,
    class_weight: Any,
    error_costs: Any,
    shrink_tails: bool,
) -> tuple[Task, np.ndarray | None]:
    for setting, value in {"class_weight": class_weight, "error_costs": error_costs}.items():
        if value is not None and classes is None:
            raise ValueError(f"{setting} is only for a classifier.")
    if class_weight is not None and error_costs is not None:
        raise ValueError("error_costs and class_weight both weight the classes. Give only one.")
    if y is None:
        return Reconstruction(x.shape[1]), None
    if classes is None:
        regression = regression_for(y[is_training], shrink_tails)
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


def _is_weight(value: Any) -> bool:
    return pd.api.types.is_number(value) and 0 < value < np.inf


def regression_for(y: np.ndarray, shrink_tails: bool) -> Regression:
    """From the training rows' targets, of shape (rows,) or (rows, targets)."""
    knees = tuple(map(_knee, y.reshape(len(y), -1).T.astype(float))) if shrink_tails else ()
    if any(knees):
        y = Regression(knees=knees).standardised(y)
    else:
        knees = ()
    centre = y.mean(0)
    scale = np.where(y.std(0) > 0, y.std(0), 1.0)
    if y.ndim == 1:
        return Regression(float(centre), float(scale), knees)
    return Regression(tuple(centre.tolist()), tuple(scale.tolist()), knees)


def _knee(amounts: np.ndarray) -> float:
    """Where the logarithm sets in, or 0 for none.

    On their own scale, the few largest amounts would make every error on the rest look like none.
    """
    knee = float(np.quantile(amounts, KNEE_QUANTILE))
    if knee <= 0 or _skewness(amounts) <= LONG_TAIL:
        return 0.0
    return knee if abs(_skewness(np.arcsinh(amounts / knee))) < NEARLY_SYMMETRIC else 0.0


def _skewness(values: np.ndarray) -> float:
    spread = values.std()
    return float((((values - values.mean()) / spread) ** 3).mean()) if spread else 0.0
