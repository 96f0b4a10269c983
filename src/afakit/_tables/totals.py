"""Finding a table's totals and means. A row must be labelled so, and its numbers agree."""

import itertools
import re
import warnings

import numpy as np
import pandas as pd

from afakit._tables.cells import COMMA, POINT, Cells, cells_of
from afakit._tables.notes import lines_of

_SUM = r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|(zwischen)?summe|gesamt|somme|suma)"
_MEAN = r"((grand|sub|overall)[ -]?)?(mean|average|avg)"
_ENDING = r"[\s:.]*(\(.*\))?"
SUMMARY_LABEL = re.compile(rf"(?i)\s*({_SUM}|{_MEAN}){_ENDING}")
_ANY_SUMMARY = re.compile(rf"(?i).*\b{_SUM}\b.*|\s*{_MEAN}{_ENDING}")  # also North Total
# A real case may be called Max and hold the greatest values. So these count only beside a summary.
_FURTHER_LABELS = {
    "std": r"s\.?d|std?\.? ?(dev)?|standard deviation",
    "sem": r"sem?|standard error",
    "var": r"var|variance",
    "min": r"min|minimum",
    "max": r"max|maximum",
    "median": r"median",
    "count": r"n|count",
}
FOOT_ROWS = 10
CLOSE, ROUGHLY = 0.005, 0.05


def summary_rows(grid: pd.DataFrame) -> np.ndarray:
    """A mask of the rows that hold statistics of others. One of them must be among the last."""
    found, doubtful = np.zeros((2, len(grid)), dtype=bool)
    for name, foot in grid.iloc[-FOOT_ROWS:].items():
        if not any(_ANY_SUMMARY.fullmatch(str(cell)) for cell in foot):
            continue
        labels = grid[name].astype(str)
        is_summary = labels.isin(filter(_ANY_SUMMARY.fullmatch, labels.unique())).to_numpy()
        agrees = _agreeing(grid, labels, is_summary)
        # A label that is a category, as a total occlusion is, agrees only now and then.
        is_trusted = pd.Series(agrees).groupby(labels.to_numpy()).transform("mean").to_numpy() > 0.5
        if (is_trusted & is_summary).any():
            found |= agrees & (is_trusted | ~is_summary)
        doubtful |= is_summary & (is_trusted | ~labels.duplicated(keep=False).to_numpy())
    if len(lines := grid.index[doubtful & ~found]):
        text = f"Read as a case: {lines_of(lines)}. If that is a total, remove it."
        warnings.warn(text, stacklevel=2)
    return found


def _agreeing(grid: pd.DataFrame, labels: pd.Series, is_summary: np.ndarray) -> np.ndarray:
    """The labelled rows that hold the sums of their block, or at the foot a statistic of all."""
    numbers = pd.DataFrame({p: _numbers(cells_of(grid, p)) for p in range(grid.shape[1])})
    foot = range(len(grid))[-FOOT_ROWS:]
    statistics = {row: ["sum", "mean"] for row in np.flatnonzero(is_summary).tolist()}
    for row, (statistic, words) in itertools.product(foot, _FURTHER_LABELS.items()):
        if re.fullmatch(rf"(?i)\s*({words}){_ENDING}", labels.iloc[row]):
            statistics[row] = [statistic]
    run = np.cumsum(~np.isin(np.arange(len(grid)), list(statistics)))  # one for adjacent labels
    found, start, misses = np.zeros(len(grid), dtype=bool), 0, 0
    for row in sorted(statistics):
        stated, tolerance = numbers.iloc[row], CLOSE if is_summary[row] else ROUGHLY
        if is_summary[row] and misses < FOOT_ROWS:  # after so many, the table has no subtotals
            found[row] = _agrees(stated, numbers[start:row], ["sum"], CLOSE)
        if row in foot and not found[row] and is_summary[run == run[row]].any():
            found[row] = _agrees(stated, numbers[:row][~found[:row]], statistics[row], tolerance)
        start, misses = (row + 1, misses) if found[row] else (start, misses + 1)
    return found


def _numbers(cells: Cells) -> np.ndarray:
    """With NaN for any other cell."""
    mark = COMMA if COMMA in cells.numbers.marks else POINT
    return cells.by_row(cells.numbers.read_with(mark), np.nan)


def _agrees(stated: pd.Series, above: pd.DataFrame, names: list[str], tolerance: float) -> bool:
    """In most columns, since a row of totals may also hold rates. A constant shows nothing."""
    is_constant = (above.min() == stated) & (above.max() == stated) & (len(above) > 1)
    tells = stated.notna() & above.notna().any() & ~is_constant
    is_close = np.isclose(above.agg(names), stated, tolerance, tolerance).any(0)
    return bool(2 * (tells & is_close).sum() > tells.sum())
