"""From the bytes of a CSV file to its lines of cells."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from bs4 import UnicodeDammit

from afakit._preprocessing.names import plain
from afakit._tables.formats import MAX_COLUMNS, check_size

SEPARATORS = "\t;|,"  # the comma is last, because it also stands inside numbers
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1 << 20
ENCODINGS = ["utf-8", "windows-1252"]  # unless a byte order mark names another

Line = tuple[int, list[Any]]  # its number in the file, and its cells


def _text(content: bytes) -> str:
    decoded = UnicodeDammit(content or b"\n", user_encodings=ENCODINGS)  # it logs an empty one
    text = decoded.unicode_markup or ""
    if "\0" in text or not (decoded.original_encoding or "utf").startswith(("utf", *ENCODINGS)):
        raise ValueError(
            "This is not a text file in UTF-8, in Windows-1252, or in UTF-16 with a byte order "
            'mark. In a spreadsheet, save it as "CSV UTF-8".'
        )
    return text.rstrip("\x1a")


def usual_width(lines: list[Line]) -> tuple[int, float]:
    """The cell count that covers most cells, and the share of lines with at least as many."""
    widths = Counter(len(cells) for _, cells in lines)
    width = max(widths, key=lambda width: (width * widths[width], width), default=0)
    covered = sum(count for found, count in widths.items() if found >= width)
    return width, covered / max(len(lines), 1)


def _reader(lines: Any, separator: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(head: str, separator: str) -> list[Line]:
    """Line by line, so that a wrong separator or a stray quote cannot swallow the rest."""
    lines = (line for line in io.StringIO(head, newline=None) if line.strip())
    short_enough = (line[: csv.field_size_limit()] for line in itertools.islice(lines, SAMPLE_ROWS))
    return [(0, next(_reader([line], separator))) for line in short_enough]


def _separator(head: str, expected: Collection[str]) -> str:
    """One that cuts out the expected names, and then the first that gives most lines one width."""
    names = set(map(plain, expected))
    unquoted = re.sub(r'"[^"\n]*"', '""', head)

    def score(separator: str) -> tuple[bool, bool, float]:
        width, regular_share = usual_width(_sample(unquoted, separator))
        split_lines = [cells for _, cells in _sample(head, separator)[:20] if len(cells) > 1]
        finds_name = any(plain(cell) in names for cells in split_lines for cell in cells)
        return width > 1 and finds_name, width > 1, min(regular_share, 0.6)

    best = max(SEPARATORS, key=score)
    return best if score(best)[1] else ","


def _check_long_record(physical: list[str], number: int, separator: str, width: int) -> None:
    """A record of several lines may really be several rows, behind a stray quote."""
    list(_reader(physical, separator, strict=True))  # raises unless the quote ends as a cell does
    if width > 1 and all(line.count(separator) >= width - 1 for line in physical):
        warnings.warn(
            f"Lines {number} to {number + len(physical) - 1} are read as one row, since a quote "
            "spans them. If they are separate rows, remove the quotes.",
            stacklevel=2,
        )


def _lines(file: Iterable[str], separator: str, width: int) -> Iterator[Line]:
    physical: list[str] = []  # the lines of the record that is being read

    def remembered() -> Iterator[str]:
        for line in file:
            if line.count(separator) > 10 * MAX_COLUMNS:  # before its cells fill the memory
                check_size(1, line.count(separator) + 1)
            physical.append(line)
            yield line

    number = 1
    try:
        for cells in _reader(remembered(), separator):
            if len(physical) > 1:
                _check_long_record(physical, number, separator, width)
            if len(cells) > 1 or "".join(cells).strip():
                yield number, cells
            number += len(physical)
            physical.clear()
    except csv.Error:
        raise ValueError(
            f"A quote opens on line {number} and is not closed there, so it would swallow the "
            "lines after it. Close it or remove it."
        ) from None


def text_lines(content: bytes, expected: Collection[str]) -> tuple[str, Iterator[Line]]:
    """The separator, and the lines. ``expected`` are names that the header should hold."""
    text = _text(content)
    if re.search(r"(?im)^@relation\b", text[:SAMPLE_CHARACTERS]):
        raise ValueError("This is an ARFF file. Save it as CSV.")
    stated = re.match(r'"?sep=(.)"?[^\n\r]*', text)
    if stated:
        text = text[stated.end() :]
    head = text[:SAMPLE_CHARACTERS]
    separator = stated[1] if stated else _separator(head, expected)
    width, _ = usual_width(_sample(head, separator))
    check_size(max(text.count("\n"), text.count("\r")) - 1, width)
    # A StringIO would take four bytes for each character.
    file = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline=None)
    return separator, _lines(file, separator, width)
