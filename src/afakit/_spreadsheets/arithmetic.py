"""Whether a cell holds a statistic of its column, and how easily it could do so by chance."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from afakit._preprocessing.cells import Cells
from afakit._preprocessing.numbers import COMMA, POINT

Statistic = Callable[[np.ndarray], Any]

FEWEST_VALUES = 3


def total(values: np.ndarray) -> float:
    """NaN where so few values count that the sum could be any one of them."""
    return float(values.sum()) if np.count_nonzero(values) >= FEWEST_VALUES else np.nan


def mean(values: np.ndarray) -> float:
    return float(values.mean())


OTHER_STATISTICS: list[Statistic] = [
    len,
    np.std,
    np.var,
    partial(np.std, ddof=1),
    partial(np.var, ddof=1),
    *(partial(np.quantile, q=share) for share in (0, 0.25, 0.5, 0.75, 1)),
]


class NumberColumn(NamedTuple):
    values: np.ndarray
    written: np.ndarray

    @classmethod
    def of(cls, cells: Cells) -> "NumberColumn":
        mark = COMMA if COMMA in cells.numbers.marks else POINT
        return cls(cells.by_row(cells.numbers.read_with(mark), np.nan), cells.rows)

    def _rounding(self, row: int) -> float:
        """Half of the last digit that the cell shows."""
        text = str(self.written[row])
        fraction = re.search(r"[.,](\d+)(?![\d.,])", text)
        digits = len(fraction[1]) if fraction else 0
        if "%" in text:
            digits += 2
        return 0.51 * 10.0**-digits

    def chance(self, row: int, statistic: Statistic, of: np.ndarray) -> float | None:
        """The share of the rows ``of`` that are as near to their statistic as ``row`` is.

        None if ``row`` does not hold it. In a column of 0 and 1, half of all rows hold the maximum.
        """
        values = self.values[of & np.isfinite(self.values)]
        if len(values) < FEWEST_VALUES:
            return None
        expected = statistic(values)
        tolerance = self._rounding(row) + 1e-4 * abs(expected)
        if not abs(self.values[row] - expected) <= tolerance:
            return None
        as_near = np.count_nonzero(np.abs(values - expected) <= tolerance)
        share = float(as_near + 1) / (len(values) + 1)
        is_beyond_all = statistic is total and abs(expected) > np.abs(values).max() + tolerance
        return share**2 if is_beyond_all else share
