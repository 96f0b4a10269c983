"""The CSV file of finished cases: the model's columns, the target, and an ID for each case.

Values are written as they were read, so ``>100`` becomes a number. What was not asked for, or could
not be had, is empty. An existing file must have the same columns.
"""

import csv
import hashlib
import io
import os
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from afakit._reports.plain_text import printable, spreadsheet_safe
from afakit._reports.wording import class_names, in_full
from afakit._service.cases import ReadCase, Reader
from afakit._tables.columns import Column
from afakit._tables.dates import show_date
from afakit._tables.reading import PERCENT


def _line(cells: Iterable[str]) -> bytes:
    """No cell holds a line break, so a crash can cut only the last line short."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(printable, cells))
    return text.getvalue().encode()


def _cells_of(line: bytes) -> list[str]:
    return next(csv.reader([line.decode("utf-8-sig", "replace")]), [])


def _key(line: bytes) -> bytes:
    return hashlib.sha256(line.rstrip(b"\r\n")).digest()


def _written(column: Column, value: object) -> str:
    """One spelling for each value, however it was typed."""
    if pd.isna(value):
        return ""
    if column.levels is not None:
        code = column.code(value)
        is_learned = code is not None and not pd.isna(code)
        return str(column.levels[int(code or 0)]) if is_learned else _from_client(str(value))
    assert isinstance(value, float)
    if column.reading.dates:
        seconds = np.timedelta64(round(value % 1 * 86_400), "s")
        return str(np.datetime64(show_date(value)) + seconds).removesuffix("T00:00:00")
    return f"{in_full(100 * value)}%" if column.reading.unit == PERCENT else in_full(value)


def _from_client(text: str) -> str:
    return spreadsheet_safe(printable(text))


class Log:
    """Opens the file anew for each write, so that it can be moved away while the service runs."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self._path = path
        self._schema = reader.schema
        self._names = reader.names.names
        self._header = _line(self._names)
        self._labels = [] if self._schema.classes is None else class_names(self._schema)
        self._lock = threading.Lock()
        self._write(b"")  # so that a file that cannot be used stops the start
        with path.open("rb") as file:
            self._written = set(map(_key, file))

    def append(self, cases: Iterable[ReadCase]) -> None:
        """Returns once they are on the disk. A case that is sent again is not written again."""
        lines = {_key(line): line for line in map(self._line_of, cases)}
        with self._lock:
            if new := [line for key, line in lines.items() if key not in self._written]:
                self._write(b"".join(new))
                self._written |= lines.keys()

    def _line_of(self, case: ReadCase) -> bytes:
        columns = zip(self._schema.columns, case.values, strict=True)
        cells = {column.name: _written(column, value) for column, value in columns}
        for name, text in case.others.items():
            cells[name] = text if text in self._labels else _from_client(text)
        return _line(cells.get(name, "") for name in self._names)

    def _write(self, lines: bytes) -> None:
        """All the lines or none. A new file is for its owner's eyes only."""
        if self._path.exists() and not self._path.is_file():
            raise ValueError(f"{self._path} is not a file, so it cannot be the log.")
        with open(self._path, "a+b", 0, opener=lambda path, how: os.open(path, how, 0o600)) as file:
            size = os.fstat(file.fileno()).st_size
            data = (self._mend(file, size) if size else self._header) + lines
            size = file.seek(0, os.SEEK_END)
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        if not size and os.name == "posix":  # a new file's name must reach the disk too
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _mend(self, file: io.FileIO, size: int) -> bytes:
        """Check the header, and return what the file's last line needs before another follows."""
        file.seek(0)
        first = file.read(2 * len(self._header) + 10).splitlines()[0]
        if _cells_of(first) != _cells_of(self._header):
            raise ValueError(
                f"{self._path} exists, and does not start with the columns of this model's log. "
                "Choose another name."
            )
        file.seek(size - 1)
        if file.read(1) == b"\n":
            return b""
        file.seek(0)
        last = file.readall().splitlines(keepends=True)[-1]
        cells = _cells_of(last)
        if len(cells) >= len(self._names) and last.count(b'"') % 2 == 0:
            return b"\n"  # an editor left it out
        warnings.warn(f"Removed an unfinished last line from {self._path}: {cells}", stacklevel=2)
        file.truncate(size - len(last))
        return b""
