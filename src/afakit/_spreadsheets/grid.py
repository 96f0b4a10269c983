"""Reading a CSV or .xlsx file, as people save them, into a grid of text under its header."""

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from afakit._preprocessing.names import Names, check_size

MOST_BYTES = 1 << 30
SEPARATORS = "\t;|,"  # the comma is last, because it also stands inside numbers
SAMPLE_ROWS = 200

Line = tuple[int, list[str]]  # its number in the file, and its cells


def _decoded(content: bytes) -> str:
    head = content[:400]
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("This is an old .xls workbook. Save it as .xlsx or CSV.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = content.decode("utf-16", errors="replace")
    elif head.count(0) > len(head) / 3:
        text = content.decode("utf-16-be" if head[0] == 0 else "utf-16-le", errors="replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")
    if "\0" in text:
        raise ValueError("This is not a text file or an .xlsx workbook.")
    return text.rstrip("\x1a")


def _split(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        yield from (
            (reader.line_num, cells) for cells in reader if len(cells) > 1 or "".join(cells).strip()
        )
    except csv.Error:
        raise ValueError(f"A quote before line {reader.line_num} is never closed.") from None


def _usual_width(lines: list[Line]) -> tuple[int, float]:
    """The cell count that covers most cells, and the share of lines with at least as many."""
    widths = Counter(len(cells) for _, cells in lines)
    width = max(widths, key=lambda w: (w * widths[w], w), default=0)
    return width, sum(n for w, n in widths.items() if w >= width) / max(len(lines), 1)


def _text_lines(content: bytes) -> Iterator[Line]:
    text = _decoded(content)
    if stated := re.match(r'"?sep=(.)"?[^\n\r]*', text):
        separator, text = stated[1], text[stated.end() :]
    else:
        head = text[: 1 << 20]
        widths = {
            s: _usual_width(list(itertools.islice(_split(head, s), SAMPLE_ROWS)))
            for s in SEPARATORS
        }
        splitting = [s for s in SEPARATORS if widths[s][0] > 1] or [","]
        separator = max(splitting, key=lambda s: min(widths[s][1], 0.6))
        check_size(max(text.count("\n"), text.count("\r")) - 1, widths[separator][0])
    return _split(text, separator)


def _workbook_lines(content: bytes) -> Iterator[Line]:
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2 * MOST_BYTES:
                raise ValueError("The workbook is too large. Save it as CSV.")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in book.worksheets:  # the first one that holds anything
            sheet.reset_dimensions()
            rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
            if any(map(any, rows)):
                width = max(map(len, rows))
                return ((n, row + [""] * (width - len(row))) for n, row in enumerate(rows, 1))
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise ValueError("This is not a readable .xlsx workbook.") from error
    return iter(())


def _used(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def _header_place(sample: list[Line]) -> int:
    """Titles are short, or fill few cells. The header is the first line that does neither."""
    width = min(_usual_width(sample)[0], max(_used(cells) for _, cells in sample))
    for place, (_, cells) in enumerate(sample):
        filled = sum(bool(cell.strip()) for cell in cells)
        if len(cells) >= width and 2 * filled > width and not re.match(r"#\s", cells[0]):
            return place
    raise ValueError("No header was found. The first line should name the columns.")


def _grid(lines: list[Line], keep_empty_rows: bool) -> pd.DataFrame:
    sample = list(itertools.islice((line for line in lines if _used(line[1])), SAMPLE_ROWS))
    if not sample:
        raise ValueError("The file is empty.")
    first, header = sample[_header_place(sample)]
    width = _used(header)
    numbers, rows = [], []
    for number, cells in lines:
        if (
            number <= first
            or cells == header
            or not (any(map(str.strip, cells)) or (keep_empty_rows and len(cells) >= width))
        ):
            continue
        if len(cells) < width or any(map(str.strip, cells[width:])):
            found = len(cells) if len(cells) < width else _used(cells)
            raise ValueError(
                f"Line {number} has {found} cells, but the header on line {first} has {width}."
            )
        numbers.append(number)
        rows.append(cells[:width])
    if not rows:
        raise ValueError("The file has a header but no rows.")
    check_size(len(rows), width)
    names = [" ".join(name.split()) for name in header[:width]]
    if (
        width > 1
        and pd.to_numeric(pd.Series(names), errors="coerce").notna().all()
        and names != [str(n) for n in range(width)]
    ):
        raise ValueError(f"Line {first} holds only numbers. Add a header that names the columns.")
    cells_by_row = np.array(rows, dtype=object)
    kept = [
        place
        for place, name in enumerate(names)
        if name or any(map(str.strip, cells_by_row[:, place]))
    ]
    columns = Names(names[place] or f"unnamed {place + 1}" for place in kept).names
    return pd.DataFrame(cells_by_row[:, kept], index=numbers, columns=columns, dtype=object)


def read_grid(path: Path, *, keep_empty_rows: bool = False) -> pd.DataFrame:
    """Every cell as text, indexed by its line in the file."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"The file is larger than the limit of {MOST_BYTES >> 30} GB.")
    content = path.read_bytes()
    lines = _workbook_lines(content) if content.startswith(b"PK\x03\x04") else _text_lines(content)
    return _grid(list(lines), keep_empty_rows)
