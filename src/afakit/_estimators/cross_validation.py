# ruff: noqa: N803
"""Judging an estimator on one table, each row by a model that never saw it."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from afakit._estimators.base import Acquirer
from afakit._estimators.prepare import in_neutral_order
from afakit._preprocessing import split
from afakit._preprocessing.encoding import as_matrix
from afakit._preprocessing.names import Names, as_list
from afakit._reports.assessment import Fold
from afakit._reports.evaluation import Evaluation, Question
from afakit._reports.wording import class_names
from afakit._tables.frames import as_frame
from afakit._tables.infer_types import Conventions
from afakit._tables.schema import Schema
from afakit._tables.training_table import TrainingTable, read_training_table


def cross_validate(
    model: Acquirer,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    folds: int = 5,
    subjects: ArrayLike | None = None,
    budgets: Sequence[float | None] | None = None,
    by: Any = None,
    baseline: str | None = None,
    positive: Any = None,
) -> Evaluation:
    """Judge what ``model.fit`` would learn from a table, each row by a model that never saw it.

    Parameters
    ----------
    model : AcquisitionClassifier, AcquisitionRegressor or InstanceRecognizer
        Only its settings are used, and it is not changed.
    X, y
        As for ``fit``.
    folds : int, default=5
        Each has about the same share of every class. Equal rows stay in one, unless there are under
        100 distinct rows. Only which columns hold categories is decided on the whole table.
    subjects : array of shape (rows,), optional
        Rows with the same entry stay in one fold, and count as one case in the intervals.
    budgets, by, baseline, positive
        As for `AcquisitionClassifier.evaluate`.

    Returns
    -------
    Evaluation
        Over the rows of all folds together.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> import afakit
    >>> X, y = load_iris(return_X_y=True)
    >>> model = afakit.AcquisitionClassifier("greedy")
    >>> summary = afakit.cross_validate(model, X, y, folds=3, budgets=[1]).summary
    >>> int(summary.rows[1]), bool(summary.accuracy[1] > 0.9)
    (150, True)
    """
    if not isinstance(model, Acquirer):
        raise TypeError(f"afakit.cross_validate judges afakit's estimators, not {model!r}.")
    if not isinstance(folds, Integral) or folds < 2:
        raise ValueError(f"folds must be a whole number from 2, not {folds!r}.")
    frame = as_frame(X)
    schema, _ = model._prepare(frame, y, subjects, model._draw_seed())
    question = model._question(schema, frame, budgets, by, baseline, positive)
    # An index may name people, so the report goes by position.
    frame = frame.reset_index(drop=True)
    return judge_in_folds(model, schema, frame, y, subjects, folds, question)


def judge_in_folds(
    model: Acquirer,
    schema: Schema,
    frame: pd.DataFrame,
    y: Any,
    subjects: Any,
    folds: int,
    question: Question,
    progress: Callable[[str], AbstractContextManager[None]] = lambda _: nullcontext(),
) -> Evaluation:
    """``schema`` is that of the whole table, whose notes and warnings have been given."""
    truth, reference = model._truth_and_reference(schema, frame, y)
    learned = truth if reference is None else reference
    whole = _read_whole(model, frame, learned, subjects)
    unit = _units(whole)
    strata = 0 * unit if schema.classes is None or learned is None else learned
    held_out = _held_out(unit, strata, folds, model._draw_seed())
    if schema.classes is not None:
        _check_every_class_is_learned(schema, strata, held_out)
        learned = schema.classes[learned]

    # One word among a few numbers makes them categories. The fold that lacks it must agree.
    model = clone(model).set_params(categorical=[whole.columns[p].name for p in whole.categorical])
    features = whole.without_identifiers(frame)
    owners = None if whole.subjects is None else pd.Series(whole.subjects)

    def fitted_without(rows: np.ndarray) -> Fold:
        target, others = (None if part is None else part[~rows] for part in (learned, owners))
        seed = model._draw_seed()
        own, data = model._prepare_target(features[~rows], target, others, seed, lambda _: None)
        own = replace(own, target=schema.target)
        fitted = model._train(own, data, seed)
        with warnings.catch_warnings():
            # Any fold has values that the others lack.
            warnings.simplefilter("ignore", UserWarning)
            values = own.read(features[rows])
        answers, others = (None if part is None else part[rows] for part in (truth, reference))
        return Fold(fitted, values, answers, unit[rows], others, model.device)

    fitted = []
    for number, rows in enumerate(held_out, start=1):
        try:
            with progress(f"Fold {number} of {folds}"):
                fitted.append(fitted_without(rows))
        except ValueError as error:
            raise ValueError(f"Without fold {number}: {error}") from None
    if len(question.subgroups):
        order = np.concatenate([np.flatnonzero(rows) for rows in held_out])
        question = question._replace(subgroups=question.subgroups.iloc[order])
    with progress("Evaluating"):
        return Evaluation(fitted, question)


def _read_whole(
    model: Acquirer, frame: pd.DataFrame, answers: np.ndarray | None, subjects: Any
) -> TrainingTable:
    conventions = Conventions.of(frame, model.missing, model.decimal, model.feature_info)
    categorical = set(map(Names(frame.columns).position, as_list(model.categorical)))
    is_image = model.image_shape is not None
    return read_training_table(frame, answers, categorical, conventions, subjects, is_image)


def _units(read: TrainingTable) -> np.ndarray:
    """(rows,) a number shared by the rows that must stay together, by the rules of ``fit``."""
    x = in_neutral_order(as_matrix(read.typed_columns()))
    return split.units_for_fitting(x, split.subject_numbers(read.subjects, len(x)))


def _held_out(unit: np.ndarray, strata: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """A mask of rows for each fold."""
    if (count := len(np.unique(unit))) < folds:
        raise ValueError(f"{folds} folds need as many rows or subjects, and there are {count}.")
    return [
        split.split_fold(unit, strata, (0, 0), seed, split.Fold(number, folds)) == split.TEST
        for number in range(folds)
    ]


def _check_every_class_is_learned(
    schema: Schema, labels: np.ndarray, held_out: list[np.ndarray]
) -> None:
    for mask in held_out:
        if len(lacking := np.setdiff1d(labels, labels[~mask])):
            raise ValueError(
                f"All rows of the class {class_names(schema)[lacking[0]]!r} fall in one fold, so "
                "the model for that fold could not learn it. Merge it with another, or remove it."
            )
