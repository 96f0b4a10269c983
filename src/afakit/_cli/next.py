"""``afakit next``."""

import csv
import re
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from afakit._cli.output import printable
from afakit._model.decision import Answers
from afakit._model.file import load_model
from afakit._model.live import advise, cases_from_table
from afakit._model.model import Model
from afakit._preprocessing.names import Names
from afakit._reports.wording import class_names, in_full
from afakit._tables.case_file import read_open_cases
from afakit._tables.notes import about
from afakit._tables.schema import Schema

DECIMALS = 6  # of a probability or an expected gain


def spreadsheet_safe(value: Any) -> str:
    """A cell as text that steers no terminal. What would run as a formula gets an apostrophe."""
    if isinstance(value, float):
        return in_full(value)
    text = printable(value, keep="\t\n")
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not re.fullmatch(r"[+-][\d.,]+", text) else text


def _advice(
    model: Model,
    targets: list[str],
    frame: pd.DataFrame,
    unavailable: np.ndarray,
    budget: float | None,
) -> pd.DataFrame:
    schema = model.schema
    names = np.array(schema.names.names, dtype=object)
    router, _ = model.router_for(budget)
    cases = cases_from_table(model, frame, unavailable, budget)
    advice = advise(model, router, cases)
    table = pd.DataFrame(
        {
            "row": frame.index,
            "next": ["; ".join(names[wanted]) for wanted in advice.columns],
            "price": advice.price.round(9),  # sums of prices carry noise
            "expected_gain": advice.expected_gain.round(DECIMALS),
        }
    )
    answers = router.decision.answers(schema, advice.prediction, advice.progress, frame)
    return table.join(pd.DataFrame(_answer_columns(schema, targets, answers, frame)))


def _answer_columns(
    schema: Schema, targets: list[str], found: Answers, frame: pd.DataFrame
) -> dict[str, np.ndarray]:
    answers = found.prediction
    if found.probabilities is not None:
        decided = found.probabilities[np.arange(len(answers)), found.classes].round(DECIMALS)
        columns = {"prediction": schema.spelled(answers), "confidence": decided}
        if (sets := found.sets) is not None:
            distinct, place = np.unique(sets, axis=0, return_inverse=True)
            names = np.array(class_names(schema), dtype=object)
            columns["set"] = np.array(["; ".join(names[held]) for held in distinct])[place.ravel()]
        return columns
    suffixes = [""] if answers.ndim == 1 else [f"({name})" for name in targets or frame.columns]
    parts = {"prediction": answers}
    if (intervals := found.intervals) is not None:
        parts |= {"low": intervals[..., 0], "high": intervals[..., 1]}
    return {
        f"{part}{suffix}": column
        for part, values in parts.items()
        for suffix, column in zip(suffixes, values.reshape(len(frame), -1).T, strict=True)
    }


def _with_own_columns(table: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The user's columns come last, as text, so that an ID is not rounded."""
    taken = Names(table.columns)
    names = [f"{name} (input)" if name in taken else name for name in others]
    as_text = others.astype(str).where(others.notna(), "").set_axis(names, axis=1)
    return pd.concat([table.reset_index(drop=True), as_text.reset_index(drop=True)], axis=1)


def advise_file(
    model_file: Path, cases: Path, budget: float | None, marker: str, sheet: str | None, out: TextIO
) -> None:
    model = load_model(model_file)
    targets = model.schema.target_names
    with about(cases):
        frame, unavailable, others = read_open_cases(cases, model.schema, targets, marker, sheet)
    frame.index = range(1, len(frame) + 1)
    size = model.router_for(budget)[0].surrogate.cases_per_batch
    batches = [slice(start, start + size) for start in range(0, len(frame), size)]
    with about(cases), model.running_on("cpu"):
        table = pd.concat(
            _advice(model, targets, frame.iloc[batch], unavailable[batch], budget)
            for batch in batches
        )
    table = _with_own_columns(table, others)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(spreadsheet_safe, table.columns))
    writer.writerows(map(spreadsheet_safe, row) for row in table.itertuples(index=False))
