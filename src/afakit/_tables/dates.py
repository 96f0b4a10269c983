"""Dates as numbers of days, counted as spreadsheets count them, so that their serials agree."""

import re

import numpy as np
import pandas as pd

from afakit._tables.cells import Cells

DAY_ZERO = pd.Timestamp("1899-12-30", tz="UTC")
SHORT_YEARS = (1940, 2029)  # what two digits stand for in training. The thirties could be either
_TIME = r"(?P<time>([ T]\d\d?:\d\d.*)?)"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_PLAIN = re.compile(  # with the year first, or only a month
    rf"(?i)[12]\d{{3}}(-0[1-9]|-1[0-2]|[-/.]\d\d?[-/.]\d\d?){_TIME}"
    rf"|((0[1-9]|1[0-2])/|{MONTH}[- ])(19|20)\d\d"
)
_YEAR_LAST = re.compile(
    r"(?i)((?P<first>\d\d?)([-/]|\.(?=\d+\.\d{4}))(?P<second>\d\d?)[-/.]"
    rf"|\d\d?[-. ]*{MONTH}[- ]?|{MONTH} \d\d?,? )(?P<year>\d\d(\d\d)?){_TIME}"
)


def is_date(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or _YEAR_LAST.fullmatch(text))


def show_date(days: float) -> str:
    return str(np.datetime64("1899-12-30") + int(days // 1))


def mid_month(days: np.ndarray) -> np.ndarray:
    """The 15th of each date's month."""
    day_zero = np.datetime64("1899-12-30")
    months = (day_zero + np.nan_to_num(days).astype(int)).astype("datetime64[M]")
    return np.where(np.isnan(days), np.nan, (months - day_zero).astype(int) + 14)


def date_order(cells: Cells) -> str | None:
    """What the cells show: "dmy" or "mdy", "ymd" if it does not matter, or None if it is open."""
    matches = filter(None, map(_YEAR_LAST.fullmatch, cells.texts))
    pairs = [(int(m["first"]), int(m["second"]), "." in m[1]) for m in matches if m["first"]]
    day_first = any(first > 12 or has_points for first, _, has_points in pairs)
    month_first = any(second > 12 for _, second, _ in pairs)
    if day_first != month_first:
        return "dmy" if day_first else "mdy"
    return None if any(first != second for first, second, _ in pairs) else "ymd"


def _full_years(short: set[int], low: float | None, high: float | None) -> dict[int, int]:
    """For those years of two digits whose century is safe.

    After training, that is the century plainly nearer to the range of days that training had.
    """
    if low is None or high is None:
        first, last = SHORT_YEARS
        full = {year: first + (year - first) % 100 for year in short}
        years = sorted(full.values())
        # Years such as 28 and 45 lie closer together within one century.
        is_split = len(years) > 1 and np.diff(years).max() > years[0] + 100 - years[-1]
        return {year: to for year, to in full.items() if to <= last and not is_split}
    first, last = (int(show_date(days)[:-6]) for days in (low, high))
    full = {}
    for year in short:
        options = ((max(first - to, to - last, 0), to) for to in (1900 + year, 2000 + year))
        (near, to), (far, _) = sorted(options)
        if far > 2 * near:
            full[year] = to
    return full


def read_days(cells: Cells, usual_order: str, low: float | None, high: float | None) -> np.ndarray:
    """For each distinct value. NaN if it is no date. ``low`` and ``high`` are from training."""
    order = date_order(cells) or usual_order
    written = {match["year"] for match in map(_YEAR_LAST.fullmatch, cells.texts) if match}
    full = _full_years({int(year) for year in written if len(year) == 2}, low, high)

    def tidy(text: str) -> str | None:
        if not (match := _YEAR_LAST.fullmatch(text)):
            return text if _PLAIN.fullmatch(text) else None
        year = match["year"]
        if len(year) == 2 and int(year) not in full:
            raise ValueError(
                f"{cells.where(cells.texts == text)} may be in 19{year} or in 20{year}. "
                "Write the column's years with four digits."
            )
        year = full[int(year)] if len(year) == 2 else year
        if not match["first"]:
            return f"{match[1]} {year}{match['time']}"
        if order == "ymd" and int(match["first"]) != int(match["second"]):
            where = cells.where(cells.texts == text)
            raise ValueError(f"{where} may have its day or its month first. Write the year first.")
        month, day = match.group(*(("first", "second") if order == "mdy" else ("second", "first")))
        return f"{year}-{month:0>2}-{day:0>2}{match['time']}"

    times = pd.to_datetime(list(map(tidy, cells.texts)), format="mixed", utc=True, errors="coerce")
    return np.array((times - DAY_ZERO) / pd.Timedelta(days=1), dtype=float)
