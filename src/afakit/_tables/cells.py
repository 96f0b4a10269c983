"""What cells say: one text as a number, and a column's distinct values, each parsed once."""

import math
import operator
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.names import plain
from afakit._tables.notes import lines_of

# What people and spreadsheets write for "not measured". A dash means that only among numbers.
_ERRORS = ("#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!")
MARKERS = ("", "?", ".", "na", "n/a", "nan", "null", "<na>", *_ERRORS)
# What records say in place of a result. Beside the plain word, as in done and not done, it is one.
NOT_DONE = tuple(f"not {word}" for word in ("done", "tested", "performed", "ordered", "measured"))
DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
POINT = "."
COMMA = ","
TRUTH = dict.fromkeys(["true", "yes", "1"], 1.0)
TRUTH |= dict.fromkeys(["false", "no", "0"], 0.0)
TRUTH_LETTERS = {"t": 1.0, "y": 1.0, "f": 0.0, "n": 0.0}  # elsewhere, F may well mean female
# Units that turn into each other without doubt. A column in "percent" holds 30 for 30%.
_CONVERTIBLE: list[dict[str, float]] = [
    {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25},
    {"%": 100, "percent": 1},
]

_BOUND = re.compile(r"[<>≤≥]=?")
_CURRENCY = re.compile(r"^[a-z]{0,3}\$|[$€£¥₹]|\b(usd|eur|gbp|cad|chf)\b")
_CURRENCY_SIGNS = {"usd": "$", "cad": "$", "eur": "€", "gbp": "£"}
CURRENCIES = {"$", "€", "£", "¥", "₹", "chf"}
_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
# Such as %, kg, mg/dl, kg/m2, °c or mm hg. The e of an exponent is none.
_UNIT = re.compile(r"(?<=[\d)])\s*(?!e[+-]?\d)(%|(?:[^\W\d_]|°|/(?!\d))[\w/^°.]*(?: [^\W\d_]+)?)$")
_EXPONENT = r"(e[+-]?\d+)?"
_WITH_POINT = re.compile(
    rf"[+-]?(([1-9]\d{{0,2}}(,\d{{3}})+|\d+)(\.\d*)?|\.\d+){_EXPONENT}|[+-]?(inf|infinity|∞)"
)
_WITH_COMMA = re.compile(rf"[+-]?(([1-9]\d{{0,2}}(\.\d{{3}})+|\d+)(,\d+)?|,\d+){_EXPONENT}")


class Number(NamedTuple):
    """A text such as 1,234 has two values. One that a decimal mark rules out is NaN."""

    with_point: float
    with_comma: float
    unit: str  # or a currency sign; empty if there is none
    is_bound: bool  # as in <0.5
    side: int  # 1 if the true value is above this one, as in >60, and -1 if it is below


def parse_number(text: str) -> Number | None:
    """None if the text is no number. A percentage is a fraction, and <x is half of x."""
    text = text.strip().casefold().replace("\N{MINUS SIGN}", "-")
    bound = _BOUND.match(text)
    if bound:
        text = text[bound.end() :].strip()
    text, unit = _split_off_unit(_BETWEEN_THOUSANDS.sub("", text))
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"

    with_point = with_comma = math.nan
    if _WITH_POINT.fullmatch(text):
        with_point = float(text.replace(",", "").replace("∞", "inf"))
    if _WITH_COMMA.fullmatch(text):
        with_comma = float(text.replace(".", "").replace(",", "."))
    if math.isnan(with_point) and math.isnan(with_comma):
        return None

    divisor = 100 if unit == "%" else 1
    sign = bound[0] if bound else ""
    is_halved = sign[:1] in ("<", "≤") and (with_point > 0 or with_comma > 0)
    divisor *= 1 + is_halved  # the usual stand-in for a result below the limit of detection
    side = (sign == ">") - (sign == "<" and not is_halved)
    return Number(with_point / divisor, with_comma / divisor, unit, bool(bound), side)


def _split_off_unit(text: str) -> tuple[str, str]:
    if currency := _CURRENCY.search(text):
        sign = "$" if currency[0].endswith("$") else _CURRENCY_SIGNS.get(currency[0], currency[0])
        return _CURRENCY.sub("", text).strip(), sign
    if unit := _UNIT.search(text):
        return text[: unit.start()], unit[1]
    return text, ""


def unit_factor(unit: str, wanted: str) -> float:
    """What turns a number in ``unit`` into one in ``wanted``. NaN if nothing does."""
    number = parse_number(f"1 {wanted}")
    # Year and years are the same. Metres and milliseconds are not.
    unit, wanted = (
        name.removesuffix("s") if len(name) > 2 else name
        for name in (unit, number.unit if number else wanted.casefold())
    )
    if unit in ("", wanted) or (not wanted and unit in {"%", *CURRENCIES}):
        return 1.0
    sizes = next((sizes for sizes in _CONVERTIBLE if unit in sizes), {})
    return sizes[unit] / sizes[wanted] if wanted in sizes else math.nan


def unit_factors(wanted: str) -> dict[str, float]:
    """`unit_factor` of each unit, as `parse_number` gives it, that turns into ``wanted``."""
    number = parse_number(f"1 {wanted}")
    own = (number.unit if number else wanted.casefold()).removesuffix("s")
    stems = {own, *CURRENCIES, *(unit for sizes in _CONVERTIBLE for unit in sizes)}
    units = sorted({"", *stems, *(f"{stem}s" for stem in stems)})
    factors = {unit: unit_factor(unit, wanted) for unit in units}
    return {unit: factor for unit, factor in factors.items() if not math.isnan(factor)}


class Numbers(NamedTuple):
    """The fields of `Number`, for each distinct value."""

    with_point: np.ndarray
    with_comma: np.ndarray
    unit: np.ndarray
    is_bound: np.ndarray
    side: np.ndarray

    @property
    def is_number(self) -> np.ndarray:
        return ~np.isnan(self.with_point) | ~np.isnan(self.with_comma)

    @property
    def is_ambiguous(self) -> np.ndarray:
        return (self.with_point < self.with_comma) | (self.with_point > self.with_comma)

    @property
    def marks(self) -> frozenset[str]:
        """The decimal marks without which some value would be no number."""
        needed = {POINT: np.isnan(self.with_comma), COMMA: np.isnan(self.with_point)}
        return frozenset(mark for mark, mask in needed.items() if (mask & self.is_number).any())

    def read_with(self, mark: str) -> np.ndarray:
        """A value that is a number only with the other mark is read with that."""
        first, second = self[:2] if mark == POINT else (self.with_comma, self.with_point)
        return np.where(np.isnan(first), second, first)


@dataclass(frozen=True)
class Cells:
    """One column. Its properties and masks have one entry for each distinct value."""

    name: str
    rows: np.ndarray
    index: pd.Index | None = None  # named "line" if it counts the lines of a file

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, np.ndarray]:
        try:
            codes, distinct = pd.factorize(self.rows)
        except TypeError:
            raise TypeError("Every cell of the argument must be a string or a number.") from None
        return codes, np.asarray(distinct, dtype=object)

    @property
    def values(self) -> np.ndarray:
        """The distinct values, without NaN and None, in the order of their first rows."""
        return self._factorized[1]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self._factorized[0] + 1, minlength=1)[1:]

    def count(self, mask: np.ndarray) -> int:
        """How many rows hold the distinct values that the mask picks."""
        return int(self.counts[mask].sum())

    def by_row(self, per_value: np.ndarray, gap: Any) -> np.ndarray:
        return np.append(per_value, [gap])[self._factorized[0]]

    def where(self, mask: np.ndarray) -> str:
        """The place and the value of the first cell whose distinct value the mask picks."""
        return self.where_row(self.by_row(mask, False))

    def where_row(self, rows: np.ndarray) -> str:
        shown = repr(str(self.rows[rows.argmax()]).strip()[:40])
        if self.index is None:
            return f"Column {self.name!r}: {shown}"
        place = lines_of(self.index[rows][:1])
        return f"{place[0].upper()}{place[1:]}, column {self.name!r}: {shown}"

    @property
    def holds_text(self) -> bool:
        return bool(self.rows.dtype == object)

    @cached_property
    def is_text(self) -> np.ndarray:
        if pd.api.types.infer_dtype(self.values, skipna=False) == "string":
            return np.ones(len(self.values), dtype=bool)
        return np.array([isinstance(value, str) for value in self.values], dtype=bool)

    @cached_property
    def texts(self) -> np.ndarray:
        return np.strings.strip(self.values.astype(np.dtypes.StringDType()))

    @cached_property
    def numbers(self) -> Numbers:
        texts = self.texts
        # Most cells are plain numbers, which are read all at once.
        with_point = np.array(pd.to_numeric(texts.astype(object), errors="coerce"), dtype=float)
        point_at = np.strings.find(texts, ".")
        with_comma = np.where(self.is_text & (point_at >= 0), np.nan, with_point)
        could_be_thousands = (point_at > 0) & (np.strings.str_len(texts) - point_at == 4)
        could_be_thousands &= self.is_text & (np.abs(with_point) >= 1)

        unit, side = np.full(len(texts), "", dtype=object), np.zeros(len(texts))
        numbers = Numbers(with_point, with_comma, unit, np.zeros(len(texts), dtype=bool), side)
        for place in np.flatnonzero(np.isnan(with_point) | could_be_thousands):
            for field, value in zip(numbers, parse_number(texts[place]) or (), strict=False):
                field[place] = value
        return numbers

    @property
    def has_comma(self) -> np.ndarray:
        return np.strings.find(self.texts, COMMA) >= 0

    @cached_property
    def is_multi_select(self) -> bool:
        """Whether it lists the answers that were ticked, such as 1,4. Those also occur alone."""
        lists = [parts for text in self.texts[:500] if len(parts := re.split("[,;] ?", text)) > 1]
        options = {part for parts in lists for part in parts}
        if len(lists) < 3 or len(options & set(self.texts[:500])) < 0.6 * len(options):
            return False
        if not all(map(str.isdecimal, options)) or max(map(len, lists)) > 2:
            return True
        # Unlike numbers with a decimal comma, lists rise, or else each answer also stands alone.
        differs = operator.ne if options <= set(self.texts[:500]) else operator.lt
        pairs = [(int(first), int(second)) for first, second in lists]
        is_in_halves = len({second for _, second in pairs}) == 1
        return all(min(pair) > 0 and differs(*pair) for pair in pairs) and not is_in_halves

    def matching(self, words: tuple[str, ...], among: np.ndarray | None = None) -> np.ndarray:
        """Which values are spelled as one of the `plain` words. Only those ``among`` are tried."""
        found = np.zeros(len(self.values), dtype=bool)
        places = np.arange(len(found)) if among is None else np.flatnonzero(among)
        found[places] = [plain(text) in words for text in self.texts[places]]
        return found


def cells_of(frame: pd.DataFrame, place: int) -> Cells:
    column = frame.iloc[:, place]
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    rows = column.to_numpy() if is_plain else column.to_numpy(object)
    return Cells(str(column.name), rows, frame.index)
