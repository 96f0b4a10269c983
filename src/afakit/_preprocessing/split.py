"""Which rows of a table train, validate and test, under its subjects, folds and official split."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

TRAIN, VALID, TEST, UNUSED = range(4)
MIN_DISTINCT_ROWS = 100


class Fold(NamedTuple):
    """One part of a cross-validation."""

    number: int  # from 0
    out_of: int


class Split(NamedTuple):
    part: np.ndarray  # (rows,) TRAIN, VALID, TEST or UNUSED
    # (rows,) the first of the rows that stay together, which no split or encoding changes.
    unit: np.ndarray

    @property
    def is_for_fitting(self) -> np.ndarray:
        return np.isin(self.part, (TRAIN, VALID))


def split_rows(
    x: np.ndarray,
    strata: np.ndarray,
    subjects: np.ndarray | None,
    is_test: np.ndarray | None,
    shares: tuple[float, float],
    seed: int,
    fold: Fold | None = None,
) -> Split:
    """Split a table so that equal rows, and one subject's rows, stay together."""
    has_test_rows = shares[1] > 0 or is_test is not None or fold is not None
    unit = units(x, subjects) if has_test_rows else units_for_fitting(x, subjects)
    if fold is None:
        part = split(unit, strata, shares, seed, is_test)
    elif is_test is None:
        part = split_fold(unit, strata, shares, seed, fold)
    else:
        raise ValueError("This data set has an official test set, so it takes no folds.")
    for name, code in {"training": TRAIN, "validation": VALID, "test": TEST}.items():
        if has_test_rows and code not in part:
            raise ValueError(f"Too few distinct rows or subjects: the {name} split is empty.")
    _, first_row, unit = np.unique(unit, return_index=True, return_inverse=True)
    return Split(part, first_row[unit])


def subject_numbers(subjects: Any, rows: int) -> np.ndarray | None:
    """(rows,) a number for each subject. A row without one is a subject of its own."""
    if subjects is None:
        return None
    if np.shape(subjects) != (rows,):
        raise ValueError(f"subjects must hold one value for each of the {rows} rows.")
    numbers = pd.factorize(np.asarray(subjects))[0]
    return np.where(numbers < 0, rows + np.arange(rows), numbers)


def units(x: np.ndarray, subjects: np.ndarray | None = None) -> np.ndarray:
    """(rows,) a number shared by all the rows that are equal or have the same subject."""
    # Adding zero turns -0.0 into 0.0, and every NaN gets the same bytes.
    canonical = np.ascontiguousarray(np.where(np.isnan(x), np.inf, x + 0.0))
    as_bytes = canonical.view(np.dtype((np.void, canonical.itemsize * x.shape[1])))[:, 0]
    equal = np.unique(as_bytes, return_inverse=True)[1]
    if subjects is None:
        return equal
    subject = np.unique(subjects, return_inverse=True)[1] + len(x)
    links = coo_array((np.ones(len(x)), (equal, subject)), shape=(2 * len(x), 2 * len(x)))
    _, component = connected_components(links, directed=False)
    return np.unique(component[equal], return_inverse=True)[1]


def units_for_fitting(x: np.ndarray, subjects: np.ndarray | None) -> np.ndarray:
    """Like `units`, but equal rows may part in a table with few distinct ones.

    So few patterns recur by chance, and keeping equal rows together would hide whole patterns.
    """
    unit = units(x, subjects)
    if unit.max() >= MIN_DISTINCT_ROWS:
        return unit
    return np.arange(len(x)) if subjects is None else subjects


def split(
    unit: np.ndarray,
    strata: np.ndarray,
    shares: tuple[float, float],
    seed: int,
    is_test: np.ndarray | None = None,
) -> np.ndarray:
    """(rows,) TRAIN, VALID or TEST, with the validation and test ``shares`` of every stratum.

    An official test set is kept whole. Training rows that belong with one of its rows are UNUSED.
    """
    if is_test is not None:
        part = np.where(is_test, TEST, UNUSED)
        rest = ~np.isin(unit, unit[is_test])
        part[rest] = split(unit[rest], strata[rest], (shares[0], 0), seed)
        return part
    rng = np.random.default_rng(seed)
    _, first_row, unit = np.unique(unit, return_index=True, return_inverse=True)
    stratum = strata[first_row]
    position = np.empty(len(first_row))  # from 0 to 1, evenly spread within each stratum
    for value in np.unique(stratum):
        members = rng.permutation(np.flatnonzero(stratum == value))
        position[members] = (np.arange(len(members)) + rng.random()) / len(members)
        position[members[-1]] = 1  # every stratum is trained on
    return np.select([position < shares[1], position < sum(shares)], [TEST, VALID], TRAIN)[unit]


def split_fold(
    unit: np.ndarray, strata: np.ndarray, shares: tuple[float, float], seed: int, fold: Fold
) -> np.ndarray:
    """Like `split`, but over the folds of one seed every row is a test row exactly once.

    The other rows are divided into training and validation rows in the ratio that ``shares`` gives.
    """
    rng = np.random.default_rng(seed)
    _, first_row, unit = np.unique(unit, return_index=True, return_inverse=True)
    shuffled = rng.permutation(len(first_row))
    by_stratum = shuffled[strata[first_row][shuffled].argsort(kind="stable")]
    fold_of = np.empty(len(first_row), int)
    fold_of[by_stratum] = np.arange(len(first_row)) % fold.out_of  # dealt like cards

    validation_share = shares[0] / (1 - shares[1])
    seed_of_fold = int(rng.integers(2**32, size=fold.out_of)[fold.number])
    is_test = fold_of[unit] == fold.number
    return split(unit, strata, (validation_share, 0), seed_of_fold, is_test)
