"""Inferring from a training table how each column is read. docs/your-data.md states the rules.

Each of the `READERS` is offered a column in turn. It accepts the column, declines it with None, or
refuses the table with an error.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from afakit._preprocessing.names import as_list, plain
from afakit._tables.cells import (
    COMMA,
    CURRENCIES,
    DASHES,
    MARKERS,
    POINT,
    Cells,
    cells_of,
    parse_number,
    same_unit,
)
from afakit._tables.notes import Note
from afakit._tables.reading import (
    MIXED,
    Reading,
    ambiguity,
    missing_among_numbers,
    read_categories,
    read_numbers,
    typed_frame,
)

FEW_VALUES = 12  # a column with no more different numbers than this may well hold categories
FEW_VALUES_WITH_UNITS = 24  # such as the hours of a day
MOSTLY = 0.9
_NEARLY_A_NUMBER = re.compile(r"(\D{1,4} )?[+-]?\d[\d.,']*( \S+)?")
NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
# Short enough to be codes, but usually answers that were typed carelessly.
SHORT_ANSWERS = {"y", "n", "no", "m", "f", "t", "ok", "ja", "si", "sí", "na", "us", "uk"}
MIN_SHARE_OF_A_CODE = 0.1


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
        return cls(words, decimal, "separator" in frame.attrs, frame.attrs.get("separator"))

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
        """A flag of the command line, or what takes its place in Python."""
        in_python = "subjects=" if flag == "--subject" else f"{flag.removeprefix('--')}="
        return flag if self.from_file else in_python


@dataclass(frozen=True)
class RawColumn:
    """A column as the readers see it. The masks have one entry for each distinct value."""

    cells: Cells
    dtype: str  # as pandas infers it
    is_declared_categorical: bool
    conventions: Conventions

    @cached_property
    def present(self) -> np.ndarray:
        return ~missing_among_numbers(self.cells, self.conventions.missing_in_numbers)

    @cached_property
    def numeric(self) -> np.ndarray:
        return self.present & self.cells.numbers.is_number

    @cached_property
    def words(self) -> np.ndarray:
        return self.present & ~self.numeric

    @cached_property
    def unit(self) -> str:
        """The commonest one."""
        units = self.cells.numbers.unit
        with_unit = self.numeric & (units != "")
        totals = pd.Series(self.cells.counts[with_unit]).groupby(units[with_unit]).sum()
        return str(totals.idxmax()) if len(totals) else ""

    def note(self, text: str) -> Note:
        return Note(self.cells.name, text)

    def warning(self, mask: np.ndarray, text: str) -> Note:
        """About the first cell that the mask picks."""
        return Note(self.cells.name, f"{self.cells.where(mask)} {text}", is_warning=True)


Accepted = tuple[Reading, list[Note]]


def _as_categories(column: RawColumn, *notes: Note) -> Accepted:
    return Reading("category", column.conventions.missing_in_text), list(notes)


def _not_numbers(
    column: RawColumn, cells: np.ndarray, why: str, is_measurement: bool = False
) -> Accepted:
    """Categories with a warning, as these ``cells`` are in the way. A measurement is refused."""
    missing, categorical = map(column.conventions.option, ("--missing", "--categorical"))
    # A Python program may rely on its text being categories, so there this is only a warning.
    if is_measurement and column.conventions.from_file:
        raise ValueError(
            f"{column.cells.where(cells)} {why}. Correct it, give it to {missing} if it means not "
            f"measured, or give the column to {categorical}."
        )
    text = (
        f"{why}, so the column is read as categories. {categorical} confirms that, and "
        f"{missing} says that a word means not measured."
    )
    return _as_categories(column, column.warning(cells, text))


# The readers


def _dates(column: RawColumn) -> Accepted | None:
    if column.dtype.startswith(("date", "time", "period")):
        raise ValueError(
            f"Column {column.cells.name!r} holds dates or times. Turn them into numbers first."
        )
    return None


def _declared_categories(column: RawColumn) -> Accepted | None:
    if column.dtype in ("categorical", "boolean"):  # its owner has said what the values are
        return Reading("category", ("", *(column.conventions.missing or ()))), []
    return _as_categories(column) if column.is_declared_categorical else None


def _numeric_dtype(column: RawColumn) -> Accepted | None:
    if column.dtype not in NUMERIC_KINDS:
        return None
    return Reading("number", column.conventions.missing_in_numbers, column.conventions.decimal), []


def _mostly_words(column: RawColumn) -> Accepted | None:
    cells, numeric, words = column.cells, column.numeric, column.words
    # One word, such as "not done", may fill most rows of a measurement.
    has_most_values = numeric.sum() > max(FEW_VALUES, 3 * words.sum())
    if cells.count(numeric) > cells.count(words) or has_most_values:
        return None
    if numeric.sum() > FEW_VALUES:
        return _not_numbers(column, words, "is not a number, unlike many others")
    is_near = [bool(_NEARLY_A_NUMBER.fullmatch(text)) for text in cells.texts[words][:200]]
    if words.sum() > FEW_VALUES and np.mean(is_near) > MOSTLY:
        return _not_numbers(column, words, "is not in a form that is read as a number")
    return _as_categories(column)


def _zero_padded_codes(column: RawColumn) -> Accepted | None:
    padded = _with_leading_zero(column)
    if not padded.any() or _has_varied_fractions(column) or not column.conventions.zeros_mean_codes:
        return None
    text = "has a leading zero, so the column is read as codes."
    return _as_categories(column, column.warning(padded, text))


def _mixed_units(column: RawColumn) -> Accepted | None:
    numbers, numeric, unit = column.cells.numbers, column.numeric, column.unit
    others = [found for found in set(numbers.unit[numeric]) if found and not same_unit(found, unit)]
    if others:
        # With many different endings it is text, such as addresses.
        is_measurement = bool(numeric.sum() > FEW_VALUES_WITH_UNITS) and len(others) <= 2
        why = f"is not in {unit}, as others are" if is_measurement else "ends unlike others"
        return _not_numbers(column, numeric & np.isin(numbers.unit, others), why, is_measurement)
    whole = numeric & (numbers.unit == "") & (np.abs(numbers.read_with(POINT)) > 1)
    if unit == "%" and whole.any():
        return _not_numbers(column, whole, "lacks the % that others have", is_measurement=True)
    return None


def _numbered_labels(column: RawColumn) -> Accepted | None:
    """Such as 1a, 2a or 2XL, 3XL, or 1, 2, 2a."""
    cells, numeric, unit = column.cells, column.numeric, column.unit
    if not unit:
        return None
    with_ending = numeric & (cells.numbers.unit != "")
    is_few = numeric.sum() <= min(FEW_VALUES, cells.count(numeric) / 3)
    is_joined = not (np.strings.find(cells.texts[numeric], " ") >= 0).any()
    if is_few and is_joined and unit.isalpha() and len(unit) <= 2:
        return _not_numbers(column, with_ending, "looks like a label")
    is_rare = 2 * cells.count(with_ending) < cells.count(numeric)
    if is_rare and numeric.sum() <= FEW_VALUES_WITH_UNITS and unit not in {"%", *CURRENCIES}:
        return _not_numbers(column, with_ending, "has an ending that most others lack")
    return None


def _numbers_and_words(column: RawColumn) -> Accepted | None:
    if not column.words.any():
        return None
    distinct, rows = int(column.numeric.sum()), column.cells.count(column.numeric)
    mostly = rows > MOSTLY * column.cells.count(column.present)
    is_measurement = distinct > FEW_VALUES and (mostly or 2 * distinct > rows)
    why = "is not a number, unlike most of the column"
    return _not_numbers(column, column.words, why, is_measurement)


def _bands(column: RawColumn) -> Accepted | None:
    """Such as <50K and >50K."""
    bounds = column.numeric & column.cells.numbers.is_bound
    if not bounds.any() or column.numeric.sum() > FEW_VALUES:
        return None
    return _not_numbers(column, bounds, "is a bound, among few other values")


def _ambiguous_commas(column: RawColumn) -> Accepted | None:
    """Such as "1,000" and "2,000" alone in a frame. In a file they are an error."""
    cells, conventions = column.cells, column.conventions
    ambiguous = column.present & cells.numbers.is_ambiguous & cells.has_comma
    if conventions.from_file or conventions.decimal or cells.numbers.marks or not ambiguous.any():
        return None
    text = (
        "fits either decimal mark, so the column is read as categories. decimal= makes it numbers."
    )
    return _as_categories(column, column.warning(ambiguous, text))


def _numbers_as_text(column: RawColumn) -> Accepted:
    cells, conventions = column.cells, column.conventions
    marks = cells.numbers.marks
    mark = MIXED if len(marks) > 1 else next(iter(marks), None)
    if conventions.decimal and mark in (None, MIXED):
        mark = conventions.decimal
    notes = []
    if (padded := _with_leading_zero(column)).any() and _has_varied_fractions(column):
        text = (
            "has a leading zero, and is still read as a number. If the column holds codes, give "
            f"it to {conventions.option('--categorical')}."
        )
        notes.append(column.warning(padded, text))
    if not conventions.from_file:
        notes.append(column.note("text read as numbers"))
    if (bounds := column.present & cells.numbers.is_bound).any():
        example = cells.texts[bounds.argmax()]
        rule = "half the limit" if example[0] in "<≤" and "-" not in example else "the limit"
        notes.append(
            column.note(f"{cells.count(bounds):,} bounds such as {example!r} read as {rule}")
        )
    return Reading("number", conventions.missing_in_numbers, mark, column.unit), notes


READERS = (
    _dates,
    _declared_categories,
    _numeric_dtype,
    _mostly_words,
    _zero_padded_codes,
    _mixed_units,
    _numbered_labels,
    _numbers_and_words,
    _bands,
    _ambiguous_commas,
    _numbers_as_text,  # accepts whatever is left
)


def _with_leading_zero(column: RawColumn) -> np.ndarray:
    texts = column.cells.texts
    found = column.numeric & np.strings.startswith(texts, "0") & ~np.strings.startswith(texts, "0.")
    found[found] = [text[1:2].isdigit() for text in texts[found]]
    return np.asarray(found)


def _has_varied_fractions(column: RawColumn) -> bool:
    """As a measurement has, and codes have not."""
    cells, numeric = column.cells, column.numeric
    is_varied = numeric.sum() > max(FEW_VALUES, cells.count(numeric) / 2)
    return bool(is_varied and (cells.numbers.read_with(POINT)[numeric] % 1 != 0).any())


# The whole table


class InferredTypes(NamedTuple):
    readings: list[Reading]
    values: pd.DataFrame  # floats with NaN, or categories with None
    notes: list[Note]


def infer_types(
    frame: pd.DataFrame, categorical: Collection[int], conventions: Conventions
) -> InferredTypes:
    """Choose each column's reading, and read it. ``categorical`` holds the declared places."""
    notes: list[Note] = []
    readings: dict[int, Reading] = {}
    values: dict[int, np.ndarray] = {}
    # One column at a time, for memory. One whose decimal mark is open waits for the others'.
    marks: set[str] = set()
    waiting = []
    for place in range(frame.shape[1]):
        dtype = pd.api.types.infer_dtype(frame.iloc[:, place], skipna=True)
        column = RawColumn(cells_of(frame, place), dtype, place in categorical, conventions)
        reading, remarks = next(filter(None, (reader(column) for reader in READERS)))
        notes += remarks
        if reading.kind == "number" and column.cells.rows.dtype == object:
            marks |= column.cells.numbers.marks
            if reading.mark is None:
                waiting.append((place, column, reading))
                continue
        readings[place], values[place], remarks = _read_values(column, reading)
        notes += remarks
    for place, column, reading in waiting:
        mark, on_mark = _decimal_mark(column, marks)
        readings[place], values[place], remarks = _read_values(column, replace(reading, mark=mark))
        notes += on_mark + remarks
    places = sorted(readings)
    typed = typed_frame([values[place] for place in places], frame)
    return InferredTypes([readings[place] for place in places], typed, notes)


def _decimal_mark(column: RawColumn, marks_of_table: set[str]) -> tuple[str | None, list[Note]]:
    """For a column whose own cells fit both marks."""
    cells = column.cells
    if len(marks_of_table) == 1:
        return next(iter(marks_of_table)), []
    ambiguous = cells.numbers.is_ambiguous
    if not ambiguous.any():
        return None, []
    decimal = column.conventions.option("--decimal")
    is_money = np.isin(cells.numbers.unit, list(CURRENCIES))
    # Semicolons are the separator where the comma is the decimal mark.
    may_use_commas = bool(marks_of_table) or column.conventions.separator == ";"
    if (ambiguous & (cells.has_comma | is_money | may_use_commas)).any():
        raise ambiguity(cells, ambiguous, f"Say which mark is the decimal one with {decimal}.")
    text = f"is read with a decimal point. If the point parts thousands, give a comma to {decimal}."
    return POINT, [column.warning(ambiguous, text)]


def _read_values(column: RawColumn, reading: Reading) -> tuple[Reading, np.ndarray, list[Note]]:
    """The reading with what the values add to it, the values, and the notes on them."""
    if reading.kind == "category":
        values = read_categories(reading, column.cells)
        reading, notes = _with_spellings(column, reading)
    else:
        values = read_numbers(reading, column.cells, reading.mark)
        notes = [column.note("decimal comma")] if reading.mark == COMMA else []
    gaps = pd.isna(values)
    notes += _missing_words(column, reading, gaps)
    if gaps.all():
        return Reading("ignored"), np.full(len(values), np.nan), notes
    if reading.kind == "number":
        reading = replace(reading, low=float(values[~gaps].min()), high=float(values[~gaps].max()))
    return reading, values, notes


def _missing_words(column: RawColumn, reading: Reading, gaps: np.ndarray) -> Iterator[Note]:
    name, conventions = column.cells.name, column.conventions
    marked = column.cells.rows[gaps]
    words = pd.Series(marked[~pd.isna(marked)], dtype=object).map(lambda v: str(v).strip())
    counts = words[words != ""].value_counts()
    if counts.empty:
        return
    listed = ", ".join(f"{word!r} ({count:,})" for word, count in counts.items())
    yield column.note(f"read as missing: {listed}")
    could_be_answer = "none" if reading.kind == "number" else "na"
    spelled = [word for word in counts.index if plain(word) == could_be_answer]
    if spelled and not conventions.replaces_usual_words:
        no_words = '--missing ""' if conventions.from_file else "missing=[]"
        text = f"{spelled[0]!r} is read as not measured. If it is an answer, use {no_words}."
        yield Note(name, f"Column {name!r}: {text}", is_warning=True)


# Which spellings of a category are the same one


def _with_spellings(column: RawColumn, reading: Reading) -> Accepted:
    cells, conventions = column.cells, column.conventions
    present = ~cells.matching(reading.missing)
    counts = dict(zip(cells.values[present], cells.counts[present], strict=True))
    match_case = _case_matters(counts)
    notes = [column.note("upper and lower case are different categories")] if match_case else []
    spellings = commonest_spellings(counts, match_case)
    if merged := [(v, to) for v, to in spellings.items() if isinstance(v, str) and v.strip() != to]:
        some = ", ".join(f"{value!r} as {spelling!r}" for value, spelling in merged[:3])
        notes.append(column.note(f"read {some}{', ...' if len(merged) > 3 else ''}"))
    kept = present & cells.matching(MARKERS)
    if kept.any() and conventions.replaces_usual_words and any(conventions.missing or ()):
        text = f"is a category, as it was not given to {conventions.option('--missing')}."
        notes.append(column.warning(kept, text))
    return replace(reading, match_case=match_case), notes


def _could_be_codes(spellings: Iterable[str]) -> bool:
    """Like AA, B or AaBb, and unlike Yes or NEW YORK."""
    for text in spellings:
        letters = "".join(filter(str.isalpha, text))
        if len(letters) <= 2 and letters.casefold() not in SHORT_ANSWERS:
            return True
        if re.fullmatch(r"(?i)((\w)\2)+", letters):  # pairs of alleles
            return True
    return False


def _case_matters(counts: Mapping[Any, int]) -> bool:
    """Whether values that differ only in case are different categories, as genotypes are.

    They must look like codes. And they must not be rare slips, unless they are all there is.
    """
    clusters: dict[str, Counter[str]] = defaultdict(Counter)
    for value, count in counts.items():
        clusters[plain(value)][plain(value, match_case=True)] += count
    for spellings in clusters.values():
        if len(spellings) > 1 and _could_be_codes(spellings):
            others = spellings.total() - max(spellings.values())
            if len(clusters) == 1 or others >= max(MIN_SHARE_OF_A_CODE * spellings.total(), 2):
                return True
    return False


def commonest_spellings(counts: Mapping[Any, int], match_case: bool) -> dict[Any, Any]:
    """For each value, the spelling that stands for its category."""
    totals: Counter[Any] = Counter()
    for value, count in counts.items():
        totals[_tidy(value)] += count
    chosen: dict[str, Any] = {}
    for value, _ in totals.most_common():
        chosen.setdefault(plain(value, match_case=match_case), value)
    return {value: chosen[plain(value, match_case=match_case)] for value in counts}


def _tidy(value: Any) -> Any:
    """What JSON can hold."""
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, int | float) else str(value).strip()
