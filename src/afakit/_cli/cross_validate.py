"""``afakit cross-validate``."""

import warnings

import numpy as np

from afakit._cli.options import Training
from afakit._cli.output import progress_bar
from afakit._cli.results import Wanted, present
from afakit._cli.training import Table, prepared, read_and_describe
from afakit._estimators.base import Acquirer
from afakit._estimators.prepare import in_neutral_order
from afakit._preprocessing.encoding import as_matrix
from afakit._preprocessing.names import Names, as_list
from afakit._preprocessing.split import TEST, Fold, split_fold, subject_numbers, units_for_fitting
from afakit._reports.assessment import Assessment, assess, labelled_rows, pooled_folds
from afakit._reports.wording import about_the_model, class_names
from afakit._tables.infer_types import Conventions
from afakit._tables.notes import about
from afakit._tables.schema import Schema
from afakit._tables.training_table import TrainingTable, read_training_table


def _answers(table: Table, schema: Schema) -> np.ndarray | None:
    if table.y is None:
        return None
    y = table.y.to_numpy()
    return y.astype(float) if schema.classes is None else schema.classes.searchsorted(y)


def _read_whole(model: Acquirer, table: Table, answers: np.ndarray | None) -> TrainingTable:
    conventions = Conventions.of(table.features, model.missing, model.decimal, model.feature_info)
    categorical = set(map(Names(table.features.columns).position, as_list(model.categorical)))
    return read_training_table(table.features, answers, categorical, conventions, table.subjects)


def _units(read: TrainingTable) -> np.ndarray:
    """(rows,) a number shared by the rows that must stay together, by the rules of ``fit``."""
    x = in_neutral_order(as_matrix(read.typed_columns()))
    return units_for_fitting(x, subject_numbers(read.subjects, len(x)))


def _held_out(unit: np.ndarray, strata: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """A mask of rows for each fold."""
    if (count := len(np.unique(unit))) < folds:
        raise ValueError(f"{folds} folds need as many rows or subjects, and there are {count}.")
    return [
        split_fold(unit, strata, (0, 0), seed, Fold(number, folds)) == TEST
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


def _assess_fold(
    model: Acquirer, table: Table, unit: np.ndarray, held_out: np.ndarray, wanted: Wanted
) -> Assessment:
    schema, data = prepared(model, table.rows(~held_out), report=lambda _: None)
    fitted = model._train(schema, data, model._draw_seed())
    test = table.rows(held_out)
    with warnings.catch_warnings():
        # Any fold has values that the others lack. The whole table's warnings have been shown.
        warnings.simplefilter("ignore", UserWarning)
        values = schema.read(test.features)
        cases = labelled_rows(schema, values, _answers(test, schema), unit[held_out])
    return assess(fitted, values, cases, wanted.budgets, with_curves=bool(wanted.report))


def cross_validate_file(command: Training, folds: int, wanted: Wanted) -> None:
    wanted.check(command.data, command.costs)
    model, table, schema, _ = read_and_describe(command)
    answers = _answers(table, schema)
    strata = answers if answers is not None and schema.classes is not None else None
    with about(command.data):
        whole = _read_whole(model, table, answers)
        unit = _units(whole)
        held_out = _held_out(unit, 0 * unit if strata is None else strata, folds, command.seed)
        if strata is not None:
            _check_every_class_is_learned(schema, strata, held_out)

    # One word among a few numbers makes them categories. The fold that lacks it must agree.
    model.set_params(categorical=[whole.columns[place].name for place in whole.categorical])
    table = table._replace(
        features=whole.without_identifiers(table.features), subjects=whole.subjects
    )

    assessments = []
    for number, mask in enumerate(held_out, start=1):
        try:
            with progress_bar(f"Fold {number} of {folds}"):
                assessments.append(_assess_fold(model, table, unit, mask, wanted))
        except ValueError as error:
            raise ValueError(f"{command.data}, without fold {number}: {error}") from None
    methods = sorted({assessment.model.policy.label for assessment in assessments})
    present(
        pooled_folds(assessments),
        wanted,
        source=command.data,
        targets=table.targets,
        positive=schema.target.positive,
        about_rows=f"Method: {' or '.join(methods)}. {len(unit):,} rows in {folds} folds, each "
        "judged by a model that never saw it. The fixed order and the cases that are listed "
        "below are those of the first fold.",
        promises=about_the_model(assessments[0].model),
    )
