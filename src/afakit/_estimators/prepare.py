"""From a user's table to a schema and a problem with rows: infer the types, then preprocess."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from afakit._estimators.gaps import with_informative_gaps
from afakit._model.guarantee import ROUNDING, Guarantee, fewest_rows
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.encoding import as_matrix
from afakit._preprocessing.names import Names, as_list, plain
from afakit._preprocessing.prepare import Prepared, encode_and_scale, prices_of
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
from afakit._tables.checks import check_classes, check_column, check_table, find_slips
from afakit._tables.columns import keys_of
from afakit._tables.frames import as_frame
from afakit._tables.infer_types import Conventions, infer_types
from afakit._tables.notes import Note, lines_of, warn_of
from afakit._tables.reading import Reading, read_frame
from afakit._tables.schema import Schema, Target
from afakit._tables.training_table import TrainingTable, read_training_table

CALIBRATION_SHARE = 0.2  # of the rows, as a rule
MAX_CALIBRATION_ROWS = 5000  # unless the guarantee needs more
LONG_TAIL = 2.0  # a skewness above that of the exponential distribution
NEARLY_SYMMETRIC = 1.0
KNEE_QUANTILE = 0.02  # above zero, or so many zeros would become a tail of their own
ORDERING_ROWS = 2000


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
    feature_info: Any = None,
    target_names: Sequence[str] = (),
    any_order: bool = False,
) -> tuple[Schema, Prepared]:
    """Read, split, encode and scale a table. ``shares`` are those of the validation and test rows.

    Nothing is learned from test rows. They only have to be readable, so a word in one of them makes
    its column categorical.

    ``report`` gets the notes on how the columns were read, and the warnings. With a
    ``guarantee``, the test rows are those that are set aside to calibrate it. With
    ``shrink_tails``, a numeric target with a long tail is learned on a logarithmic scale. With
    ``any_order``, the features take an order that does not depend on that of the columns.
    """
    frame = as_frame(dataset.X)
    prices = prices_of(dataset, frame.columns)
    conventions = Conventions.of(frame, dataset.missing, dataset.decimal, feature_info)
    categorical = set(map(Names(frame.columns, "feature").position, as_list(dataset.categorical)))
    target, notes = _read_target(dataset.y, frame.index, task, target_names, conventions)
    is_image = dataset.image_shape is not None
    any_order &= not (is_image or dataset.time_order)
    y = target.y
    subject_numbers(dataset.subjects, len(frame))  # refuses the wrong number of them
    whole = read_training_table(frame, y, categorical, conventions, dataset.subjects, is_image)

    columns = whole.typed_columns()
    x = as_matrix(columns)
    subjects = subject_numbers(whole.subjects, len(frame))
    if guarantee is None:
        x = in_neutral_order(x) if any_order else x
        split = split_rows(x, target.strata, subjects, dataset.is_test, shares, seed, fold)
    else:
        split = _split_for_guarantee(guarantee, x, target, subjects, shares[0], seed)
    del x

    table, rows = whole, np.ones(len(frame), dtype=bool)
    if (split.part == TEST).any():  # only now is it known which rows may shape the reading
        rows = split.is_for_fitting
        # A column of numbers whose one word is in a test row must still be able to read that word.
        categorical |= set(whole.categorical)
        frame = whole.without_identifiers(frame)
        y, owners = (None if each is None else each[rows] for each in (y, subjects))
        table = read_training_table(
            frame[rows], y, categorical, conventions, owners, all_features=True
        )
        table = table.skipping_text_like(whole)
        columns = _with_other_rows(table, frame, rows).typed_columns()
    notes += whole.doubts
    notes += check_table(table, y, task == "classification", conventions)

    amounts = y if task == "regression" else None
    if amounts is not None:
        is_slip, about_slips = find_slips(amounts, table.values)
        notes += about_slips
        split.part[np.flatnonzero(rows)[is_slip]] = UNUSED
        amounts = amounts[~is_slip]
    report(notes)

    order = list(range(len(columns)))
    if any_order:
        order = _neutral_order([column.values[rows] for column in columns], frame.columns)
        costs = {
            c.name: prices.prices[group] for c, group in zip(columns, prices.group_of, strict=True)
        }
        columns = [columns[place] for place in order]
        prices = prices_of(replace(dataset, costs=costs), [column.name for column in columns])
    knees = _knees(target, split) if shrink_tails and amounts is not None else ()
    data, encodings, scaler = encode_and_scale(
        dataset, columns, prices, target, split, class_weight, error_costs, knees
    )
    data = replace(data, problem=with_informative_gaps(data.problem, data.train, informative_gaps))
    pairs = zip(table.columns, [encodings[place] for place in np.argsort(order)], strict=True)
    schema = Schema(
        data.problem,
        tuple(column.encoded_as(encoding.order, encoding.one_hot) for column, encoding in pairs),
        scaler,
        target.classes,
        _plain_target(target.classes, conventions),
        None if amounts is None else _range_of(amounts),
        _name_of(whole.subjects),
    )
    return schema, data


def _with_other_rows(table: TrainingTable, frame: pd.DataFrame, rows: np.ndarray) -> TrainingTable:
    """The ``table`` of some ``rows`` of a frame, with the others read as new cases would be."""
    others = read_frame([column.reading for column in table.columns], frame[~rows], warn=False)
    both = pd.concat([table.values, others.set_axis(table.values.columns, axis=1)])
    return table._replace(values=both.iloc[np.argsort(~rows, kind="stable").argsort()])


def _name_of(subjects: Any) -> str | None:
    name = getattr(subjects, "name", None)
    return None if name is None else str(name)


def _neutral_order(columns: Sequence[np.ndarray], names: Sequence[Any]) -> list[int]:
    """The columns' places, in an order that only the ranks of their values decide.

    Splits, random draws and ties all follow the order of the features, and so would the policy.
    """
    keys = [
        (values[:ORDERING_ROWS].argsort(kind="stable").tolist(), plain(name))
        for values, name in zip(columns, names, strict=True)
    ]
    return sorted(range(len(keys)), key=keys.__getitem__)


def in_neutral_order(x: np.ndarray) -> np.ndarray:
    """The (rows, columns) values, so that a split of them is the same for any order of columns."""
    return x[:, _neutral_order(list(x.T), list(map(str, np.nansum(x, axis=0))))]


def _read_target(
    y: Any, index: pd.Index, task: str, names: Sequence[str], conventions: Conventions
) -> tuple[TypedTarget, list[Note]]:
    """The target, and what its checks found. A file's labels have one spelling each already."""
    target = typed_target(y, len(index), task)
    if target.y is None:
        return target, []
    table = pd.DataFrame(np.asarray(y), index)
    table.columns = list(names) or [f"y{place or ''}" for place in range(table.shape[1])]
    if target.classes is None:
        checked = (check_column(column, conventions) for _, column in table.astype(float).items())
        return target, [note for notes in checked for note in notes]
    labels, notes = table.iloc[:, 0], []
    if isinstance(target.classes[0], str) and not conventions.from_file:
        (reading,), read, _ = infer_types(table, [0], Conventions(missing=()))
        if (is_blank := read.iloc[:, 0].isna()).any():
            where = lines_of(index[is_blank])
            raise ValueError(f"y is blank on {where}. Leave out the rows that have no target.")
        keys = keys_of(labels, reading.match_case).to_numpy()
        usual = labels.groupby(keys).transform(lambda same: same.value_counts().idxmax())
        if (is_slip := usual != labels).any():
            first = f"{labels[is_slip].iloc[0]!r} as {usual[is_slip].iloc[0]!r}"
            notes.append(Note(labels.name, f"read {first}, on {lines_of(index[is_slip][:1])}"))
            labels = usual
            target = typed_target(usual.to_numpy(target.classes.dtype), len(index), task)
    if labels.dtype.kind in "iuf":
        notes += check_column(labels.astype(float), conventions)
    return target, [*notes, *check_classes(labels)]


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
    x = in_neutral_order(x[rest])
    inner = split_rows(x, target.strata[rest], of_rest, None, (validation_share, 0), seed)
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
    """The share that calibrates: the usual one, or up to half if the guarantee needs that."""
    shares = [min(CALIBRATION_SHARE, MAX_CALIBRATION_ROWS / len(strata))]
    for setting in ("coverage", "min_agreement"):
        if (level := getattr(guarantee, setting)) is not None:
            shares.append(_needed_share(setting, level, len(strata), counted))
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
            "ask for less."
        )
    return float(needed / available)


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
