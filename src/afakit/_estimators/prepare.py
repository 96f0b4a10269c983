"""The one way from a data set to a problem with rows: split, then learn from the training side."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from afakit._core.problem import Problem, Rows, SharedCost
from afakit._core.settings import unknown_name
from afakit._core.tasks import TASKS, Classification, Task
from afakit._model.guarantee import Guarantee
from afakit._preprocessing.columns import Column, encode
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.scaling import (
    Scaler,
    normal_scores,
    shared_range,
    unit_range,
    with_categories_spaced,
    with_natural_scales,
)
from afakit._preprocessing.split import (
    TEST,
    TRAIN,
    VALID,
    Fold,
    sides,
    sides_of_rest,
    subject_numbers,
)
from afakit._preprocessing.targets import checked_target, classes_of, task_and_target
from afakit._tables.frames import as_frame
from afakit._tables.infer_types import Conventions
from afakit._tables.names import Names, as_list
from afakit._tables.notes import Note, warn_of
from afakit._tables.prices import PriceList, price_list
from afakit._tables.reading import Reading, read_frame
from afakit._tables.schema import Schema, Target
from afakit._tables.training_table import TrainingTable, look_over, read_training_table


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
    guarantee: Guarantee | None = None,
    shrink_tails: bool = False,
) -> tuple[Schema, PreparedWithUnits]:
    """``shares`` are those of the validation and the test rows.

    Nothing is learned from test rows. They only have to be readable, so a word in one of them makes
    its column categorical.

    ``report`` is told what was done with the columns, and what is doubtful about them. With a
    ``guarantee``, the test rows are those that are set aside to calibrate it. With
    ``shrink_tails``, a numeric target with a long tail is learned on a logarithmic scale.
    """
    if task not in TASKS:
        raise unknown_name("task", str(task), TASKS)
    frame = as_frame(dataset.X)
    names = Names(frame.columns, "feature")
    prices = price_list(
        names.names, dataset.costs, dataset.feature_groups, dataset.shared_costs, dataset.requires
    )
    y = checked_target(dataset.y, len(frame), task)
    classes = None
    strata: np.ndarray = np.zeros(len(frame))
    if y is not None and task == "classification":
        classes = classes_of(y)
        y = strata = classes.searchsorted(y)

    conventions = Conventions.of(frame, dataset.missing, dataset.decimal)
    categorical = {names.position(name) for name in as_list(dataset.categorical)}
    table = read_training_table(frame, _first_target(y), categorical, conventions)
    subjects = table.subjects if dataset.subjects is None else dataset.subjects
    # Equal rows are found by provisional codes. The final ones are learned after the split.
    provisional = encode(table.columns, table.values, warn=False)
    subjects = subject_numbers(subjects, len(frame))
    if guarantee is None:
        side, unit = sides(provisional, strata, subjects, dataset.is_test, shares, seed, fold)
    else:
        side = guarantee.set_aside(strata, classes, subjects, seed)
        side, unit = sides_of_rest(side, provisional, strata, subjects, shares[0], seed)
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
    target, y = task_and_target(x, y, classes, is_training, class_weight, error_costs, shrink_tails)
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
    schema = Schema(
        problem,
        tuple(columns),
        scaler,
        classes,
        _plain_target(classes, conventions),
        target_range=None if known_y is None or classes is not None else _range_of(known_y),
    )
    return schema, PreparedWithUnits(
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
