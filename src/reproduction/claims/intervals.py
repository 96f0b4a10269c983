"""95% intervals that cover both cases and seeds, and the verdict that one gives."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from afakit._reports.style import Z95
from reproduction.claims.bootstrap import student


class Interval(NamedTuple):
    effect: float
    low: float
    high: float
    seeds: int

    @property
    def is_measured(self) -> bool:
        return not math.isnan(self.effect)


NOT_MEASURED = Interval(math.nan, math.nan, math.nan, 0)


def seed_margin(values: Sequence[float] | np.ndarray) -> float:
    """Half the width of Student's interval for the mean of each seed's value. Zero for one seed."""
    if len(values) < 2:
        return 0.0
    return student(len(values)) * float(np.std(values, ddof=1)) / math.sqrt(len(values))


def over_cases_and_seeds(samples: Sequence[np.ndarray]) -> Interval:
    """The mean of each seed's bootstrap sample. The two margins are added in quadrature."""
    if not samples:
        return NOT_MEASURED
    mean = np.mean(samples, axis=0)
    effect = float(mean[0])
    low, high = np.quantile(mean[1:], [0.025, 0.975])
    of_seeds = seed_margin([sample[0] for sample in samples])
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
    margin = seed_margin(values)
    return Interval(effect, effect - margin, effect + margin, len(values))


def worst(intervals: Iterable[Interval]) -> Interval:
    """For a claim that every one of these effects is positive."""
    measured = [interval for interval in intervals if interval.is_measured]
    if not measured:
        return NOT_MEASURED
    effects, lows, highs, seeds = zip(*measured, strict=True)
    return Interval(min(effects), min(lows), min(highs), min(seeds))


def verdict(interval: Interval, above: float = 0.0, below: float = math.inf) -> str:
    """On the claim that the effect lies between these two."""
    if above < interval.low and interval.high < below:
        return "holds"
    if interval.high < above or below < interval.low:
        return "fails"
    return "inconclusive"
