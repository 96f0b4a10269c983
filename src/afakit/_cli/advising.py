"""``afakit next``."""

import csv
import warnings
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from afakit._estimators.estimators import load
from afakit._estimators.fitted import Fitted
from afakit._estimators.live import advise, cases_from_table
from afakit._preprocessing.names import plain
from afakit._spreadsheets.cells import typed
from afakit._spreadsheets.grid import read_grid
from afakit._spreadsheets.training_file import about


def spreadsheet_safe(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Numbers are rounded."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return f"{value:.6g}" if isinstance(value, float) else value


def _read_cases(model: Any, path: Path, unavailable: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The values in the model's column order, and which cells are settled one way or the other."""
    layout = model._fitted.layout
    with about(path):
        grid = read_grid(path, keep_empty_rows=True)
        unknown = [
            name
            for name in grid
            if name not in layout.names and plain(name) != plain(model._target_name)
        ]
        ours = [name for name in grid if name in layout.names]
        if not ours:
            layout.names.position(grid.columns[0])
        if unknown:
            warnings.warn(
                f"These columns are not features, and are ignored: {unknown}.", stacklevel=2
            )
        grid = (
            grid[ours]
            .rename(columns=layout.names.spelling)
            .reindex(columns=layout.names.names, fill_value="")
        )
        lost = grid.map(plain) == plain(unavailable)
        frame = typed(grid.mask(lost, ""), [c.name for c in layout.columns if c.levels is not None])
    return frame, (lost | frame.notna()).to_numpy()


def _advice(
    fitted: Fitted, frame: pd.DataFrame, settled: np.ndarray, budget: float | None
) -> pd.DataFrame:
    layout = fitted.layout
    names = np.array(layout.names.names, dtype=object)
    policy, _ = fitted.acting(budget)
    cases = cases_from_table(fitted, layout.features(frame), settled, budget)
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
    table["prediction"] = answers
    if (probabilities := layout.probabilities(advice.prediction)) is not None:
        table["confidence"] = probabilities.max(1)
    return table


def advise_file(
    model_file: Path, cases: Path, budget: float | None, unavailable: str, out: TextIO
) -> None:
    model = load(model_file)
    fitted = model._fitted
    frame, settled = _read_cases(model, cases, unavailable)
    frame.index = range(1, len(frame) + 1)
    size = fitted.policy.surrogate.cases_per_batch
    batches = [slice(start, start + size) for start in range(0, len(frame), size)]
    with about(cases), fitted.running_on("cpu"):
        table = pd.concat(
            _advice(fitted, frame.iloc[batch], settled[batch], budget) for batch in batches
        )
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(table.columns)
    writer.writerows(map(spreadsheet_safe, row) for row in table.itertuples(index=False))
