"""Rows inside a table that are no cases: further header lines, and totals."""

import re

import numpy as np
import pandas as pd

from afakit._preprocessing.cells import Cells
from afakit._preprocessing.names import plain
from afakit._preprocessing.numbers import COMMA, POINT
from afakit._preprocessing.settling import DASHES, MARKERS
from afakit._spreadsheets.header import is_number

MOST_HEADER_LINES = 3
FEWEST_ROWS = 8  # below them, to tell what a column usually holds
SAMPLE_ROWS = 300
SUMMARY_LABEL = re.compile(
    r"(?i)\s*((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma"
    r"|mean|average|avg|median|sd|std|stdev)\s*:?\s*"
)


def _is_gap(cell: object) -> bool:
    return plain(cell) in MARKERS or plain(cell) in DASHES


def _is_foreign(cell: object, usual: list[object]) -> bool | None:
    """Whether the cell is unlike its column. None if the column could hold anything."""
    if len(usual) < FEWEST_ROWS or _is_gap(cell):
        return None
    if np.mean([is_number(value) for value in usual]) > 0.9:
        return not is_number(cell)
    levels = set(map(plain, usual))
    if len(levels) == 1 and plain(cell) in levels:  # a tick box is ticked with its own name
        return None
    return plain(cell) not in levels if 4 * len(levels) <= len(usual) else None


def further_header_lines(grid: pd.DataFrame, *, header_has_gaps: bool) -> int:
    """How many of the first rows hold questions or units, as survey tools export them."""
    head = grid.iloc[:MOST_HEADER_LINES].to_numpy()
    body = grid.iloc[MOST_HEADER_LINES : MOST_HEADER_LINES + SAMPLE_ROWS, :50].to_numpy()
    usual = [[cell for cell in column if not _is_gap(cell)] for column in body.T]
    for count, row in enumerate(head):
        verdicts = [_is_foreign(cell, values) for cell, values in zip(row, usual, strict=False)]
        if False in verdicts or verdicts.count(True) < (1 if header_has_gaps else 2):
            return count
    return len(head)


def _last_row_adds_up(grid: pd.DataFrame) -> bool:
    """Whether it holds the sums of the first two columns of numbers."""
    matches = 0
    for name, column in grid.items():
        if _is_gap(column.iloc[-1]) or not is_number(column.iloc[-1]):
            continue
        cells = Cells(str(name), column.to_numpy(object))
        numbers = cells.numbers.read_with(COMMA if COMMA in cells.numbers.marks else POINT)
        *values, last = cells.by_row(numbers, np.nan)
        is_sum = abs(np.nansum(values) - last) <= 1e-3 * abs(last)
        if not is_sum or np.count_nonzero(np.nan_to_num(values)) < FEWEST_ROWS:
            return False
        matches += 1
        if matches == 2:
            return True
    return False


def summary_rows(grid: pd.DataFrame) -> np.ndarray:
    """A mask of the rows of totals or means."""
    first = Cells(str(grid.columns[0]), grid.iloc[:, 0].to_numpy(object))
    is_label = np.array([bool(SUMMARY_LABEL.fullmatch(text)) for text in first.texts], dtype=bool)
    summary = np.zeros(len(grid), dtype=bool)
    if is_label.any():
        # Among a few categories, "Total" or "Average" may be one of them.
        others = ~is_label & (first.texts != "")
        rows = first.counts[others].sum()
        holds_names = rows >= FEWEST_ROWS and others.sum() > rows / 2
        holds_numbers = rows > 0 and first.numbers.is_number[others].all()
        labelled = first.by_row(is_label, False)
        is_lone_last = (
            labelled[-1] and labelled.sum() == 1 and first.counts[others].min(initial=99) > 3
        )
        if holds_names or holds_numbers or (is_lone_last and rows >= FEWEST_ROWS):
            summary = labelled
    if len(grid) > FEWEST_ROWS and not summary[-1]:
        summary[-1] = _last_row_adds_up(grid)
    return summary
