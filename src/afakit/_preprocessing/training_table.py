"""A training table's columns, read and looked over."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.columns import Column, find_categories
from afakit._preprocessing.doubts import doubts_about, names_the_subject, outlying_rows
from afakit._preprocessing.notes import Note
from afakit._preprocessing.reading import Reading
from afakit._preprocessing.settling import Conventions, settle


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
        notes += doubts_about(name, values.iloc[:, place], conventions)
    notes += outlying_rows(values)
    return TrainingTable(find_categories(readings, values), values, notes, subjects)


def _about_subjects(name: str, conventions: Conventions) -> str:
    return (
        f"Column {name!r} seems to say which rows are one person's, so it is no feature. "
        f"Give it to {conventions.option('--subject')} to confirm that, or to "
        f"{conventions.option('--categorical')} to learn from it."
    )
