"""A model's columns: how each one's values become features, and back."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from afakit._preprocessing.names import plain
from afakit._preprocessing.transform import features_of, side_by_side
from afakit._tables.cells import Cells
from afakit._tables.reading import Reading


@dataclass(frozen=True)
class Column:
    name: str
    reading: Reading
    levels: tuple[Any, ...] | None = None  # the categories, in the order of their codes
    rare: tuple[str, ...] = ()  # the keys of those seen in training, but too seldom to learn from
    one_hot: bool = False
    is_ordered: bool = False  # its owner gave the levels their order

    @property
    def width(self) -> int:
        return len(self.levels) if self.levels and self.one_hot else 1

    @property
    def is_unused(self) -> bool:
        return self.reading.kind == "ignored" or self.levels == ()

    def key(self, value: Any) -> str:
        return plain(value, match_case=self.reading.match_case)

    @cached_property
    def _codes(self) -> dict[str, float]:
        known = {self.key(level): float(code) for code, level in enumerate(self.levels or ())}
        return dict.fromkeys(self.rare, np.nan) | known

    @cached_property
    def _codes_in_any_case(self) -> dict[str, float]:
        """Even where case matters, it may be wrong if only one category has those letters."""
        sharing = Counter(map(plain, self._codes))
        return {plain(key): code for key, code in self._codes.items() if sharing[plain(key)] == 1}

    def _code(self, value: Any) -> float | None:
        return self._codes.get(self.key(value), self._codes_in_any_case.get(plain(value)))

    def knows(self, value: Any) -> bool:
        return self._code(value) is not None

    def numbers(self, values: np.ndarray, *, warn: bool = True) -> np.ndarray:
        """(rows,) the values, or the categories' codes. An unseen category counts as missing."""
        if self.levels is None:
            return values
        cells = Cells(self.name, values)
        codes = [self._code(value) for value in cells.values]
        unseen = [value for value, code in zip(cells.values, codes, strict=True) if code is None]
        if warn and self.levels and unseen:
            message = f"Column {self.name!r}: the category {unseen[0]!r} was not seen in training"
            others = f", nor were {len(unseen) - 1} others" if len(unseen) > 1 else ""
            warnings.warn(f"{message}{others}. It counts as missing.", stacklevel=2)
        return cells.by_row(np.array(codes, dtype=float), np.nan)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """(rows, width), from values that have been read."""
        return features_of(self.numbers(values), self.width)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return encoded[:, 0]
        return np.array(self.levels or [None], dtype=object)[encoded.argmax(1)]

    def encoded_as(self, order: Sequence[int] | None, one_hot: bool) -> Self:
        """Keep the categories whose codes are in ``order``, in that order. The rest become rare."""
        if self.levels is None or order is None:
            return self
        kept = tuple(self.levels[code] for code in order)
        rare = {*self.rare, *map(self.key, self.levels)} - set(map(self.key, kept))
        return replace(self, levels=kept, rare=tuple(sorted(rare)), one_hot=one_hot)


def encode(columns: Sequence[Column], values: pd.DataFrame) -> np.ndarray:
    """(rows, features), from values that have been read, with the columns in this order."""
    return side_by_side(
        column.encode(values.iloc[:, place].to_numpy()) for place, column in enumerate(columns)
    )
