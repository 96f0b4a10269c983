"""``afakit evaluate``."""

import gc
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from afakit._cli.outputs import check_output, is_page
from afakit._cli.targets import class_place
from afakit._cli.terminal import printable, progress_bar, tell
from afakit._model.file import load_model
from afakit._model.model import Model
from afakit._reports import tables
from afakit._reports.assessment import Assessment, assess
from afakit._reports.guarantees import about_the_model
from afakit._reports.measures import Entry, summary
from afakit._reports.outcomes import class_names
from afakit._reports.scoring import labelled_rows
from afakit._storage.files import write_text
from afakit._tables.case_file import read_labelled_cases
from afakit._tables.notes import about
from afakit._tables.schema import Schema


class Wanted(NamedTuple):
    caps: list[float]
    as_json: bool
    report: Path | None

    @property
    def budgets(self) -> list[float | None]:
        """None is the model's own stop."""
        return [*self.caps] or [None]

    def check(self, *inputs: Path | None) -> None:
        if self.report:
            check_output(self.report, "an HTML page", is_page, *inputs)
        if not all(map(math.isfinite, self.caps)):
            raise ValueError("A budget must be a finite number.")


def _as_text(table: pd.DataFrame) -> str:
    return table.map(printable).rename(columns=printable).to_string(index=False)


def _print_tables(results: list[Entry], task: str, promises: list[str]) -> None:
    print(_as_text(tables.overview(results)))
    for sentence in [*tables.notes(results[0], task), *promises]:
        print(printable(sentence))
    for entry in results:
        print(f"\n{tables.setting(entry)}:")
        print("\n\n".join(map(_as_text, tables.details(entry))))


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """One pass over all of torch's objects takes almost as long as drawing the figures does."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def present(
    assessment: Assessment,
    wanted: Wanted,
    *,
    source: Path,
    targets: list[str],
    positive: int | None,
    about_rows: str,
    promises: list[str],
) -> None:
    schema = assessment.model.schema
    results = [
        summary(schema, targets, scored, budget, positive)
        for scored, budget in zip(assessment.by_budget, wanted.budgets, strict=True)
    ]
    if wanted.report:
        with _without_garbage_collection():
            from afakit._reports.page import render

            page = render(assessment, results, source.name, [about_rows, *promises], positive)
        write_text(wanted.report, page)
    if wanted.as_json:
        print(json.dumps({"results": results}))
    else:
        _print_tables(results, schema.problem.task.name, promises)
    if wanted.report:
        tell(f"Wrote {wanted.report}.")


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
        values, answers = read_labelled_cases(data, schema, targets, sheet)
        cases = labelled_rows(schema, values, answers)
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
        promises=about_the_model(schema, model.guarantee),
    )
