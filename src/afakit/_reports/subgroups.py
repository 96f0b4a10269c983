"""Dividing the judged rows into subgroups, by the values of a column."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from afakit._preprocessing.names import Names, as_list
from afakit._reports.wording import in_full
from afakit._tables.cells import cells_of
from afakit._tables.columns import MIN_ROWS_OF_A_CATEGORY, Column, keys_of
from afakit._tables.frames import from_any_frame
from afakit._tables.header import is_gap
from afakit._tables.schema import Schema

MAX_NUMBERS = 10  # a column with more different numbers is cut at its quartiles
MAX_SUBGROUPS = 30
RARE, NO_VALUE = "(rare values)", "(no value)"


def columns_for(by: Any, table: pd.DataFrame) -> pd.DataFrame:
    """From a user's ``by``: names in the table, or a series or frame with as many rows."""
    own = by.to_frame() if isinstance(by, pd.Series) else from_any_frame(by)
    if own is None:
        return table.iloc[:, list(dict.fromkeys(map(Names(table.columns).position, as_list(by))))]
    if len(own) != len(table):
        raise ValueError(f"by has {len(own)} rows, and X has {len(table)}.")
    return own


def subgroups_of(columns: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The name of each row's subgroup, for each of the columns, as ordered categories."""
    return pd.DataFrame({str(name): _divided(cells, schema) for name, cells in columns.items()})


def _divided(cells: pd.Series, schema: Schema) -> pd.Categorical:
    feature = _feature(cells, schema)
    if feature is None:
        cells = cells.astype(object).mask(cells.isna() | cells.astype(object).map(is_gap))
    else:
        cells = _read(cells, feature, schema)
    numbers = pd.to_numeric(cells.map(lambda v: str(v) if type(v) is bool else v), errors="coerce")
    is_numeric = numbers.count() == cells.count() and (feature is None or feature.levels is None)
    if is_numeric:
        show = in_full if feature is None else feature.reading.show
        parts = _by_number(numbers.to_numpy(float), show)
    else:
        parts = _by_spelling(cells, feature is not None)

    # So few rows could be told apart, and their figures would say nothing.
    names, order = np.where(cells.isna(), NO_VALUE, RARE).astype(object), []
    for name, rows in parts:
        if rows.sum() >= MIN_ROWS_OF_A_CATEGORY:
            names[rows] = name
            order.append(name)
    if len(order) > MAX_SUBGROUPS or (not order and cells.notna().any()):
        raise ValueError(
            f"Column {cells.name!r} has {cells.nunique():,} different values. Subgroups need at "
            f"most {MAX_SUBGROUPS} that each have {MIN_ROWS_OF_A_CATEGORY} rows or more."
        )
    categories = dict.fromkeys([*order, RARE, NO_VALUE])
    return pd.Categorical(names, list(categories)).remove_unused_categories()


def _feature(cells: pd.Series, schema: Schema) -> Column | None:
    """The model's column of that name. An identifier is refused: its subgroups are people."""
    name = str(cells.name)
    column = schema.columns[schema.names.position(name)] if name in schema.names else None
    if column is not None and column.reading.kind == "ignored":
        raise ValueError(f"Column {name!r} is empty or an identifier, so it makes no subgroups.")
    return column


def _read(cells: pd.Series, feature: Column, schema: Schema) -> pd.Series:
    """As the model reads it, with one spelling for each category that it knows."""
    (values,) = schema.read_cells(
        {schema.names.position(feature.name): cells_of(cells.to_frame(), 0)}
    )
    read = pd.Series(values, name=cells.name)
    if feature.levels is None:
        return read
    codes = feature.numbers(values, warn=False)
    known = np.array([*feature.levels, None], object)[np.nan_to_num(codes, nan=-1).astype(int)]
    return read.astype(object).where(np.isnan(codes), known)


def _by_number(
    values: np.ndarray, show: Callable[[float], str]
) -> Iterator[tuple[str, np.ndarray]]:
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= MAX_NUMBERS:
        yield from ((show(value), values == value) for value in distinct)
        return
    cuts = np.unique(np.nanquantile(values, [0.25, 0.5, 0.75], method="lower"))
    yield f"up to {show(cuts[0])}", values <= cuts[0]
    for low, high in pairwise(cuts):
        yield f"over {show(low)}, up to {show(high)}", (low < values) & (values <= high)
    yield f"over {show(cuts[-1])}", values > cuts[-1]


def _by_spelling(cells: pd.Series, exact: bool) -> Iterator[tuple[str, np.ndarray]]:
    keys = keys_of(cells, exact)
    counts = keys.value_counts()
    for key in sorted(counts.index[counts >= MIN_ROWS_OF_A_CATEGORY][: MAX_SUBGROUPS + 1]):
        rows = (keys == key).to_numpy()
        yield str(cells[rows].value_counts().idxmax()).strip(), rows
