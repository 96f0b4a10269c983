"""Standard errors of a mean, and the margins of its 95% interval."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

Z95 = 1.96  # standard errors on each side of a 95% interval


@cache
def t95(count: int) -> float:
    """Standard errors on each side of Student's 95% interval for a mean of so many values."""
    return float(special.stdtrit(max(count - 1, 1), 0.975))


def standard_error(values: np.ndarray, units: np.ndarray | None = None) -> float:
    """The standard error of the mean. Values of one unit, such as a subject, count as one draw."""
    residuals = values - values.mean()
    if units is not None:
        residuals = np.bincount(np.unique(units, return_inverse=True)[1], residuals)
    return float(residuals.std(ddof=1)) * math.sqrt(len(residuals)) / len(values)


def t_margin(values: Sequence[float] | np.ndarray) -> float:
    """Half the width of Student's 95% interval for the mean. It is zero for a single value."""
    if len(values) < 2:
        return 0.0
    return t95(len(values)) * standard_error(np.asarray(values, float))
