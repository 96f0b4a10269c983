"""What ``evaluate`` and ``cross-validate`` show: tables or JSON, and the report."""

import math
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from afakit._cli.output import check_page_output, printable, tell
from afakit._reports import summary
from afakit._reports.assessment import Assessment
from afakit._reports.wording import as_json
from afakit._storage.files import write_text


class Wanted(NamedTuple):
    """The options that say what to show."""

    caps: list[float]
    as_json: bool
    report: Path | None

    @property
    def budgets(self) -> list[float | None]:
        """None is the model's own stop."""
        return [*self.caps] or [None]

    def check(self, *inputs: Path | None) -> None:
        if self.report:
            check_page_output(self.report, *inputs)
        if not all(map(math.isfinite, self.caps)):
            raise ValueError("A budget must be a finite number.")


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
    """Print the results, and write the report if one is wanted."""
    schema = assessment.model.schema
    results = [
        summary.entry_of(schema, targets, scored, budget, positive)
        for scored, budget in zip(assessment.by_budget, wanted.budgets, strict=True)
    ]
    if wanted.report:
        from afakit._reports.report import report_page  # matplotlib is slow to import

        page = report_page(assessment, results, source.name, [about_rows, *promises], positive)
        write_text(wanted.report, page)
    if wanted.as_json:
        print(as_json({"results": results}))
    else:
        _print_tables(results, schema.problem.task.name, promises)
    if wanted.report:
        tell(f"Wrote {wanted.report}.")


def _print_tables(results: list[summary.Entry], task: str, promises: list[str]) -> None:
    for sentence in summary.cautions(results[0]):
        print(printable(sentence))
    print(_as_text(summary.overview(results)))
    for sentence in [*summary.notes(results[0], task), *promises]:
        print(printable(sentence))
    for entry in results:
        print(f"\n{summary.setting(entry)}:")
        print("\n\n".join(map(_as_text, summary.details(entry))))


def _as_text(table: pd.DataFrame) -> str:
    return table.map(printable).rename(columns=printable).to_string(index=False)
