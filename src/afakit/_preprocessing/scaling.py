"""Monotone maps of each column, fitted on training rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

KNOTS = 129
TAIL = 0.002  # the share of ranks at each end that get the same score
LOWEST_SCORE = float(ndtri(TAIL))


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
        scaled.append(ndtri(np.clip(mid_rank / len(column), TAIL, 1 - TAIL)))
    return Scaler(np.stack(raw), np.stack(scaled))


def standardised(raw: np.ndarray, scaled: np.ndarray, x: np.ndarray) -> Scaler:
    """The map through these knots, moved and stretched so that it standardises ``x``."""
    # A column far from zero would lose digits in single precision.
    scaled = scaled - scaled[:, :1]
    values = np.ma.masked_invalid(Scaler(raw, scaled)(x), copy=False).astype(np.float64)
    centre = values.mean(0).filled(0)[:, None]
    # Lower values are kept for telling gaps.
    spread = np.maximum(values.std(0).filled(0)[:, None], centre / -LOWEST_SCORE)
    return Scaler(raw, (scaled - centre) / np.where(spread > 0, spread, 1))


def unit_range(x: np.ndarray) -> Scaler:
    """Linear from each column's range to [0, 1], in which reconstruction errors are reported."""
    raw = np.stack([column[[0, -1]] for column in _measured(x)])
    return Scaler(raw, (raw > raw[:, :1]).astype(float))


def shared_range(x: np.ndarray) -> Scaler:
    """Like `unit_range`, with one range for all columns, as the pixels of an image need."""
    extremes = np.array([np.fmin.reduce(x, axis=None), np.fmax.reduce(x, axis=None)])
    one_column = unit_range(extremes[:, None])
    return Scaler(*(knots.repeat(x.shape[1], axis=0) for knots in one_column))
