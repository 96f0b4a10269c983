"""What ``evaluate`` and ``cross-validate`` show: tables or JSON, and the report."""

import warnings
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from afakit._cli.output import check_page_output, printable, progress_bar, tell
from afakit._reports.assessment import checked_budgets
from afakit._reports.evaluation import Evaluation, Question
from afakit._reports.subgroups import columns_for, subgroups_of
from afakit._reports.wording import as_json
from afakit._tables.grid import read_grid
from afakit._tables.schema import Schema


class Wanted(NamedTuple):
    """The options that say what to show."""

    budgets: list[float] | None
    by: list[str] | None
    baseline: str | None
    as_json: bool
    report: Path | None

    def check(self, *inputs: Path | None) -> None:
        if self.report:
            check_page_output(self.report, *inputs)
        checked_budgets(self.budgets)

    def question(
        self, schema: Schema, data: Path, sheet: str | None, targets: list[str], lines: pd.Index
    ) -> Question:
        """About the rows on these ``lines`` of the file, any of whose columns may divide them."""
        subgroups = pd.DataFrame()
        if self.by:
            with warnings.catch_warnings(action="ignore"):  # they were given on the first reading
                grid = read_grid(data, targets or schema.names.names, sheet=sheet)
            subgroups = subgroups_of(columns_for(self.by, grid.loc[lines]), schema)
        question = Question.checked(schema, self.budgets, subgroups, self.baseline)
        return question._replace(targets=targets, source=data.name)


def present(result: Evaluation, wanted: Wanted) -> None:
    """Print the results, and write the report if one is wanted."""
    if wanted.report:
        with progress_bar("Drawing"):
            result.save(wanted.report)
    print(as_json(result.to_dict()) if wanted.as_json else "\n".join(result._as_text(printable)))
    if wanted.report:
        tell(f"Wrote {wanted.report}.")
