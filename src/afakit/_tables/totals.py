"""Finding the totals and means under a table. A row must be labelled so, and its numbers agree."""

import re
import warnings

import numpy as np
import pandas as pd

from afakit._tables.cells import COMMA, POINT, cells_of

SUMMARY_LABEL = re.compile(
    r"(?i)\s*((grand|sub|overall)[ -]?)?"
    r"(totals?|totale|totaal|sum|summe|gesamt|somme|suma|mean|average|avg)[\s:]*(\(.*\))?"
)
FOOT_ROWS = 6


def summary_rows(grid: pd.DataFrame) -> np.ndarray:
    """A mask of the last rows that hold the sums or the means of the rows above them."""
    found = np.zeros(len(grid), dtype=bool)
    labelled = [
        row
        for row in range(len(grid))[-FOOT_ROWS:]
        for name, cell in grid.iloc[row].items()
        if SUMMARY_LABEL.fullmatch(str(cell)) and (grid[name] == cell).sum() == 1
    ]
    for row in labelled:
        agrees = []
        for cells in (cells_of(grid, place) for place in range(grid.shape[1])):
            mark = COMMA if COMMA in cells.numbers.marks else POINT
            values = pd.Series(cells.by_row(cells.numbers.read_with(mark), np.nan))
            if not np.isnan(values[row]):
                statistics = values[:row][~found[:row]].agg(["sum", "mean"])
                agrees.append(np.isclose(statistics, values[row], rtol=0.005, atol=0.005).any())
        found[row] = 2 * sum(agrees) > len(agrees)  # a row of totals may also hold rates
        if not found[row]:
            message = f"Line {grid.index[row]} is read as a case. If it is a total, remove it."
            warnings.warn(message, stacklevel=2)
    return found
