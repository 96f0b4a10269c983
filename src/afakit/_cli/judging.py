"""The output of ``evaluate`` and ``cross-validate``: tables or JSON, and the report."""

import gc
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from afakit._cli.outputs import check_output, is_page
from afakit._cli.terminal import printable, tell
from afakit._core.files import write_text
from afakit._reports import tables
from afakit._reports.assessment import Assessment
from afakit._reports.measures import Entry, summary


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
    layout = assessment.fitted.layout
    results = [
        summary(layout, targets, scored, budget, positive)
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
        _print_tables(results, layout.problem.task.name, promises)
    if wanted.report:
        tell(f"Wrote {wanted.report}.")
