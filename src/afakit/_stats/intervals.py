"""95% intervals that stay within a measure's range, and have a width even at its ends.

``unit`` numbers the rows. Those of one subject share a number, and count for less than separate
subjects would.
"""

import numpy as np
from scipy.stats import chi2

from afakit._reports.style import Z95

Interval = tuple[float, float]


def wilson(share: float, count: float) -> Interval:
    """Wilson's score interval. Unlike scipy's, it takes a count that is not whole."""
    pull = Z95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = Z95 * np.sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull)
    return float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))


def _variance_of_ratio(numerators: np.ndarray, denominators: np.ndarray, unit: np.ndarray) -> float:
    residuals = numerators - numerators.sum() / denominators.sum() * denominators
    return float(np.square(np.bincount(unit, residuals)).sum() / denominators.sum() ** 2)


def share_interval(hits: np.ndarray, unit: np.ndarray) -> Interval | None:
    """Of the mean of a mask. There is none without rows."""
    if not len(hits):
        return None
    share = float(hits.mean())
    variance = _variance_of_ratio(hits, np.ones(len(hits)), unit)
    # As many independent rows would give this variance. Without a variance, a subject is one row.
    count = share * (1 - share) / variance if variance > 0 else len(np.unique(unit))
    return wilson(share, min(count, len(hits)))


def f1_interval(true: np.ndarray, said: np.ndarray, unit: np.ndarray) -> Interval | None:
    """F1 is 2s / (1 + s), where s is the share of both among the rows with either mask."""
    either = true | said
    if (ends := share_interval((true & said)[either], unit[either])) is None:
        return None
    low, high = (2 * end / (1 + end) for end in ends)
    return low, high


def auroc_interval(auroc: float, true: np.ndarray, unit: np.ndarray) -> Interval:
    """A cautious one: the variance is at most that of a share among the rarer class."""
    return wilson(auroc, min(len(np.unique(unit[true])), len(np.unique(unit[~true]))))


def rmse_interval(squares: np.ndarray, counts: np.ndarray, unit: np.ndarray) -> Interval | None:
    """From a chi-squared law with the spread of these squares. There is none without an error."""
    if not squares.any():
        return None
    mean = squares.sum() / counts.sum()
    variance = _variance_of_ratio(squares, counts, unit)
    # Normal errors have one degree of freedom each, and heavier tails have fewer.
    freedom = min(2 * mean**2 / variance if variance > 0 else np.inf, counts.sum())
    low, high = np.sqrt(mean * freedom / chi2.ppf([0.975, 0.025], freedom))
    return float(low), float(high)
