"""A training table's columns, read and looked over."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.columns import Column, find_categories, with_given_order
from afakit._tables.checks import doubts_about, names_the_subject, outlying_rows, suspects
from afakit._tables.infer_types import Conventions, settle
from afakit._tables.notes import Note
from afakit._tables.reading import Reading


class TrainingTable(NamedTuple):
    columns: list[Column]
    values: pd.DataFrame
    notes: list[Note]
    subjects: np.ndarray | None  # from a column that turned out to name them


def read_training_table(
    frame: pd.DataFrame,
    y: np.ndarray | None,
    categorical: Collection[int],
    conventions: Conventions,
) -> TrainingTable:
    readings, values, notes = settle(frame, categorical, conventions)
    subjects = None
    for place, name in enumerate(map(str, values.columns)):
        if place not in categorical and names_the_subject(place, values, y):
            # A model would learn each person's label by heart, and ask new people for their ID.
            if subjects is None:
                subjects = values.iloc[:, place].to_numpy()
            readings[place] = Reading("ignored")
            values.isetitem(place, np.full(len(values), np.nan))
            notes = [note for note in notes if note.column != name]
            notes.append(Note(name, _about_subjects(name, conventions), is_doubt=True))
    columns = [
        with_given_order(column, frame.iloc[:, place])
        for place, column in enumerate(find_categories(readings, values))
    ]
    return TrainingTable(columns, values, notes, subjects)


def look_over(
    table: TrainingTable, y: np.ndarray | None, classifies: bool, conventions: Conventions
) -> list[Note]:
    """All that the user is told of the table."""
    notes = list(table.notes)
    for name, values in table.values.items():
        notes += doubts_about(str(name), values, conventions)
    notes += outlying_rows(table.values)
    if not conventions.from_file:  # in Python every note is a warning, and these would be noise
        return notes
    for suspicion in suspects(table.values, y, classifies):
        notes.append(Note("", f"{suspicion} Use --drop to leave it out.", is_doubt=True))
    return [*_gaps(table), *notes]


def _gaps(table: TrainingTable) -> Iterator[Note]:
    """The cells that teach nothing, in columns that do."""
    for column, (_, values) in zip(table.columns, table.values.items(), strict=True):
        if column.taught_nothing:
            continue
        is_missing = values.isna().to_numpy()
        if is_missing.any():
            yield Note(column.name, f"{is_missing.sum():,} missing")
        is_rare = np.isnan(column.numbers(values.to_numpy(), warn=False)) & ~is_missing
        if is_rare.any():
            example = str(values.iloc[is_rare.argmax()])[:20]
            yield Note(column.name, f"{is_rare.sum():,} seen once and not learned, as {example!r}")


def _about_subjects(name: str, conventions: Conventions) -> str:
    return (
        f"Column {name!r} seems to say which rows are one person's, so it is no feature. "
        f"Give it to {conventions.option('--subject')} to confirm that, or to "
        f"{conventions.option('--categorical')} to learn from it."
    )
