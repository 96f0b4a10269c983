"""Inferring from a training table how each column is read.

Each of the ``READERS`` is offered a column in turn. It accepts the column, declines it, or refuses
the table with an error.

Numbers
    They may have thousands separators, a decimal comma, and one currency or unit. A unit on only
    some cells, such as ``6 months`` among ages, is an error, or a warning if nine in ten cells have
    it. If all cells fit both decimal marks, as ``5.800`` does, they are read as the file's other
    measurements are, or else with a decimal point and a warning.
Numbers and words
    Among many different numbers, a word is an error that gives its line. In Python it counts as
    missing, with a warning. A few different numbers with words, or with endings as in ``3+``, are
    categories, with a warning.
Dates and months
    It is an error if the order of day and month, or the century, is open. Two digits mean 1940 to
    2029.
Categories
    Text, numbers with leading zeros, and ticked answers such as ``1,4``. ``Yes``, ``yes`` and
    ``yes.`` are one category. Case matters only for short, common codes such as ``AA`` and ``Aa``.
    Text such as ``120/80`` or ``cough; fever`` is an error, or is ignored if it says nothing of the
    target: give each part a column.
Missing values
    Empty, ``?``, a lone point, ``NA``, ``N/A``, ``NaN``, ``null`` and a spreadsheet's errors. Among
    numbers also a dash and ``None``, unless that stands for a count's 0. Also ``not done``,
    ``not tested``, ``not performed``, ``not ordered`` and ``not measured``, except beside the plain
    word, such as ``done``, or beside only one other value. ``--missing 999`` adds a code to every
    column. A word, as in ``--missing refused``, also replaces the usual words in columns of text.
Mistyped targets
    One mistyped amount could hide all the others. So ``fit`` names the lines whose target lies far
    beyond the rest, and beyond what their features suggest. It leaves out up to three, or more that
    hold one code or a shifted decimal point.
Later files
    They may swap TRUE, yes and 1. A cell that is ten times off takes its other meaning if that fits
    training, with a warning: ``5.800`` as 5800, or ``30`` as 30%. Other values unlike those of
    training get a warning, or are refused if the column has ``choices``.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from afakit._preprocessing.names import Names, as_list, plain
from afakit._tables.cells import (
    COMMA,
    CURRENCIES,
    DASHES,
    MARKERS,
    NOT_DONE,
    POINT,
    Cells,
    cells_of,
    parse_number,
    unit_factor,
)
from afakit._tables.columns import spelling_key
from afakit._tables.dates import date_order, is_date, mid_month
from afakit._tables.notes import Note
from afakit._tables.reading import (
    MIXED,
    Reading,
    ambiguity,
    missing_among_numbers,
    one_mark,
    read_categories,
    read_numbers,
    typed_frame,
)

FEW_VALUES = 12  # a column with no more different numbers than this may well hold categories
FEW_VALUES_WITH_UNITS = 24  # such as the hours of a day
MOSTLY = 0.9
_NEARLY_A_NUMBER = re.compile(r"(\D{1,4} )?[+-]?\d[\d.,']*( \S+)?")
DATE_ORDERS = {"yyyy-mm-dd": "ymd", "dd/mm/yyyy": "dmy", "mm/dd/yyyy": "mdy"}  # as units
LONG_SPAN = 5 * 365  # days
NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
# Short enough to be codes, but usually answers that were typed carelessly.
SHORT_ANSWERS = {"y", "n", "no", "m", "f", "t", "ok", "ja", "si", "sí", "na", "us", "uk"}
MIN_SHARE_OF_A_CODE = 0.1


class Declared(NamedTuple):
    """What the user has said of one column."""

    label: str = ""
    unit: str = ""
    choices: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


def _declared(frame: pd.DataFrame, missing: Any, feature_info: Any) -> dict[str, Declared]:
    names, declared = Names(frame.columns, "feature"), defaultdict[str, Declared](Declared)
    for name, info in dict(feature_info or {}).items():
        if not isinstance(info, Mapping) or info.keys() - {"label", "unit", "choices"}:
            raise ValueError("feature_info must map each name to a dict of label, unit or choices.")
        label, unit = (str(info.get(key) or "").strip() for key in ("label", "unit"))
        choices = tuple(str(choice).strip() for choice in as_list(info.get("choices")))
        declared[names.spelling(name)] = Declared(label, unit, choices)
    for name, words in missing.items():
        own = declared[name := names.spelling(name)]
        declared[name] = own._replace(missing=(*own.missing, *map(plain, as_list(words))))
    return declared


@dataclass(frozen=True)
class Conventions:
    """What the user has said of the table, and where it came from."""

    missing: tuple[str, ...] | None = None  # in every column. None takes the usual words
    decimal: str | None = None
    from_file: bool = False
    separator: str | None = None
    by_column: Mapping[str, Declared] = field(default_factory=dict)
    own: Declared = field(default_factory=Declared)  # of the column that is being read
    zeros_mean_codes: bool = True  # unless the column is known to be an amount

    @classmethod
    def of(
        cls, frame: pd.DataFrame, missing: Any = None, decimal: Any = None, feature_info: Any = None
    ) -> Self:
        """From the estimators' settings. In a dict of ``missing``, None stands for any column."""
        if decimal not in (None, POINT, COMMA):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
        by_name = dict(missing) if isinstance(missing, Mapping) else {None: missing}
        everywhere = by_name.pop(None, None)
        words = None if everywhere is None else tuple(map(plain, as_list(everywhere)))
        declared, attrs = _declared(frame, by_name, feature_info), frame.attrs
        return cls(words, decimal, "separator" in attrs, attrs.get("separator"), declared)

    def of_column(self, name: Any) -> Self:
        return replace(self, own=self.by_column.get(str(name), Declared()))

    @property
    def declared_missing(self) -> tuple[str, ...]:
        return (*(self.missing or ()), *self.own.missing)

    @property
    def replaces_usual_words(self) -> bool:
        """Codes such as 999 only add to them, and so do one column's own words, but for ""."""
        if self.missing is None or "" in self.own.missing:
            return "" in self.own.missing
        return not self.missing or not all(map(parse_number, self.missing))

    @property
    def missing_in_text(self) -> tuple[str, ...]:
        usual = ("",) if self.replaces_usual_words else MARKERS
        return tuple(dict.fromkeys((*usual, *self.declared_missing)))

    @property
    def missing_in_numbers(self) -> tuple[str, ...]:
        """None may be an answer, as in "no falls". A marker or a dash cannot be a number."""
        usual = () if self.replaces_usual_words else ("none", *NOT_DONE)
        return tuple(dict.fromkeys((*MARKERS, *DASHES, *usual, *self.declared_missing)))

    def option(self, flag: str) -> str:
        """A flag of the command line, or what takes its place in Python."""
        in_python = "subjects=" if flag == "--subject" else f"{flag[2:].replace('-', '_')}="
        return flag if self.from_file else in_python

    @property
    def stating_unit(self) -> str:
        return f"state its unit in {'the price list' if self.from_file else 'feature_info='}"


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
    def padded(self) -> np.ndarray:
        """With a leading zero."""
        texts = self.cells.texts
        found = self.numeric & np.strings.startswith(texts, "0")
        found[found] = [text[1:2].isdigit() for text in texts[found]]
        return np.asarray(found)

    @property
    def has_varied_fractions(self) -> bool:
        """As a measurement has, and codes have not."""
        values = self.cells.numbers.read_with(POINT)[self.numeric]
        is_varied = len(values) > max(FEW_VALUES, self.cells.count(self.numeric) / 2)
        return bool(is_varied and (values % 1 != 0).any())

    @cached_property
    def unit(self) -> str:
        """The commonest one."""
        units = self.cells.numbers.unit
        with_unit = self.numeric & (units != "")
        totals = pd.Series(self.cells.counts[with_unit]).groupby(units[with_unit]).sum()
        return str(totals.idxmax()) if len(totals) else ""

    @cached_property
    def lists_answers(self) -> bool:
        """Where a decimal comma is likely, 1,3 is a number unless it plainly pairs two answers."""
        cells, conventions = self.cells, self.conventions
        if not cells.is_multi_select or (self.words & cells.has_comma).any():  # such as 1,4,5
            return cells.is_multi_select
        if conventions.decimal is None and conventions.separator == ";":
            options = {part for text in cells.texts[cells.has_comma] for part in text.split(COMMA)}
            return len(options) > 3 and options <= set(cells.texts)
        return conventions.decimal != COMMA

    @property
    def remedy(self) -> str:
        missing, categorical = map(self.conventions.option, ("--missing", "--categorical"))
        return f"Correct it, give it to {missing} or give the column to {categorical}."

    def note(self, text: str) -> Note:
        return Note(self.cells.name, text)

    def warning(self, mask: np.ndarray, text: str) -> Note:
        """About the first cell that the mask picks."""
        return Note(self.cells.name, f"{self.cells.where(mask)} {text}", is_warning=True)


Accepted = tuple[Reading, list[Note]]


def _as_categories(column: RawColumn, *notes: Note) -> Accepted:
    missing = column.conventions.missing_in_text
    results = set(map(plain, column.cells.values[column.present]))
    if len(results) > 1 and not column.conventions.replaces_usual_words:
        missing += tuple(text for text in NOT_DONE if text.removeprefix("not ") not in results)
    return Reading("category", missing), list(notes)


def _not_numbers(column: RawColumn, cells: np.ndarray, why: str) -> Accepted:
    """Categories with a warning, as these ``cells`` are in the way."""
    text = f"{why}, so the column is read as categories. {column.remedy}"
    return _as_categories(column, column.warning(cells, text))


def _stray_cells(column: RawColumn, cells: np.ndarray, why: str, **fields: Any) -> Accepted:
    """In a measurement, these ``cells`` stop a file. A running program gets a warning."""
    if column.conventions.from_file:
        raise ValueError(f"{column.cells.where(cells)} {why}. {column.remedy}")
    reading, notes = _numbers(column)
    note = column.warning(cells, f"{why}, so it counts as missing. {column.remedy}")
    return replace(reading, skips_text=True, **fields), [*notes, note]


# The readers


def _as_declared(column: RawColumn) -> Accepted | None:
    own, conventions = column.conventions.own, column.conventions
    if column.dtype in ("categorical", "boolean"):  # its owner has said what the values are
        return Reading("category", ("", *conventions.declared_missing), choices=own.choices), []
    if column.is_declared_categorical or not all(map(parse_number, own.choices)):
        return Reading("category", conventions.missing_in_text, choices=own.choices), []
    if order := DATE_ORDERS.get(own.unit.casefold()):
        return Reading("number", conventions.missing_in_numbers, dates=order), []
    if not own.choices and (not own.unit or _mostly_words(column)):
        return None
    reading, notes = _numbers(column)
    is_percent = own.unit == "%" and column.unit != "%"  # 30 then stays 30
    return replace(reading, unit="percent" if is_percent else own.unit, choices=own.choices), notes


def _numeric_dtype(column: RawColumn) -> Accepted | None:
    if column.dtype not in NUMERIC_KINDS:
        return None
    return Reading("number", column.conventions.missing_in_numbers, column.conventions.decimal), []


def _dates(column: RawColumn) -> Accepted | None:
    cells, present = column.cells, column.present
    if 2 * sum(map(is_date, cells.texts[:50])) <= present[:50].sum():
        return None
    dated = np.array(list(map(is_date, cells.texts)))
    order, others = date_order(cells), present & ~dated
    if dated.sum() <= FEW_VALUES and (order is None or others.any()):
        return _as_categories(column)
    if order is None:
        raise ValueError(
            f"{cells.where(dated)} may have its day or its month first. Write the year first, or "
            f"{column.conventions.stating_unit}: dd/mm/yyyy or mm/dd/yyyy."
        )
    if others.any():
        return _stray_cells(column, others, "is not a date, unlike others", dates=order, unit="")
    return Reading("number", column.conventions.missing_in_numbers, dates=order), []


def _lists_or_bands(column: RawColumn) -> Accepted | None:
    """Such as 1,4 for the answers that were ticked, <50 and >50, or None, 1 and 2."""
    cells, numeric = column.cells, column.numeric
    if COMMA in cells.numbers.marks and column.lists_answers:
        return _not_numbers(column, cells.has_comma, "looks like a list of answers")
    if 0 < numeric.sum() <= FEW_VALUES and cells.numbers.is_bound[column.present].all():
        return _not_numbers(column, numeric, "is a bound, like all the others")
    has_none = cells.matching(("none",), among=~cells.numbers.is_number).any()
    is_answer = has_none and "none" not in column.conventions.declared_missing
    if is_answer and set(cells.numbers.with_point[numeric]) <= set(range(1, FEW_VALUES)):
        return _as_categories(column)  # it stands for the 0 that this count lacks
    return None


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
    may_be_codes = column.conventions.zeros_mean_codes and column.padded.any()
    if not may_be_codes or column.has_varied_fractions:
        return None
    text = "has a leading zero, so the column is read as codes."
    return _as_categories(column, column.warning(column.padded, text))


def _mixed_units(column: RawColumn) -> Accepted | None:
    numbers, numeric, unit = column.cells.numbers, column.numeric, column.unit
    others = [found for found in set(numbers.unit[numeric]) if np.isnan(unit_factor(found, unit))]
    if others:
        odd = numeric & np.isin(numbers.unit, others)
        if numeric.sum() > FEW_VALUES_WITH_UNITS and len(others) <= 2:
            return _stray_cells(column, odd, f"is not in {unit}, as others are")
        return _not_numbers(column, odd, "ends unlike others")  # such as addresses
    whole = numeric & (numbers.unit == "") & (np.abs(numbers.read_with(POINT)) > 1)
    if unit == "%" and whole.any():
        raise ValueError(f"{column.cells.where(whole)} lacks the % that others have. Correct it.")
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
    # The others may be in another unit, as when only infants' ages are in months.
    if cells.count(with_ending) >= MOSTLY * cells.count(numeric) or unit in {"%", *CURRENCIES}:
        return None
    if numeric.sum() <= FEW_VALUES_WITH_UNITS:
        return _not_numbers(column, with_ending, "has an ending that others lack")
    why = f"has a unit that others lack (if they have one, {column.conventions.stating_unit})"
    return _stray_cells(column, with_ending, why, unit="")


def _numbers_and_words(column: RawColumn) -> Accepted | None:
    if not column.words.any():
        return None
    distinct, rows = int(column.numeric.sum()), column.cells.count(column.numeric)
    mostly = rows > MOSTLY * column.cells.count(column.present)
    is_measurement = distinct > FEW_VALUES and (mostly or 2 * distinct > rows)
    why = "is not a number, unlike most of the column"
    return (_stray_cells if is_measurement else _not_numbers)(column, column.words, why)


def _numbers(column: RawColumn) -> Accepted:
    cells, conventions = column.cells, column.conventions
    mark = one_mark(cells.numbers.marks)
    if conventions.decimal and mark in (None, MIXED):
        mark = conventions.decimal
    notes = []
    if column.padded.any() and column.has_varied_fractions:
        text = f"has a leading zero. If it is a code, use {conventions.option('--categorical')}."
        notes.append(column.warning(column.padded, text))
    bare = column.numeric & (cells.numbers.unit == "") & (cells.numbers.with_point != 0)
    is_minority = 0 < 2 * cells.count(bare) < cells.count(column.numeric)
    if is_minority and column.unit not in {"", *CURRENCIES} and not conventions.own.unit:
        text = f"has no unit, and is read in that of the others: {column.unit}."
        notes.append(column.warning(bare, text))
    if cells.holds_text and not conventions.from_file:
        notes.append(column.note("text read as numbers"))
    if (bounds := column.present & cells.numbers.is_bound).any():
        rule = "< as half the limit, and > as just above it"
        notes.append(column.note(f"{cells.count(bounds):,} bounds, read with {rule}"))
    return Reading("number", conventions.missing_in_numbers, mark, column.unit), notes


READERS = (
    _as_declared,
    _numeric_dtype,
    _dates,
    _lists_or_bands,
    _mostly_words,
    _zero_padded_codes,
    _mixed_units,
    _numbered_labels,
    _numbers_and_words,
    _numbers,  # accepts whatever is left
)


# The whole table


class InferredTypes(NamedTuple):
    readings: list[Reading]
    values: pd.DataFrame  # floats with NaN, or categories with None
    notes: list[Note]


def infer_types(
    frame: pd.DataFrame,
    categorical: Collection[int],
    conventions: Conventions,
    places: Iterable[int] | None = None,
) -> InferredTypes:
    """Choose the reading of each column, or of those at ``places``, and read it.

    ``categorical`` holds the places of the columns that the user declared so.
    """
    places = list(range(frame.shape[1]) if places is None else places)
    marks = _marks_in_numbers(frame, categorical, conventions)
    readings, values, notes = [], [], []
    for place in places:  # one column at a time, for memory
        cells = cells_of(frame, place)
        dtype = pd.api.types.infer_dtype(frame.iloc[:, place] if cells.holds_text else cells.rows)
        column = RawColumn(cells, dtype, place in categorical, conventions.of_column(cells.name))
        reading, remarks = next(filter(None, (reader(column) for reader in READERS)))
        if reading.kind == "number" and cells.holds_text and reading.mark is None:
            reading, on_mark = _with_decimal_mark(column, reading, marks)
            remarks += on_mark
        reading, typed, on_values = _read_values(column, reading)
        readings.append(reading)
        values.append(typed)
        notes += remarks + on_values
    return InferredTypes(readings, typed_frame(values, frame.index, frame.columns[places]), notes)


def _marks_in_numbers(
    frame: pd.DataFrame, categorical: Collection[int], conventions: Conventions
) -> dict[str, bool]:
    """The decimal marks in a sample of the columns, each with whether a measurement has it.

    A few values that fill many rows may be codes.
    """
    sample, marks = frame.iloc[:: max(frame.size // 20_000, 1)], dict[str, bool]()
    for place in set(range(frame.shape[1])) - set(categorical):
        column = RawColumn(cells := cells_of(sample, place), "", False, conventions)
        if cells.holds_text and not column.words.any() and not column.lists_answers:
            are_codes = column.numeric.sum() <= FEW_VALUES < cells.count(column.numeric) / 2
            marks |= {mark: marks.get(mark) or not are_codes for mark in cells.numbers.marks}
    return marks


def _with_decimal_mark(column: RawColumn, reading: Reading, marks: dict[str, bool]) -> Accepted:
    """For a column whose own cells fit both marks. The file's style may settle it.

    Only a measurement shows that style. A comma may part a list, so the separator must then be a
    semicolon too.
    """
    cells, conventions = column.cells, column.conventions
    ambiguous = column.present & cells.numbers.is_ambiguous
    is_usual = {*marks} == {POINT} or ({*marks} == {COMMA} and conventions.separator == ";")
    if is_usual and (any(marks.values()) or not ambiguous.any()):
        return replace(reading, mark=min(marks)), []
    if not ambiguous.any():
        return reading, []
    decimal = conventions.option("--decimal")
    is_money = np.isin(cells.numbers.unit, list(CURRENCIES))
    is_open = cells.has_comma | is_money | (COMMA in marks) | (conventions.separator == ";")
    if conventions.from_file and (ambiguous & is_open).any():
        raise ambiguity(cells, ambiguous, f"Say which mark is the decimal one with {decimal}.")
    text = f"is read with a decimal point. If the mark is the comma, give it to {decimal}."
    return replace(reading, mark=POINT), [column.warning(ambiguous, text)]


def _read_values(column: RawColumn, reading: Reading) -> tuple[Reading, np.ndarray, list[Note]]:
    """The reading with what the values add to it, the values, and the notes on them."""
    cells = column.cells
    if reading.kind == "category":
        values = read_categories(reading, cells)
        reading, notes = _with_spellings(column, reading)
    else:
        values = read_numbers(reading, cells, reading.mark)
        notes = [column.note("decimal comma")] if reading.mark == COMMA else []
    gaps = pd.isna(values)
    notes += _missing_words(column, reading, gaps)
    if gaps.all():
        return Reading("ignored"), np.full(len(values), np.nan), notes
    if reading.kind == "category":
        return reading, values, notes

    distinct = np.unique(values[~gaps][:5000])
    reading = replace(reading, step=float(np.median(np.diff(distinct))) if len(distinct) > 1 else 0)
    if cells.holds_text and cells.numbers.side.any():
        values = read_numbers(reading, cells, reading.mark)
    if reading.dates and np.ptp(distinct) > LONG_SPAN:  # so that no model stores a date of birth
        values = mid_month(values)
        notes.append(column.note("learned by the month"))
    low, high = float(values[~gaps].min()), float(values[~gaps].max())
    is_scale = 0 < high - low < FEW_VALUES and (~gaps).sum() >= 10 * len(distinct)
    is_scale = bool(is_scale and not reading.dates and (values[~gaps] % 1 == 0).all())
    return replace(reading, low=low, high=high, is_scale=is_scale), values, notes


def _missing_words(column: RawColumn, reading: Reading, gaps: np.ndarray) -> Iterator[Note]:
    cells, conventions, name = column.cells, column.conventions, column.cells.name
    if reading.skips_text:  # the stray cells are no words for "not measured"
        gaps = cells.by_row(~column.present, False)
    words = pd.Series(cells.rows[gaps]).dropna().astype(str).str.strip()
    if (counts := words[words != ""].value_counts()).empty:
        return
    listed = ", ".join(f"{word!r} ({count:,})" for word, count in counts.items())
    yield column.note(f"read as missing: {listed}")
    could_be_answer = "none" if reading.kind == "number" else "na"
    spelled = [word for word in counts.index if plain(word) == could_be_answer]
    if spelled and not conventions.replaces_usual_words:
        no_words = f'--missing "{name}="' if conventions.from_file else f"missing={{{name!r}: ''}}"
        text = f"{spelled[0]!r} is read as not measured. If it is an answer, use {no_words}."
        yield Note(name, f"Column {name!r}: {text}", is_warning=True)


# Which spellings of a category are the same one


def _with_spellings(column: RawColumn, reading: Reading) -> Accepted:
    cells, conventions = column.cells, column.conventions
    present = ~cells.matching(reading.missing)
    counts = dict(zip(cells.values[present], cells.counts[present], strict=True))
    match_case = _spelling_matters(counts, column.is_declared_categorical)
    notes = [column.note("upper and lower case, or zeros, set categories apart")] * match_case
    spellings = commonest_spellings(counts, match_case)
    if merged := [(v, to) for v, to in spellings.items() if isinstance(v, str) and v.strip() != to]:
        some = ", ".join(f"{value!r} as {spelling!r}" for value, spelling in merged[:3])
        notes.append(column.note(f"read {some}{', ...' if len(merged) > 3 else ''}"))
    kept = present & cells.matching(MARKERS)
    if kept.any() and conventions.replaces_usual_words and any(conventions.missing or ()):
        text = f"is a category, as it was not given to {conventions.option('--missing')}."
        notes.append(column.warning(kept, text))
    return replace(reading, match_case=match_case), notes


def _could_be_a_code(text: str) -> bool:
    """Like AA, B or the pairs of alleles AaBb, and unlike Yes or NEW YORK."""
    letters = "".join(filter(str.isalpha, text))
    is_short = 0 < len(letters) <= 2 and letters not in SHORT_ANSWERS
    return is_short or bool(re.fullmatch(r"((\w)\2)+", letters))


def _spelling_matters(counts: Mapping[Any, int], is_declared: bool) -> bool:
    """Whether values that differ only in case or in zeros are different, as AA and Aa are.

    They must look like codes. And they must not be rare slips, unless they are all there is.
    """
    clusters: dict[str, Counter[str]] = defaultdict(Counter)
    for value, count in counts.items():
        clusters[plain(value)][spelling_key(value, exact=True)] += count
    for key, spellings in clusters.items():
        are_codes = is_declared if key.isdigit() else _could_be_a_code(key)
        others = spellings.total() - max(spellings.values())
        is_common = len(clusters) == 1 or others >= max(MIN_SHARE_OF_A_CODE * spellings.total(), 2)
        if others and are_codes and is_common:
            return True
    return False


def commonest_spellings(counts: Mapping[Any, int], match_case: bool) -> dict[Any, Any]:
    """For each value, the spelling that stands for its category."""
    totals: Counter[Any] = Counter()
    for value, count in counts.items():
        totals[storable(value)] += count
    chosen: dict[str, Any] = {}
    for value, _ in totals.most_common():
        chosen.setdefault(spelling_key(value, match_case), value)
    return {value: chosen[spelling_key(storable(value), match_case)] for value in counts}


def storable(value: Any) -> Any:
    """What JSON can hold."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return value if isinstance(value, int | float) else str(value).strip()
