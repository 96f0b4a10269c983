"""Which rows of a table train, validate and test, under its subjects, folds and official split."""

from typing import Any

import numpy as np
import pandas as pd

from afakit._preprocessing.splitting import (
    TEST,
    TRAIN,
    VALID,
    Fold,
    first_rows,
    split,
    split_fold,
    units,
)

FEWEST_DISTINCT_ROWS = 100


def subject_numbers(subjects: Any, rows: int) -> np.ndarray | None:
    """A row without a subject is a subject of its own."""
    if subjects is None:
        return None
    if np.shape(subjects) != (rows,):
        raise ValueError(f"subjects must hold one value for each of the {rows} rows.")
    numbers = pd.factorize(np.asarray(subjects))[0]
    return np.where(numbers < 0, rows + np.arange(rows), numbers)


def sides(
    x: np.ndarray,
    strata: np.ndarray,
    subjects: np.ndarray | None,
    is_test: np.ndarray | None,
    shares: tuple[float, float],
    seed: int,
    fold: Fold | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The side and the unit of each row."""
    unit = units(x, subjects)
    has_test_rows = shares[1] > 0 or is_test is not None or fold is not None
    if not has_test_rows and unit.max() < FEWEST_DISTINCT_ROWS:
        # So few patterns recur by chance. Keeping equal rows together would hide whole patterns.
        unit = np.arange(len(x)) if subjects is None else subjects
    if fold is None:
        side = split(unit, strata, shares, seed, is_test)
    elif is_test is None:
        side = split_fold(unit, strata, shares, seed, fold)
    else:
        raise ValueError("This data set has an official test set, so it takes no folds.")
    for name, code in {"training": TRAIN, "validation": VALID, "test": TEST}.items():
        if has_test_rows and code not in side:
            raise ValueError(f"Too few distinct rows or subjects: the {name} split is empty.")
    return side, first_rows(unit)


def sides_of_rest(
    side: np.ndarray,
    x: np.ndarray,
    strata: np.ndarray,
    subjects: np.ndarray | None,
    validation_share: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Like `sides`, once some rows are set aside: it divides those that are marked TRAIN."""
    rest = np.flatnonzero(side == TRAIN)
    of_rest = None if subjects is None else subjects[rest]
    side = side.copy()
    side[rest], first_row = sides(
        x[rest], strata[rest], of_rest, None, (validation_share, 0), seed, None
    )
    unit = np.arange(len(side))
    unit[rest] = rest[first_row]
    return side, unit
