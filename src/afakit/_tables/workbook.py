"""From the bytes of an .xlsx workbook to the lines of one of its sheets, as that shows them."""

import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from afakit._preprocessing.names import Names
from afakit._tables.formats import MAX_CELLS, check_size
from afakit._tables.header import Fit, find_header, used_width
from afakit._tables.text import SAMPLE_ROWS, Line


def _shown(cell: Any) -> Any:
    """A number stays one, with all its digits, unless its format adds a % or leading zeros."""
    value = cell.value
    if type(value) not in (int, float):
        return str(value)
    form = re.sub(r'"[^"]*"|\\.', "", cell.number_format)
    if "%" in form:  # with three decimals, the point could pass for a thousands separator
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{100 * value:.15g}") + "%"
    return f"{value:0{len(form)}.0f}" if re.fullmatch("00+", form) and value % 1 == 0 else value


def _lines(sheet: Any) -> Iterator[Line]:
    """Those that hold a value."""
    sheet.reset_dimensions()  # some programs state them wrongly
    widest = passed = 0
    for number, row in enumerate(sheet.rows, 1):
        filled = [cell for cell in row if cell.value is not None]
        width = filled[-1].column if filled else 0
        widest, passed = max(widest, width), passed + len(row)
        check_size(number - 1, widest)
        if passed > MAX_CELLS:
            raise ValueError("The sheet has too many formatted cells. Save it as CSV.")
        cells = ["" if cell.value is None else _shown(cell) for cell in row[:width]]
        if width := used_width(cells):
            yield number, cells[:width]


def _padded(lines: list[Line]) -> list[Line]:
    width = max((len(cells) for _, cells in lines), default=0)
    return [(number, cells + [""] * (width - len(cells))) for number, cells in lines]


def _choose_sheet(book: Any, expected: Collection[str]) -> Any:
    fits = {}
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        if sample := _padded(list(itertools.islice(_lines(sheet), SAMPLE_ROWS))):
            fits[sheet] = find_header(sample, expected)[1]
    if not fits:
        raise ValueError("The workbook is empty.")
    best = [sheet for sheet in fits if fits[sheet] == max(fits.values())]
    is_open = len(best) > 1 and (fits[best[0]] > Fit.LACKS_NAMES or not expected)
    if is_open and best[0] is not next(iter(fits)):
        titles = ", ".join(repr(sheet.title) for sheet in best)
        raise ValueError(f"The table could be on any of the sheets {titles}. Choose with --sheet.")
    if len(best) > 1 or best[0] is not book.worksheets[0]:
        warnings.warn(f"Read the sheet {best[0].title!r}. --sheet chooses another.", stacklevel=2)
    return best[0]


def _merged_ranges(sheet_xml: IO[bytes]) -> list[str]:
    """Also warns of formulas without results. A read-only workbook tells of neither."""
    merged, unknown = [], []
    for _, element in iterparse(sheet_xml):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            merged.append(element.attrib["ref"])
        elif tag == "row":
            element.clear()
        elif tag == "c" and element.get("t", "n") == "n" and len(element):
            is_unknown = element[0].tag.endswith("}f") and not element.findtext("{*}v")
            unknown += [element.get("r")] * is_unknown
    if unknown:
        warnings.warn(
            f"{len(unknown):,} formulas have no stored value, and are read as missing; the first "
            f"is in cell {unknown[0]}. Open the workbook in a spreadsheet, and save it again.",
            stacklevel=2,
        )
    return merged


def _fill(rows: dict[int, list[Any]], left: int, top: int, right: int, bottom: int) -> None:
    """Give a merged cell's value to all that it covers. A title or a note is not spread across."""
    if not (first := rows.get(top)) or left > len(first):
        return
    if all(isinstance(cell, str) for cell in first):
        right = left
    for number in range(top, min(bottom, len(rows)) + 1):
        covered = slice(left - 1, right)
        rows[number][covered] = [first[left - 1]] * len(rows[number][covered])


def workbook_lines(content: bytes, expected: Collection[str], title: str | None) -> list[Line]:
    from openpyxl.reader.excel import ExcelReader  # slow to import
    from openpyxl.utils import range_boundaries

    try:
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            reader.read()
            paths = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        book = reader.wb
        if not paths:
            raise ValueError("This workbook is in the Strict format. Save it as a usual .xlsx.")
        if title is None:
            sheet = _choose_sheet(book, expected)
        else:
            sheet = book[Names(book.sheetnames, "sheet").spelling(title)]
        lines = dict(_lines(sheet))
        merged = _merged_ranges(reader.archive.open(paths[sheet.title]))
    except (zipfile.BadZipFile, LookupError, OSError, SyntaxError, TypeError) as error:
        raise ValueError(
            "This is not a readable .xlsx workbook: a part or a style is damaged. Open it in a "
            "spreadsheet, and save it again."
        ) from error
    # Rows below the table that only have a format are no cases. A lone header keeps one.
    end = max(lines, default=0) + (len(lines) == 1)
    rows = dict(_padded([(number, lines.get(number, [])) for number in range(1, end + 1)]))
    for cells in merged:
        _fill(rows, *range_boundaries(cells))
    return list(rows.items())
