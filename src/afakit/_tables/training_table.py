"""A training table's columns: their types, their categories, and any that are identifiers."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from afakit._preprocessing.encoding import TypedColumn
from afakit._tables.columns import MIN_ROWS_OF_A_CATEGORY, Column, keys_of, spelling_key
from afakit._tables.identifiers import NAMES_A_BIRTH, find_identifiers, without_placeholder
from afakit._tables.infer_types import (
    MOSTLY,
    Conventions,
    commonest_spellings,
    infer_types,
    storable,
)
from afakit._tables.notes import Note
from afakit._tables.reading import Reading

MAX_CATEGORIES = 10_000  # that are learned, in a column
MIN_SUBJECTS_OF_A_CATEGORY = 3
FEW_SUBJECTS = 10  # as sites or batches are


class TrainingTable(NamedTuple):
    columns: list[Column]
    values: pd.DataFrame
    notes: list[Note]
    identifiers: list[int]  # their places
    subjects: Any  # as they were given, or else from an identifier that repeats
    doubts: list[Note]  # about the identifiers

    @property
    def categorical(self) -> list[int]:
        """The places of the columns of categories."""
        return [place for place, column in enumerate(self.columns) if column.levels is not None]

    def without_identifiers(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For reading a part of the rows, which may be too few to show an identifier as one."""
        frame = frame.copy(deep=False)
        for place in self.identifiers:
            frame.isetitem(place, np.full(len(frame), np.nan))
        return frame

    def skipping_text_like(self, whole: Self) -> Self:
        """For a part of the rows, which may lack the stray words that the ``whole`` table holds."""
        columns, notes = list(self.columns), list(self.notes)
        for place, (own, other) in enumerate(zip(self.columns, whole.columns, strict=True)):
            if other.reading.skips_text and not own.reading.skips_text:
                columns[place] = replace(own, reading=replace(own.reading, skips_text=True))
                notes += [n for n in whole.notes if n.column == own.name and n not in self.notes]
        return self._replace(columns=columns, notes=notes)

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
    subjects: Any = None,
    all_features: bool = False,
) -> TrainingTable:
    """``categorical`` holds the places of the columns that the user declared so.

    With ``all_features``, as for pixels, no column is taken for an identifier.
    """
    readings, values, notes = infer_types(frame, categorical, conventions)
    values.columns = names = list(map(str, frame.columns))
    candidates = [
        name
        for place, (name, reading) in enumerate(zip(names, readings, strict=True))
        if not (all_features or place in categorical or reading.choices)
        and (not reading.dates or NAMES_A_BIRTH.fullmatch(name.strip()))
        and not (conventions.of_column(name).own.unit or re.search(r"\W|..", reading.unit))
        and not getattr(frame.dtypes.iloc[place], "ordered", False)
    ]
    if len(names) == 1 and readings[0].kind == "number":  # as in a table of x and y
        candidates = []
    has_people = subjects is not None and pd.Series(np.asarray(subjects)).nunique() > FEW_SUBJECTS
    verdicts, subject = find_identifiers(values, y, candidates, subjects if has_people else None)
    for name in candidates if subjects is not None else ():  # they may be one of the columns
        is_equal = np.array_equal(frame.iloc[:, names.index(name)], subjects)
        if is_equal or name == str(getattr(subjects, "name", "")):
            verdicts[name] = "identifier"
    if unsafe := [name for name in verdicts if verdicts[name] in ("doubtful", "unread")]:
        raise ValueError(" ".join(_about(name, verdicts[name], conventions) for name in unsafe))
    kinds: dict[str, str] = dict(verdicts)
    if subjects is None and subject is not None:
        subjects, kinds[subject] = keys_of(without_placeholder(values[subject])), "subject"
    doubts = [Note(name, _about(name, kind, conventions), True) for name, kind in kinds.items()]
    notes = [note for note in notes if note.column not in verdicts]  # they may quote a cell
    for name in verdicts:
        readings[names.index(name)], values[name] = Reading("ignored"), np.nan
    columns = [
        _column(reading, values[name], dtype, subjects, conventions.of_column(name).own.label)
        for name, reading, dtype in zip(names, readings, frame.dtypes, strict=True)
    ]
    places = list(map(names.index, verdicts))
    return TrainingTable(columns, values, notes, places, subjects, doubts)


def _column(reading: Reading, values: pd.Series, dtype: object, owners: Any, label: str) -> Column:
    """With the categories that are common enough, or that the user has listed."""
    name = str(values.name)
    if reading.kind != "category":
        return Column(name, reading, label=label)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        # It keeps its order, and also the levels that training rows lack.
        levels = tuple(map(storable, dtype.categories))
        return Column(name, reading, levels, is_ordered=True, label=label)
    if reading.choices:
        return Column(name, reading, reading.choices, label=label)
    keys = keys_of(values, reading.match_case).to_numpy()
    is_common = _is_common(keys, owners)
    if (count := is_common.sum()) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {count:,} categories; the limit is {MAX_CATEGORIES:,}."
        )
    spellings = commonest_spellings(values.value_counts(sort=False).to_dict(), reading.match_case)
    by_key = {spelling_key(value, reading.match_case): to for value, to in spellings.items()}
    return Column(
        name, reading, tuple(by_key[key] for key in is_common.index[is_common]), label=label
    )


def _is_common(keys: np.ndarray, owners: Any) -> pd.Series:
    """By category: whether it has enough rows, and enough subjects to point to none of them.

    A few subjects, such as sites, may each have categories of their own. Then only one that fills
    nearly all the rows of its subjects points to them, as a name does.
    """
    owner = pd.factorize(np.arange(len(keys)) if owners is None else np.asarray(owners))[0]
    owner = np.where(owner < 0, -1 - np.arange(len(keys)), owner)
    rows = pd.DataFrame({"key": keys, "owner": owner}).dropna()
    groups = rows.groupby("key").owner
    is_shared = groups.nunique() >= MIN_SUBJECTS_OF_A_CATEGORY
    if len(rows) and len(np.unique(owner)) <= FEW_SUBJECTS:
        is_shared |= groups.nunique() == rows.owner.nunique()
        shares = pd.crosstab(rows.key, rows.owner, normalize="columns")
        is_shared |= shares.where(shares > 0).min(axis=1) < MOSTLY
    return is_shared & (groups.size() >= MIN_ROWS_OF_A_CATEGORY)


def _about(name: str, verdict: str, conventions: Conventions) -> str:
    subject, categorical = map(conventions.option, ("--subject", "--categorical"))
    unused = "so it is no feature, and none of its values is stored."
    as_feature = f"give it to {categorical} or, for a number, {conventions.stating_unit}."
    as_either = f"If it says who a row is, give it to {subject} or drop it. If not, {as_feature}"
    unread = "holds numbers or lists in a form that cannot be read"
    as_columns = f"Give each number or answer a plain column, or give it to {categorical}."
    texts = {
        "identifier": f"acts as an identifier, {unused} To learn from it, {as_feature}",
        "subject": f"acts as an identifier, {unused} Its rows are kept together, as with "
        f"{subject}. To learn from it, {as_feature}",
        "idle": f"may be an identifier and says nothing of the target, {unused} {as_either}",
        "doubtful": f"may be an identifier, which a model would learn by heart. {as_either}",
        "unread": f"{unread}. {as_columns} Or drop it.",
        "idle and unread": f"{unread}, {unused} {as_columns}",
    }
    return f"Column {name!r} {texts[verdict]}"
