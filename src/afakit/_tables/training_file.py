"""A user's file of training rows: its features, its target and its subjects."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from afakit._preprocessing.names import Names, as_list
from afakit._tables.cells import cells_of
from afakit._tables.columns import keys_of
from afakit._tables.dates import is_date
from afakit._tables.grid import read_grid
from afakit._tables.header import holds_row_names, is_gap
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
    missing: dict[str | None, list[str]]  # by feature, or None for any


def _by_column(missing: Collection[str] | None, grid: pd.DataFrame) -> dict[str | None, list[str]]:
    """From TEXT, for any column, and COLUMN=TEXT. A text such as <=5 may hold that sign itself."""
    names, found = Names(grid.columns), dict[str | None, list[str]]()
    for text in map(str, missing or ()):
        cuts = [cut for cut, sign in enumerate(text) if sign == "=" and text[:cut].strip("<> ")]
        if cuts and not grid.isin([text]).any(axis=None):
            cut = next((cut for cut in cuts if text[:cut] in names), cuts[0])
            found.setdefault(names.spelling(text[:cut]), []).append(text[cut + 1 :])
        else:
            found.setdefault(None, []).append(text)
    return found


def _holds_labels(grid: pd.DataFrame, place: int, classifies: bool) -> bool:
    """Whether a target that could be read as numbers names classes: <5 and 5, or 345.10."""
    cells = cells_of(grid, place)
    if not cells.holds_text or (len(cells.values) > MAX_NUMERIC_CLASSES and not classifies):
        return False
    are_codes = classifies and (cells.numbers.with_point % 1 > 0).any()
    return bool(are_codes or cells.numbers.is_bound.any() or any(map(is_date, cells.texts)))


def _target_column(
    grid: pd.DataFrame, place: int, categorical: set[int], conventions: Conventions
) -> TargetColumn:
    """Without the rows that have no target."""
    name = grid.columns[place]
    conventions = replace(conventions, zeros_mean_codes=grid[name].nunique() <= MAX_NUMERIC_CLASSES)
    (reading,), frame, notes = infer_types(grid, categorical, conventions, [place])
    values = frame[name].dropna()
    if values.empty:
        raise ValueError(f"The target {name!r} is empty.")
    warn_left_out(grid.index.difference(values.index), "no target")
    if reading.kind == "category":
        counts = values.value_counts(sort=False).to_dict()
        values = values.map(commonest_spellings(counts, reading.match_case))
        # Labels such as 1, 2 and 3+ are plainly classes, and `fit` lists them.
        notes = [note for note in notes if not note.is_warning]
    elif (values % 1 == 0).all() and values.abs().max() < 2**53:
        values = values.astype(int)
    return TargetColumn(values, grid[name][values.index], reading, notes)


def _side_by_side(targets: list[TargetColumn]) -> TargetColumn:
    """Several numeric targets, on the rows that have them all. They share one way of reading."""
    first = targets[0]
    for target in targets:
        if (target.reading.kind, target.reading.unit) != ("number", first.reading.unit):
            raise ValueError(
                "Several targets must all hold numbers, with one unit or none, and "
                f"{target.values.name!r} does not."
            )
    values = pd.concat([target.values for target in targets], axis=1, join="inner")
    if values.empty:
        raise ValueError("No row has a value for every target.")
    cells = pd.concat([target.cells for target in targets], axis=1, join="inner")
    missing = tuple(dict.fromkeys(word for target in targets for word in target.reading.missing))
    notes = [note for target in targets for note in target.notes]
    return TargetColumn(values, cells, replace(first.reading, missing=missing), notes)


def _warn_of_lost_columns(features: pd.DataFrame, labelled: pd.Index) -> None:
    """As when each repeated form of a patient has a row of its own, which has no target."""
    for name, cells in features.items():
        if all(map(is_gap, cells[labelled].dropna())) and not all(map(is_gap, cells.dropna())):
            warnings.warn(
                f"Column {name!r} has values only in the rows left out, so it teaches nothing. "
                "Give each case one row, with its values and its target.",
                stacklevel=2,
            )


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
    classifies: bool = False,
) -> TrainingFile:
    """Each row or column that is left out is named in a warning."""
    with about(path):
        grid = read_grid(path, as_list(target), sheet=sheet)
        names = Names(grid.columns)
        words = _by_column(missing, grid)
        conventions = Conventions.of(grid, words, decimal)
        targets = list(dict.fromkeys(map(names.position, as_list(target))))
        unused = set(map(names.position, [*drop, *as_list(subject)]))
        declared = set(map(names.position, categorical))
        if holds_row_names(grid) and 0 not in {*unused, *declared, *targets}:
            warnings.warn("Left out the first column: it holds the rows' names.", stacklevel=2)
            unused.add(0)
        features = grid.drop(columns=grid.columns[[*unused, *targets]])
        if features.columns.empty:
            raise ValueError(
                "There is no column besides the target. Is the separator a comma, semicolon or tab?"
            )
        declared |= unused - set(targets)  # so that they say nothing of the decimal mark
        declared |= {place for place in targets if _holds_labels(grid, place, classifies)}
        labels = subjects = None
        if read := [_target_column(grid, place, declared, conventions) for place in targets]:
            labels = read[0] if len(read) == 1 else _side_by_side(read)
            _warn_of_lost_columns(features, labels.values.index)
            features = features.loc[labels.values.index]
        if subject is not None:
            place = names.position(subject)
            owners = infer_types(grid, {place}, conventions, [place]).values.iloc[:, 0]
            subjects = keys_of(owners[features.index])
    words = {name: texts for name, texts in words.items() if name is None or name in features}
    return TrainingFile(features, labels, subjects, words)
