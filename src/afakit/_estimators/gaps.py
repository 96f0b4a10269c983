"""What the estimators make of the gaps in past records. See `afakit._core.gaps`."""

from dataclasses import replace
from typing import Any

import torch
from scipy.special import chdtri
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.tasks import TINY, Classification
from afakit._preprocessing.names import Names, as_list
from afakit._sizes import is_tabular

FALSE_ALARMS = 0.01  # the chance that any column's gaps seem to tell, if none does


def with_informative_gaps(problem: Problem, train: Rows, named: Any) -> Problem:
    """Those of the ``named`` columns, and of each free column in which they follow the target.

    The policy does not decide whether a free column has a value, so its gaps are the same in use.
    """
    if not is_tabular(problem):
        if as_list(named):
            raise ValueError("informative_gaps needs a target, and columns that are not pixels.")
        return problem
    is_free = problem.per_feature(problem.costs_nothing)
    informative = _follow_target(problem, train.x.isnan() & is_free, train.y)
    features = Names(problem.feature_names, "feature")  # with a target, each column is one
    informative[[features.position(name) for name in as_list(named)]] = True
    return replace(problem, informative_gaps=tuple(informative.nonzero()[:, 0].tolist()))


def _follow_target(problem: Problem, gaps: Tensor, y: Tensor) -> Tensor:
    """(features,) whether the target differs, beyond chance, between rows with and without."""
    is_gap = gaps.float()
    if isinstance(problem.task, Classification):
        target = torch.eye(problem.task.n_outputs)[y]
        variance, freedom = target.mean(0), target.shape[1] - 1  # Pearson's test
    else:
        target = y.reshape(len(y), -1)
        variance, freedom = target.var(0, correction=0), target.shape[1]
    excess = is_gap.T @ (target - target.mean(0))
    spread = len(y) * is_gap.var(0, correction=0)
    statistic = (excess.square() / variance.clamp_min(TINY)).sum(1) / spread.clamp_min(1)
    tested = max(int(gaps.any(0).sum()), 1)
    return statistic > chdtri(freedom, FALSE_ALARMS / tested)
