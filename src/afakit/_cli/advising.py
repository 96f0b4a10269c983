"""``afakit next``."""

import csv
import re
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from afakit._estimators.estimators import load
from afakit._estimators.fitted import Fitted
from afakit._estimators.live import advise, cases_from_table
from afakit._spreadsheets.case_file import read_open_cases
from afakit._spreadsheets.training_file import about


def spreadsheet_safe(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Numbers are rounded."""
    if isinstance(value, str):
        is_formula = value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_formula and not re.fullmatch(r"[+-][\d.,]+", value) else value
    return f"{value:.6g}" if isinstance(value, float) else value


def _advice(
    fitted: Fitted, frame: pd.DataFrame, unavailable: np.ndarray, budget: float | None
) -> pd.DataFrame:
    layout = fitted.layout
    names = np.array(layout.names.names, dtype=object)
    policy, _ = fitted.acting(budget)
    cases = cases_from_table(fitted, frame, unavailable, budget)
    advice = advise(fitted, policy, cases)
    table = pd.DataFrame(
        {
            "row": frame.index,
            "next": ["; ".join(names[wanted]) for wanted in advice.columns],
            "price": advice.price,
            "expected_gain": advice.expected_gain,
        }
    )
    answers = layout.answers(advice.prediction, frame)
    if answers.ndim == 2:
        return table.join(pd.DataFrame(answers, columns=[f"prediction({name})" for name in names]))
    table["prediction"] = layout.spelled(answers)
    if (probabilities := layout.probabilities(advice.prediction)) is not None:
        table["confidence"] = probabilities.max(1)
    return table


def advise_file(
    model_file: Path, cases: Path, budget: float | None, marker: str, sheet: str | None, out: TextIO
) -> None:
    model = load(model_file)
    fitted = model._fitted
    with about(cases):
        frame, unavailable = read_open_cases(
            cases, fitted.layout, model._target_name, marker, sheet
        )
    frame.index = range(1, len(frame) + 1)
    size = fitted.policy.surrogate.cases_per_batch
    batches = [slice(start, start + size) for start in range(0, len(frame), size)]
    with about(cases), fitted.running_on("cpu"):
        table = pd.concat(
            _advice(fitted, frame.iloc[batch], unavailable[batch], budget) for batch in batches
        )
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(table.columns)
    writer.writerows(map(spreadsheet_safe, row) for row in table.itertuples(index=False))
