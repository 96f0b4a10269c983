"""A file of cases for a fitted model, with or without their true answers."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.names import Names, plain
from afakit._tables.cells import COMMA, POINT, Cells, cells_of
from afakit._tables.columns import Column, keys_of
from afakit._tables.grid import Content, read_grid
from afakit._tables.header import NAMES_AN_ID, holds_row_names, is_gap
from afakit._tables.notes import warn_left_out
from afakit._tables.reading import read_columns
from afakit._tables.schema import Schema

UNKNOWN_LABEL = -1


class OpenCases(NamedTuple):
    values: pd.DataFrame  # so far
    unavailable: np.ndarray  # the cells that cannot be had
    others: pd.DataFrame  # as written: the columns that are not features, such as an ID


def read_open_cases(
    path: Path, schema: Schema, targets: Collection[str], unavailable: str, sheet: str | None
) -> OpenCases:
    """Any column may be absent."""
    grid = read_grid(path, schema.names.names, Content.OPEN_CASES, sheet)
    cases = open_cases(grid, schema, targets, unavailable)
    is_blank = (cases.values.isna() & ~cases.unavailable).all(axis=1)
    if is_blank.any() and not is_blank.all():  # they may only have been meant as spacing
        warnings.warn(
            f"A row without a value is a new case. There are {is_blank.sum():,}, and the first "
            f"is on line {is_blank.idxmax()}.",
            stacklevel=2,
        )
    return cases


def open_cases(
    grid: pd.DataFrame, schema: Schema, targets: Collection[str], unavailable: str
) -> OpenCases:
    ours = [name for name in grid if name in schema.names]
    if not ours and len(grid.columns):
        schema.names.position(grid.columns[0])  # raises, and offers the nearest name
    others = _other_columns(grid, schema, targets) if ours else grid
    Names(ours)  # refuses a name that comes twice
    grid = grid[ours].rename(columns=schema.names.spelling).reindex(columns=schema.names.names)
    is_unavailable = grid.notna() & (grid.map(plain) == plain(unavailable))
    return OpenCases(schema.read(grid.mask(is_unavailable)), is_unavailable.to_numpy(), others)


def _other_columns(grid: pd.DataFrame, schema: Schema, targets: Collection[str]) -> pd.DataFrame:
    """All that may say whose row it is. An ID may have been among the training columns."""
    unused = Names(column.name for column in schema.columns if column.is_unused)
    foreign = [name for name in grid if name not in schema.names and name not in Names(targets)]
    row_names = grid.columns[:1] if holds_row_names(grid) else []
    ids = [name for name in grid if name in unused or NAMES_AN_ID.search(name)]
    # One of these may be a misspelled feature.
    if ignored := [name for name in foreign if name not in row_names and name not in ids]:
        warnings.warn(f"These columns are not features, and are ignored: {ignored}.", stacklevel=2)
    return grid[[name for name in grid if name in foreign or name in ids]]


class LabelledCases(NamedTuple):
    values: pd.DataFrame
    answers: np.ndarray | None  # (rows, targets) numbers, or (rows,) places in the classes
    units: np.ndarray | None  # (rows,) shared by one subject's rows, if the file says whose


def subject_units(table: pd.DataFrame, schema: Schema) -> np.ndarray | None:
    """None unless the model knows a column of subjects, and ``table`` has it."""
    names = Names(table.columns)
    if schema.subject is None or schema.subject not in names:
        return None
    owners = table.iloc[:, names.position(schema.subject)]
    numbers = pd.factorize(keys_of(owners.mask(owners.map(is_gap))))[0]
    return np.where(numbers < 0, len(table) + np.arange(len(table)), numbers)


def read_labelled_cases(
    path: Path, schema: Schema, targets: list[str], sheet: str | None
) -> LabelledCases:
    grid = read_grid(path, targets or schema.names.names, sheet=sheet)
    names = Names(grid.columns)
    needed = [c.name for c in schema.columns if c.name in names or not c.is_unused]
    features = grid[list(map(names.spelling, needed))].set_axis(needed, axis=1)
    features = features.reindex(columns=schema.names.names)
    if not targets:
        return LabelledCases(schema.read(features), None, subject_units(grid, schema))

    columns = [cells_of(grid, names.position(target)) for target in targets]
    if schema.classes is None:
        answers = np.column_stack([_numeric_target(cells, features, schema) for cells in columns])
    else:
        answers = class_places(columns[0], schema)
    labelled = ~np.isnan(answers).reshape(len(grid), -1).any(1)
    if not labelled.any():
        raise ValueError(f"The target {' or '.join(map(repr, targets))} is empty.")
    warn_left_out(grid.index[~labelled], "no target")
    units = subject_units(grid[labelled], schema)
    return LabelledCases(schema.read(features[labelled]), answers[labelled], units)


def _numeric_target(cells: Cells, features: pd.DataFrame, schema: Schema) -> np.ndarray:
    """The features show whether this file has the decimal mark of training."""
    sample = features.iloc[:: max(features.size // 20_000, 1)]
    readings = [schema.target.reading, *(column.reading for column in schema.columns)]
    columns = [cells, *(cells_of(sample, place) for place in range(sample.shape[1]))]
    return read_columns(readings, columns, warn=False)[0]


def class_places(cells: Cells, schema: Schema) -> np.ndarray:
    """NaN where there is no label. A label is matched as a category is, or by its number."""
    assert schema.classes is not None
    reading = schema.target.reading
    classes = tuple(schema.classes.tolist())
    spellings = schema.target.spellings or classes
    by_spelling, by_value = Column("", reading, spellings), Column("", reading, classes)
    numbers = cells.numbers.read_with(COMMA if reading.mark == COMMA else POINT)

    def place_of(value: object, number: float, is_missing: bool) -> float:
        if is_missing and value not in spellings:
            return np.nan
        found = (by_spelling.code(value), by_value.code(value), by_value.code(number))
        return next((place for place in found if place is not None), UNKNOWN_LABEL)

    is_missing = cells.matching(reading.missing)
    places = np.array(list(map(place_of, cells.values, numbers, is_missing)), dtype=float)
    unknown = places == UNKNOWN_LABEL
    if unknown.any():
        message = f"{cells.where(unknown)} is not a label that the model knows: {list(spellings)}."
        if not (places >= 0).any():
            raise ValueError(message)
        count = cells.count(unknown)
        warnings.warn(f"{message} Such rows, {count:,} in all, count as wrong.", stacklevel=2)
    return cells.by_row(places, np.nan)
