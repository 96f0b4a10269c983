"""A model's columns: how each one's values become features, and back."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from afakit._preprocessing.names import plain
from afakit._preprocessing.transform import features_of
from afakit._tables.cells import TRUTH, TRUTH_LETTERS, Cells
from afakit._tables.reading import Reading

# A rarer category is not learned, so that no model stores it and no page shows it.
MIN_ROWS_OF_A_CATEGORY = 5


def spelling_key(value: Any, exact: bool) -> str:
    """The form in which two spellings of a category are equal: ' Yes' and 'yes.', 1.0 and '1'."""
    if exact and isinstance(value, str):
        return plain(f"'{value.strip()}", match_case=True)[1:]  # the quote keeps the zeros of 250.0
    return plain(value, match_case=exact).rstrip(".,; ") or plain(value)


def keys_of(values: pd.Series, exact: bool = False) -> pd.Series:
    """Each row's `spelling_key`, or None."""
    cells = Cells("", values.to_numpy())
    keys = np.array([spelling_key(value, exact) for value in cells.values], dtype=object)
    return pd.Series(cells.by_row(keys, None), values.index, object, values.name)


@dataclass(frozen=True)
class Column:
    name: str
    reading: Reading
    levels: tuple[Any, ...] | None = None  # the categories, in the order of their codes
    rare: tuple[str, ...] = ()  # the keys of categories that are known, but were not learned
    one_hot: bool = False
    is_ordered: bool = False  # its owner gave the levels their order
    label: str = ""  # the wording of the question that asks for it

    @property
    def width(self) -> int:
        return len(self.levels) if self.levels and self.one_hot else 1

    @property
    def is_unused(self) -> bool:
        return self.reading.kind == "ignored" or self.levels == ()

    def key(self, value: Any) -> str:
        return spelling_key(value, self.reading.match_case)

    @cached_property
    def _lookups(self) -> list[tuple[Callable[[Any], Any], dict[Any, float]]]:
        """From the closest match to the loosest. One counts if it fits a single category."""
        levels = self.levels or ()
        known = [(key, np.nan) for key in self.rare] + [(v, n) for n, v in enumerate(levels)]
        exact = [partial(spelling_key, exact=True), partial(plain, match_case=True)]
        forms: list[Callable[[Any], Any]] = [*exact, plain]
        if not self.reading.is_literal:
            forms.append(partial(spelling_key, exact=False))
            initials = {plain(level)[:1] for level in levels} & TRUTH_LETTERS.keys()
            truth = TRUTH | {letter: TRUTH_LETTERS[letter] for letter in initials}
            if {truth.get(plain(level)) for level in levels} == {0, 1}:
                forms.append(lambda value: truth.get(plain(value)))
        lookups = []
        for form in forms:
            sharing = Counter(form(value) for value, _ in known)
            lookups.append((form, {form(v): code for v, code in known if sharing[form(v)] == 1}))
        return lookups

    def code(self, value: Any) -> float | None:
        """None for a category that is not known."""
        found = (codes.get(form(value)) for form, codes in self._lookups)
        return next((code for code in found if code is not None), None)

    def knows(self, value: Any) -> bool:
        return self.code(value) is not None

    def numbers(self, values: np.ndarray, *, warn: bool = True) -> np.ndarray:
        """(rows,) the values, or the categories' codes. An unseen category counts as missing."""
        if self.levels is None:
            return values
        cells = Cells(self.name, values)
        codes = [self.code(value) for value in cells.values]
        unseen = [value for value, code in zip(cells.values, codes, strict=True) if code is None]
        if warn and self.levels and unseen:
            others = f" So do {len(unseen) - 1} others." if len(unseen) > 1 else ""
            warnings.warn(
                f"Column {self.name!r}: the category {unseen[0]!r} was not seen in training, or "
                f"too seldom. It counts as missing.{others}",
                stacklevel=2,
            )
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
