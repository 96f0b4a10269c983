"""How a column's cells are read. `fit` infers that once, and the model keeps it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from afakit._tables.cells import COMMA, CURRENCIES, POINT, Cells, cells_of, parse_number, same_unit

MIXED = "mixed"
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
    match_case: bool = False  # whether AA and Aa are two categories

    def show(self, value: float) -> str:
        """As a user would write it."""
        if self.unit == "%":
            return f"{100 * value:g}%"
        return f"{value:g} {self.unit}".strip()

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


def _holds_text(cells: Cells) -> bool:
    return cells.rows.dtype == object


def _only(marks: set[str] | frozenset[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def marks_in_use(readings: Sequence[Reading], columns: Sequence[Cells]) -> list[str | None]:
    """Each column's decimal mark: that of training, unless these cells plainly have the other."""
    found = [
        cells.numbers.marks if reading.kind == "number" and _holds_text(cells) else frozenset()
        for reading, cells in zip(readings, columns, strict=True)
    ]
    anywhere = set[str]().union(*found)
    switched_to = set[str]()
    for reading, marks in zip(readings, found, strict=True):
        if reading.mark in (POINT, COMMA):
            switched_to |= marks - {reading.mark}

    def in_use(reading: Reading, marks: frozenset[str]) -> str | None:
        if marks:
            return _only(marks) or MIXED
        if reading.mark is None:
            return _only(anywhere) or (MIXED if anywhere else None)
        return _only(switched_to) or reading.mark

    return [in_use(reading, marks) for reading, marks in zip(readings, found, strict=True)]


def ambiguity(cells: Cells, mask: np.ndarray, remedy: str) -> ValueError:
    first = int(mask.argmax())
    with_point, with_comma = cells.numbers.with_point[first], cells.numbers.with_comma[first]
    return ValueError(
        f"{cells.where(mask)} is ambiguous: it could be {with_point:g} or {with_comma:g}. {remedy}"
    )


def missing_codes(missing: tuple[str, ...]) -> list[float]:
    """Those of the words for "not measured" that are numbers, such as 999."""
    numbers = filter(None, map(parse_number, missing))
    plain = (number for number in numbers if not number.is_bound)
    return [n.with_comma if np.isnan(n.with_point) else n.with_point for n in plain]


def missing_among_numbers(cells: Cells, missing: tuple[str, ...]) -> np.ndarray:
    """Per distinct value."""
    numbers = cells.numbers
    if not missing:
        return np.zeros(len(cells.values), dtype=bool)
    is_code = np.isin(numbers.read_with(POINT), missing_codes(missing)) & ~numbers.is_bound
    # A bound may be declared missing too, as it is spelled.
    return is_code | cells.matching(missing, among=~numbers.is_number | numbers.is_bound)


def _check_units(reading: Reading, cells: Cells, present: np.ndarray) -> None:
    units = cells.numbers.unit
    for unit in set(units[present]) - {""}:
        is_ornament = not reading.unit and unit in {"%", *CURRENCIES}
        if not is_ornament and not same_unit(unit, reading.unit):
            wanted = f"is in {reading.unit}" if reading.unit else "must hold numbers with no unit"
            raise ValueError(
                f"{cells.where(present & (units == unit))} has a unit, and the column {wanted}."
            )


def _numbers_from_text(reading: Reading, cells: Cells, mark: str | None) -> np.ndarray:
    cells = cells.with_booleans_as_numbers()
    numbers = cells.numbers
    present = ~missing_among_numbers(cells, reading.missing)
    if (words := present & ~numbers.is_number).any():
        raise ValueError(
            f"{cells.where(words)} is not a number, and the column must hold numbers. "
            "Correct it or empty it."
        )
    _check_units(reading, cells, present)
    ambiguous = present & numbers.is_ambiguous
    if mark is None:  # a point is then taken for a decimal point, as Python takes it
        ambiguous &= cells.has_comma
    if mark in (None, MIXED) and ambiguous.any():
        raise ambiguity(
            cells, ambiguous, "Write it with a decimal point and no thousands separator."
        )
    values = numbers.read_with(COMMA if mark == COMMA else POINT)
    return cells.by_row(np.where(present, values, np.nan), np.nan)


def read_numbers(reading: Reading, cells: Cells, mark: str | None) -> np.ndarray:
    if _holds_text(cells):
        values = _numbers_from_text(reading, cells, mark)
    else:
        # Images often come in single precision, and would double in size for nothing.
        values = cells.rows if cells.rows.dtype == np.float32 else cells.rows.astype(float)
        if codes := missing_codes(reading.missing):
            values = np.where(np.isin(values, np.array(codes, values.dtype)), np.nan, values)
    if np.isinf(values).any():
        infinite = np.isinf(cells.numbers.read_with(POINT))
        raise ValueError(f"{cells.where(infinite)} is infinite. Correct it or empty it.")
    return values


def read_categories(reading: Reading, cells: Cells) -> np.ndarray:
    """The cells without the spaces around them, and with None for "not measured"."""
    values = np.where(cells.is_text, cells.texts.astype(object), cells.values)
    values[cells.matching(reading.missing)] = None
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
            typed.append(read_numbers(reading, cells, mark))
            if warn and (message := _range_warning(reading, cells, typed[-1])):
                messages.append(message)
    for message in messages[:MAX_RANGE_WARNINGS]:
        warnings.warn(message, stacklevel=2)
    if others := len(messages[MAX_RANGE_WARNINGS:]):
        warnings.warn(f"{others} more columns have values far outside their range.", stacklevel=2)
    return typed


def read_frame(readings: Sequence[Reading], frame: pd.DataFrame, *, warn: bool) -> pd.DataFrame:
    """`read_columns` for a whole table, with one reading for each of its columns."""
    columns = [cells_of(frame, place) for place in range(frame.shape[1])]
    return typed_frame(read_columns(readings, columns, warn=warn), frame)


def _range_warning(reading: Reading, cells: Cells, values: np.ndarray) -> str | None:
    """What to say of values that are unlike those of training."""
    far = reading.is_far_outside(values)
    if far.any():
        return _far_outside(reading, cells, far)
    if reading.low is None or reading.high is None or not _holds_text(cells):
        return None
    is_outside = (values < reading.low) | (values > reading.high)
    if not is_outside.any():
        return None
    other = _other_meaning(reading, cells, values)
    is_likelier = is_outside & (reading.low <= other) & (other <= reading.high)
    if not is_likelier.any():
        return None
    row = is_likelier.argmax()
    return (
        f"{cells.where(cells.values == cells.rows[row])} is read as {values[row]:g}, outside the "
        f"training range, {reading.range}. If it means {other[row]:g}, write that."
    )


def _other_meaning(reading: Reading, cells: Cells, values: np.ndarray) -> np.ndarray:
    """For each row, what else the cell could mean: 5.800 with the other mark, or 30% as 30."""
    numbers = cells.numbers
    with_point = cells.by_row(numbers.with_point, np.nan)
    with_comma = cells.by_row(numbers.with_comma, np.nan)
    with_other_mark = np.where(values == with_point, with_comma, with_point)
    has_new_percent_sign = cells.by_row(numbers.unit == "%", False) & (reading.unit != "%")
    return np.where(has_new_percent_sign, 100 * values, with_other_mark)


def _far_outside(reading: Reading, cells: Cells, far: np.ndarray) -> str:
    place = cells.where(cells.values == cells.rows[far.argmax()])
    others = f" So are {far.sum() - 1:,} other values." if far.sum() > 1 else ""
    return f"{place} is far outside the training range, {reading.range}.{others}"


def typed_frame(typed: list[np.ndarray], like: pd.DataFrame) -> pd.DataFrame:
    """Text stays of dtype object, which pandas would otherwise convert."""
    series = (pd.Series(values, dtype=values.dtype, copy=False) for values in typed)
    frame = pd.DataFrame(dict(enumerate(series)), copy=False)
    frame.index, frame.columns = like.index, like.columns
    return frame
