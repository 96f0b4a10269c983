"""One column's distinct values, each looked at once, and the way back to its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._tables.names import plain
from afakit._tables.numbers import COMMA, POINT, parse_number


class Numbers(NamedTuple):
    """The fields of `Number`, for each distinct value."""

    with_point: np.ndarray
    with_comma: np.ndarray
    unit: np.ndarray
    is_bound: np.ndarray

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

    def by_row(self, per_value: np.ndarray, gap: Any) -> np.ndarray:
        return np.append(per_value, [gap])[self._factorized[0]]

    def where(self, mask: np.ndarray) -> str:
        """The place and the value of the first cell whose distinct value the mask picks."""
        first = int(mask.argmax())
        shown = repr(str(self.values[first]).strip()[:40])
        if self.index is None:
            return f"Column {self.name!r}: {shown}"
        label = self.index[int(np.argmax(self._factorized[0] == first))]
        kind = "Line" if self.index.name == "line" else "Row"
        return f"{kind} {label}, column {self.name!r}: {shown}"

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

        unit = np.full(len(texts), "", dtype=object)
        is_bound = np.zeros(len(texts), dtype=bool)
        for place in np.flatnonzero(np.isnan(with_point) | could_be_thousands):
            if number := parse_number(texts[place]):
                with_point[place], with_comma[place], unit[place], is_bound[place] = number
        return Numbers(with_point, with_comma, unit, is_bound)

    def with_booleans_as_numbers(self) -> "Cells":
        """For a column that was 0 and 1 in training."""
        if not any(isinstance(value, bool | np.bool_) for value in self.values[:2]):
            return self
        values = [int(v) if isinstance(v, bool | np.bool_) else v for v in self.values]
        return Cells(self.name, self.by_row(np.array(values, dtype=object), None), self.index)

    def matching(self, words: tuple[str, ...], among: np.ndarray | None = None) -> np.ndarray:
        """Which values are spelled as one of the `plain` words. Only those ``among`` are tried."""
        found = np.zeros(len(self.values), dtype=bool)
        places = np.arange(len(found)) if among is None else np.flatnonzero(among)
        found[places] = [plain(text) in words for text in self.texts[places]]
        return found


def cells_of(frame: pd.DataFrame, place: int) -> Cells:
    column = frame.iloc[:, place]
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    rows = column.to_numpy() if is_plain else column.to_numpy(object)
    return Cells(str(column.name), rows, frame.index)
