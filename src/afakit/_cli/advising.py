"""``afakit next``."""

import csv
import warnings
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import torch

from afakit._modelling.estimators import load
from afakit._modelling.fitted import Fitted
from afakit._tables.cells import typed
from afakit._tables.names import plain
from afakit._tables.spreadsheet import read_grid
from afakit._tables.training_file import about
from afakit._training import seeded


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
    layout, (policy, cap) = fitted.layout, fitted.acting(budget)
    price, names = np.array(layout.problem.prices), np.array(layout.names.names, dtype=object)
    held = torch.as_tensor(layout.whole_groups(settled))
    # A file does not say what has been paid. So all that it holds counts against the policy's
    # own limit and its time order, and a stated budget is for new spending.
    paid = held & torch.as_tensor(price > 0)
    caps = cap if budget is None else cap + paid.double() @ layout.problem.price
    decision, belief = fitted.decide(policy, layout.features(frame), held & ~paid, paid, caps)
    still_free = (price == 0) & ~held.numpy()
    request = np.where(still_free.any(1, keepdims=True), still_free, decision.request.numpy())
    table = pd.DataFrame(
        {
            "row": frame.index,
            "next": [
                "; ".join(names[wanted]) for wanted in request[:, layout.group_of_column] & ~settled
            ],
            "price": request @ price,
            "expected_gain": fitted.expected_gain(belief, torch.as_tensor(request))
            .double()
            .numpy(),
        }
    )
    answers = layout.answers(decision.prediction, frame)
    if answers.ndim == 2:
        return table.join(pd.DataFrame(answers, columns=[f"prediction({name})" for name in names]))
    table["prediction"] = answers
    if (probabilities := layout.probabilities(decision.prediction)) is not None:
        table["confidence"] = probabilities.max(1)
    return table


def advise_file(
    model_file: Path, cases: Path, budget: float | None, unavailable: str, out: TextIO
) -> None:
    model = load(model_file)
    frame, settled = _read_cases(model, cases, unavailable)
    frame.index, size = range(1, len(frame) + 1), model._fitted.policy.surrogate.cases_per_batch
    with about(cases), seeded(model._fitted.seed):
        parts = [slice(start, start + size) for start in range(0, len(frame), size)]
        table = pd.concat(
            _advice(model._fitted, frame.iloc[part], settled[part], budget) for part in parts
        )
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(table.columns)
    writer.writerows(map(spreadsheet_safe, row) for row in table.itertuples(index=False))
