"""Further lines of a header, which look like the first rows of the table."""

import numpy as np
import pandas as pd

from afakit._preprocessing.names import plain
from afakit._preprocessing.settling import DASHES, MARKERS
from afakit._spreadsheets.header import is_number

MOST_HEADER_LINES = 3
FEWEST_ROWS = 8  # below them, to tell what a column usually holds
SAMPLE_ROWS = 300


def is_gap(cell: object) -> bool:
    return plain(cell) in MARKERS or plain(cell) in DASHES


def _is_foreign(cell: object, usual: list[object]) -> bool | None:
    """Whether the cell is unlike its column. None if the column could hold anything."""
    if len(usual) < FEWEST_ROWS or is_gap(cell):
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
    usual = [[cell for cell in column if not is_gap(cell)] for column in body.T]
    for count, row in enumerate(head):
        verdicts = [_is_foreign(cell, values) for cell, values in zip(row, usual, strict=False)]
        if False in verdicts or verdicts.count(True) < (1 if header_has_gaps else 2):
            return count
    return len(head)
