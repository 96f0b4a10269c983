"""Finding a table's totals and means. A row must be labelled so, and its numbers agree."""

import re
import warnings

import numpy as np
import pandas as pd

from afakit._tables.cells import COMMA, POINT, cells_of
from afakit._tables.notes import lines_of

_SUM = r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma)"
_ENDING = r"[\s:.]*(\(.*\))?"
SUMMARY_LABEL = re.compile(
    rf"(?i)\s*({_SUM}|((grand|sub|overall)[ -]?)?(mean|average|avg)){_ENDING}"
)
SUBTOTAL_LABEL = re.compile(rf"(?i).*\b({_SUM}|zwischensumme)\b.*")  # such as North Total
# A real case may be called Max and hold the greatest values. So these count only beside a summary.
FURTHER_LABELS = {
    statistic: re.compile(rf"(?i)\s*({words}){_ENDING}")
    for statistic, words in {
        "std": r"s\.?d|std?\.? ?(dev)?|standard deviation",
        "sem": r"sem?|standard error",
        "var": r"var|variance",
        "min": r"min|minimum",
        "max": r"max|maximum",
        "median": r"median",
        "count": r"n|count",
    }.items()
}
FOOT_ROWS = 10
CLOSE, ROUGHLY = 0.005, 0.05


def summary_rows(grid: pd.DataFrame) -> np.ndarray:
    """A mask of the subtotals, and of the last rows that hold statistics of the rows above them."""
    found = np.zeros(len(grid), dtype=bool)
    label_columns = [
        place
        for place, cells in enumerate(grid.iloc[-FOOT_ROWS:].map(str).to_numpy().T)
        if any(SUMMARY_LABEL.fullmatch(cell) or SUBTOTAL_LABEL.fullmatch(cell) for cell in cells)
    ]
    if not label_columns:
        return found
    numbers, doubtful = _numbers(grid), found.copy()
    for place in label_columns:
        cells = cells_of(grid, place)
        matches = np.array([bool(SUBTOTAL_LABEL.fullmatch(text)) for text in cells.texts])
        is_labelled = cells.by_row(matches, False)
        if (subtotals := _subtotals(numbers, is_labelled)).any():
            found |= subtotals
            doubtful |= is_labelled
    for place in label_columns:
        at_foot, is_labelled = _foot(numbers[~found], grid.iloc[~found, place])
        doubtful[~found] |= is_labelled
        found[~found] = at_foot
    if (doubtful := doubtful & ~found).any():
        where = lines_of(grid.index[doubtful])
        warnings.warn(f"Read as a case: {where}. If that is a total, remove it.", stacklevel=2)
    return found


def _numbers(grid: pd.DataFrame) -> pd.DataFrame:
    """With NaN for any other cell."""
    columns = {}
    for place in range(grid.shape[1]):
        cells = cells_of(grid, place)
        mark = COMMA if COMMA in cells.numbers.marks else POINT
        columns[place] = cells.by_row(cells.numbers.read_with(mark), np.nan)
    return pd.DataFrame(columns)


def _subtotals(numbers: pd.DataFrame, is_labelled: np.ndarray) -> np.ndarray:
    """The labelled rows that hold the sums of the rows since the last one, if most of them do."""
    stated = numbers[is_labelled].to_numpy()
    blocks = numbers[~is_labelled].groupby(is_labelled.cumsum()[~is_labelled])
    sums = blocks.sum().reindex(range(len(stated))).to_numpy()
    is_long = blocks.size().reindex(range(len(stated))).to_numpy() > 1
    tells = ~np.isnan(stated) & ((stated != 0) | (sums != 0))
    agrees = 2 * (tells & np.isclose(sums, stated, CLOSE, CLOSE)).sum(1) > tells.sum(1)
    found = np.zeros(len(numbers), dtype=bool)
    found[is_labelled] = agrees & ((agrees & is_long).sum() > max(1, is_long.sum() / 2))
    return found


def _foot(numbers: pd.DataFrame, labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the last rows that are statistics, and of those that are labelled as a summary."""
    found, is_summary, is_further = np.zeros((3, len(labels)), dtype=bool)
    statistics = {}
    for row in range(len(labels))[-FOOT_ROWS:]:
        label = str(labels.iloc[row])
        if further := [name for name, words in FURTHER_LABELS.items() if words.fullmatch(label)]:
            statistics[row], is_further[row] = further, True
        elif SUMMARY_LABEL.fullmatch(label) and (labels == labels.iloc[row]).sum() == 1:
            statistics[row], is_summary[row] = ["sum", "mean"], True
    run = (~is_summary & ~is_further).cumsum()  # labelled rows share that of the case above them
    for row in (*np.flatnonzero(is_summary), *np.flatnonzero(is_further)):
        if is_summary[row] or found[run == run[row]].any():
            # The labelled rows right above it may be statistics too, or cases.
            first = int(np.searchsorted(run, run[row])) + 1
            tolerance = CLOSE if is_summary[row] else ROUGHLY
            found[row] = any(
                _agrees(numbers.iloc[row], numbers[:end][~found[:end]], statistics[row], tolerance)
                for end in range(first, row + 1)
            )
    return found, is_summary


def _agrees(stated: pd.Series, above: pd.DataFrame, names: list[str], tolerance: float) -> bool:
    """In most columns, since a row of totals may also hold rates. A constant shows nothing."""
    tells = stated.notna() & ~((above.min() == stated) & (above.max() == stated))
    is_close = np.isclose(above.agg(names), stated, tolerance, tolerance).any(0)
    return bool(2 * (tells & is_close).sum() > tells.sum())
