"""How a column's cells are read. `fit` infers that once, and the model keeps it."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from afakit._preprocessing.names import plain
from afakit._tables.cells import COMMA, POINT, TRUTH, Cells, cells_of, parse_number, unit_factor
from afakit._tables.dates import read_days, show_date

MIXED = "mixed"
PERCENT = "%"
MAX_RANGE_WARNINGS = 5


@dataclass(frozen=True)
class Reading:
    kind: Literal["number", "category", "ignored"] = "number"
    missing: tuple[str, ...] = ()  # the `plain` words, and the numbers, that mean "not measured"
    # The decimal mark; MIXED if training had both; None if it gave no sign of either.
    mark: str | None = None
    unit: str = ""
    low: float | None = None  # the range in training
    high: float | None = None
    match_case: bool = False  # whether AA and Aa, or 250 and 250.0, are two categories
    step: float = 0.0  # the usual distance between its values. >60 is 60 and one step
    dates: str = ""  # for dates, which are read as days: "ymd", "dmy" or "mdy"
    choices: tuple[str, ...] = ()  # the only values allowed, if its owner listed them
    is_scale: bool = False  # it held only a few whole numbers, as an item scored 1 to 6 does
    skips_text: bool = False  # a cell that cannot be read counts as missing, and is no error
    is_literal: bool = False  # a cell is never taken in another meaning that fits training better

    def show(self, value: float) -> str:
        """As a user would write it."""
        if self.dates:
            return show_date(value)
        value *= 100 if self.unit == PERCENT else 1
        number = f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:g}"
        return f"{number}%" if self.unit == PERCENT else f"{number} {self.unit}".strip()

    @property
    def range(self) -> str | None:
        if self.low is None or self.high is None:
            return None
        return f"{self.show(self.low)} to {self.show(self.high)}"

    def is_far_outside(self, values: np.ndarray) -> np.ndarray:
        """By half the training range's width, or ten times below a range of positive values."""
        if self.low is None or self.high is None or self.low == self.high:
            return np.zeros(len(values), dtype=bool)
        margin = (self.high - self.low) / 2
        floor = self.low - margin
        if self.low > 0 and self.high < 10 * self.low:
            floor = max(floor, self.low / 10)
        return (values < floor) | (values > self.high + margin)


def marks_in_use(readings: Sequence[Reading], columns: Sequence[Cells]) -> list[str | None]:
    """Each column's decimal mark: that of training, unless these cells plainly have the other."""
    found = [
        (reading.mark, cells.numbers.marks if reading.kind == "number" and cells.holds_text else ())
        for reading, cells in zip(readings, columns, strict=True)
    ]
    anywhere = {mark for _, marks in found for mark in marks}
    switched_to = {new for old, marks in found for new in marks if old not in (new, None, MIXED)}
    by_table = min(switched_to) if len(switched_to) == 1 else None
    return [
        one_mark(marks) or (old and (by_table or old)) or one_mark(anywhere) for old, marks in found
    ]


def one_mark(marks: Collection[str]) -> str | None:
    return MIXED if len(marks) > 1 else min(marks, default=None)


def ambiguity(cells: Cells, mask: np.ndarray, remedy: str) -> ValueError:
    first = int(mask.argmax())
    with_point, with_comma = cells.numbers.with_point[first], cells.numbers.with_comma[first]
    return ValueError(
        f"{cells.where(mask)} is ambiguous: it could be {with_point:g} or {with_comma:g}. {remedy}"
    )


def missing_codes(missing: tuple[str, ...]) -> list[float]:
    """Those of the words that are numbers, such as 999."""
    numbers = filter(None, map(parse_number, missing))
    exact = (number for number in numbers if not number.is_bound)
    return [n.with_comma if np.isnan(n.with_point) else n.with_point for n in exact]


def missing_among_numbers(cells: Cells, missing: tuple[str, ...]) -> np.ndarray:
    """Per distinct value."""
    numbers = cells.numbers
    is_code = np.isin(numbers.read_with(POINT), missing_codes(missing)) & ~numbers.is_bound
    # A bound may be declared missing too, as it is spelled.
    return is_code | cells.matching(missing, among=~numbers.is_number | numbers.is_bound)


def _numbers_from_text(reading: Reading, cells: Cells, mark: str | None) -> np.ndarray:
    """For each distinct value."""
    numbers = cells.numbers
    present = ~missing_among_numbers(cells, reading.missing)
    factors = {unit: unit_factor(unit, reading.unit) for unit in set(numbers.unit)}
    values = numbers.read_with(COMMA if mark == COMMA else POINT)
    values = values * [factors[unit] for unit in numbers.unit] + reading.step * numbers.side
    if reading.dates:
        days = read_days(cells, reading.dates, reading.low, reading.high)
        values = np.where(np.isnan(days), values, days)
    is_flag = np.isnan(values) & (~cells.is_text | ((reading.low, reading.high) == (0, 1)))
    values[is_flag] = [TRUTH.get(text.casefold(), np.nan) for text in cells.texts[is_flag]]

    if (wrong := present & np.isnan(values)).any() and not reading.skips_text:
        kind = "date" if reading.dates else "number"
        why = f"is not a {kind}, and the column must hold {kind}s"
        if numbers.is_number[wrong.argmax()]:
            why = f"is not in {reading.unit}" if reading.unit else "has a unit, unlike the column"
        raise ValueError(f"{cells.where(wrong)} {why}. Correct it or empty it.")
    ambiguous = present & numbers.is_ambiguous
    if mark is None:  # a point is then taken for a decimal point, as Python takes it
        ambiguous &= cells.has_comma
    if mark in (None, MIXED) and ambiguous.any():
        remedy = "Write it with a decimal point and no thousands separator."
        raise ambiguity(cells, ambiguous, remedy)
    return np.where(present, values, np.nan)


def read_numbers(reading: Reading, cells: Cells, mark: str | None) -> np.ndarray:
    if cells.holds_text:
        values = cells.by_row(_numbers_from_text(reading, cells, mark), np.nan)
    else:
        # Images often come in single precision, and would double in size for nothing.
        values = cells.rows if cells.rows.dtype == np.float32 else cells.rows.astype(float)
        if codes := missing_codes(reading.missing):
            values = np.where(np.isin(values, np.array(codes, values.dtype)), np.nan, values)
    if (infinite := np.isinf(values)).any():
        raise ValueError(f"{cells.where_row(infinite)} is infinite. Correct it or empty it.")
    if reading.choices:
        is_choice = np.isin(values, missing_codes(reading.choices))
        _check_choices(reading, cells, ~np.isnan(values) & ~is_choice)
    return values


def _check_choices(reading: Reading, cells: Cells, wrong_rows: np.ndarray) -> None:
    if wrong_rows.any():
        choices = ", ".join(reading.choices)
        raise ValueError(f"{cells.where_row(wrong_rows)} is not among its choices: {choices}.")


def read_categories(reading: Reading, cells: Cells) -> np.ndarray:
    """The cells without the spaces around them, and with None for "not measured"."""
    values = np.where(cells.is_text, cells.texts.astype(object), cells.values)
    is_choice = cells.matching(tuple(map(plain, reading.choices)))
    is_missing = cells.matching(reading.missing) & ~is_choice
    if reading.choices:
        _check_choices(reading, cells, cells.by_row(~is_choice & ~is_missing, False))
    values[is_missing] = None
    return cells.by_row(values, None)


def read_columns(
    readings: Sequence[Reading], columns: Sequence[Cells], *, warn: bool = True
) -> list[np.ndarray]:
    """For each column, floats with NaN or categories with None."""
    marks = marks_in_use(readings, columns)
    typed = []
    messages = []
    for reading, cells, mark in zip(readings, columns, marks, strict=True):
        if reading.kind == "ignored":
            typed.append(np.full(len(cells.rows), np.nan))
        elif reading.kind == "category":
            typed.append(read_categories(reading, cells))
        else:
            values, message = _compared_with_training(
                reading, cells, read_numbers(reading, cells, mark)
            )
            typed.append(values)
            messages += [message] if message and warn else []
    for message in messages[:MAX_RANGE_WARNINGS]:
        warnings.warn(message, stacklevel=2)
    if others := len(messages[MAX_RANGE_WARNINGS:]):
        warnings.warn(f"{others} more columns have values unlike those of training.", stacklevel=2)
    return typed


def read_frame(readings: Sequence[Reading], frame: pd.DataFrame, *, warn: bool) -> pd.DataFrame:
    """`read_columns` for a whole table, with one reading for each of its columns."""
    columns = [cells_of(frame, place) for place in range(frame.shape[1])]
    return typed_frame(read_columns(readings, columns, warn=warn), frame.index, frame.columns)


def _compared_with_training(
    reading: Reading, cells: Cells, values: np.ndarray
) -> tuple[np.ndarray, str | None]:
    """The values, and what to say of any that are unlike those of training."""
    low, high = reading.low, reading.high
    if low is None or high is None:
        return values, None
    is_outside, is_far = (values < low) | (values > high), reading.is_far_outside(values)
    if is_outside.any() and (cells.holds_text or reading.unit == PERCENT):
        other = _other_meaning(reading, cells, values)
        fits = is_outside & (low <= other) & (other <= high)
        is_absurd = (np.abs(values) > 10 * max(-low, high)) | ((values > 0) & (values < low / 10))
        meant = (fits & is_absurd) | (is_far & (values > 1) & (other == values / 100))
        if meant.any() and not reading.is_literal:
            taken = f"{cells.where_row(meant)} is read as {reading.show(other[meant][0])}"
            return np.where(meant, other, values), f"{taken}, as training had {reading.range}."
        if fits.any():
            return values, (
                f"{cells.where_row(fits)} is read as {values[fits][0]:g}, outside the training "
                f"range, {reading.range}. If it means {other[fits][0]:g}, write that."
            )
    if reading.is_scale and (odd := is_outside | (values % 1 > 0)).any():
        why = "is not among the whole numbers of training"
    elif (odd := is_far).any():
        why = "is far outside the training range"
    elif reading.skips_text and cells.holds_text:
        odd = np.isnan(values) & cells.by_row(~missing_among_numbers(cells, reading.missing), False)
        why = "counts as missing: it is not written like the values of training"
    if not odd.any():
        return values, None
    others = f" So are {odd.sum() - 1:,} other values." if odd.sum() > 1 else ""
    return values, f"{cells.where_row(odd)} {why}, {reading.range}.{others}"


def _other_meaning(reading: Reading, cells: Cells, values: np.ndarray) -> np.ndarray:
    """For each row, what else the cell could mean: 5.800 with the other mark, or 30 as 30%."""
    with_point, with_comma = (cells.by_row(field, np.nan) for field in cells.numbers[:2])
    has_sign = cells.by_row(cells.numbers.unit == PERCENT, False)
    if reading.unit == PERCENT:
        return np.where(has_sign, values, values / 100)
    return np.where(has_sign, 100 * values, np.where(values == with_point, with_comma, with_point))


def typed_frame(typed: list[np.ndarray], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    """Text stays of dtype object, which pandas would otherwise convert."""
    series = (pd.Series(values, dtype=values.dtype, copy=False) for values in typed)
    frame = pd.DataFrame(dict(enumerate(series)), copy=False)
    frame.index, frame.columns = index, columns
    return frame
