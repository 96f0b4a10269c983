"""Columns in which a gap says something about the target.

A test that was asked for and came back empty is then read as a value of its own, below all others.
One that was not asked for, or was ruled out beforehand, tells nothing.
"""

import torch
from scipy.special import chdtri
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.tasks import TINY, Classification

GAP = -3.5  # no scaled value of a table is below -2.9
FALSE_ALARMS = 0.01  # the chance that any column's gaps seem to tell, if none does


def telling_gaps(problem: Problem, train: Rows) -> Tensor:
    """(features,) whether the target differs, beyond chance, between rows with and without."""
    is_gap = train.x.isnan().float()
    if train.free is not None:
        is_gap = is_gap * ~problem.per_feature(train.free)
    if isinstance(problem.task, Classification):
        target = torch.eye(problem.task.n_outputs)[train.y]
        variance, freedom = target.mean(0), target.shape[1] - 1  # Pearson's test
    else:
        target = train.y.reshape(len(train), -1)
        variance, freedom = target.var(0, correction=0), target.shape[1]
    excess = is_gap.T @ (target - target.mean(0))
    spread = len(train) * is_gap.var(0, correction=0)
    statistic = (excess.square() / variance.clamp_min(TINY)).sum(1) / spread.clamp_min(1)
    tested = max(int(is_gap.any(0).sum()), 1)
    return statistic > chdtri(freedom, FALSE_ALARMS / tested)


def with_gaps_marked(problem: Problem, rows: Rows, telling: Tensor | None) -> Rows:
    """The rows as a model sees them once it has asked for everything."""
    if telling is None:
        return rows
    is_gap = rows.x.isnan() & telling
    if rows.free is not None:
        is_gap &= ~problem.per_feature(rows.free)
    return Rows(rows.x.masked_fill(is_gap, GAP), rows.y, rows.free)
