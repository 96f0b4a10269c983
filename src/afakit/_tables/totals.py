"""Finding rows of totals. A label or a place makes a row a candidate, and arithmetic decides."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._tables.cells import COMMA, POINT, Cells, cells_of
from afakit._tables.header import MIN_ROWS, is_gap, is_number

Statistic = Callable[[np.ndarray], Any]

MIN_VALUES = 3
TOTAL_LABEL = re.compile(
    r"(?i)\s*((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma)[\s:]*"
)
_MEAN_LABEL = re.compile(r"(?i)((grand|overall) )?(mean|average|avg)[\s:]*")
# These may as well be a category, or somebody's initials.
_POSSIBLE_LABEL = re.compile(
    r"(?i)\b((sub|grand)?total\w*|totaal|sum|summe|gesamt|somme|suma|all|overall|mean|average|avg"
    r"|median|sd|std|stdev|variance|min|minimum|max|maximum|count)\b"
)
FOOT_ROWS = 12  # the last rows, where any statistic may stand
MAX_LABELLED_ROWS = 200
MAX_LABEL_COLUMNS = 3
MAX_CHECKED_COLUMNS = 6
# How rarely an ordinary row may agree with a statistic, for a row that does to be left out.
CHANCE_WITH_LABEL = 0.05
CHANCE_WITHOUT_LABEL = 0.001


def total(values: np.ndarray) -> float:
    """NaN where so few values count that the sum could be any one of them."""
    return float(values.sum()) if np.count_nonzero(values) >= MIN_VALUES else np.nan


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
        if len(values) < MIN_VALUES:
            return None
        expected = statistic(values)
        tolerance = self._rounding(row) + 1e-4 * abs(expected)
        if not abs(self.values[row] - expected) <= tolerance:
            return None
        as_near = np.count_nonzero(np.abs(values - expected) <= tolerance)
        share = float(as_near + 1) / (len(values) + 1)
        is_beyond_all = statistic is total and abs(expected) > np.abs(values).max() + tolerance
        return share**2 if is_beyond_all else share


def _holds_numbers(grid: pd.DataFrame) -> np.ndarray:
    """For each column, as far as its first rows show."""
    columns = grid.iloc[:MIN_ROWS].to_numpy().T
    return np.array([all(is_number(cell) or is_gap(cell) for cell in cells) for cells in columns])


def _could_be_label(text: str) -> bool:
    return bool(_POSSIBLE_LABEL.search(text)) and not is_number(text)  # as 90 mL/min is


def _found_in(cells: Cells, matches: Callable[[str], object]) -> np.ndarray:
    """Per distinct value."""
    found = np.zeros(len(cells.values), dtype=bool)
    # Most cells of a column of numbers are passed over at once.
    has_words = np.strings.strip(cells.texts, "0123456789+-.,") != ""
    found[has_words] = [bool(matches(text)) for text in cells.texts[has_words]]
    return found


def _label_counts(columns: list[Cells]) -> np.ndarray:
    """For each row with a label, how many rows have that label. For any other row, 0."""
    counts = np.zeros(len(columns[0].rows), dtype=int)
    for cells in reversed(columns):  # so that the first label of a row counts
        is_label = _found_in(cells, _could_be_label) & (cells.counts <= MAX_LABELLED_ROWS)
        of_column = cells.by_row(np.where(is_label, cells.counts, 0), 0)
        counts = np.where(of_column > 0, of_column, counts)
    return counts


class _Arithmetic:
    """Compares rows with the statistics of others. A column is read only when it is needed."""

    def __init__(self, grid: pd.DataFrame, places_of_numbers: np.ndarray) -> None:
        self._grid = grid
        self._places = places_of_numbers
        self._read: dict[int, NumberColumn] = {}

    def _columns(self, row: int) -> Iterator[NumberColumn]:
        """The first few in which ``row`` has a number."""
        cells = self._grid.iloc[row].to_numpy()
        filled = (place for place in self._places if is_number(cells[place]))
        for place in itertools.islice(filled, MAX_CHECKED_COLUMNS):
            if place not in self._read:
                self._read[place] = NumberColumn.of(cells_of(self._grid, place))
            yield self._read[place]

    def chance_of_leading_match(self, row: int, of: np.ndarray) -> float:
        """That the first columns of numbers, two at least, all hold their sum or their mean."""
        chances = []
        for column in self._columns(row):
            chance = column.chance(row, total, of) or column.chance(row, mean, of)
            if chance is None:
                break
            chances.append(chance)
        return math.prod(chances) if len(chances) > 1 else math.inf

    def chance_of_match(self, row: int, of: np.ndarray, *, any_statistic: bool) -> float:
        """That the row holds mostly sums and means, or one statistic throughout."""
        columns = list(self._columns(row))
        sums = [column.chance(row, total, of) for column in columns]
        means = [column.chance(row, mean, of) for column in columns]
        either = [of_sum or of_mean for of_sum, of_mean in zip(sums, means, strict=True)]
        held = [chance for chance in either if chance is not None]
        # A row of totals may also hold rates, which are neither.
        if any(sums) and 2 * len(held) >= len(columns):
            return math.prod(held)
        if len(columns) < 2 and not any(column.values[row] % 1 for column in columns):
            return math.inf  # one whole number says too little
        statistics = [mean, *OTHER_STATISTICS] if any_statistic else [mean]
        return min(
            math.prod(column.chance(row, statistic, of) or math.inf for column in columns)
            for statistic in statistics
        )


def _confirmed(arithmetic: _Arithmetic, label_counts: np.ndarray) -> np.ndarray:
    """Goes down the table, so that no summary is counted among the rows of a later one."""
    places = np.arange(len(label_counts))
    is_labelled = label_counts > 0
    in_foot = places >= len(places) - FOOT_ROWS
    labelled_rows = places[is_labelled][-MAX_LABELLED_ROWS:]
    found = np.zeros(len(places), dtype=bool)
    for row in np.union1d(labelled_rows, places[in_foot]):
        above = (places < row) & ~found
        follows_summary = row > 0 and found[row - 1]
        if is_labelled[row] or follows_summary:
            last_label = places[:row][is_labelled[:row]].max(initial=-1)
            group = above & (places > last_label)
            whole = ~is_labelled & ~found & (places != row)
            # A label that recurs is a category, or marks each group's sum or mean.
            any_statistic = in_foot[row] and label_counts[row] <= 1
            chance = min(
                arithmetic.chance_of_match(row, rows, any_statistic=any_statistic)
                for rows in (above, group, whole)
            )
            # The more rows share a label, the sooner one of them agrees by chance.
            is_unlikely = chance * max(label_counts[row], 1) < CHANCE_WITH_LABEL
            goes_on = follows_summary and label_counts[row] == 1 and chance < math.inf
            found[row] = is_unlikely or goes_on
        elif above.sum() >= MIN_ROWS:
            found[row] = arithmetic.chance_of_leading_match(row, above) < CHANCE_WITHOUT_LABEL
    return found


def _plainly_labelled(first: Cells) -> np.ndarray:
    """Among numbers or names, "Total" or "Mean" is no value, even if its row is out of date."""
    is_plain = _found_in(first, TOTAL_LABEL.fullmatch) | _found_in(first, _MEAN_LABEL.fullmatch)
    is_plain &= first.counts <= MAX_LABELLED_ROWS
    if is_plain.any():
        others = ~is_plain & ~_found_in(first, _could_be_label) & (first.texts != "")
        rows = first.counts[others].sum()
        are_names = others.sum() > rows / 2
        is_plain &= rows >= MIN_ROWS and (are_names or first.numbers.is_number[others].all())
    return first.by_row(is_plain, False)


def summary_rows(grid: pd.DataFrame) -> np.ndarray:
    """A mask of the rows of totals, means and the like."""
    holds_numbers = _holds_numbers(grid)
    label_places = np.union1d([0], np.flatnonzero(~holds_numbers))[:MAX_LABEL_COLUMNS]
    label_columns = [cells_of(grid, place) for place in label_places]
    arithmetic = _Arithmetic(grid, np.flatnonzero(holds_numbers))
    confirmed = _confirmed(arithmetic, _label_counts(label_columns))
    return np.asarray(confirmed | _plainly_labelled(label_columns[0]))
