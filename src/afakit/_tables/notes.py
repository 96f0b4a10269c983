"""Telling users about their table: notes on columns, lines left out, and which file failed."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

MAX_LISTED_LINES = 20


class Note(NamedTuple):
    column: str
    text: str
    # A warning may need the user's action. Any other note says what was done, and is a phrase.
    is_warning: bool = False


def warn_of(notes: list[Note]) -> None:
    """In Python there is no summary of the table, so every note is a warning."""
    done = [f"{note.column!r}: {note.text}" for note in notes if not note.is_warning]
    if done:
        more = f"; and {len(done) - 10} more" if len(done) > 10 else ""
        warnings.warn(f"How columns were read. {'; '.join(done[:10])}{more}.", stacklevel=2)
    for note in notes:
        if note.is_warning:
            warnings.warn(note.text, stacklevel=2)


def lines_of(index: pd.Index) -> str:
    """Such as "lines 2, 3" of a file, or "row 7" of a frame."""
    noun = ("line" if index.name == "line" else "row") + "s" * (len(index) > 1)
    more = f" and {len(index) - MAX_LISTED_LINES:,} more" if len(index) > MAX_LISTED_LINES else ""
    return f"{noun} {', '.join(map(str, index[:MAX_LISTED_LINES]))}{more}"


def warn_left_out(lines: Iterable[int], why: str) -> None:
    if len(index := pd.Index(list(lines), name="line")):
        warnings.warn(f"Left out {lines_of(index)}: {why}.", stacklevel=2)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
