"""Metrics of predictions on rows, each with a 95% interval where one is known.

An interval stays within its metric's range, and has a width even at the ends of that. ``unit``
numbers the rows. Those of one subject share a number, and count for less than separate subjects.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri
from sklearn.metrics import roc_auc_score

from afakit._stats.metrics import ratio_with_error
from afakit._stats.standard_errors import Z95, t95

NEARLY_NORMAL = 0.8  # degrees of freedom for each unit
MAX_SKEWNESS = 0.5
MIN_FREEDOM = 80  # fewer errors can look normal by chance
UNSEEN_ERROR = 6  # times the RMSE. By simulation, enough for lognormal errors
MAX_TAIL_INDEX = 2.0  # of squared errors, by Hill's estimate. A heavier tail is taken for chance

Interval = tuple[float, float]


class Estimate(NamedTuple):
    value: float | None  # None if the rows do not define it
    interval: Interval | None = None


def wilson(share: float, count: float) -> Interval:
    """Wilson's score interval. Unlike scipy's, it takes a count that is not whole."""
    pull = Z95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = Z95 * np.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull)
    return float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))


def _inflation(unit: np.ndarray) -> float:
    """How much wider an interval must be, because its standard error comes from few units."""
    count = len(np.unique(unit))
    return t95(count) / Z95 * np.sqrt(count / max(count - 1, 1))


def mean(values: np.ndarray, unit: np.ndarray) -> Estimate:
    """The mean of numbers that have no known range, with Student's interval."""
    value, error = ratio_with_error(values, np.ones(len(values)), unit)
    margin = _inflation(unit) * Z95 * error
    return Estimate(value, (value - margin, value + margin))


def share(hits: np.ndarray, unit: np.ndarray, most: float = 1.0) -> Estimate:
    """The mean of a mask, or of numbers from 0 to ``most``, with Wilson's interval."""
    if not len(hits):
        return Estimate(None)
    value, error = ratio_with_error(hits / most, np.ones(len(hits)), unit)
    # As many independent rows would give this error. Without an error, a subject is one row.
    subjects = len(np.unique(unit))
    if subjects < len(hits):  # otherwise Wilson's interval needs no estimate of the error
        error *= _inflation(unit)
    count = max(value * (1 - value) / error**2, subjects) if error > 0 else subjects
    low, high = wilson(value, min(count, len(hits)))
    return Estimate(value * most, (low * most, high * most))


def f1(true: np.ndarray, said: np.ndarray, unit: np.ndarray) -> Estimate:
    """F1 of two masks. It is 2s / (1 + s), where s is the share of both among rows with either."""
    either = true | said
    both = share((true & said)[either], unit[either])
    if both.interval is None:
        return Estimate(0.0)
    low, high = (2 * end / (1 + end) for end in both.interval)
    return Estimate(float(2 * (true & said).sum() / (true.sum() + said.sum())), (low, high))


def macro_f1(truth: np.ndarray, answer: np.ndarray, unit: np.ndarray) -> Estimate:
    """The mean F1 over the classes that are true or predicted. A negative truth is no class."""
    labels = np.union1d(truth[truth >= 0], answer)
    values = [f1(truth == label, answer == label, unit).value or 0.0 for label in labels]
    return Estimate(float(np.mean(values)))


def auroc(truth: np.ndarray, probabilities: np.ndarray, unit: np.ndarray) -> Estimate:
    """The mean AUROC over the classes that occur, each against the rest. It needs two.

    Only two classes get an interval. It is cautious: that of a share among the rarer class.
    """
    present = np.unique(truth)
    if len(present) < 2:
        return Estimate(None)
    known = present[present >= 0]
    areas = [roc_auc_score(truth == label, probabilities[:, label]) for label in known]
    value = round(float(np.mean(areas)), 12)  # so that the order of a sum does not show
    if len(present) > 2:
        return Estimate(value)
    count = min(len(np.unique(unit[truth == label])) for label in present)
    return Estimate(value, wilson(value, count))


def rmse(errors: np.ndarray, unit: np.ndarray) -> Estimate:
    """The RMSE of (rows, columns) errors, in which NaN does not count.

    Its interval holds both that of the rows and that of the units, since a few units may agree by
    chance.
    """
    squares, counts = np.nansum(np.square(errors, dtype=float), axis=1), (~np.isnan(errors)).sum(1)
    if not squares.any():
        return Estimate(0.0)
    centred = errors[~np.isnan(errors)] - np.nanmean(errors)
    is_skewed = abs(np.mean(centred**3)) > MAX_SKEWNESS * centred.std() ** 3
    unit = np.unique(unit, return_inverse=True)[1]
    mean_square, of_rows = ratio_with_error(squares, counts)
    of_units = ratio_with_error(squares, counts, unit)[1]
    # The share of the rows that would give the units' standard error, were they independent.
    worth = np.clip((of_rows / of_units) ** 2 if of_units else 0, (unit.max() + 1) / len(unit), 1)
    by_unit = np.bincount(unit, squares) * worth, np.bincount(unit, counts) * worth
    lows, highs = zip(
        _rmse_interval(squares, counts, len(unit), is_skewed),
        _rmse_interval(*by_unit, worth * len(unit), is_skewed),
        strict=True,
    )
    return Estimate(float(np.sqrt(mean_square)), (min(lows), max(highs)))


def _rmse_interval(
    squares: np.ndarray, counts: np.ndarray, rows: float, is_skewed: bool
) -> Interval:
    """From a chi-squared law with the spread of the squares, which are worth so many ``rows``.

    Skewed errors owe much of their mean square to cases too rare to be among the rows. So unless
    the errors are plainly normal, the upper end counts one more: as far beyond the largest as the
    largest few lie apart, and at least `UNSEEN_ERROR`.
    """
    low, high, freedom = _chi_squared(squares, counts)
    if freedom >= max(NEARLY_NORMAL * len(squares), MIN_FREEDOM) and not is_skewed:
        return low, high
    tail = np.sort(squares[squares > 0])[-max(int(np.sqrt(len(squares))), 2) - 1 :]
    step = np.exp(min(np.log(tail / tail[0]).sum() / max(len(tail) - 1, 1), MAX_TAIL_INDEX))
    unseen = max(step * tail[-1], UNSEEN_ERROR**2 * squares.sum() / rows)
    with_unseen = np.append(squares, unseen), np.append(counts, counts.mean())
    return low, max(high, _chi_squared(*with_unseen)[1])


def _chi_squared(squares: np.ndarray, counts: np.ndarray) -> tuple[float, float, float]:
    """The ends of the interval, and its degrees of freedom."""
    mean_square, error = ratio_with_error(squares, counts)
    # Normal errors have one degree of freedom each, and heavier tails have fewer.
    freedom = min(2 * (mean_square / error) ** 2 if error > 0 else np.inf, counts.sum())
    low, high = np.sqrt(mean_square * freedom / chdtri(freedom, [0.025, 0.975]))
    return float(low), float(high), float(freedom)


def correlation(truth: np.ndarray, answer: np.ndarray) -> Estimate:
    """Pearson's correlation. There is none if either side is constant."""
    varies = np.ptp(truth) > 0 and np.ptp(answer) > 1e-6 * np.ptp(truth)
    return Estimate(float(np.corrcoef(truth, answer)[0, 1]) if varies else None)
