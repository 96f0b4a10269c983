"""The one way from a data set to a problem with rows: split, then learn from the training side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from afakit._core.problem import Problem, Rows, SharedCost
from afakit._core.settings import unknown_name
from afakit._core.tasks import TASKS, Classification, Reconstruction, Task
from afakit._preprocessing.category_scales import with_categories_spaced
from afakit._preprocessing.columns import Column, encode
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.frames import as_frame
from afakit._preprocessing.layout import Layout, Target
from afakit._preprocessing.names import MOST_CLASSES, Names, as_list
from afakit._preprocessing.natural_scales import with_natural_scales
from afakit._preprocessing.notes import Note, warn_of
from afakit._preprocessing.prices import PriceList, price_list
from afakit._preprocessing.promises import Promise, class_number
from afakit._preprocessing.reading import Reading, read_frame
from afakit._preprocessing.scaling import Scaler, normal_scores, shared_range, unit_range
from afakit._preprocessing.settling import Conventions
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
from afakit._preprocessing.targets import regression_for
from afakit._preprocessing.training_table import TrainingTable, look_over, read_training_table

FEWEST_DISTINCT_ROWS = 100


@dataclass(frozen=True)
class Prepared:
    """A data set that is split and scaled.

    Attributes
    ----------
    problem : Problem
    train, valid, test : Rows

    Examples
    --------
    >>> from afakit import datasets, evaluation
    >>> data = evaluation.prepare(datasets.load("breast_cancer"))
    >>> len(data.train) + len(data.valid) + len(data.test)
    569
    """

    problem: Problem
    train: Rows
    valid: Rows
    test: Rows


@dataclass(frozen=True)
class PreparedWithUnits(Prepared):
    """Equal rows, and one subject's rows, share a unit. Intervals must resample whole units."""

    valid_units: np.ndarray = field(repr=False)
    test_units: np.ndarray = field(repr=False)
    train_units: np.ndarray = field(repr=False, default_factory=lambda: np.zeros(0, int))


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
    promise: Promise | None = None,
    shrink_tails: bool = False,
) -> tuple[Layout, PreparedWithUnits]:
    """``shares`` are those of the validation and the test rows.

    Nothing is learned from test rows. They only have to be readable, so a word in one of them makes
    its column categorical.

    ``report`` is told what was done with the columns, and what is doubtful about them. With a
    ``promise``, the test rows are those that are set aside to calibrate it. With ``shrink_tails``,
    a numeric target with a long tail is learned on a logarithmic scale.
    """
    if task not in TASKS:
        raise unknown_name("task", str(task), TASKS)
    frame = as_frame(dataset.X)
    names = Names(frame.columns, "feature")
    prices = price_list(
        names.names, dataset.costs, dataset.feature_groups, dataset.shared_costs, dataset.requires
    )
    y = _checked_target(dataset.y, len(frame), task)
    classes = None
    strata: np.ndarray = np.zeros(len(frame))
    if y is not None and task == "classification":
        classes = _classes(y)
        y = strata = classes.searchsorted(y)

    conventions = Conventions.of(frame, dataset.missing, dataset.decimal)
    categorical = {names.position(name) for name in as_list(dataset.categorical)}
    table = read_training_table(frame, _first_target(y), categorical, conventions)
    subjects = table.subjects if dataset.subjects is None else dataset.subjects
    # Equal rows are found by provisional codes. The final ones are learned after the split.
    provisional = encode(table.columns, table.values, warn=False)
    subjects = _subject_numbers(subjects, len(frame))
    if promise is None:
        side, unit = _sides(provisional, strata, subjects, dataset.is_test, shares, seed, fold)
    else:
        side = promise.set_aside(strata, classes, subjects, seed)
        side, unit = _sides_of_rest(side, provisional, strata, subjects, shares[0], seed)
    del provisional
    is_training = side == TRAIN

    values = table.values
    known_y = y
    if (side == TEST).any():  # only now is it known which rows may shape the reading
        rest = np.isin(side, (TRAIN, VALID))
        known_y = None if y is None else y[rest]
        whole = table
        # A column of numbers whose one word is in a test row must still be able to read that word.
        categorical |= _category_places(whole)
        table = read_training_table(frame[rest], _first_target(known_y), categorical, conventions)
        values = _all_values(frame, whole, table.columns)
    report(look_over(table, _first_target(known_y), classes is not None, conventions))
    training_target = _as_columns(y, classes, is_training)
    columns = _learned(table.columns, values, is_training, training_target)
    x = encode(columns, values, warn=False)
    if training_target is not None:
        _cross_fit(columns, x, is_training, training_target, unit)
    target, y = _task_and_target(
        x, y, classes, is_training, class_weight, error_costs, shrink_tails
    )
    scaler = _scaler(x, y, side, target, dataset.image_shape)
    if training_target is not None and dataset.image_shape is None:
        scaler = with_categories_spaced(scaler, columns, x[is_training], training_target)

    problem = _problem(dataset, target, columns, prices)
    scaled = torch.as_tensor(scaler(x))
    rows = Rows(scaled, scaled if y is None else torch.as_tensor(y))
    # With a handful of rows there may be none to spare, and training rows must stand in.
    is_validation = side == VALID if (side == VALID).any() else is_training
    train, valid, test = (
        rows[torch.as_tensor(mask)] for mask in (is_training, is_validation, side == TEST)
    )
    layout = Layout(
        problem,
        tuple(columns),
        scaler,
        classes,
        _plain_target(classes, conventions),
        target_range=None if known_y is None or classes is not None else _range_of(known_y),
    )
    return layout, PreparedWithUnits(
        problem, train, valid, test, unit[is_validation], unit[side == TEST], unit[is_training]
    )


def _category_places(table: TrainingTable) -> set[int]:
    kinds = (column.reading.kind for column in table.columns)
    return {place for place, kind in enumerate(kinds) if kind == "category"}


def _all_values(frame: pd.DataFrame, whole: TrainingTable, columns: list[Column]) -> pd.DataFrame:
    """Every row, as ``columns`` read it. Mostly the test rows had changed nothing but ranges."""

    def styles(of: list[Column]) -> list[Reading]:
        return [replace(column.reading, low=None, high=None) for column in of]

    if styles(columns) == styles(whole.columns):
        return whole.values
    return read_frame([column.reading for column in columns], frame, warn=False)


def _plain_target(classes: np.ndarray | None, conventions: Conventions) -> Target:
    if classes is None or classes.dtype.kind in "iuf":
        return Target(Reading("number", conventions.missing_in_numbers, conventions.decimal))
    return Target(Reading("category", conventions.missing_in_text))


def _first_target(y: np.ndarray | None) -> np.ndarray | None:
    """The search for suspect columns looks at one."""
    return y if y is None or y.ndim == 1 else y[:, 0]


def _range_of(y: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
    by_target = y.reshape(len(y), -1).astype(float)
    return tuple(by_target.min(0).tolist()), tuple(by_target.max(0).tolist())


def _checked_target(y: Any, rows: int, task: str) -> np.ndarray | None:
    if task == "reconstruction":
        return None
    if y is None:
        raise ValueError(f"{task.capitalize()} needs a target column.")
    y = np.asarray(y)
    has_several_targets = task == "regression" and y.ndim == 2 and y.shape[1] > 1
    expected_shape = (rows, y.shape[1]) if has_several_targets else (rows,)
    if y.shape != expected_shape or pd.isna(y).any():
        raise ValueError(f"y must hold one value, not NaN, for each of the {rows} rows.")
    if task == "regression" and y.dtype.kind not in "biuf":
        raise ValueError(f"Regression needs numbers, and the target holds {str(y.flat[0])!r}.")
    return y


def _classes(y: np.ndarray) -> np.ndarray:
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(
            f"The target has only one class, {str(classes[0])!r}: there is nothing to learn."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"The target has {len(classes):,} classes, and the limit is {MOST_CLASSES}."
        )
    return classes


def _subject_numbers(subjects: Any, rows: int) -> np.ndarray | None:
    """A row without a subject is a subject of its own."""
    if subjects is None:
        return None
    if np.shape(subjects) != (rows,):
        raise ValueError(f"subjects must hold one value for each of the {rows} rows.")
    numbers = pd.factorize(np.asarray(subjects))[0]
    return np.where(numbers < 0, rows + np.arange(rows), numbers)


def _sides(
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


def _sides_of_rest(
    side: np.ndarray,
    x: np.ndarray,
    strata: np.ndarray,
    subjects: np.ndarray | None,
    validation_share: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Like `_sides`, once some rows are set aside: it divides those that are marked TRAIN."""
    rest = np.flatnonzero(side == TRAIN)
    of_rest = None if subjects is None else subjects[rest]
    side = side.copy()
    side[rest], first_row = _sides(
        x[rest], strata[rest], of_rest, None, (validation_share, 0), seed, None
    )
    unit = np.arange(len(side))
    unit[rest] = rest[first_row]
    return side, unit


def _as_columns(
    y: np.ndarray | None, classes: np.ndarray | None, chosen: np.ndarray
) -> np.ndarray | None:
    """(rows, k) the targets of the chosen rows, or an indicator for each class."""
    if y is None:
        return None
    if classes is None:
        return y.reshape(len(y), -1)[chosen].astype(float)
    return np.eye(len(classes), dtype=np.float32)[y[chosen]]


def _learned(
    columns: list[Column], values: pd.DataFrame, is_training: np.ndarray, target: np.ndarray | None
) -> list[Column]:
    """Categories are ordered by what they say about the target. Without one they are one-hot."""
    return [
        column.learned(values.iloc[:, place].to_numpy()[is_training], target)
        for place, column in enumerate(columns)
    ]


def _cross_fit(
    columns: list[Column],
    x: np.ndarray,
    is_training: np.ndarray,
    target: np.ndarray,
    unit: np.ndarray,
) -> None:
    """In ``x``, no training row's category keeps a code that the row's own target has shaped."""
    unit_numbers = pd.factorize(unit[is_training])[0]
    for place, column in enumerate(columns):
        if column.levels:
            x[is_training, place] = column.cross_fitted(x[is_training, place], target, unit_numbers)


def _task_and_target(
    x: np.ndarray,
    y: np.ndarray | None,
    classes: np.ndarray | None,
    is_training: np.ndarray,
    class_weight: Any,
    error_costs: Any,
    shrink_tails: bool,
) -> tuple[Task, np.ndarray | None]:
    for setting, value in {"class_weight": class_weight, "error_costs": error_costs}.items():
        if value is not None and classes is None:
            raise ValueError(f"{setting} is only for a classifier.")
    if class_weight is not None and error_costs is not None:
        raise ValueError("error_costs and class_weight both weight the classes. Give only one.")
    if y is None:
        return Reconstruction(x.shape[1]), None
    if classes is None:
        regression = regression_for(y[is_training], shrink_tails)
        return regression, regression.standardised(y).astype(np.float32)
    names = tuple(map(str, classes))
    if error_costs is None:
        return Classification(names, _class_weights(class_weight, classes, y[is_training])), y
    costs = _by_class("error_costs", error_costs, classes, "a positive cost by class")
    # The mean weight is 1, so that only the ratios of the costs matter.
    weights = np.array(costs) / np.array(costs)[y[is_training]].mean()
    return Classification(names, tuple(weights.tolist()), costs), y


def _class_weights(
    class_weight: Any, classes: np.ndarray, y: np.ndarray
) -> tuple[float, ...] | None:
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        counts = np.bincount(y, minlength=len(classes)).clip(1)
        return tuple((counts.sum() / len(counts) / counts).tolist())
    expected = "None, 'balanced', or a positive weight by class"
    return _by_class("class_weight", class_weight, classes, expected)


def _by_class(setting: str, given: Any, classes: np.ndarray, expected: str) -> tuple[float, ...]:
    """A positive number for each class. One that is not named gets 1."""
    if not isinstance(given, Mapping) or not all(map(_is_weight, given.values())):
        raise ValueError(f"{setting} must be {expected}, not {given!r}.")
    values = [1.0] * len(classes)
    for label, value in given.items():
        values[class_number(setting, label, classes)] = float(value)
    return tuple(values)


def _is_weight(value: Any) -> bool:
    return pd.api.types.is_number(value) and 0 < value < np.inf


def _scaler(
    x: np.ndarray, y: np.ndarray | None, side: np.ndarray, task: Task, image_shape: Any
) -> Scaler:
    training = x[side == TRAIN]
    if image_shape is not None:
        return shared_range(training)
    if y is None:
        return unit_range(training)
    scores = normal_scores(training)
    if isinstance(task, Classification):
        return scores
    return with_natural_scales(scores, training, y[side == TRAIN], x[side == VALID])


def _without_ignored(prices: PriceList, columns: list[Column]) -> tuple[float, ...]:
    """A group whose columns are all ignored gets price 0, so that no policy ever asks for it."""
    pairs = zip(prices.group_of, columns, strict=True)
    in_use = {group for group, column in pairs if column.reading.kind != "ignored"}
    return tuple(price if group in in_use else 0.0 for group, price in enumerate(prices.prices))


def _problem(dataset: Dataset, task: Task, columns: list[Column], prices: PriceList) -> Problem:
    image_shape = dataset.image_shape
    if image_shape is not None:
        if np.shape(image_shape) != (2,):
            raise ValueError(f"image_shape must be (height, width), not {image_shape!r}.")
        image_shape = tuple(map(int, image_shape))
    max_rounds = dataset.max_rounds
    # A one-hot column is several features.
    owners = [place for place, column in enumerate(columns) for _ in range(column.width)]
    return Problem(
        task=task,
        feature_names=tuple(columns[place].name for place in owners),
        group_of=tuple(prices.group_of[place] for place in owners),
        prices=_without_ignored(prices, columns),
        time_order=bool(dataset.time_order),
        image_shape=image_shape,
        shared_costs=tuple(SharedCost(*shared) for shared in prices.shared_costs),
        requires=prices.requires,
        max_rounds=max_rounds.item() if isinstance(max_rounds, np.generic) else max_rounds,
        n_categories=tuple(len(columns[place].levels or ()) for place in owners),
    )
