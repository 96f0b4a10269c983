"""A table with its price list, in the user's terms: raw values, before any split or scaling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

ESTIMATOR_SETTINGS = (
    "costs",
    "feature_groups",
    "shared_costs",
    "requires",
    "max_rounds",
    "categorical",
    "missing",
    "decimal",
    "time_order",
    "image_shape",
)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with its prices and rules.

    Attributes
    ----------
    X : DataFrame of shape (rows, columns)
        NaN was never measured.
    y : ndarray of shape (rows,) or None
        Labels of any type, or numbers. Several numeric targets have shape (rows, targets).
    costs, feature_groups, shared_costs, requires, max_rounds, time_order, image_shape
        As for `afakit.AcquisitionClassifier`.
    categorical, missing, decimal
        Likewise.
    subjects : ndarray of shape (rows,) or None
        One subject's rows stay on one side of a split.
    is_test : bool ndarray of shape (rows,) or None
        The official test set, if there is one.
    settings : dict
        The prices and rules above, as keyword arguments for an estimator.

    Examples
    --------
    >>> from afakit import AcquisitionClassifier, datasets
    >>> data = datasets.load("digits")
    >>> data.X.shape
    (1797, 64)
    >>> AcquisitionClassifier(**data.settings)
    AcquisitionClassifier(image_shape=(8, 8))
    """

    X: pd.DataFrame
    y: np.ndarray | None = None
    costs: Any = None
    feature_groups: Mapping[Any, Any] | None = None
    shared_costs: Mapping[Any, Any] | None = None
    requires: Mapping[Any, Any] | None = None
    max_rounds: int | None = None
    categorical: Any = None
    missing: Any = None
    decimal: str | None = None
    time_order: bool = False
    image_shape: tuple[int, ...] | None = None
    subjects: Any = None
    is_test: np.ndarray | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ESTIMATOR_SETTINGS}


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def grouped(columns: list[str], group_of: np.ndarray, prefix: str) -> dict[str, list[str]]:
    """``feature_groups``, from the number of each column's group."""
    groups: dict[str, list[str]] = {}
    for column, group in zip(columns, group_of, strict=True):
        groups.setdefault(f"{prefix}{group}", []).append(column)
    return groups
