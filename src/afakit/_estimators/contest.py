"""Choosing among contenders that were judged on the same cases."""

import math
from collections.abc import Mapping
from typing import TypeVar

from torch import Tensor

Contender = TypeVar("Contender")


def winner(merits: Mapping[Contender, Tensor]) -> Contender:
    """From each contender's (cases,) merits.

    A later contender must lead by a standard error, or a small table would pick by chance.
    """
    best, *rivals = merits
    for rival in rivals:
        lead = merits[rival] - merits[best]
        standard_error = lead.std(correction=0) / math.sqrt(len(lead))
        if lead.mean() > standard_error + 1e-6:
            best = rival
    return best
