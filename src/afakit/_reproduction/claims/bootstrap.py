"""The paired bootstrap over test cases.

A sample is an array: the value on the test set itself, then one per resampled test set. Equally
many cases get the same resampling, which is what pairs two methods.
"""

from functools import lru_cache

import numpy as np

RESAMPLES = 2000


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
    above, below = means(tally).T
    ratio = above / np.maximum(below, 1e-12)
    return -0.5 * np.log(np.maximum(ratio, 1e-12)) if metric == "rmse" else ratio


def on_curve(cost: np.ndarray, costs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sample of a curve's value at ``cost``, from the (points, samples) of the curve."""
    order = costs.argsort(0)
    curves = (np.take_along_axis(part, order, 0).T for part in (costs, values))
    return np.array([np.interp(*resample) for resample in zip(cost, *curves, strict=True)])


def judged(sample: np.ndarray, tolerance: float = 0.0) -> dict[str, float | str]:
    """The claim is that the effect exceeds minus ``tolerance``. The interval is of 95%."""
    low, high = np.quantile(sample[1:], [0.025, 0.975])
    verdict = "holds" if low > -tolerance else "fails" if high < -tolerance else "inconclusive"
    return {"verdict": verdict, "effect": float(sample[0]), "low": low, "high": high}
