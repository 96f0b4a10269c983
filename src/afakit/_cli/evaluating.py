"""``afakit evaluate``."""

from pathlib import Path

from afakit._cli.judging import Wanted, present
from afakit._cli.targets import class_place, target_names
from afakit._cli.terminal import progress_bar
from afakit._estimators.base import Acquirer
from afakit._estimators.estimators import load
from afakit._estimators.outcomes import class_names
from afakit._preprocessing.layout import Layout
from afakit._reports.assessment import assess
from afakit._reports.promises import about_the_model
from afakit._reports.scoring import labelled_rows
from afakit._spreadsheets.case_file import read_labelled_cases
from afakit._spreadsheets.training_file import about


def _targets(model: Acquirer, typed: list[str] | None) -> list[str]:
    own = target_names(model)
    if own and not (typed or model._target_name or model._fitted.layout.target.names):
        raise ValueError("This model does not know its target's name. Give it with --target.")
    if own and typed and len(typed) != len(own):
        raise ValueError(f"--target names {len(typed)} columns, and the model predicts {len(own)}.")
    return typed if own and typed else own


def _positive(layout: Layout, typed: str | None) -> int | None:
    if typed is None:
        return layout.target.positive
    if layout.classes is None:
        raise ValueError("--positive is only for a classifier.")
    return class_place("--positive", typed, class_names(layout))


def evaluate_file(
    model_file: Path,
    data: Path,
    wanted: Wanted,
    target: list[str] | None,
    positive_class: str | None,
    sheet: str | None,
) -> None:
    wanted.check(model_file, data)
    model = load(model_file)
    fitted = model._fitted
    layout = fitted.layout
    targets = _targets(model, target)
    positive = _positive(layout, positive_class)
    with about(data):
        values, answers = read_labelled_cases(data, layout, targets, sheet)
        cases = labelled_rows(layout, values, answers)
    with progress_bar("Evaluating"):
        assessment = assess(fitted, values, cases, wanted.budgets, with_curves=bool(wanted.report))
    present(
        assessment,
        wanted,
        source=data,
        targets=targets,
        positive=positive,
        about_rows=f"Method: {fitted.policy.label}. {len(values):,} rows. If the model was fitted "
        "on these same rows, every figure here is too good.",
        promises=about_the_model(layout, model._promise()),
    )
