"""``afakit evaluate``."""

from pathlib import Path

from afakit._cli.flags import class_place
from afakit._cli.output import progress_bar
from afakit._cli.results import Wanted, present
from afakit._model.file import load_model
from afakit._model.model import Model
from afakit._reports.assessment import assess, labelled_rows
from afakit._reports.wording import about_the_model, class_names
from afakit._tables.case_file import read_labelled_cases
from afakit._tables.notes import about
from afakit._tables.schema import Schema


def _targets(model: Model, typed: list[str] | None) -> list[str]:
    own = model.schema.target_names
    if own and not (typed or model.schema.target.names):
        raise ValueError("This model does not know its target's name. Give it with --target.")
    if own and typed and len(typed) != len(own):
        raise ValueError(f"--target names {len(typed)} columns, and the model predicts {len(own)}.")
    return typed if own and typed else own


def _positive(schema: Schema, typed: str | None) -> int | None:
    if typed is None:
        return schema.target.positive
    if schema.classes is None:
        raise ValueError("--positive is only for a classifier.")
    return class_place("--positive", typed, class_names(schema))


def evaluate_file(
    model_file: Path,
    data: Path,
    wanted: Wanted,
    target: list[str] | None,
    positive_class: str | None,
    sheet: str | None,
) -> None:
    wanted.check(model_file, data)
    model = load_model(model_file)
    schema = model.schema
    targets = _targets(model, target)
    positive = _positive(schema, positive_class)
    with about(data):
        values, answers, units = read_labelled_cases(data, schema, targets, sheet)
        cases = labelled_rows(schema, values, answers, units)
    with progress_bar("Evaluating"):
        assessment = assess(model, values, cases, wanted.budgets, with_curves=bool(wanted.report))
    present(
        assessment,
        wanted,
        source=data,
        targets=targets,
        positive=positive,
        about_rows=f"Method: {model.policy.label}. {len(values):,} rows. If the model was fitted "
        "on these same rows, every figure here is too good.",
        promises=about_the_model(model),
    )
