"""Rows that sum up other rows. A label makes a row suspect, and arithmetic confirms it."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.cells import Cells
from afakit._preprocessing.numbers import COMMA, POINT
from afakit._spreadsheets.header import is_number
from afakit._spreadsheets.subheaders import FEWEST_ROWS, is_gap

TOTAL_LABEL = re.compile(
    r"(?i)\s*((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma)[\s:]*"
)
# These may as well be a category, or somebody's initials.
_POSSIBLE_LABEL = re.compile(
    r"(?i)\b((sub)?total\w*|sum|summe|gesamt|somme|all|overall|mean|average|avg|median"
    r"|sd|std|stdev|min|minimum|max|maximum|count)\b"
)
MOST_LABELLED_ROWS = 200
MOST_CHECKED_COLUMNS = 10
FEWEST_SUMMED_ROWS = 3


class _Column(NamedTuple):
    values: np.ndarray
    written: np.ndarray

    def is_close(self, row: int, statistic: float) -> bool:
        """To within the last digit that the row's cell shows."""
        fraction = re.search(r"[.,](\d+)", str(self.written[row]))
        rounding = 0.51 * 10.0 ** -(len(fraction[1]) if fraction else 0)
        return bool(abs(self.values[row] - statistic) <= rounding + 1e-4 * abs(statistic))

    def is_sum(self, row: int, of: np.ndarray) -> bool:
        summed = np.nan_to_num(self.values[of])
        if np.count_nonzero(summed) < FEWEST_SUMMED_ROWS:
            return False
        return self.is_close(row, summed.sum())

    def is_statistic(self, row: int, of: np.ndarray) -> bool:
        values = self.values[of & ~np.isnan(self.values)]
        if len(values) < FEWEST_ROWS:
            return False
        centres = [values.mean(), np.median(values), values.std(), values.std(ddof=1)]
        statistics = [*centres, values.min(), values.max(), len(values)]
        return any(self.is_close(row, statistic) for statistic in statistics)


def _numeric_columns(grid: pd.DataFrame, row: int) -> Iterator[_Column]:
    """Those in which ``row`` has a number. They are read only when asked for."""
    for name, column in grid.items():
        if is_number(column.iloc[row]) and not is_gap(column.iloc[row]):
            cells = Cells(str(name), column.to_numpy(object))
            values = cells.numbers.read_with(COMMA if COMMA in cells.numbers.marks else POINT)
            yield _Column(cells.by_row(values, np.nan), cells.rows)


def _confirmed(grid: pd.DataFrame, suspects: np.ndarray) -> np.ndarray:
    """Those that hold sums or statistics: of all other rows, or of those since the last suspect."""
    rows = np.flatnonzero(suspects)
    columns = list(itertools.islice(_numeric_columns(grid, rows[-1]), MOST_CHECKED_COLUMNS))
    places = np.arange(len(grid))
    confirmed = np.zeros(len(grid), dtype=bool)
    for previous, row in itertools.pairwise([-1, *rows]):
        filled = [column for column in columns if not np.isnan(column.values[row])]
        block = (previous < places) & (places < row)
        sums = [c.is_sum(row, ~suspects) or c.is_sum(row, block) for c in filled]
        statistics = [column.is_statistic(row, ~suspects) for column in filled]
        matches = np.logical_or(sums, statistics)
        # One whole number may equal a mean by chance. Summaries also stand at the end.
        is_telling = len(filled) > 1 or any(column.values[row] % 1 for column in filled)
        by_statistics = is_telling and matches.all() and suspects[row:].all()
        confirmed[row] = by_statistics or (any(sums) and matches.mean() >= 0.5)
    return confirmed


def _last_row_adds_up(grid: pd.DataFrame) -> bool:
    """Without a label, it must hold the sums of the first two columns of numbers."""
    last = len(grid) - 1
    others = np.arange(len(grid)) < last
    columns = itertools.islice(_numeric_columns(grid, last), 2)
    adding_up = itertools.takewhile(lambda column: column.is_sum(last, others), columns)
    return last >= FEWEST_ROWS and len(list(adding_up)) == 2


def summary_rows(grid: pd.DataFrame) -> np.ndarray:
    """A mask of the rows of totals, means and the like."""
    first = Cells(str(grid.columns[0]), grid.iloc[:, 0].to_numpy(object))
    words = np.flatnonzero(~first.numbers.is_number)
    is_label = np.zeros(len(first.values), dtype=bool)
    is_total = is_label.copy()
    is_label[words] = [bool(_POSSIBLE_LABEL.search(text)) for text in first.texts[words]]
    is_total[words] = [bool(TOTAL_LABEL.fullmatch(text)) for text in first.texts[words]]
    suspects = first.by_row(is_label | is_total, False)

    summary = np.zeros(len(grid), dtype=bool)
    if 0 < suspects.sum() <= MOST_LABELLED_ROWS:
        summary = _confirmed(grid, suspects)
        # Among numbers or names, "Total" is no value, even if its sums are out of date.
        others = ~is_label & ~is_total & (first.texts != "")
        rows = first.counts[others].sum()
        if rows >= FEWEST_ROWS and (
            others.sum() > rows / 2 or first.numbers.is_number[others].all()
        ):
            summary |= first.by_row(is_total, False)
    if not summary.any():
        summary[-1] = _last_row_adds_up(grid)
    return summary
