"""Checks of a training table that reads cleanly: stray codes, outlying rows, IDs and leaks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from afakit._tables.header import NAMES_AN_ID
from afakit._tables.infer_types import Conventions
from afakit._tables.notes import Note
from afakit._tables.training_table import TrainingTable, first_target

MIN_ROWS, MAX_ROWS = 30, 4000
LEAK = 0.97  # the share of the error that one column alone removes
# What surveys and registries write for "refused", "unknown" or "not asked".
_HIGH_CODES = [9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 8888, 9998, 9999, 99999, 999999]
_HIGH_CODES_WITH_FRACTIONS = [99.9, 99.99, 999.9, 999.99]
CODES = np.array([*_HIGH_CODES, *_HIGH_CODES_WITH_FRACTIONS, -1, -9, -99, -999, -9999])


def check_table(
    table: TrainingTable, y: np.ndarray | None, classifies: bool, conventions: Conventions
) -> list[Note]:
    """All that the user is told of the table: how it was read, and what the checks found."""
    notes = list(table.notes)
    for name, values in table.values.items():
        notes += check_column(str(name), values, conventions)
    notes += _outlying_rows(table.values)
    if not conventions.from_file:  # in Python every note is a warning, and these would be noise
        return notes
    for finding in ids_and_leaks(table.values, first_target(y), classifies):
        notes.append(Note("", f"{finding} Use --drop to leave it out.", is_warning=True))
    return [*_missing_counts(table), *notes]


def check_column(name: str, values: pd.Series, conventions: Conventions) -> Iterator[Note]:
    """Warn of codes such as 999 and of tick boxes, among ``values`` that have been read."""
    if values.dtype != object and (codes := _stray_codes(values.to_numpy())):
        listed = " and ".join(f"{code:g}" for code in codes)
        text = (
            f"Column {name!r} holds {listed}, far from its other values. If that means not "
            f"measured, give it to {conventions.option('--missing')}."
        )
        yield Note(name, text, is_warning=True)
    present = values.dropna()
    if 1 < len(present) < len(values) and (present == present.iloc[0]).all():
        shown = present.iloc[0] if values.dtype == object else f"{present.iloc[0]:g}"
        text = (
            f"Column {name!r} holds only {str(shown)!r} and empty cells. An empty cell means not "
            "measured, so the column teaches nothing. If it means not ticked, fill it with 'no'."
        )
        yield Note(name, text, is_warning=True)


def _stray_codes(values: np.ndarray) -> list[float]:
    """Values such as 999 that recur, and lie far from all the others."""
    values = values[~np.isnan(values)]
    is_code = np.isin(values, CODES)
    rest = values[~is_code]
    if not is_code.any() or len(rest) < 10 or rest.min() == rest.max():
        return []
    codes, counts = np.unique(values[is_code], return_counts=True)
    width = rest.max() - rest.min()
    is_far = (codes >= rest.max() + 0.75 * width) | (codes < rest.min() - width)
    is_only_negative = (codes < 0) & (rest.min() >= 0) & (len(np.unique(rest)) > 3)
    # A single 99 may be a true extreme. A single 999 is not.
    is_telling = (counts > 1) | (np.abs(codes) > 700)
    return [float(code) for code in codes[(is_far | is_only_negative) & is_telling]]


def _outlying_rows(values: pd.DataFrame) -> Iterator[Note]:
    """Rows that lie far out in most columns of numbers at once, as a total does."""
    far = np.zeros(len(values), dtype=int)
    judged = 0
    for _, column in values.items():
        if column.dtype == object or column.count() < 20:
            continue
        low, high = column.quantile([0.1, 0.9])
        if low < high:
            judged += 1
            far += np.abs(column.to_numpy() - (low + high) / 2) > 10 * (high - low)
    rows = values.index[(far >= 2) & (2 * far > judged)]
    if len(rows):
        kind = "line" if values.index.name == "line" else "row"
        text = (
            f"Most numbers on {kind} {', '.join(map(str, rows[:10]))} lie far from all others. "
            "If that is a total or a slip, remove it: it is being trained on."
        )
        yield Note("", text, is_warning=True)


def ids_and_leaks(
    features: pd.DataFrame, target: np.ndarray | None, classifies: bool
) -> Iterator[str]:
    y = None
    if target is not None and len(target) >= MIN_ROWS:
        y = pd.factorize(target)[0] if classifies else target.astype(float)
    sample = np.random.default_rng(0).permutation(len(features))[:MAX_ROWS]
    for name, values in features.items():
        if _looks_like_id(values):
            yield f"{name!r} looks like an ID: nearly every row has its own value."
        elif y is not None and _leaks(values, y, sample, classifies):
            yield f"{name!r} alone gives the target almost perfectly: it may leak the label."


def _looks_like_id(values: pd.Series) -> bool:
    present = values.dropna()
    if len(present) < MIN_ROWS:
        return False
    if present.dtype != object and not NAMES_AN_ID.search(str(values.name)):
        is_dense = present.max() - present.min() < 1.5 * len(present)
        counts_up = is_dense or present.is_monotonic_increasing
        if not counts_up or not present.equals(present.round()):
            return False
    return bool(present.nunique() >= 0.98 * len(present))


def _leaks(values: pd.Series, y: np.ndarray, rows: np.ndarray, classifies: bool) -> bool:
    """Whether a small tree on this column alone is nearly perfect on rows that it has not seen."""
    if values.dtype == object:
        x = pd.factorize(values)[0][rows]
    else:
        x = values.iloc[rows].rank(method="dense").fillna(0).to_numpy()
    x_fit, x_check = np.array_split(x[:, None], 2)
    y_fit, y_check = np.array_split(y[rows], 2)
    tree = DecisionTreeClassifier if classifies else DecisionTreeRegressor
    guess = tree(max_leaf_nodes=64, random_state=0).fit(x_fit, y_fit).predict(x_check)
    if classifies:
        error = (guess != y_check).mean()
        plain_error = 1 - np.bincount(y_check).max() / len(y_check)
    else:
        error = np.square(guess - y_check).mean()
        plain_error = y_check.var()
    return bool(error < (1 - LEAK) * plain_error)


def _missing_counts(table: TrainingTable) -> Iterator[Note]:
    """The cells that teach nothing, in columns that do."""
    for column, (_, values) in zip(table.columns, table.values.items(), strict=True):
        if column.is_unused:
            continue
        is_missing = values.isna().to_numpy()
        if is_missing.any():
            yield Note(column.name, f"{is_missing.sum():,} missing")
        is_rare = np.isnan(column.numbers(values.to_numpy(), warn=False)) & ~is_missing
        if is_rare.any():
            example = str(values.iloc[is_rare.argmax()])[:20]
            yield Note(column.name, f"{is_rare.sum():,} seen once and not learned, as {example!r}")
