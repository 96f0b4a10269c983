"""A user's file of training rows: its features, its target and its subjects."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from afakit._preprocessing.names import Names, as_list
from afakit._tables.cells import cells_of
from afakit._tables.checks import check_column
from afakit._tables.grid import read_grid
from afakit._tables.header import holds_row_names
from afakit._tables.infer_types import Conventions, commonest_spellings, infer_types
from afakit._tables.notes import Note, about, warn_left_out
from afakit._tables.reading import Reading

MAX_NUMERIC_CLASSES = 20  # a target with more different numbers is an amount


class TargetColumn(NamedTuple):
    values: Any  # a Series of numbers or of labels in one spelling each; a frame for several
    cells: Any  # as they were written
    reading: Reading
    notes: list[Note]


class TrainingFile(NamedTuple):
    features: pd.DataFrame  # as they were written: `prepare` reads them
    target: TargetColumn | None
    subjects: pd.Series | None


def _marks_of(grid: pd.DataFrame) -> frozenset[str]:
    """The decimal marks in a sample of the table."""
    sample = grid.iloc[:: max(grid.size // 20_000, 1)]
    columns = (cells_of(sample, place) for place in range(sample.shape[1]))
    return frozenset[str]().union(*(cells.numbers.marks for cells in columns))


def _target_column(
    grid: pd.DataFrame, name: str, is_categorical: bool, conventions: Conventions
) -> TargetColumn:
    """Without the rows that have no target."""
    if conventions.decimal is None and len(marks := _marks_of(grid)) == 1:
        conventions = replace(conventions, decimal=next(iter(marks)))
    if grid[name].nunique() > MAX_NUMERIC_CLASSES:
        conventions = replace(conventions, zeros_mean_codes=False)
    (reading,), frame, notes = infer_types(grid[[name]], [0] if is_categorical else [], conventions)
    values = frame[name].dropna()
    if values.empty:
        raise ValueError(f"The target {name!r} is empty.")
    warn_left_out(grid.index.difference(values.index), "no target")
    if reading.kind == "category":
        counts = values.value_counts(sort=False).to_dict()
        values = values.map(commonest_spellings(counts, reading.match_case))
        # Labels such as 1, 2 and 3+ are plainly classes, and `fit` lists them.
        notes = [note for note in notes if not note.is_warning]
    else:
        notes += check_column(name, values, conventions)
        if (values % 1 == 0).all() and values.abs().max() < 2**53:
            values = values.astype(int)
    return TargetColumn(values, grid[name][values.index], reading, notes)


def _side_by_side(targets: list[TargetColumn]) -> TargetColumn:
    """Several numeric targets, on the rows that have them all. They share one way of reading."""
    first = targets[0]
    for target in targets:
        if target.reading.kind != "number":
            raise ValueError(
                f"Several targets must all hold numbers, and {target.values.name!r} does not."
            )
        if target.reading.unit != first.reading.unit:
            raise ValueError(
                f"The targets {first.values.name!r} and {target.values.name!r} are written with "
                "different units. Remove the units from their cells."
            )
    values = pd.concat([target.values for target in targets], axis=1, join="inner")
    if values.empty:
        raise ValueError("No row has a value for every target.")
    cells = pd.concat([target.cells for target in targets], axis=1, join="inner")
    notes = [note for target in targets for note in target.notes]
    return TargetColumn(values, cells, first.reading, notes)


def read_training_file(
    path: Path,
    target: str | Sequence[str] | None,
    *,
    categorical: Collection[str] = (),
    drop: Collection[str] = (),
    subject: str | None = None,
    missing: Collection[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> TrainingFile:
    """Each row or column that is left out is named in a warning."""
    with about(path):
        grid = read_grid(path, as_list(target), sheet=sheet)
        names = Names(grid.columns)
        conventions = Conventions.of(grid, missing, decimal)
        declared = set(map(names.spelling, categorical))
        unused = set(map(names.spelling, drop))
        labels = subjects = None
        if targets := list(dict.fromkeys(map(names.spelling, as_list(target)))):
            read = [_target_column(grid, name, name in declared, conventions) for name in targets]
            labels = read[0] if len(read) == 1 else _side_by_side(read)
            grid = grid.loc[labels.values.index]
            unused.update(targets)
        if subject is not None:
            subject = names.spelling(subject)
            subjects = infer_types(grid[[subject]], [0], conventions).values[subject]
            unused.add(subject)
        if holds_row_names(grid) and grid.columns[0] not in unused | declared:
            warnings.warn("Left out the first column: it holds the rows' names.", stacklevel=2)
            unused.add(grid.columns[0])
        features = grid.drop(columns=list(unused))
        if features.columns.empty:
            raise ValueError(
                "There is no column besides the target. Is the separator a comma, semicolon or tab?"
            )
    return TrainingFile(features, labels, subjects)
