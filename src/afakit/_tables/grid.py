"""Reading a file, as people save it, into a grid of cells under its header."""

import io
import itertools
import warnings
from collections.abc import Collection, Iterable
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afakit._preprocessing.names import Names, plain
from afakit._tables.formats import check_size, unpacked
from afakit._tables.header import (
    Fit,
    find_header,
    further_header_lines,
    has_row_names_below,
    is_filled,
    is_number,
    looks_like_data,
    used_width,
)
from afakit._tables.notes import warn_left_out
from afakit._tables.text import SAMPLE_ROWS, Line, text_lines
from afakit._tables.totals import summary_rows
from afakit._tables.workbook import workbook_lines

MAX_SHARED_CELLS = 200_000


class Content(Enum):
    """What a file holds, which decides how much of it may be taken for clutter."""

    LABELLED_CASES = auto()  # may have further header lines, totals and notes
    OPEN_CASES = auto()  # any full row is a case, however little it holds
    PRICES = auto()


def _header(
    sample: list[Line], expected: Collection[str], content: Content, separator: str | None
) -> tuple[int, list[Any]]:
    """The header's line number and its cells."""
    if not sample:
        raise ValueError("The file is empty.")
    place, fit = find_header(sample, expected)
    if fit is Fit.NO_HEADER:
        raise ValueError("No header was found. The first line should name the columns.")
    number, cells = sample[place]
    names = [plain(cell) for cell in cells[: used_width(cells)]]
    is_numbered = names == list(map(str, range(len(names))))
    if not is_numbered and len(names) > 1 and all(map(is_number, names)):
        raise ValueError(f"Line {number} holds only numbers. Add a header that names the columns.")
    if not is_numbered and fit is Fit.LACKS_NAMES and looks_like_data(sample, place):
        message = f"Line {number} looks like a case, and not like a header that names the columns."
        if expected or len(set(names)) < len(names):
            raise ValueError(f"{message} Add a header.")
        warnings.warn(message, stacklevel=2)
    warn_left_out((line for line, _ in sample[:place]), "above the header")
    if not has_row_names_below(sample, place):
        return number, cells
    if separator == ",":  # a cell too many may as well be the second half of 7,5
        text = f"The lines under the header on line {number} have one more cell than it."
        text += " If a number holds a comma, put it in quotes."
        if content is not Content.LABELLED_CASES:  # these may be too few to show a pattern
            raise ValueError(f"{text} If they start with row names, give that column a name.")
        warnings.warn(f"{text} The first is read as the row's name.", stacklevel=2)
    return number, ["", *cells]


def _is_note(cells: list[Any], width: int, content: Content) -> bool:
    """Text alone on a short line, or a sentence alone on a line that a spreadsheet has padded."""
    is_full = len(cells) >= width
    if width == 1 or (is_full and used_width(cells) > 1) or is_number(cells[0]):
        return False
    text = str(cells[0]).strip()
    is_sentence = ": " in text or text.startswith(("*", "#")) or len(text.split()) > 3
    if is_full:
        return is_sentence and content is not Content.OPEN_CASES
    return is_sentence or (len(cells) == 1 and content is Content.LABELLED_CASES)


def _body(
    lines: Iterable[Line], header_line: int, header: list[Any], content: Content
) -> pd.DataFrame:
    """The rows under the header, indexed by their lines."""
    width = used_width(header)
    rows: dict[int, list[Any]] = {}
    shared: dict[Any, Any] = {}  # equal cells share one object, which saves most of the memory
    repeated_headers = []
    notes: dict[int, list[Any]] = {}  # which are only footnotes if no row follows them
    for number, cells in lines:
        is_new_case = content is Content.OPEN_CASES and len(cells) >= width and not notes
        if number <= header_line or not (is_new_case or any(map(is_filled, cells))):
            continue
        if cells == header:
            repeated_headers.append(number)
        elif rows and _is_note(cells, width, content):
            notes[number] = cells
        else:
            for line, row in [*notes.items(), (number, cells)]:
                found = len(row) if len(row) <= width else max(used_width(row), width)
                if found != width:
                    raise ValueError(
                        f"Line {line} has {found} cells, "
                        f"but the header on line {header_line} has {width}."
                    )
                rows[line] = list(map(shared.setdefault, row[:width], row))
            notes, shared = {}, shared if len(shared) < MAX_SHARED_CELLS else {}
    if not rows:
        raise ValueError("The file has a header but no rows.")
    check_size(len(rows), width)
    warn_left_out(repeated_headers, "the header again")
    warn_left_out(notes, "a note under the table")
    table = np.array(list(rows.values()), dtype=object, order="F")  # as it is read by columns
    return pd.DataFrame(table, pd.Index(rows, name="line"), dtype=object, copy=False)


def _named(grid: pd.DataFrame, header: list[Any], lower_names: Iterable[Any]) -> pd.DataFrame:
    """A column without a name takes that of a second header line. An empty one goes."""
    names: dict[int, str] = {}
    for place, lower in zip(range(grid.shape[1]), lower_names, strict=False):
        name = " ".join(str(header[place]).split())
        fallback = " ".join(str(lower).split())
        if not name and fallback and fallback not in {*header, *names.values()}:
            name = fallback
        if name or grid[place].map(is_filled).any():
            names[place] = name or f"unnamed {place + 1}"
    return grid[list(names)].set_axis(Names(names.values()).names, axis=1)


def _grid(
    lines: Iterable[Line], expected: Collection[str], content: Content, separator: str | None
) -> pd.DataFrame:
    of_cases = content is Content.LABELLED_CASES
    lines, ahead = itertools.tee(lines)
    sample = list(itertools.islice((line for line in ahead if used_width(line[1])), SAMPLE_ROWS))
    del ahead  # or it would keep every line in memory
    header_line, header = _header(sample, expected, content, separator)
    grid = _body(lines, header_line, header, content)
    has_gaps = not all(map(is_filled, header[1 : used_width(header)]))
    further = further_header_lines(grid, header_has_gaps=has_gaps) if of_cases else 0
    warn_left_out(grid.index[:further], "more of the header, and no case")
    lower_names = grid.iloc[0] if further else itertools.repeat("")
    grid = _named(grid.iloc[further:], header, lower_names)
    if of_cases and (summary := summary_rows(grid)).any():
        warn_left_out(grid.index[summary], "totals or means of other rows")
        grid = grid[~summary]
    return grid


def _parquet(content: bytes) -> pd.DataFrame:
    try:
        from pyarrow import ArrowException, parquet, types
    except ImportError:
        raise ValueError(
            "Reading Parquet needs pyarrow. Install it, or afakit with its extra `parquet`."
        ) from None
    try:
        about = parquet.read_metadata(io.BytesIO(content))
        check_size(about.num_rows, about.num_columns)
        fields = about.schema.to_arrow_schema()
        if nested := [field.name for field in fields if types.is_nested(field.type)]:
            raise ValueError(f"Column {nested[0]!r} holds lists or records. Give each a column.")
        # Equal texts then share one object, however long they are.
        texts = [field.name for field in fields if field.type in ("string", "large_string")]
        frame = parquet.ParquetFile(io.BytesIO(content), read_dictionary=texts).read().to_pandas()
        frame = frame.astype({name: object for name in texts if name in frame})
    except (ArrowException, OSError) as error:
        raise ValueError("This Parquet file is damaged.") from error
    if any(frame.index.names):  # a named index is a column that pandas set aside
        frame = frame.reset_index()
    if frame.empty:
        raise ValueError("The file has no rows.")
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame.set_axis(Names(frame.columns).names, axis=1)


def read_grid(
    path: Path,
    expected: Collection[str] = (),
    content: Content = Content.LABELLED_CASES,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Every cell as it was written, indexed by its line in the file.

    ``expected`` are names of which the header should hold some. They choose the separator, the
    sheet and the header line.
    """
    kind, raw = unpacked(path)
    if sheet is not None and kind != "workbook":
        raise ValueError("--sheet is for an .xlsx workbook, and this file is none.")
    separator = None
    if kind == "parquet":
        grid = _parquet(raw)
    elif kind == "workbook":
        grid = _grid(workbook_lines(raw, expected, sheet), expected, content, separator)
    else:
        separator, lines = text_lines(raw, expected)
        del raw
        grid = _grid(lines, expected, content, separator)
    grid.attrs["separator"] = separator
    return grid
