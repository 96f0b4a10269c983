"""The paired bootstrap over cases.

A sample is an array: the value on the cases themselves, then one for each random weighting of them
(the Bayesian bootstrap). A weight belongs to a unit: a subject, a set of equal rows, or else a row.
A unit has the same weights wherever it occurs, which pairs methods, seeds and folds.
"""

import math
from functools import cache

import numpy as np
from scipy import sparse, special

from afakit._reports.style import Z95

RESAMPLES = 2000
BLOCKS = 1000  # units fall at random into this many blocks, each of which has one weight


@cache
def _weights() -> np.ndarray:
    """(1 + resamples, blocks)."""
    drawn = np.random.default_rng(0).exponential(size=(RESAMPLES, BLOCKS))
    return np.concatenate([np.ones((1, BLOCKS)), drawn], dtype=np.float32)


@cache
def student(count: int) -> float:
    """Standard errors on each side of the 95% interval of a mean of so many values."""
    return float(special.stdtrit(max(count - 1, 1), 0.975))


def _blocks(units: np.ndarray) -> np.ndarray:
    block_of_unit = np.random.default_rng(1).random(units.max() + 1) * BLOCKS
    return block_of_unit.astype(int)[units]


def _sums(columns: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """(samples, columns) weighted sums of (cases, columns)."""
    cases = np.arange(len(blocks))
    membership = sparse.csr_array((np.ones(len(cases)), (blocks, cases)), (BLOCKS, len(cases)))
    return _weights() @ (membership @ columns).astype(np.float32)


def _widened(sample: np.ndarray, count: int) -> np.ndarray:
    """A bootstrap of few units is too narrow. This gives it the width of Student's interval."""
    factor = student(count) / Z95 * math.sqrt((count + 1) / max(count - 1, 1))
    return sample[0] + factor * (sample - sample[0])


def scores(metric: str, tally: np.ndarray, units: np.ndarray) -> np.ndarray:
    """From (cases, 2) numerators and denominators.

    Higher is better: a loss gives its negative, and an RMSE minus its log.
    """
    blocks = _blocks(units)
    numerators, denominators = _sums(tally, blocks).astype(float).T
    sample = numerators / np.maximum(denominators, 1e-12)
    if metric == "rmse":
        sample = -0.5 * np.log(np.maximum(sample, 1e-12))
    elif metric == "loss":
        sample = -sample
    return _widened(sample, int(np.count_nonzero(np.bincount(blocks))))


def means(per_case: np.ndarray, units: np.ndarray) -> np.ndarray:
    return scores("mean", np.stack([per_case, np.ones(len(units))], axis=1), units)


def on_curve(cost: np.ndarray, costs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sample of a curve's value at ``cost``, from the (points, samples) of the curve."""
    order = costs.argsort(0)
    sorted_costs = np.take_along_axis(costs, order, 0).T
    sorted_values = np.take_along_axis(values, order, 0).T
    resamples = zip(cost, sorted_costs, sorted_values, strict=True)
    return np.array([np.interp(*resample) for resample in resamples])
