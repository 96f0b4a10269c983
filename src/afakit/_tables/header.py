"""Finding the line that names the columns, under any titles, and a column that names the rows."""

import re
from collections.abc import Collection
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from afakit._preprocessing.names import plain
from afakit._tables.cells import DASHES, MARKERS, parse_number
from afakit._tables.text import Line, usual_width

MAX_HEADER_LINES = 3
MIN_ROWS = 8  # below them, to tell what a column usually holds
SAMPLE_ROWS = 300
NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[Dd]$")


class Fit(IntEnum):
    """How likely some lines are to hold the table."""

    NO_HEADER = 0
    LACKS_NAMES = 1
    NAMES_BELOW_NOTES = 2
    NAMES_ON_TOP = 3


def is_gap(cell: object) -> bool:
    return plain(cell) in MARKERS or plain(cell) in DASHES


def is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def is_number(cell: Any) -> bool:
    return not isinstance(cell, str) or parse_number(cell) is not None


def used_width(cells: list[Any]) -> int:
    width = len(cells)
    while width and not is_filled(cells[width - 1]):
        width -= 1
    return width


def _first_full_line(sample: list[Line], width: int) -> int | None:
    """Titles are short, or fill few cells. R leaves out the name of its first column."""
    for place, (_, cells) in enumerate(sample):
        filled = sum(map(is_filled, cells))
        is_comment = re.match(r"#\s", str(cells[0]))
        is_wide_enough = len(cells) >= width or has_row_names_below(sample, place)
        lacks_only_first = filled == width - 1 > 0 and not is_filled(cells[0])
        if is_wide_enough and (2 * filled > width or lacks_only_first) and not is_comment:
            return place
    return None


def has_row_names_below(sample: list[Line], place: int) -> bool:
    """Whether every later line has one more cell than this one, and starts with its own name."""
    header = sample[place][1]
    below = [cells for _, cells in sample[place + 1 :]]
    if len(header) < 2 or not below or any(len(cells) != len(header) + 1 for cells in below):
        return False
    is_distinct = len({cells[0] for cells in below}) == len(below)
    # Were this line a title, the next would be a header, which holds no number.
    return is_distinct and any(map(is_number, below[0])) and any(is_filled(c[-1]) for c in below)


def _holds_a_name(sample: list[Line], place: int, names: set[str]) -> bool:
    """A word that recurs further down its column is a value, and no name."""
    header = sample[place][1]
    below = (cells for _, cells in sample[place + 1 :] if cells != header)
    values = {value for cells in below for value in enumerate(map(plain, cells))}
    return any(cell[1] in names and cell not in values for cell in enumerate(map(plain, header)))


def find_header(sample: list[Line], expected: Collection[str]) -> tuple[int, Fit]:
    """The place of the first full line, unless it lacks the ``expected`` names and one has them."""
    names = set(map(plain, expected))
    width = min(usual_width(sample)[0], max(used_width(cells) for _, cells in sample))
    first = _first_full_line(sample, width)
    if first is not None and names & set(map(plain, sample[first][1])):
        # A name that is merged over two lines stands beside a group's, whose members follow.
        upper, lower = (sample[min(first + step, len(sample) - 1)][1] for step in (0, 1))
        is_merged = any(a == b and plain(a) in names for a, b in zip(upper, lower, strict=False))
        return first + (is_merged and "" in upper and "" not in lower), Fit.NAMES_ON_TOP
    for place, (_, cells) in enumerate(sample[:-1][:20]):
        is_wide = used_width(cells) >= min(width, 2) and len(cells) >= width
        others = [cell for cell in cells if plain(cell) not in names]
        is_named = len(others) < len(cells) and _holds_a_name(sample, place, names)
        if is_wide and is_named and not any(map(is_number, others)):
            return place, Fit.NAMES_BELOW_NOTES
    return (0, Fit.NO_HEADER) if first is None else (first, Fit.LACKS_NAMES)


def looks_like_data(sample: list[Line], place: int) -> bool:
    """Whether the line has numbers just where the lines under it do."""
    header = sample[place][1]
    below = [cells for _, cells in sample[place + 1 :] if len(cells) >= len(header)]
    columns = ([cell for cell in cells if not is_gap(cell)] for cells in zip(*below, strict=False))
    named = [
        name
        for name, values in zip(header, columns, strict=False)
        if values and all(map(is_number, values)) and not is_gap(name)
    ]
    return bool(named) and all(map(is_number, named))


def _is_foreign(cell: object, usual: list[object]) -> bool | None:
    """Whether the cell is unlike its column. None if the column could hold anything."""
    if len(usual) < MIN_ROWS or is_gap(cell):
        return None
    if np.mean([is_number(value) for value in usual]) > 0.9:
        return not is_number(cell)
    levels = set(map(plain, usual))
    if len(levels) == 1 and plain(cell) in levels:  # a tick box is ticked with its own name
        return None
    return plain(cell) not in levels if 4 * len(levels) <= len(usual) else None


def further_header_lines(grid: pd.DataFrame, *, header_has_gaps: bool) -> int:
    """How many of the first rows hold questions or units, as survey tools export them."""
    head = grid.iloc[:MAX_HEADER_LINES].to_numpy()
    body = grid.iloc[MAX_HEADER_LINES : MAX_HEADER_LINES + SAMPLE_ROWS, :50].to_numpy()
    usual = [[cell for cell in column if not is_gap(cell)] for column in body.T]
    for count, row in enumerate(head):
        verdicts = [_is_foreign(cell, values) for cell, values in zip(row, usual, strict=False)]
        if False in verdicts or verdicts.count(True) < (1 if header_has_gaps else 2):
            return count
    return len(head)


def holds_row_names(grid: pd.DataFrame) -> bool:
    """Whether the first column is the index that pandas or R wrote."""
    is_unnamed = re.fullmatch(r"unnamed 1|Unnamed: 0", str(grid.columns[0]))
    if not is_unnamed or grid.shape[1] == 1:
        return False
    first = grid.iloc[:, 0]
    # Tables that were put end to end each count from zero again.
    steps = pd.to_numeric(first, errors="coerce").diff()
    return bool(first.is_unique or (steps == 1).mean() > 0.5)
