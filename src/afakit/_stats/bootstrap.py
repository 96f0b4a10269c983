"""The paired bootstrap over cases, and 95% intervals that cover both cases and seeds.

A sample is an array: the value on the cases themselves, then one for each random weighting of them
(the Bayesian bootstrap). A weight belongs to a unit: a subject, a set of equal rows, or else a row.
A unit has the same weights wherever it occurs, which pairs methods, seeds and folds.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from afakit._stats.standard_errors import Z95, t95, t_margin

RESAMPLES = 2000
BLOCKS = 1000  # units fall at random into this many blocks, each of which has one weight


@cache
def _weights() -> np.ndarray:
    """(1 + resamples, blocks)."""
    drawn = np.random.default_rng(0).exponential(size=(RESAMPLES, BLOCKS))
    return np.concatenate([np.ones((1, BLOCKS)), drawn], dtype=np.float32)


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
    factor = t95(count) / Z95 * math.sqrt((count + 1) / max(count - 1, 1))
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


class Interval(NamedTuple):
    effect: float
    low: float
    high: float
    seeds: int

    @property
    def is_measured(self) -> bool:
        return not math.isnan(self.effect)


NOT_MEASURED = Interval(math.nan, math.nan, math.nan, 0)


def over_cases_and_seeds(samples: Sequence[np.ndarray]) -> Interval:
    """The mean of each seed's bootstrap sample. The two margins are added in quadrature."""
    if not samples:
        return NOT_MEASURED
    mean = np.mean(samples, axis=0)
    effect = float(mean[0])
    low, high = np.quantile(mean[1:], [0.025, 0.975])
    of_seeds = t_margin([sample[0] for sample in samples])
    # No weight is zero, so by the quantiles alone a lead on a single case would be certain.
    least = Z95 * float(mean[1:].std())
    below = math.hypot(max(effect - low, least), of_seeds)
    above = math.hypot(max(high - effect, least), of_seeds)
    return Interval(effect, effect - below, effect + above, len(samples))


def over_runs(values: Sequence[float]) -> Interval:
    """For what has one value in each run, and no cases. One run gives no interval."""
    if len(values) < 2:
        return NOT_MEASURED
    effect = float(np.mean(values))
    margin = t_margin(values)
    return Interval(effect, effect - margin, effect + margin, len(values))


def worst(intervals: Iterable[Interval]) -> Interval:
    """For a claim that every one of these effects is positive."""
    measured = [interval for interval in intervals if interval.is_measured]
    if not measured:
        return NOT_MEASURED
    effects, lows, highs, seeds = zip(*measured, strict=True)
    return Interval(min(effects), min(lows), min(highs), min(seeds))
