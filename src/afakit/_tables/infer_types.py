"""Deciding from a training table how each column is read. docs/your-data.md states the rules."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from afakit._tables.cells import Cells, cells_of
from afakit._tables.names import as_list, plain
from afakit._tables.notes import Note, is_from_file, option
from afakit._tables.numbers import COMMA, CURRENCIES, POINT, parse_number, same_unit
from afakit._tables.reading import (
    MIXED,
    Reading,
    ambiguity,
    missing_among_numbers,
    read_categories,
    read_numbers,
    typed_frame,
)
from afakit._tables.spellings import case_matters, commonest_spellings

MARKERS = ("", "?", "na", "n/a", "#n/a", "nan", "null", "<na>")
DASHES = ("-", "--", ".", "\N{EN DASH}", "\N{EM DASH}")
FEW_VALUES = 12  # a column with no more different numbers than this may well hold categories
FEW_VALUES_WITH_UNITS = 24  # such as the hours of a day
MOSTLY = 0.9
_NEARLY_A_NUMBER = re.compile(r"(\D{1,4} )?[+-]?\d[\d.,']*( \S+)?")
NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")


@dataclass(frozen=True)
class Conventions:
    """What the user has said of the whole table, and where it came from."""

    missing: tuple[str, ...] | None = None  # None takes the usual words
    decimal: str | None = None
    from_file: bool = False
    separator: str | None = None
    zeros_mean_codes: bool = True  # unless the column is known to be an amount

    @classmethod
    def of(cls, frame: pd.DataFrame, missing: Any = None, decimal: Any = None) -> Self:
        if decimal not in (None, POINT, COMMA):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
        words = None if missing is None else tuple(map(plain, as_list(missing)))
        return cls(words, decimal, is_from_file(frame), frame.attrs.get("separator"))

    @property
    def replaces_usual_words(self) -> bool:
        """Codes alone, such as 999, only add to them."""
        if self.missing is None:
            return False
        return not self.missing or not all(map(parse_number, self.missing))

    @property
    def missing_in_text(self) -> tuple[str, ...]:
        usual = ("",) if self.replaces_usual_words else MARKERS
        return tuple(dict.fromkeys((*usual, *(self.missing or ()))))

    @property
    def missing_in_numbers(self) -> tuple[str, ...]:
        """None may be an answer, as in "no falls". A marker or a dash cannot be a number."""
        usual = () if self.replaces_usual_words else ("none",)
        return tuple(dict.fromkeys((*MARKERS, *DASHES, *usual, *(self.missing or ()))))

    def option(self, flag: str) -> str:
        return option(flag, self.from_file)


class Settled(NamedTuple):
    readings: list[Reading]
    values: pd.DataFrame  # floats with NaN, or categories with None
    notes: list[Note]


def settle(frame: pd.DataFrame, categorical: Collection[int], conventions: Conventions) -> Settled:
    """``categorical`` holds the places of the columns that the user declared so."""
    notes: list[Note] = []
    readings = []
    typed = []
    # One column at a time, for memory. One whose decimal mark is open waits for the others'.
    marks: set[str] = set()
    waiting: dict[int, Cells] = {}
    for place in range(frame.shape[1]):
        cells = cells_of(frame, place)
        column = _Column(cells, conventions, notes)
        reading = column.reading(frame.iloc[:, place], place in categorical)
        is_text_of_numbers = reading.kind == "number" and cells.rows.dtype == object
        if is_text_of_numbers:
            marks |= cells.numbers.marks
        if is_text_of_numbers and reading.mark is None:
            waiting[place] = cells
            values = np.empty(0)
        else:
            reading, values = column.read(reading)
        readings.append(reading)
        typed.append(values)
    for place, cells in waiting.items():
        column = _Column(cells, conventions, notes)
        with_mark = replace(readings[place], mark=column.mark_from(marks))
        readings[place], typed[place] = column.read(with_mark)
    return Settled(readings, typed_frame(typed, frame), notes)


@dataclass(frozen=True)
class _Column:
    cells: Cells
    conventions: Conventions
    notes: list[Note]

    def _say(self, text: str) -> None:
        self.notes.append(Note(self.cells.name, text))

    def _doubt(self, text: str) -> None:
        self.notes.append(Note(self.cells.name, text, is_doubt=True))

    def _count(self, mask: np.ndarray) -> int:
        return int(self.cells.counts[mask].sum())

    # Numbers or categories

    def reading(self, series: pd.Series, is_declared_categorical: bool) -> Reading:
        conventions = self.conventions
        kind = pd.api.types.infer_dtype(series, skipna=True)
        if kind.startswith(("date", "time", "period")):
            raise ValueError(
                f"Column {self.cells.name!r} holds dates or times. Turn them into numbers first."
            )
        if kind in ("categorical", "boolean"):  # its owner has already said what the values are
            return Reading("category", ("", *(conventions.missing or ())))
        if is_declared_categorical:
            return Reading("category", conventions.missing_in_text)
        if kind in NUMERIC_KINDS:
            return Reading("number", conventions.missing_in_numbers, conventions.decimal)
        present = ~missing_among_numbers(self.cells, conventions.missing_in_numbers)
        if self._holds_numbers(present) and not self._is_ambiguous_python_text(present):
            return self._number_reading(present)
        return Reading("category", conventions.missing_in_text)

    def _holds_numbers(self, present: np.ndarray) -> bool:
        """Raises where the column is surely meant to, and some cell is in the way."""
        cells = self.cells
        numeric = present & cells.numbers.is_number
        words = present & ~numeric
        distinct = int(numeric.sum())
        # One word, such as "not done", may fill most rows of a measurement.
        has_most_values = distinct > max(FEW_VALUES, 3 * words.sum())
        if self._count(numeric) <= self._count(words) and not has_most_values:
            if distinct > FEW_VALUES:
                return self._in_the_way(words, "is not a number, unlike many others", False)
            self._doubt_unknown_style(words)
            return False
        if self._holds_codes(numeric) or not self._has_one_unit(numeric):
            return False
        if words.any():
            mostly = self._count(numeric) > MOSTLY * self._count(present)
            measured = distinct > FEW_VALUES and (mostly or 2 * distinct > self._count(numeric))
            return self._in_the_way(words, "is not a number, unlike most of the column", measured)
        bounds = numeric & cells.numbers.is_bound
        if bounds.any() and distinct <= FEW_VALUES:  # bands, such as <50K and >50K
            return self._in_the_way(bounds, "is a bound, among few other values", False)
        return True

    def _is_ambiguous_python_text(self, present: np.ndarray) -> bool:
        """Such as "1,000" and "2,000" alone, which in a file would be an error."""
        numbers = self.cells.numbers
        if self.conventions.from_file or self.conventions.decimal or numbers.marks:
            return False
        doubtful = present & numbers.is_ambiguous & (np.strings.find(self.cells.texts, COMMA) >= 0)
        if doubtful.any():
            self._doubt(
                f"{self.cells.where(doubtful)} fits either decimal mark, so the column is read as "
                "categories. decimal= makes it numbers."
            )
        return bool(doubtful.any())

    def _doubt_unknown_style(self, words: np.ndarray) -> None:
        if words.sum() > FEW_VALUES:
            sample = self.cells.texts[words][:200]
            if np.mean([bool(_NEARLY_A_NUMBER.fullmatch(text)) for text in sample]) > MOSTLY:
                self._in_the_way(words, "is not in a form that is read as a number", False)

    def _holds_codes(self, numeric: np.ndarray) -> bool:
        cells = self.cells
        padded = numeric & _has_leading_zero(cells.texts)
        if not padded.any():
            return False
        values = cells.numbers.read_with(POINT)
        is_varied = numeric.sum() > max(FEW_VALUES, self._count(numeric) / 2)
        is_measurement = is_varied and (values[numeric] % 1 != 0).any()
        if is_measurement:
            categorical = self.conventions.option("--categorical")
            self._doubt(
                f"{cells.where(padded)} has a leading zero, and is still read as a number. If "
                f"the column holds codes, give it to {categorical}."
            )
        if is_measurement or not self.conventions.zeros_mean_codes:
            return False
        self._doubt(f"{cells.where(padded)} has a leading zero, so the column is read as codes.")
        return True

    def _in_the_way(self, mask: np.ndarray, why: str, is_measurement: bool) -> bool:
        place = f"{self.cells.where(mask)} {why}"
        missing = self.conventions.option("--missing")
        categorical = self.conventions.option("--categorical")
        # A Python program may rely on its text being categories, so there this is only a warning.
        if is_measurement and self.conventions.from_file:
            raise ValueError(
                f"{place}. Correct it, give it to {missing} if it means not measured, or give "
                f"the column to {categorical}."
            )
        self._doubt(
            f"{place}, so the column is read as categories. {categorical} confirms that, and "
            f"{missing} says that a word means not measured."
        )
        return False

    def _commonest_unit(self, numeric: np.ndarray) -> str:
        units = self.cells.numbers.unit
        with_unit = numeric & (units != "")
        totals = pd.Series(self.cells.counts[with_unit]).groupby(units[with_unit]).sum()
        return str(totals.idxmax()) if len(totals) else ""

    def _has_one_unit(self, numeric: np.ndarray) -> bool:
        numbers = self.cells.numbers
        unit = self._commonest_unit(numeric)
        if not unit:
            return True
        others = [
            found for found in set(numbers.unit[numeric]) if found and not same_unit(found, unit)
        ]
        bare = numeric & (numbers.unit == "")
        has_many_values = bool(numeric.sum() > FEW_VALUES_WITH_UNITS)
        if others:
            differing = numeric & np.isin(numbers.unit, others)
            # With many different endings it is text, such as addresses.
            is_measurement = has_many_values and len(others) <= 2
            why = f"is not in {unit}, as others are" if is_measurement else "ends unlike others"
            return self._in_the_way(differing, why, is_measurement)
        if unit == "%" and (whole := bare & (np.abs(numbers.read_with(POINT)) > 1)).any():
            return self._in_the_way(whole, "lacks the % that others have", True)
        is_few = numeric.sum() <= min(FEW_VALUES, self._count(numeric) / 3)
        is_joined = not (np.strings.find(self.cells.texts[numeric], " ") >= 0).any()
        if is_few and is_joined and unit.isalpha() and len(unit) <= 2:  # as in 1a, 2a or 2XL, 3XL
            return self._in_the_way(numeric & ~bare, "looks like a label", False)
        is_rare = 2 * self._count(bare) > self._count(numeric)
        if is_rare and not has_many_values and unit not in {"%", *CURRENCIES}:  # as in 1, 2, 2a
            return self._in_the_way(numeric & ~bare, "has an ending that most others lack", False)
        return True

    # The style of numbers

    def _number_reading(self, present: np.ndarray) -> Reading:
        numbers = self.cells.numbers
        marks = numbers.marks
        mark = MIXED if len(marks) > 1 else next(iter(marks), None)
        if self.conventions.decimal and mark in (None, MIXED):
            mark = self.conventions.decimal
        if not self.conventions.from_file:
            self._say("text read as numbers")
        if (bounds := present & numbers.is_bound).any():
            example = self.cells.texts[bounds.argmax()]
            rule = "half the limit" if example[0] in "<≤" and "-" not in example else "the limit"
            self._say(f"{self._count(bounds):,} bounds such as {example!r} read as {rule}")
        unit = self._commonest_unit(present)
        return Reading("number", self.conventions.missing_in_numbers, mark, unit)

    def mark_from(self, marks_of_table: set[str]) -> str | None:
        """For a column whose own cells fit both marks."""
        cells = self.cells
        if len(marks_of_table) == 1:
            return next(iter(marks_of_table))
        doubtful = cells.numbers.is_ambiguous
        if not doubtful.any():
            return None
        decimal = self.conventions.option("--decimal")
        has_comma = np.strings.find(cells.texts, COMMA) >= 0
        is_money = np.isin(cells.numbers.unit, list(CURRENCIES))
        # Semicolons are the separator where the comma is the decimal mark.
        suspect = bool(marks_of_table) or self.conventions.separator == ";"
        if (doubtful & (has_comma | is_money | suspect)).any():
            raise ambiguity(cells, doubtful, f"Say which mark is the decimal one with {decimal}.")
        self._doubt(
            f"{cells.where(doubtful)} is read with a decimal point. If the point parts thousands, "
            f"give a comma to {decimal}."
        )
        return POINT

    # The values

    def read(self, reading: Reading) -> tuple[Reading, np.ndarray]:
        """The reading with what the values add to it, and the values."""
        if reading.kind == "category":
            values = read_categories(reading, self.cells)
            reading = self._with_spellings(reading)
        else:
            values = read_numbers(reading, self.cells, reading.mark)
            if reading.mark == COMMA:
                self._say("decimal comma")
        gaps = pd.isna(values)
        self._report_missing_words(reading, gaps)
        if gaps.all():
            return Reading("ignored"), np.full(len(values), np.nan)
        if reading.kind == "number":
            reading = replace(
                reading, low=float(values[~gaps].min()), high=float(values[~gaps].max())
            )
        return reading, values

    def _with_spellings(self, reading: Reading) -> Reading:
        cells = self.cells
        present = ~cells.matching(reading.missing)
        counts = dict(zip(cells.values[present], cells.counts[present], strict=True))
        match_case = case_matters(counts)
        if match_case:
            self._say("upper and lower case are different categories")
        spellings = commonest_spellings(counts, match_case)
        merged = [(v, to) for v, to in spellings.items() if isinstance(v, str) and v.strip() != to]
        if merged:
            some = ", ".join(f"{value!r} as {spelling!r}" for value, spelling in merged[:3])
            self._say(f"read {some}{', ...' if len(merged) > 3 else ''}")
        kept = present & cells.matching(MARKERS)
        if (
            kept.any()
            and self.conventions.replaces_usual_words
            and any(self.conventions.missing or ())
        ):
            missing = self.conventions.option("--missing")
            self._doubt(f"{cells.where(kept)} is a category, as it was not given to {missing}.")
        return replace(reading, match_case=match_case)

    def _report_missing_words(self, reading: Reading, gaps: np.ndarray) -> None:
        marked = self.cells.rows[gaps]
        words = pd.Series(marked[~pd.isna(marked)], dtype=object).map(lambda v: str(v).strip())
        counts = words[words != ""].value_counts()
        if counts.empty:
            return
        listed = ", ".join(f"{word!r} ({count:,})" for word, count in counts.items())
        self._say(f"read as missing: {listed}")
        could_be_answer = "none" if reading.kind == "number" else "na"
        spelled = [word for word in counts.index if plain(word) == could_be_answer]
        if spelled and not self.conventions.replaces_usual_words:
            no_words = '--missing ""' if self.conventions.from_file else "missing=[]"
            self._doubt(
                f"Column {self.cells.name!r}: {spelled[0]!r} is read as not measured. If it is an "
                f"answer, use {no_words}."
            )


def _has_leading_zero(texts: np.ndarray) -> np.ndarray:
    starts = np.strings.startswith(texts, "0") & (np.strings.str_len(texts) > 1)
    for decimal_start in ("0.", "0,"):
        starts &= ~np.strings.startswith(texts, decimal_start)
    found = np.zeros(len(texts), dtype=bool)
    found[starts] = [text[1].isdigit() for text in texts[starts]]
    return found
