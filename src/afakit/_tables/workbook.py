"""From the bytes of an .xlsx workbook to the lines of one of its sheets."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Collection, Iterator
from enum import IntEnum
from typing import Any

from afakit._preprocessing.names import Names
from afakit._tables.formats import check_size
from afakit._tables.header import find_header, used_width
from afakit._tables.text import SAMPLE_ROWS, Line


def _open(content: bytes, *, formulas: bool = False) -> Any:
    import openpyxl  # slow to import

    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas)


def _cell(value: Any) -> Any:
    """A number stays one, so that no decimal mark can be misread."""
    if value is None:
        return ""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number else str(value)


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    widest = 0
    for number, row in enumerate(sheet.values, 1):
        cells = list(map(_cell, row))
        width = used_width(cells)
        if width:
            widest = max(widest, width)
            check_size(number - 1, widest)
        yield number, cells[:width]


def _padded(lines: list[Line]) -> list[Line]:
    width = max((len(cells) for _, cells in lines), default=0)
    return [(number, cells + [""] * (width - len(cells))) for number, cells in lines]


class _Fit(IntEnum):
    """How likely a sheet is to hold the table."""

    EMPTY = 0
    LACKS_NAMES = 1
    NAMES_BELOW_NOTES = 2
    NAMES_ON_TOP = 3


def _fit(sheet: Any, expected: Collection[str]) -> _Fit:
    filled = (line for line in _lines(sheet) if line[1])
    sample = _padded(list(itertools.islice(filled, SAMPLE_ROWS)))
    if not sample:
        return _Fit.EMPTY
    header = find_header(sample, expected)
    if header is None or (expected and not header.has_expected_name):
        return _Fit.LACKS_NAMES
    return _Fit.NAMES_ON_TOP if header.is_first_full_line else _Fit.NAMES_BELOW_NOTES


def _choose_sheet(book: Any, expected: Collection[str]) -> Any:
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    fits = {sheet: _fit(sheet, expected) for sheet in visible}
    filled = [sheet for sheet in visible if fits[sheet] > _Fit.EMPTY]
    if not filled:
        raise ValueError("The workbook is empty.")
    best = [sheet for sheet in filled if fits[sheet] == max(fits.values())]
    titles = ", ".join(repr(sheet.title) for sheet in best)
    if len(best) > 1 and fits[best[0]] > _Fit.LACKS_NAMES and best[0] is not filled[0]:
        raise ValueError(f"The table could be on any of the sheets {titles}. Choose with --sheet.")
    if len(book.worksheets) > 1 and (len(best) > 1 or best[0] is not book.worksheets[0]):
        warnings.warn(f"Read the sheet {best[0].title!r}. --sheet chooses another.", stacklevel=2)
    return best[0]


def _warn_of_formulas_without_values(content: bytes, title: str) -> None:
    """A workbook that a program wrote, and no spreadsheet has opened since, stores no results."""
    sheets = [_open(content, formulas=formulas)[title] for formulas in (True, False)]
    for sheet in sheets:
        sheet.reset_dimensions()
    cells = (itertools.chain.from_iterable(sheet.rows) for sheet in sheets)
    unknown = [
        written.coordinate
        for written, stored in zip(*cells, strict=True)
        if written.data_type == "f" and stored.value is None and stored.data_type == "n"
    ]
    if unknown:
        warnings.warn(
            f"{len(unknown):,} formulas have no stored value, and are read as missing; the first "
            f"is in cell {unknown[0]}. Open the workbook in a spreadsheet, and save it again.",
            stacklevel=2,
        )


def workbook_lines(content: bytes, expected: Collection[str], title: str | None) -> list[Line]:
    try:
        book = _open(content)
        if title is None:
            sheet = _choose_sheet(book, expected)
        else:
            sheet = book[Names(book.sheetnames, "sheet").spelling(title)]
        lines = list(_lines(sheet))
        _warn_of_formulas_without_values(content, sheet.title)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise ValueError("This is not a readable .xlsx workbook.") from error
    # Rows below the table that only have a format are no cases. A lone header keeps one.
    filled = [place for place, (_, cells) in enumerate(lines) if cells]
    end = filled[-1] + 1 + (len(filled) == 1) if filled else 0
    return _padded(lines[:end])
