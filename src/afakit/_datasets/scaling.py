"""Monotone maps of each column, fitted on training rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

KNOTS = 129


class Scaler(NamedTuple):
    """Piecewise linear through the knots, and flat beyond them. NaN stays NaN."""

    raw: np.ndarray  # (features, knots), not decreasing
    scaled: np.ndarray  # (features, knots)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        columns = [np.interp(*parts) for parts in zip(x.T, self.raw, self.scaled, strict=True)]
        return np.where(np.isnan(x), np.nan, np.stack(columns, axis=1)).astype(np.float32)


def _measured(x: np.ndarray) -> list[np.ndarray]:
    columns = [np.sort(column[~np.isnan(column)]).astype(np.float64) for column in x.T]
    return [column if len(column) else np.zeros(1) for column in columns]


def normal_scores(x: np.ndarray) -> Scaler:
    """Ranks, mapped to a standard normal: outliers and heavy tails lose their pull."""
    raw, scaled = [], []
    for column in _measured(x):
        knots = np.quantile(column, np.linspace(0, 1, KNOTS), method="nearest")
        mid_rank = (column.searchsorted(knots, "left") + column.searchsorted(knots, "right")) / 2
        raw.append(knots)
        scaled.append(ndtri(np.clip(mid_rank / len(column), 0.002, 0.998)))
    return Scaler(np.stack(raw), np.stack(scaled))


def unit_range(x: np.ndarray) -> Scaler:
    """Linear from each column's range to [0, 1], in which reconstruction errors are reported."""
    raw = np.stack([column[[0, -1]] for column in _measured(x)])
    return Scaler(raw, (raw > raw[:, :1]).astype(float))
