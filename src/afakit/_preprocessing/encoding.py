"""From typed columns to features. Categories are ordered by the target, or one-hot without one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.transform import features_of, side_by_side

MAX_INDICATORS = 50  # a one-hot column keeps its commonest categories
# With more categories than this, and fewer rows of each, their order owes much to chance.
FEW_CATEGORIES = 8
ROWS_PER_CATEGORY = 100
FOLDS = 5


class TypedColumn(NamedTuple):
    name: str
    values: np.ndarray  # (rows,) numbers, or the categories' codes from 0; NaN is missing
    n_categories: int | None = None  # None for numbers
    is_ordered: bool = False  # its owner gave the categories their order


class Encoding(NamedTuple):
    """What the training rows made of one column."""

    # The codes of the categories that are kept, in the order of their new codes. None for numbers.
    order: tuple[int, ...] | None = None
    one_hot: bool = False
    is_ordered: bool = False

    @property
    def n_categories(self) -> int:
        return len(self.order or ())

    @property
    def width(self) -> int:
        return len(self.order) if self.order and self.one_hot else 1

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(rows, width). A category that was not kept counts as missing."""
        if self.order is not None:
            codes = pd.Index(self.order, dtype=float).get_indexer(values)
            values = np.where(codes < 0, np.nan, codes)
        return features_of(values, self.width)


def as_matrix(columns: Sequence[TypedColumn]) -> np.ndarray:
    """(rows, columns) before any encoding, which is enough to find equal rows."""
    return side_by_side(column.values for column in columns)


def encode(
    columns: Sequence[TypedColumn],
    is_training: np.ndarray,
    target: np.ndarray | None,
    unit: np.ndarray,
) -> tuple[list[Encoding], np.ndarray]:
    """Each column's encoding, and the (rows, features) of all rows.

    The (training rows, k) ``target`` orders the categories. ``unit`` is as in `Split`.
    """
    encodings = [_fit_encoding(column, is_training, target) for column in columns]
    pairs = zip(encodings, columns, strict=True)
    x = side_by_side(encoding(column.values) for encoding, column in pairs)
    if target is not None:
        fold = pd.factorize(unit[is_training])[0] % FOLDS
        for place, encoding in enumerate(encodings):
            if encoding.order and not encoding.is_ordered:
                codes = x[is_training, place]
                if has_high_cardinality(codes, encoding.n_categories):
                    x[is_training, place] = _cross_fitted(codes, target, fold)
    return encodings, x


def _fit_encoding(
    column: TypedColumn, is_training: np.ndarray, target: np.ndarray | None
) -> Encoding:
    if column.n_categories is None:
        return Encoding()
    if column.is_ordered and target is not None:
        return Encoding(tuple(range(column.n_categories)), is_ordered=True)
    values = column.values[is_training]
    seen = ~np.isnan(values)
    codes = values[seen].astype(int)
    counts = np.bincount(codes, minlength=column.n_categories)
    if target is None:
        order = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
    else:
        # Categories that say the same about the target become neighbours.
        effects = _effects(codes, (target - target.mean(0))[seen], len(counts))
        order = np.argsort(effects @ _main_direction(effects, counts), kind="stable")
    return Encoding(tuple(order[counts[order] > 0].tolist()), target is None, column.is_ordered)


def has_high_cardinality(codes: np.ndarray, categories: int) -> bool:
    """Whether the training rows with these codes are too few for so many categories."""
    rows = int(np.count_nonzero(~np.isnan(codes)))
    return categories > FEW_CATEGORIES and rows < ROWS_PER_CATEGORY * categories


def category_effects(codes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(categories,) what each says about the target, in rising order, from encoded rows."""
    seen = ~np.isnan(codes)
    effects, _ = _rising_effects(codes[seen].astype(int), (target - target.mean(0))[seen])
    return np.sort(effects)  # rounding may have swapped equal ones


def _cross_fitted(codes: np.ndarray, target: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """The training rows' codes, each as it would be had its own fold not shaped the order.

    Otherwise a column of noise with many categories would seem to predict the training rows.
    """
    seen = np.flatnonzero(~np.isnan(codes))
    places = codes[seen].astype(int)
    centred = (target - target.mean(0))[seen]
    scores, direction = _rising_effects(places, centred)
    refitted = codes.copy()
    for number in range(FOLDS):
        own = fold[seen] == number
        from_others = _effects(places[~own], centred[~own], len(scores)) @ direction
        new_codes = np.interp(from_others, scores, np.arange(len(scores)))
        refitted[seen[own]] = new_codes[places[own]]
    return refitted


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
