"""What `fit` tells the user about their table."""

import warnings
from typing import NamedTuple

import pandas as pd

_IN_PYTHON = {"--subject": "subjects=", "--drop": "X.drop"}


class Note(NamedTuple):
    column: str
    text: str
    # A doubt may need the user's action. Any other note says what was done, and is a phrase.
    is_doubt: bool = False


def warn_of(notes: list[Note]) -> None:
    """In Python there is no summary of the table, so every note is a warning."""
    done = [f"{note.column!r}: {note.text}" for note in notes if not note.is_doubt]
    if done:
        more = f"; and {len(done) - 10} more" if len(done) > 10 else ""
        warnings.warn(f"How columns were read. {'; '.join(done[:10])}{more}.", stacklevel=2)
    for note in notes:
        if note.is_doubt:
            warnings.warn(note.text, stacklevel=2)


def is_from_file(frame: pd.DataFrame) -> bool:
    return "separator" in frame.attrs


def option(flag: str, from_file: bool) -> str:
    """A flag of the command line, or what takes its place in Python."""
    return flag if from_file else _IN_PYTHON.get(flag, f"{flag.removeprefix('--')}=")
