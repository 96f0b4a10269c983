"""Choosing among contenders that were judged on the same cases."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from afakit._core.problem import Rows
from afakit.policies._base import Policy

Contender = TypeVar("Contender")


def merits_by_budget(policy: Policy, rows: Rows, budgets: Sequence[float]) -> Tensor:
    """(budgets, cases) minus the loss under each hard budget."""
    predictions = policy.predictions_by_budget(rows, budgets)
    return -torch.stack([policy.problem.task.loss(each, rows.y) for each in predictions])


def clearly_leads(lead: Tensor) -> bool:
    """Whether the mean of the (cases,) leads is over a standard error."""
    standard_error = lead.std(correction=0) / math.sqrt(len(lead))
    return bool(lead.mean() > standard_error + 1e-6)


def winner(merits: Mapping[Contender, Tensor]) -> Contender:
    """From each contender's (cases,) merits.

    A later contender must lead clearly, or a small table would pick by chance.
    """
    best, *rivals = merits
    for rival in rivals:
        if clearly_leads(merits[rival] - merits[best]):
            best = rival
    return best
