"""Turning a grid of text into numbers and labels."""

import re
from collections.abc import Collection
from enum import Flag, auto

import numpy as np
import pandas as pd

from afakit._preprocessing.names import plain

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"}
MISSING_AMONG_NUMBERS = {"none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"}
MOSTLY = 0.9  # a column with this share of numbers is numeric, and the rest are mistakes

_ORNAMENTS = re.compile(
    r"^[a-z]{0,3}\$|[$€£¥₹]|\b(usd|eur|gbp|cad|chf)\b"  # currencies
    r"|(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)"  # between thousands
)
_EXPONENT = r"(e[+-]?\d+)?"
_POINT = re.compile(
    rf"[+-]?(([1-9]\d{{0,2}}(,\d{{3}})+|\d+)(\.\d*)?|\.\d+){_EXPONENT}|[+-]?(inf|infinity|∞)"
)
_COMMA = re.compile(rf"[+-]?(([1-9]\d{{0,2}}(\.\d{{3}})+|\d+)(,\d+)?|,\d+){_EXPONENT}")


class Mark(Flag):
    """The decimal marks for which there is evidence."""

    POINT = auto()
    COMMA = auto()


def _readings(text: str) -> dict[Mark, float]:
    """The value under each decimal mark with which the text is a number."""
    text = _ORNAMENTS.sub("", text.casefold().replace("\N{MINUS SIGN}", "-")).strip()
    text, scale = (text[:-1].strip(), 100) if text.endswith("%") else (text, 1)
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"
    found = {}
    if _POINT.fullmatch(text):
        found[Mark.POINT] = float(text.replace(",", "").replace("∞", "inf")) / scale
    if _COMMA.fullmatch(text):
        found[Mark.COMMA] = float(text.replace(".", "").replace(",", ".")) / scale
    return found


def _evidence(texts: Collection[str]) -> Mark:
    marks = Mark(0)
    for text in texts:
        if len(found := _readings(text)) == 1:
            marks |= next(iter(found))
    return marks


def number(text: str, marks: Mark = Mark(0)) -> float | None:  # noqa: B008
    """None if the text is no number. ``marks`` settles forms such as 1,234."""
    found = _readings(text)
    if len(set(found.values())) < 2:
        return next(iter(found.values()), None)
    if marks in found:
        return found[marks]
    if not marks and "," not in text:
        return found[Mark.POINT]
    raise ValueError(
        f"{text!r} could be {found[Mark.POINT]:g} or {found[Mark.COMMA]:g}. Write it with a "
        "decimal point and no thousands separator."
    )


def _typed_column(column: pd.Series, file_marks: Mark, is_text: bool) -> pd.Series:
    codes, texts = pd.factorize(column.to_numpy(object))
    texts = np.array([text.strip() for text in texts], dtype=object)
    values = np.full(len(texts), np.nan)
    if not is_text and Mark.COMMA not in file_marks:
        values = pd.to_numeric(texts, errors="coerce").astype(float)  # settles most cells quickly
    odd = [
        place
        for place in np.flatnonzero(np.isnan(values))
        if texts[place].casefold() not in MISSING
    ]

    def where(place: int | np.integer) -> str:
        return f"Line {column.index[np.argmax(codes == place)]}, column {column.name!r}"

    counts = np.bincount(codes)
    words = [place for place in odd if is_text or not _readings(texts[place])]
    mistakes = [place for place in words if texts[place].casefold() not in MISSING_AMONG_NUMBERS]
    numbers = counts[~np.isnan(values)].sum() + counts[odd].sum() - counts[words].sum()
    if is_text or (words and numbers <= MOSTLY * (numbers + counts[mistakes].sum())):
        labels = np.array(
            [None if text.casefold() in MISSING else text for text in texts], dtype=object
        )
        return pd.Series(labels[codes], column.index, dtype=object)
    for place in mistakes:
        raise ValueError(
            f"{where(place)}: {texts[place][:40]!r} is not a number, though most of the column is. "
            "Correct it, empty it, or declare the column categorical."
        )
    marks = (_evidence(texts) or file_marks) if odd else file_marks
    for place in sorted(set(odd) - set(words)):
        try:
            values[place] = number(texts[place], marks)
        except ValueError as error:
            raise ValueError(f"{where(place)}: {error}") from None
    for place in np.flatnonzero(np.isinf(values)):
        raise ValueError(f"{where(place)}: {texts[place]!r} is infinite. Correct it or empty it.")
    return pd.Series(values[codes], column.index)


def typed(grid: pd.DataFrame, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Each column as floats if it holds numbers, and otherwise as text. Gaps are NaN or None."""
    as_text = set(map(plain, text_columns))
    sample = grid.iloc[:: max(grid.size // 20_000, 1)].to_numpy().ravel()
    marks = _evidence(set(sample))
    columns = {name: _typed_column(grid[name], marks, plain(name) in as_text) for name in grid}
    return pd.DataFrame(columns)


def one_spelling(labels: pd.Series) -> pd.Series:
    """Labels that differ only in case or spacing all take their commonest form."""
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest: dict[str, str] = {}
    return labels.map({label: commonest.setdefault(plain(label), label) for label in counts.index})
