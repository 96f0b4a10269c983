"""From a user's table to a schema and a problem with rows: infer the types, then preprocess."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from afakit._estimators.gaps import with_informative_gaps
from afakit._model.guarantee import ROUNDING, Guarantee, fewest_rows
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.encoding import as_matrix
from afakit._preprocessing.names import Names, as_list
from afakit._preprocessing.prepare import PreparedWithUnits, encode_and_scale, prices_of
from afakit._preprocessing.split import (
    TEST,
    TRAIN,
    UNUSED,
    Fold,
    Split,
    split_rows,
    subject_numbers,
)
from afakit._preprocessing.targets import TypedTarget, typed_target
from afakit._tables.checks import check_table
from afakit._tables.frames import as_frame
from afakit._tables.infer_types import Conventions
from afakit._tables.notes import Note, warn_of
from afakit._tables.reading import Reading, read_frame
from afakit._tables.schema import Schema, Target
from afakit._tables.training_table import TrainingTable, read_training_table

CALIBRATION_SHARE = 0.2  # of the rows, as a rule
MAX_CALIBRATION_ROWS = 5000  # unless the promise needs more
LONG_TAIL = 2.0  # a skewness above that of the exponential distribution
NEARLY_SYMMETRIC = 1.0
KNEE_QUANTILE = 0.02  # above zero, or so many zeros would become a tail of their own


def prepare(
    dataset: Dataset,
    task: str,
    shares: tuple[float, float] = (0.2, 0.2),
    seed: int = 0,
    class_weight: Any = None,
    report: Callable[[list[Note]], None] = warn_of,
    fold: Fold | None = None,
    *,
    error_costs: Any = None,
    guarantee: Guarantee | None = None,
    shrink_tails: bool = False,
    informative_gaps: Any = None,
) -> tuple[Schema, PreparedWithUnits]:
    """Read, split, encode and scale a table. ``shares`` are those of the validation and test rows.

    Nothing is learned from test rows. They only have to be readable, so a word in one of them makes
    its column categorical.

    ``report`` gets the notes on how the columns were read, and the warnings. With a
    ``guarantee``, the test rows are those that are set aside to calibrate it. With
    ``shrink_tails``, a numeric target with a long tail is learned on a logarithmic scale.
    """
    frame = as_frame(dataset.X)
    prices = prices_of(dataset, frame.columns)
    target = typed_target(dataset.y, len(frame), task)
    conventions = Conventions.of(frame, dataset.missing, dataset.decimal)
    categorical = set(map(Names(frame.columns, "feature").position, as_list(dataset.categorical)))
    y = target.y
    table = whole = read_training_table(frame, y, categorical, conventions)

    columns = whole.typed_columns()
    x = as_matrix(columns)
    subjects = whole.subjects if dataset.subjects is None else dataset.subjects
    subjects = subject_numbers(subjects, len(frame))
    if guarantee is None:
        split = split_rows(x, target.strata, subjects, dataset.is_test, shares, seed, fold)
    else:
        split = _split_for_guarantee(guarantee, x, target, subjects, shares[0], seed)
    del x

    if (split.part == TEST).any():  # only now is it known which rows may shape the reading
        y = None if y is None else y[split.is_for_fitting]
        # A column of numbers whose one word is in a test row must still be able to read that word.
        categorical |= set(whole.categorical)
        table = read_training_table(frame[split.is_for_fitting], y, categorical, conventions)
        columns = table._replace(values=_all_values(frame, whole, table)).typed_columns()
    report(check_table(table, y, task == "classification", conventions))

    amounts = y if task == "regression" else None
    knees = _knees(target, split) if shrink_tails and amounts is not None else ()
    data, encodings, scaler = encode_and_scale(
        dataset, columns, prices, target, split, class_weight, error_costs, knees
    )
    data = replace(data, problem=with_informative_gaps(data.problem, data.train, informative_gaps))
    pairs = zip(table.columns, encodings, strict=True)
    schema = Schema(
        data.problem,
        tuple(column.encoded_as(encoding.order, encoding.one_hot) for column, encoding in pairs),
        scaler,
        target.classes,
        _plain_target(target.classes, conventions),
        None if amounts is None else _range_of(amounts),
    )
    return schema, data


def _split_for_guarantee(
    guarantee: Guarantee,
    x: np.ndarray,
    target: TypedTarget,
    subjects: np.ndarray | None,
    validation_share: float,
    seed: int,
) -> Split:
    """Set the calibration rows aside as test rows, and split the rest as usual."""
    part = set_aside(guarantee, target.strata, target.classes, subjects, seed)
    rest = np.flatnonzero(part == TRAIN)
    of_rest = None if subjects is None else subjects[rest]
    inner = split_rows(x[rest], target.strata[rest], of_rest, None, (validation_share, 0), seed)
    unit = np.arange(len(part))
    part[rest], unit[rest] = inner.part, rest[inner.unit]
    return Split(part, unit)


def set_aside(
    guarantee: Guarantee,
    strata: np.ndarray,
    classes: np.ndarray | None,
    subjects: np.ndarray | None,
    seed: int,
) -> np.ndarray:
    """(rows,) TEST for a calibration row, UNUSED for its subject's other rows, or TRAIN.

    Calibration rows must be distributed as new cases are. So equal rows may part, since a new
    case may equal a training row too, and each subject counts once.
    """
    rng = np.random.default_rng([seed, 1])  # apart from the draws of the validation split
    counted = "rows" if subjects is None else "subjects"
    if subjects is None:
        subjects = np.arange(len(strata))
    shuffled = rng.permutation(len(strata))
    one_each = rng.permutation(shuffled[np.unique(subjects[shuffled], return_index=True)[1]])
    share = _calibration_share(guarantee, strata[one_each], classes, counted)

    # A recall needs enough rows of its class, so then each class gives the same share.
    pools = [one_each]
    if guarantee.min_recall:
        pools = [one_each[strata[one_each] == stratum] for stratum in np.unique(strata)]
    chosen = np.concatenate([pool[: _count(share, len(pool))] for pool in pools])
    part = np.where(np.isin(subjects, subjects[chosen]), UNUSED, TRAIN)
    part[chosen] = TEST
    return part


def _calibration_share(
    guarantee: Guarantee, strata: np.ndarray, classes: np.ndarray | None, counted: str
) -> float:
    """The share that calibrates: the usual one, or up to half if the promise needs that."""
    shares = [min(CALIBRATION_SHARE, MAX_CALIBRATION_ROWS / len(strata))]
    if guarantee.coverage is not None:
        shares.append(_needed_share("coverage", guarantee.coverage, len(strata), counted))
    recalls = guarantee.recall_by_number(classes)
    for label, (number, level) in zip(guarantee.min_recall, recalls.items(), strict=True):
        of_class = f"{counted} of the class {label!r}"
        shares.append(_needed_share("min_recall", level, (strata == number).sum(), of_class))
    return max(shares)


def _count(share: float, rows: int) -> int:
    """Rounded up, but one row is always left to learn from."""
    return min(math.ceil(share * rows - ROUNDING), max(rows - 1, 0))


def _needed_share(setting: str, level: float, available: int, counted: str) -> float:
    needed = fewest_rows(level)
    if available < 2 * needed:
        raise ValueError(
            f"A {setting} of {level:g} needs at least {2 * needed:,} {counted}: {needed:,} to "
            f"calibrate on, and as many to learn from. There are {available:,}. Add more, or "
            "promise less."
        )
    return float(needed / available)


def _all_values(frame: pd.DataFrame, whole: TrainingTable, table: TrainingTable) -> pd.DataFrame:
    """Every row, as ``table`` reads it. Mostly the test rows had changed nothing but ranges."""

    def styles(of: TrainingTable) -> list[Reading]:
        return [replace(column.reading, low=None, high=None) for column in of.columns]

    if styles(table) == styles(whole):
        return whole.values
    return read_frame([column.reading for column in table.columns], frame, warn=False)


def _plain_target(classes: np.ndarray | None, conventions: Conventions) -> Target:
    if classes is None or classes.dtype.kind in "iuf":
        return Target(Reading("number", conventions.missing_in_numbers, conventions.decimal))
    return Target(Reading("category", conventions.missing_in_text))


def _range_of(y: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
    by_target = y.reshape(len(y), -1).astype(float)
    return tuple(by_target.min(0).tolist()), tuple(by_target.max(0).tolist())


def _knees(target: TypedTarget, split: Split) -> tuple[float, ...]:
    """A knee for each numeric target, or none at all if no target has a long tail."""
    amounts = target.as_columns(split.part == TRAIN)
    assert amounts is not None
    knees = tuple(map(_knee, amounts.T))
    return knees if any(knees) else ()


def _knee(amounts: np.ndarray) -> float:
    """Where the logarithm sets in, or 0 for none.

    On their own scale, the few largest amounts would make every error on the rest look like none.
    """
    knee = float(np.quantile(amounts, KNEE_QUANTILE))
    if knee <= 0 or _skewness(amounts) <= LONG_TAIL:
        return 0.0
    return knee if abs(_skewness(np.arcsinh(amounts / knee))) < NEARLY_SYMMETRIC else 0.0


def _skewness(values: np.ndarray) -> float:
    spread = values.std()
    return float((((values - values.mean()) / spread) ** 3).mean()) if spread else 0.0
