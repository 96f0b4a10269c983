"""``afakit next``."""

import csv
from pathlib import Path
from typing import Any, TextIO

from afakit._model.advice import advice_table
from afakit._model.file import load_model
from afakit._reports.plain_text import spreadsheet_safe
from afakit._reports.wording import in_full
from afakit._tables.case_file import read_open_cases
from afakit._tables.notes import about


def _cell(value: Any) -> str:
    return in_full(value) if isinstance(value, float) else spreadsheet_safe(value)


def advise_file(
    model_file: Path, cases: Path, budget: float | None, marker: str, sheet: str | None, out: TextIO
) -> None:
    model = load_model(model_file)
    with about(cases):
        found = read_open_cases(cases, model.schema, model.schema.target_names, marker, sheet)
        # The user's own columns stay text, so that an ID is not rounded.
        as_text = found.others.astype(str).where(found.others.notna(), "")
        table = advice_table(model, "cpu", found._replace(others=as_text), budget, spelled=True)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, table.columns))
    writer.writerows(map(_cell, row) for row in table.itertuples(index=False))
