"""Columns that read cleanly, and may still not mean what they seem to."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from afakit._tables.infer_types import Conventions
from afakit._tables.notes import Note

MIN_ROWS, MAX_ROWS = 30, 4000
LEAK = 0.97  # the share of the error that one column alone removes


def looks_like_id(values: pd.Series) -> bool:
    present = values.dropna()
    if len(present) < MIN_ROWS:
        return False
    if present.dtype != object and not NAMES_AN_ID.search(str(values.name)):
        is_dense = present.max() - present.min() < 1.5 * len(present)
        counts_up = is_dense or present.is_monotonic_increasing
        if not counts_up or not present.equals(present.round()):
            return False
    return bool(present.nunique() >= 0.98 * len(present))


def leaks(values: pd.Series, y: np.ndarray, rows: np.ndarray, classifies: bool) -> bool:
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


def suspects(features: pd.DataFrame, target: np.ndarray | None, classifies: bool) -> Iterator[str]:
    y = None
    if target is not None and len(target) >= MIN_ROWS:
        y = pd.factorize(target)[0] if classifies else target.astype(float)
    sample = np.random.default_rng(0).permutation(len(features))[:MAX_ROWS]
    for name, values in features.items():
        if looks_like_id(values):
            yield f"{name!r} looks like an ID: nearly every row has its own value."
        elif y is not None and leaks(values, y, sample, classifies):
            yield f"{name!r} alone gives the target almost perfectly: it may leak the label."


# What surveys and registries write for "refused", "unknown" or "not asked".
_HIGH_CODES = [9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 8888, 9998, 9999, 99999, 999999]
_HIGH_CODES_WITH_FRACTIONS = [99.9, 99.99, 999.9, 999.99]
CODES = np.array([*_HIGH_CODES, *_HIGH_CODES_WITH_FRACTIONS, -1, -9, -99, -999, -9999])

_PERSON = r"patient|subject|person|participant|respondent|customer|user|pat|mrn"
_NAMES_A_PERSON = re.compile(rf"(?i)({_PERSON})([\W_]*(id|no|nr|num|number|code))?")
NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[Dd]$")
MIN_SUBJECTS = 20


def stray_codes(values: np.ndarray) -> list[float]:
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


def doubts_about(name: str, values: pd.Series, conventions: Conventions) -> Iterator[Note]:
    """``values`` have been read."""
    if values.dtype != object and (codes := stray_codes(values.to_numpy())):
        listed = " and ".join(f"{code:g}" for code in codes)
        text = (
            f"Column {name!r} holds {listed}, far from its other values. If that means not "
            f"measured, give it to {conventions.option('--missing')}."
        )
        yield Note(name, text, is_doubt=True)
    present = values.dropna()
    if 1 < len(present) < len(values) and (present == present.iloc[0]).all():
        shown = present.iloc[0] if values.dtype == object else f"{present.iloc[0]:g}"
        text = (
            f"Column {name!r} holds only {str(shown)!r} and empty cells. An empty cell means not "
            "measured, so the column teaches nothing. If it means not ticked, fill it with 'no'."
        )
        yield Note(name, text, is_doubt=True)


def names_the_subject(place: int, values: pd.DataFrame, y: np.ndarray | None) -> bool:
    """Whether a column seems to say whose visit each row is.

    Its name must say so. A mere ID, such as a ward's, must also fix the target or a measurement.
    """
    name = str(values.columns[place]).strip()
    is_person = _NAMES_A_PERSON.fullmatch(name)
    if not is_person and not NAMES_AN_ID.search(name):
        return False
    ids = values.iloc[:, place]
    is_whole = ids.dtype == object or (ids.dropna() % 1 == 0).all()
    if not is_whole or not MIN_SUBJECTS <= ids.nunique() <= 0.8 * ids.count():
        return False
    if is_person:
        return True
    others = [values.iloc[:, other] for other in range(values.shape[1]) if other != place]
    measurements = [column for column in others if column.nunique() >= ids.nunique() / 2]
    fixed = measurements if y is None else [*measurements, pd.Series(y, index=ids.index)]
    return any(column.groupby(ids.to_numpy()).nunique().max() == 1 for column in fixed)


def outlying_rows(values: pd.DataFrame) -> Iterator[Note]:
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
        yield Note("", text, is_doubt=True)
