"""From a data set to a problem with rows: split it, then encode and scale on the training rows.

`prepare_typed` does that for the catalogue's data sets. For a user's table,
`afakit._estimators.prepare` infers the types, and then takes the same steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from afakit._core.problem import Problem, Rows, SharedCost
from afakit._core.tasks import Task
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.encoding import Encoding, TypedColumn, as_matrix, encode
from afakit._preprocessing.names import Names, as_list
from afakit._preprocessing.prices import PriceList, price_list
from afakit._preprocessing.scaling import fit_scaler, with_categories_spaced
from afakit._preprocessing.split import TEST, TRAIN, VALID, Fold, Split, split_rows, subject_numbers
from afakit._preprocessing.targets import TypedTarget, task_and_target, typed_target
from afakit._preprocessing.transform import Scaler


@dataclass(frozen=True)
class Prepared:
    """A data set that is split and scaled.

    Attributes
    ----------
    problem : Problem
    train, valid, test : Rows
        Equal rows, and one subject's rows, share a ``unit``.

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


class Preprocessed(NamedTuple):
    data: Prepared
    encodings: list[Encoding]
    scaler: Scaler


def prepare_typed(
    dataset: Dataset,
    task: str,
    shares: tuple[float, float] = (0.2, 0.2),
    seed: int = 0,
    class_weight: Any = None,
    fold: Fold | None = None,
) -> Prepared:
    """Prepare a data set whose dtypes are right: numbers are numbers, and all else is categories.

    No text is parsed, and only NaN is missing. ``shares`` are the validation and test shares.
    """
    rows = len(dataset.X)
    prices = prices_of(dataset, dataset.X.columns)
    target = typed_target(dataset.y, rows, task)
    x = as_matrix(_typed_columns(dataset, np.ones(rows, bool)))
    subjects = subject_numbers(dataset.subjects, rows)
    split = split_rows(x, target.strata, subjects, dataset.is_test, shares, seed, fold)
    del x
    columns = _typed_columns(dataset, split.is_for_fitting)
    return encode_and_scale(dataset, columns, prices, target, split, class_weight).data


def prices_of(dataset: Dataset, names: Sequence[Any]) -> PriceList:
    settings = (dataset.costs, dataset.feature_groups, dataset.shared_costs, dataset.requires)
    return price_list(list(map(str, names)), *settings)


def _typed_columns(dataset: Dataset, known: np.ndarray) -> list[TypedColumn]:
    declared = set(map(Names(dataset.X.columns, "feature").position, as_list(dataset.categorical)))
    return [
        _typed_column(str(name), series, place in declared, known)
        for place, (name, series) in enumerate(dataset.X.items())
    ]


def _typed_column(
    name: str, series: pd.Series, is_categorical: bool, known: np.ndarray
) -> TypedColumn:
    """All rows of a column. Only the ``known`` ones say whether it is empty, and what recurs."""
    if series[known].isna().all():
        return TypedColumn(name, np.full(len(series), np.nan))
    if series.dtype.kind in "iuf" and not is_categorical:
        return TypedColumn(
            name, series.to_numpy(np.float32 if series.dtype == "float32" else float)
        )
    categories = pd.Categorical(series)
    if not categories.ordered:
        counts = categories[known].value_counts()
        categories = categories.set_categories(counts.index[counts > 1].tolist())
    codes = np.where(categories.codes < 0, np.nan, categories.codes.astype(float))
    return TypedColumn(name, codes, len(categories.categories), bool(categories.ordered))


def encode_and_scale(
    dataset: Dataset,
    columns: Sequence[TypedColumn],
    prices: PriceList,
    target: TypedTarget,
    split: Split,
    class_weight: Any = None,
    error_costs: Any = None,
    knees: tuple[float, ...] = (),
) -> Preprocessed:
    """Fit the encodings, the task and the scaler, and apply them to all rows.

    ``dataset`` gives only the rules of buying and the image's shape. ``knees`` are `Regression`'s.
    """
    is_training, is_validation, is_test = (split.part == part for part in (TRAIN, VALID, TEST))
    training_target = target.as_columns(is_training)
    encodings, x = encode(columns, is_training, training_target, split.unit)
    task, y = task_and_target(x.shape[1], target, is_training, class_weight, error_costs, knees)
    is_image = dataset.image_shape is not None
    scaler = fit_scaler(x, y, is_training, is_validation, task, is_image)
    if training_target is not None and not is_image:
        scaler = with_categories_spaced(scaler, encodings, x[is_training], training_target)

    problem = _problem(dataset, task, columns, encodings, prices)
    scaled = torch.as_tensor(scaler(x))
    rows = Rows(
        scaled, scaled if y is None else torch.as_tensor(y), unit=torch.as_tensor(split.unit)
    )
    if not is_validation.any():  # a handful of rows has none to spare, so training rows stand in
        is_validation = is_training
    train, valid, test = (rows[torch.as_tensor(m)] for m in (is_training, is_validation, is_test))
    return Preprocessed(Prepared(problem, train, valid, test), encodings, scaler)


def _empty_groups(prices: PriceList, columns: Sequence[TypedColumn]) -> tuple[int, ...]:
    """Those with no value in any column. They are free from the start, so nobody asks for them."""
    in_use = {
        group
        for group, column in zip(prices.group_of, columns, strict=True)
        if column.n_categories is not None or not np.isnan(column.values).all()
    }
    return tuple(group for group in range(len(prices.prices)) if group not in in_use)


def _problem(
    dataset: Dataset,
    task: Task,
    columns: Sequence[TypedColumn],
    encodings: Sequence[Encoding],
    prices: PriceList,
) -> Problem:
    image_shape = dataset.image_shape
    if image_shape is not None:
        if np.shape(image_shape) != (2,):
            raise ValueError(f"image_shape must be (height, width), not {image_shape!r}.")
        image_shape = tuple(map(int, image_shape))
    max_rounds = dataset.max_rounds
    # A one-hot column is several features.
    owners = [place for place, encoding in enumerate(encodings) for _ in range(encoding.width)]
    empty = _empty_groups(prices, columns)
    return Problem(
        task=task,
        feature_names=tuple(columns[place].name for place in owners),
        group_of=tuple(prices.group_of[place] for place in owners),
        prices=tuple(0.0 if group in empty else own for group, own in enumerate(prices.prices)),
        time_order=bool(dataset.time_order),
        image_shape=image_shape,
        shared_costs=tuple(SharedCost(*shared) for shared in prices.shared_costs),
        requires=prices.requires,
        max_rounds=max_rounds.item() if isinstance(max_rounds, np.generic) else max_rounds,
        n_categories=tuple(encodings[place].n_categories for place in owners),
        required_values=tuple(
            (group, owners.index(column)) for group, column in prices.required_columns
        ),
        undated=empty if dataset.time_order else (),
    )
