"""Telling users about their table: notes on columns, lines left out, and which file failed."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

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


def warn_left_out(lines: Iterable[int], why: str) -> None:
    numbers = list(map(str, lines))
    if not numbers:
        return
    listed = ", ".join(numbers[:MAX_LISTED_LINES])
    if len(numbers) > MAX_LISTED_LINES:
        listed += f" and {len(numbers) - MAX_LISTED_LINES:,} more"
    noun = "line" if len(numbers) == 1 else "lines"
    warnings.warn(f"Left out {noun} {listed}: {why}.", stacklevel=2)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
