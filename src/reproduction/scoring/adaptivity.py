"""How much a policy adapts: how far its purchases differ between cases of equal spend."""

import torch
from torch import Tensor

from afakit._core.evaluator import Trace


def adaptivity(trace: Trace) -> Tensor:
    """(cases,) the share of a case's purchases that another case of equal spend did not make.

    The other case also has the same free start. So a fixed order scores zero, wherever it stops,
    and k random groups out of d score 1 - k / d. It is NaN for a case that bought nothing, or
    that has no such other case.
    """
    free = trace.bought_at == 0
    paid = (trace.asked & ~free).float()
    _, start = free.unique(dim=0, return_inverse=True)
    _, spend = trace.cost.round(decimals=6).unique(return_inverse=True)
    _, kind, sizes = (start * len(paid) + spend).unique(return_inverse=True, return_counts=True)
    buyers = torch.zeros(len(sizes), paid.shape[1]).index_add(0, kind, paid)
    shared = ((buyers[kind] - 1) * paid).sum(1) / (sizes[kind] - 1)
    return 1 - shared / paid.sum(1)
