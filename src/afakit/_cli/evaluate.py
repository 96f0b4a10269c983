"""``afakit evaluate``."""

from pathlib import Path

from afakit._cli.flags import class_place
from afakit._cli.output import progress_bar
from afakit._cli.results import Wanted, present
from afakit._model.file import load_model
from afakit._model.model import Model
from afakit._reports.assessment import Fold
from afakit._reports.evaluation import Evaluation
from afakit._reports.wording import class_names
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
        question = wanted.question(schema, data, sheet, targets, values.index)
    with progress_bar("Evaluating"):
        fold = Fold(model, values, answers, units)
        result = Evaluation([fold], question._replace(positive=positive))
    present(result, wanted)
