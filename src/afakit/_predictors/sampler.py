"""Partial rows to train a predictor on: whole rows, of which each shows only some groups."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._training import randomness
from afakit._training.subsets import mostly_small_subsets, random_subsets

VALIDATION_COPIES = 4096  # partial copies of validation rows

# Draws so many rows, with the (cases, groups) that a policy would hold of each.
OwnSubsets = Callable[[int], tuple[Rows, Tensor]]
# Draws (cases, groups) for these rows, whatever their values.
RandomSubsets = Callable[[Rows], Tensor]


class PartialRows(NamedTuple):
    rows: Rows  # whole
    known: Tensor  # (cases, features) that are shown, and have a value

    @property
    def values(self) -> Tensor:
        """Zero unless known."""
        return self.rows.x.where(self.known, 0)

    def with_rest_hidden(self) -> Rows:
        return Rows(self.rows.x.where(self.known, math.nan), self.rows.y)


@dataclass(frozen=True)
class Sampler:
    """Draws partial rows with a policy's own subsets, with random ones, or with a mix of both."""

    problem: Problem
    rows: Rows
    own: OwnSubsets | None = None
    random: RandomSubsets | None = None
    random_share: float = 0.0  # of the rows that show a random subset in place of their own
    # Whether those are also drawn anew, because `own` only draws from a sample of the rows.
    redraws: bool = False

    def draw(self, count: int) -> PartialRows:
        if self.own is None:
            return self.hide(self.rows.draw(count))
        rows, groups = self.own(count)
        if self.random is not None and self.random_share:
            others = (randomness.rand(count) < self.random_share).nonzero()[:, 0]
            groups[others] = self.random(rows[others])
            if self.redraws:
                fresh = self.rows.draw(len(others))
                rows.x[others], rows.y[others] = fresh.x, fresh.y
        return self._showing(rows, groups)

    def hide(self, rows: Rows) -> PartialRows:
        """These very rows, each with a random subset."""
        assert self.random is not None
        return self._showing(rows, self.random(rows))

    def _showing(self, rows: Rows, groups: Tensor) -> PartialRows:
        return PartialRows(rows, self.problem.per_feature(groups) & ~rows.x.isnan())


def uniform_sizes(problem: Problem, most: float = math.inf) -> RandomSubsets:
    """From no group up to ``most``, on top of what a row starts with."""
    largest = math.ceil(min(most, problem.n_groups))

    def draw(rows: Rows) -> Tensor:
        groups = random_subsets(len(rows), problem.n_groups, largest) | problem.is_free
        return groups if rows.free is None else groups | rows.free

    return draw


def mostly_small(problem: Problem, whole_share: float = 0.0) -> RandomSubsets:
    """As policies hold few features. The ``whole_share`` of the rows show everything."""

    def draw(rows: Rows) -> Tensor:
        if not whole_share:
            return mostly_small_subsets(len(rows), problem.n_groups) | problem.is_free
        is_whole = randomness.rand(len(rows), 1) < whole_share
        return mostly_small_subsets(len(rows), problem.n_groups) | is_whole

    return draw


def laid_over(rows: Rows, held: Tensor) -> OwnSubsets:
    """Any of the (states, groups) that a policy has ``held``, over any of the rows."""
    return lambda count: (rows.draw(count), held[randomness.randint(len(held), (count,))])
