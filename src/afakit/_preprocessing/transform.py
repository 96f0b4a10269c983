"""Applying a fitted encoding and scale. A saved model needs this module, and so it stays light."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


def features_of(values: np.ndarray, width: int) -> np.ndarray:
    """(rows, width): one column's numbers or codes as they are, or one-hot. NaN stays NaN."""
    column = values[:, None]
    if width == 1:
        return column
    return np.where(np.isnan(column), np.nan, column == np.arange(width))


def side_by_side(parts: Iterable[np.ndarray]) -> np.ndarray:
    """(rows, features), with each feature in one piece of memory, as it is scaled on its own."""
    return np.vstack([part.T for part in parts]).T


class Scaler(NamedTuple):
    """Piecewise linear through the knots, and flat beyond them. NaN stays NaN."""

    raw: np.ndarray  # (features, knots), not decreasing
    scaled: np.ndarray  # (features, knots)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scaled = np.empty(x.shape, np.float32)
        for place, column in enumerate(x.T):
            scaled[:, place] = np.interp(column, self.raw[place], self.scaled[place])
        scaled[np.isnan(x)] = np.nan
        return scaled
