"""How each column's values become a problem's features, and back."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from afakit._tables.cells import Cells
from afakit._tables.names import MAX_CATEGORIES, plain
from afakit._tables.reading import Reading
from afakit._tables.spellings import category_key, commonest_spellings

MAX_INDICATORS = 50  # a one-hot column keeps its commonest categories
# With more categories than this, and fewer rows of each, their order owes much to chance.
FEW_CATEGORIES = 8
ROWS_PER_CATEGORY = 100
FOLDS = 5


def _effects(codes: np.ndarray, centred_target: np.ndarray, categories: int) -> np.ndarray:
    """(categories, k) each category's mean of the (rows, k) target, shrunk towards zero."""
    sums = np.zeros((categories, centred_target.shape[1]))
    np.add.at(sums, codes, centred_target)
    return sums / (np.bincount(codes, minlength=categories)[:, None] + 2)


def _main_direction(effects: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.linalg.eigh((effects.T * counts) @ effects)[1][:, -1]


def _rising_effects(codes: np.ndarray, centred_target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of categories that are in order already: their effects along the main direction, and that."""
    counts = np.bincount(codes)
    effects = _effects(codes, centred_target, len(counts))
    direction = _main_direction(effects, counts)
    if (effects[0] - effects[-1]) @ direction > 0:  # an eigenvector's sign is arbitrary
        direction = -direction
    return effects @ direction, direction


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
    def taught_nothing(self) -> bool:
        return self.reading.kind == "ignored" or self.levels == ()

    def _key(self, value: Any) -> str:
        return category_key(value, self.reading.match_case)

    @cached_property
    def _codes(self) -> dict[str, float]:
        known = {self._key(level): float(code) for code, level in enumerate(self.levels or ())}
        return dict.fromkeys(self.rare, np.nan) | known

    @cached_property
    def _codes_in_any_case(self) -> dict[str, float]:
        """Even where case matters, it may be wrong if only one category has those letters."""
        sharing = Counter(map(plain, self._codes))
        return {plain(key): code for key, code in self._codes.items() if sharing[plain(key)] == 1}

    def _code(self, value: Any) -> float | None:
        return self._codes.get(self._key(value), self._codes_in_any_case.get(plain(value)))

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

    def encode(self, values: np.ndarray, *, warn: bool = True) -> np.ndarray:
        """(rows, width), from values that have been read."""
        numbers = self.numbers(values, warn=warn)[:, None]
        if self.width == 1:
            return numbers
        return np.where(np.isnan(numbers), np.nan, numbers == np.arange(self.width))

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return encoded[:, 0]
        return np.array(self.levels or [None], dtype=object)[encoded.argmax(1)]

    def learned(self, values: np.ndarray, target: np.ndarray | None) -> "Column":
        """Settle the categories on training rows: ordered by the (rows, k) target, or one-hot."""
        if self.levels is None:
            return self
        if self.is_ordered and target is not None:
            return self
        codes = self.numbers(values, warn=False)
        seen = ~np.isnan(codes)
        places = codes[seen].astype(int)
        counts = np.bincount(places, minlength=len(self.levels))
        if target is None:
            order = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
        else:
            # Categories that say the same about the target become neighbours.
            effects = _effects(places, (target - target.mean(0))[seen], len(counts))
            order = np.argsort(effects @ _main_direction(effects, counts), kind="stable")
        kept = tuple(self.levels[place] for place in order if counts[place])
        rare = {*self.rare, *map(self._key, self.levels)} - set(map(self._key, kept))
        return replace(self, levels=kept, rare=tuple(sorted(rare)), one_hot=target is None)

    def is_crowded(self, codes: np.ndarray) -> bool:
        """Whether the training rows with these codes are too few for so many categories."""
        categories = len(self.levels or ())
        rows = int(np.count_nonzero(~np.isnan(codes)))
        return categories > FEW_CATEGORIES and rows < ROWS_PER_CATEGORY * categories

    def effects(self, codes: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(categories,) what each says about the target, in rising order, on the training rows."""
        seen = ~np.isnan(codes)
        effects, _ = _rising_effects(codes[seen].astype(int), (target - target.mean(0))[seen])
        return np.sort(effects)  # rounding may have swapped equal ones

    def cross_fitted(self, codes: np.ndarray, target: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """The training rows' codes, each as it would be had its own fold not shaped the order.

        Otherwise a column of noise with many categories would seem to predict the training rows.
        Rows with the same ``unit`` number share a fold.
        """
        categories = len(self.levels or ())
        seen = np.flatnonzero(~np.isnan(codes))
        if self.is_ordered or not self.is_crowded(codes):
            return codes
        places = codes[seen].astype(int)
        centred = (target - target.mean(0))[seen]
        scores, direction = _rising_effects(places, centred)
        refitted = codes.copy()
        for number in range(FOLDS):
            own = unit[seen] % FOLDS == number
            from_others = _effects(places[~own], centred[~own], categories) @ direction
            new_codes = np.interp(from_others, scores, np.arange(categories))
            refitted[seen[own]] = new_codes[places[own]]
        return refitted


def with_given_order(column: Column, original: pd.Series) -> Column:
    """An ordered Categorical keeps its order, and also the levels that training rows lack."""
    is_ordered = isinstance(original.dtype, pd.CategoricalDtype) and original.dtype.ordered
    if not is_ordered or column.reading.kind != "category":
        return column
    return replace(column, levels=tuple(original.cat.categories.tolist()), rare=(), is_ordered=True)


def _column(name: str, reading: Reading, values: np.ndarray) -> Column:
    if reading.kind != "category":
        return Column(name, reading)
    cells = Cells(name, values)
    counts = dict(zip(cells.values, cells.counts, strict=True))
    totals: Counter[str] = Counter()
    spelling = {}
    for value, chosen in commonest_spellings(counts, reading.match_case).items():
        key = category_key(value, reading.match_case)
        totals[key] += counts[value]
        spelling[key] = chosen
    repeated = sorted(key for key, count in totals.items() if count > 1)
    if len(repeated) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {len(repeated):,} categories; the limit is {MAX_CATEGORIES:,}."
        )
    # The single values of an identifier are not worth keeping in a model, and may be private.
    rare = sorted(totals.keys() - set(repeated)) if len(totals) <= 2 * len(repeated) else []
    return Column(name, reading, tuple(spelling[key] for key in repeated), tuple(rare))


def find_categories(readings: Sequence[Reading], values: pd.DataFrame) -> list[Column]:
    return [
        _column(str(name), reading, values.iloc[:, place].to_numpy())
        for place, (name, reading) in enumerate(zip(values.columns, readings, strict=True))
    ]


def encode(columns: Sequence[Column], values: pd.DataFrame, *, warn: bool = True) -> np.ndarray:
    """(rows, features), from values that have been read, with the columns in this order."""
    parts = [
        column.encode(values.iloc[:, place].to_numpy(), warn=warn)
        for place, column in enumerate(columns)
    ]
    # Each feature stays in one piece of memory, as it is scaled on its own.
    return np.vstack([part.T for part in parts]).T
