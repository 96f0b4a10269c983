"""The paired bootstrap over test cases.

A sample is an array: the value on the test set itself, then one per resampled test set. Equally
many cases get the same resampling, which is what pairs two methods.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000


class Judgement(NamedTuple):
    verdict: str
    effect: float
    low: float  # the ends of its 95% interval
    high: float


@lru_cache(maxsize=4)
def _counts(cases: int) -> np.ndarray:
    """(1 + resamples, cases): how often each case is taken."""
    draws = np.random.default_rng(cases).integers(cases, size=(RESAMPLES, cases))
    drawn = np.stack([np.bincount(draw, minlength=cases) for draw in draws])
    return np.concatenate([np.ones((1, cases)), drawn], dtype=np.float32)


def means(per_case: np.ndarray) -> np.ndarray:
    return _counts(len(per_case)) @ per_case.astype(np.float32) / len(per_case)


def scores(metric: str, tally: np.ndarray) -> np.ndarray:
    """From (cases, 2) numerators and denominators. Higher is better: RMSE gives minus its log."""
    numerators, denominators = means(tally).T
    ratio = numerators / np.maximum(denominators, 1e-12)
    return -0.5 * np.log(np.maximum(ratio, 1e-12)) if metric == "rmse" else ratio


def on_curve(cost: np.ndarray, costs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sample of a curve's value at ``cost``, from the (points, samples) of the curve."""
    order = costs.argsort(0)
    sorted_costs = np.take_along_axis(costs, order, 0).T
    sorted_values = np.take_along_axis(values, order, 0).T
    resamples = zip(cost, sorted_costs, sorted_values, strict=True)
    return np.array([np.interp(*resample) for resample in resamples])


def judged(sample: np.ndarray, tolerance: float = 0.0) -> Judgement:
    """The claim is that the effect exceeds minus ``tolerance``."""
    low, high = np.quantile(sample[1:], [0.025, 0.975])
    if low > -tolerance:
        verdict = "holds"
    elif high < -tolerance:
        verdict = "fails"
    else:
        verdict = "inconclusive"
    return Judgement(verdict, float(sample[0]), float(low), float(high))
