"""A user's file of training rows: its features, its target and its subjects."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from afakit._preprocessing.names import Names
from afakit._spreadsheets.cells import one_spelling, typed
from afakit._spreadsheets.grid import read_grid


class LabelledRows(NamedTuple):
    features: pd.DataFrame
    target: pd.Series | None
    subjects: pd.Series | None


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_labelled(
    path: Path,
    target: str | None,
    *,
    categorical: Collection[str] = (),
    drop: Collection[str] = (),
    subject: str | None = None,
    only: Collection[str] | None = None,
) -> LabelledRows:
    """Rows without a target are left out, with a warning. ``only`` lists the features to read."""
    with about(path):
        grid = read_grid(path)
        names = Names(grid.columns)
        target, subject = (
            None if name is None else names.spelling(name) for name in (target, subject)
        )
        if only is not None:
            drop = set(grid.columns) - set(map(names.spelling, only))
        grid = grid.drop(
            columns=[name for name in map(names.spelling, drop) if name not in (target, subject)]
        )
        frame = typed(grid, [*map(names.spelling, categorical), *([subject] if subject else [])])
        if target is not None and (unlabelled := frame[target].isna()).any():
            if unlabelled.all():
                raise ValueError(f"The target {target!r} is empty.")
            where = f"the first is on line {unlabelled.idxmax()}"
            warnings.warn(
                f"{unlabelled.sum()} rows have no target, and are left out; {where}.", stacklevel=2
            )
            frame = frame[~unlabelled]
        y, subjects = (None if name is None else frame.pop(name) for name in (target, subject))
        if frame.columns.empty:
            raise ValueError(
                "There is no column besides the target. Is the separator a comma, semicolon or tab?"
            )
    if y is not None and y.dtype == object:
        y = one_spelling(y)
    elif y is not None and (y % 1 == 0).all() and y.abs().max() < 2**53:
        y = y.astype(int)
    return LabelledRows(frame, y, subjects)
