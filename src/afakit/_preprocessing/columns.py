"""How each column of a user's table becomes numbers, and back."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from afakit._preprocessing.names import MOST_CATEGORIES, plain

MOST_INDICATORS = 50  # a one-hot column keeps its commonest categories


@dataclass(frozen=True)
class Column:
    name: str
    levels: tuple[Any, ...] | None = None  # the categories, in the order of their codes
    rare: tuple[str, ...] = ()  # seen in training, but too seldom to learn from
    one_hot: bool = False

    @property
    def width(self) -> int:
        return len(self.levels) if self.levels and self.one_hot else 1

    @cached_property
    def _codes(self) -> dict[str, float]:
        known = {plain(level): float(code) for code, level in enumerate(self.levels or ())}
        return dict.fromkeys(self.rare, np.nan) | known

    def knows(self, value: Any) -> bool:
        return plain(value) in self._codes

    def numbers(self, values: np.ndarray, *, warn: bool = True) -> np.ndarray:
        """(rows,) the values, or the categories' codes. An unseen category counts as missing."""
        if self.levels is None:
            return _as_floats(self.name, values)
        places, seen = _factorized(values)
        if warn and self.levels and (unseen := [value for value in seen if not self.knows(value)]):
            message = f"Column {self.name!r}: the category {unseen[0]!r} was not seen in training"
            others = f", nor were {len(unseen) - 1} others" if len(unseen) > 1 else ""
            warnings.warn(f"{message}{others}. It counts as missing.", stacklevel=2)
        return np.array([*(self._codes.get(plain(value), np.nan) for value in seen), np.nan])[
            places
        ]

    def encode(self, values: np.ndarray, *, warn: bool = True) -> np.ndarray:
        """(rows, width)."""
        numbers = self.numbers(values, warn=warn)[:, None]
        return (
            np.where(np.isnan(numbers), np.nan, numbers == np.arange(self.width))
            if self.width > 1
            else numbers
        )

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return encoded[:, 0]
        return np.array(self.levels or [None], dtype=object)[encoded.argmax(1)]

    def learned(self, values: np.ndarray, target: np.ndarray | None) -> "Column":
        """Settle the categories on training rows: ordered by the (rows, k) target, or one-hot."""
        if self.levels is None:
            return self
        codes = self.numbers(values, warn=False)
        seen = ~np.isnan(codes)
        places = codes[seen].astype(int)
        counts = np.bincount(places, minlength=len(self.levels))
        if target is None:
            order = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
        else:
            sums = np.zeros((len(counts), target.shape[1]))
            np.add.at(sums, places, (target - target.mean(0))[seen])
            effects = sums / (counts[:, None] + 2)
            # Categories that say the same about the target become neighbours.
            direction = np.linalg.eigh((effects.T * counts) @ effects)[1][:, -1]
            order = np.argsort(effects @ direction, kind="stable")
        kept = tuple(self.levels[place] for place in order if counts[place])
        rare = {*self.rare, *map(plain, self.levels)} - set(map(plain, kept))
        return replace(self, levels=kept, rare=tuple(sorted(rare)), one_hot=target is None)


def _factorized(values: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each value's place among the distinct ones, or -1 for a gap."""
    try:
        places, seen = pd.factorize(values)
    except TypeError:
        raise TypeError("Every cell of the argument must be a string or a number.") from None
    return places, [value.item() if isinstance(value, np.generic) else value for value in seen]


def _as_floats(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    try:
        # Images often come in single precision, and would double in size for nothing.
        numbers = values if values.dtype == np.float32 else values.astype(float)
    except ValueError as error:
        raise ValueError(f"Column {name!r} must hold numbers: {error}.") from None
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} holds infinity. Correct it, or make it NaN.")
    return numbers


def _column(name: str, values: pd.Series, categorical: bool) -> Column:
    kind = pd.api.types.infer_dtype(values, skipna=True)
    if kind.startswith(("date", "time", "period")):
        raise ValueError(f"Column {name!r} holds dates or times. Turn them into numbers first.")
    if not categorical and kind in (
        "floating",
        "integer",
        "mixed-integer-float",
        "decimal",
        "empty",
    ):
        return Column(name)
    places, seen = _factorized(values.to_numpy(object))
    counts: dict[str, int] = {}
    spelling: dict[str, Any] = {}
    for value, count in zip(seen, np.bincount(places + 1, minlength=1)[1:], strict=True):
        key = plain(value)
        counts[key] = counts.get(key, 0) + count
        spelling.setdefault(key, value if isinstance(value, int | float) else str(value).strip())
    repeated = sorted(key for key, count in counts.items() if count > 1)
    if len(repeated) > MOST_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {len(repeated):,} categories; the limit is {MOST_CATEGORIES:,}."
        )
    # The single values of an identifier are not worth keeping in a model, and may be private.
    rare = sorted(counts.keys() - set(repeated)) if len(counts) <= 2 * len(repeated) else []
    return Column(name, tuple(spelling[key] for key in repeated), tuple(rare))


def infer_columns(frame: pd.DataFrame, categorical: Collection[int] = ()) -> list[Column]:
    return [
        _column(str(name), frame.iloc[:, place], place in categorical)
        for place, name in enumerate(frame.columns)
    ]


def encode(columns: Sequence[Column], frame: pd.DataFrame, *, warn: bool = True) -> np.ndarray:
    """(rows, features) from a frame whose columns are in this order."""
    return np.hstack(
        [
            column.encode(frame.iloc[:, place].to_numpy(), warn=warn)
            for place, column in enumerate(columns)
        ]
    )
