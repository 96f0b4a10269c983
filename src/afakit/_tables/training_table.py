"""A training table's columns: their types, their categories, and any that names the subjects."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.encoding import TypedColumn
from afakit._preprocessing.names import plain
from afakit._tables.cells import Cells
from afakit._tables.columns import Column
from afakit._tables.header import NAMES_AN_ID
from afakit._tables.infer_types import Conventions, commonest_spellings, infer_types
from afakit._tables.notes import Note
from afakit._tables.reading import Reading

MAX_CATEGORIES = 10_000  # that occur more than once in a column
_PERSON = r"patient|subject|person|participant|respondent|customer|user|pat|mrn"
_NAMES_A_PERSON = re.compile(rf"(?i)({_PERSON})([\W_]*(id|no|nr|num|number|code))?")
MIN_SUBJECTS = 20


class TrainingTable(NamedTuple):
    columns: list[Column]
    values: pd.DataFrame
    notes: list[Note]
    subjects: np.ndarray | None  # from a column that turned out to name them

    @property
    def categorical(self) -> list[int]:
        """The places of the columns of categories."""
        return [place for place, column in enumerate(self.columns) if column.levels is not None]

    def typed_columns(self) -> list[TypedColumn]:
        """The table as numbers and codes, which is all that preprocessing knows of it."""
        return [
            TypedColumn(
                column.name,
                column.numbers(values.to_numpy(), warn=False),
                None if column.levels is None else len(column.levels),
                column.is_ordered,
            )
            for column, (_, values) in zip(self.columns, self.values.items(), strict=True)
        ]


def read_training_table(
    frame: pd.DataFrame,
    y: np.ndarray | None,
    categorical: Collection[int],
    conventions: Conventions,
) -> TrainingTable:
    """``categorical`` holds the places of the columns that the user declared so."""
    readings, values, notes = infer_types(frame, categorical, conventions)
    subjects = None
    for place, name in enumerate(map(str, values.columns)):
        if place not in categorical and _names_the_subject(place, values, first_target(y)):
            # A model would learn each person's label by heart, and ask new people for their ID.
            if subjects is None:
                subjects = values.iloc[:, place].to_numpy()
            readings[place] = Reading("ignored")
            values.isetitem(place, np.full(len(values), np.nan))
            notes = [note for note in notes if note.column != name]
            notes.append(Note(name, _about_subjects(name, conventions), is_warning=True))
    columns = [
        _column(reading, values.iloc[:, place], dtype)
        for place, (reading, dtype) in enumerate(zip(readings, frame.dtypes, strict=True))
    ]
    return TrainingTable(columns, values, notes, subjects)


def first_target(y: np.ndarray | None) -> np.ndarray | None:
    """The checks look at only one of several targets."""
    return y if y is None or y.ndim == 1 else y[:, 0]


def _column(reading: Reading, values: pd.Series, dtype: object) -> Column:
    """A column with the categories that recur among its ``values``. ``dtype`` is the user's."""
    name = str(values.name)
    if reading.kind != "category":
        return Column(name, reading)
    cells = Cells(name, values.to_numpy())
    counts = dict(zip(cells.values, cells.counts, strict=True))
    totals: Counter[str] = Counter()
    spelling = {}
    for value, chosen in commonest_spellings(counts, reading.match_case).items():
        key = plain(value, match_case=reading.match_case)
        totals[key] += counts[value]
        spelling[key] = chosen
    repeated = sorted(key for key, count in totals.items() if count > 1)
    if len(repeated) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {len(repeated):,} categories; the limit is {MAX_CATEGORIES:,}."
        )
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        # It keeps its order, and also the levels that training rows lack.
        return Column(name, reading, tuple(dtype.categories.tolist()), is_ordered=True)
    # The single values of an identifier are not worth keeping in a model, and may be private.
    rare = sorted(totals.keys() - set(repeated)) if len(totals) <= 2 * len(repeated) else []
    return Column(name, reading, tuple(spelling[key] for key in repeated), tuple(rare))


def _names_the_subject(place: int, values: pd.DataFrame, y: np.ndarray | None) -> bool:
    """Whether a column seems to say whose visit each row is.

    Its name must say so. A mere ID, such as a ward's, must also fix the target or a measurement.
    """
    name = str(values.columns[place]).strip()
    is_person = _NAMES_A_PERSON.fullmatch(name)
    if not is_person and not NAMES_AN_ID.search(name):
        return False
    ids = values.iloc[:, place]
    is_whole = ids.dtype == object or (ids.dropna() % 1 == 0).all()
    if not is_whole or not MIN_SUBJECTS <= ids.nunique() <= 0.8 * ids.count():
        return False
    if is_person:
        return True
    others = [values.iloc[:, other] for other in range(values.shape[1]) if other != place]
    measurements = [column for column in others if column.nunique() >= ids.nunique() / 2]
    fixed = measurements if y is None else [*measurements, pd.Series(y, index=ids.index)]
    return any(column.groupby(ids.to_numpy()).nunique().max() == 1 for column in fixed)


def _about_subjects(name: str, conventions: Conventions) -> str:
    return (
        f"Column {name!r} seems to say which rows are one person's, so it is no feature. "
        f"Give it to {conventions.option('--subject')} to confirm that, or to "
        f"{conventions.option('--categorical')} to learn from it."
    )
