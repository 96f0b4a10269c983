"""Columns that should probably not be features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from afakit._preprocessing.doubts import NAMES_AN_ID

FEWEST_ROWS, MOST_ROWS = 30, 4000
LEAK = 0.97  # the share of the error that one column alone removes


def looks_like_id(values: pd.Series) -> bool:
    present = values.dropna()
    if len(present) < FEWEST_ROWS:
        return False
    if present.dtype != object and not NAMES_AN_ID.search(str(values.name)):
        is_dense = present.max() - present.min() < 1.5 * len(present)
        counts_up = is_dense or present.is_monotonic_increasing
        if not counts_up or not present.equals(present.round()):
            return False
    return bool(present.nunique() >= 0.98 * len(present))


def leaks(values: pd.Series, y: np.ndarray, rows: np.ndarray, classifies: bool) -> bool:
    """Whether a small tree on this column alone is nearly perfect on rows that it has not seen."""
    if values.dtype == object:
        x = pd.factorize(values)[0][rows]
    else:
        x = values.iloc[rows].rank(method="dense").fillna(0).to_numpy()
    x_fit, x_check = np.array_split(x[:, None], 2)
    y_fit, y_check = np.array_split(y[rows], 2)
    tree = DecisionTreeClassifier if classifies else DecisionTreeRegressor
    guess = tree(max_leaf_nodes=64, random_state=0).fit(x_fit, y_fit).predict(x_check)
    if classifies:
        error = (guess != y_check).mean()
        plain_error = 1 - np.bincount(y_check).max() / len(y_check)
    else:
        error = np.square(guess - y_check).mean()
        plain_error = y_check.var()
    return bool(error < (1 - LEAK) * plain_error)


def suspects(features: pd.DataFrame, target: np.ndarray | None, classifies: bool) -> Iterator[str]:
    y = None
    if target is not None and len(target) >= FEWEST_ROWS:
        y = pd.factorize(target)[0] if classifies else target.astype(float)
    sample = np.random.default_rng(0).permutation(len(features))[:MOST_ROWS]
    for name, values in features.items():
        if looks_like_id(values):
            yield f"{name!r} looks like an ID: nearly every row has its own value."
        elif y is not None and leaks(values, y, sample, classifies):
            yield f"{name!r} alone gives the target almost perfectly: it may leak the label."
