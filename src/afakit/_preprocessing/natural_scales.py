"""For regression: the columns that are better read in their own unit, or its logarithm.

Ranks bend a straight line, and most of all at its ends. So a column leaves its normal scores where
that makes a linear model clearly better.
"""

from collections.abc import Callable

import numpy as np

from afakit._preprocessing.scaling import Scaler, standardised

MOST_COLUMNS = 128
MOST_ROWS = 5000
ROWS_PER_COLUMN = 4  # with fewer, least squares cannot tell the scales apart
# A column's new scale must lower the log of the squared error by this much, and by more than
# chance would: twice the log-likelihood must rise by the second number.
LEAST_GAIN = 0.02
LEAST_EVIDENCE = 12
RIDGE = 1e-8
# A validation value is an outlier if it lies further than this beyond the training rows' range,
# as a share of that range.
REACH = 0.5


def with_natural_scales(scores: Scaler, x: np.ndarray, y: np.ndarray, others: np.ndarray) -> Scaler:
    """``scores`` are the normal scores of the training rows ``x``. ``y`` is standardised.

    A natural scale also spans the ``others``, which are the validation rows, short of outliers.
    """
    rows, columns = x.shape
    if columns > MOST_COLUMNS or rows < ROWS_PER_COLUMN * columns:
        return scores
    linear = _widened(scores.raw, others, np.asarray)
    is_positive = scores.raw[:, 0] > 0
    positive_others = np.where(others > 0, others, np.nan)[:, is_positive]
    raw, logarithms = linear.copy(), linear.copy()
    raw[is_positive] = _widened(scores.raw[is_positive], positive_others, np.log)
    logarithms[is_positive] = np.log(raw[is_positive])
    scalers = (scores, standardised(linear, linear, x), standardised(raw, logarithms, x))

    sample = np.random.default_rng(0).permutation(rows)[:MOST_ROWS]
    by_scale = np.stack([scaler(x[sample]) for scaler in scalers], axis=1)
    chosen = _best_scales(by_scale, y[sample].reshape(len(sample), -1))
    knots = np.array(scalers)[chosen, :, np.arange(columns)]  # (columns, raw or scaled, knots)
    return Scaler(knots[:, 0], knots[:, 1])


def _widened(
    knots: np.ndarray, others: np.ndarray, scale: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The (columns, knots), with their ends moved out to the ``others`` near them on a scale."""
    low, high = scale(knots[:, 0]), scale(knots[:, -1])
    reach = REACH * (high - low)
    is_near = (scale(others) >= low - reach) & (scale(others) <= high + reach)
    values = np.vstack([knots.T, np.where(is_near, others, np.nan)])
    widened = knots.copy()
    widened[:, 0] = np.fmin.reduce(values)
    widened[:, -1] = np.fmax.reduce(values)
    return widened


def _best_scales(by_scale: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(columns,) the number of each one's scale, from (rows, scales, columns) values.

    The search changes one column at a time. It starts from each scale for all, because among many
    bent columns, straightening one gains little.
    """
    rows, scales, columns = by_scale.shape
    design = np.nan_to_num(by_scale.reshape(rows, -1)).astype(np.float64)
    design -= design.mean(0)
    y = y - y.mean(0, dtype=np.float64)
    gram = design.T @ design / rows + RIDGE * np.eye(scales * columns)
    cross = design.T @ y / rows
    variance = np.square(y).sum() / rows
    penalty = max(LEAST_GAIN, LEAST_EVIDENCE / rows)

    def cost(choice: np.ndarray) -> float:
        used = choice * columns + np.arange(columns)
        slopes = np.linalg.solve(gram[np.ix_(used, used)], cross[used])
        error = max(variance - (slopes * cross[used]).sum(), RIDGE)
        return float(np.log(error) + penalty * np.count_nonzero(choice))

    def improved(choice: np.ndarray) -> np.ndarray:
        for column in np.eye(columns, dtype=bool):
            choice = min((np.where(column, scale, choice) for scale in range(scales)), key=cost)
        return choice

    return min((improved(np.full(columns, scale)) for scale in range(scales)), key=cost)
