"""The advice on a table of open cases, in the columns that ``next`` and the service give."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._model.decision import Answers
from afakit._model.live import Advice, advise, cases_from_table
from afakit._model.model import Model
from afakit._preprocessing.names import Names
from afakit._tables.case_file import OpenCases
from afakit._tables.schema import Schema

DECIMALS = 6  # of a probability or an expected gain
UNAVAILABLE = "!"  # the usual cell for a value that cannot be had


class Advised(NamedTuple):
    advice: Advice
    answers: Answers

    def features(self, schema: Schema) -> list[list[str]]:
        """What each case should measure now."""
        names = np.array(schema.names.names, dtype=object)
        return [names[wanted].tolist() for wanted in self.advice.columns]

    def columns(self, schema: Schema) -> dict[str, np.ndarray]:
        """Labels are spelled as in the training file."""
        return {
            "next": np.array(list(map("; ".join, self.features(schema))), dtype=object),
            "price": self.advice.price.round(9),  # sums of prices carry noise
            "expected_gain": self.advice.expected_gain.round(DECIMALS),
            **_answer_columns(schema, self.answers),
        }


def advise_cells(
    model: Model,
    x: Tensor,
    values: np.ndarray,
    unavailable: np.ndarray,
    budgets: np.ndarray | None,
) -> Advised:
    """One step for the (cases, columns) ``values``, which have been read, and scaled into ``x``.

    Call it inside ``model.running_on``, on no more cases than `batch_size`.
    """
    schema = model.schema
    router = model.own_stop if budgets is None else model.under_budget
    money = None if budgets is None else torch.as_tensor(budgets, dtype=torch.float64)
    cases = cases_from_table(model, router, x, pd.notna(values), unavailable, money)
    advice = advise(model, router, cases)
    held = pd.DataFrame(values, dtype=object) if schema.classes is None else None
    answers = router.decision.answers(schema, advice.prediction, advice.progress, held)
    return Advised(advice, answers)


def batch_size(model: Model) -> int:
    return min(router.surrogate.cases_per_batch for router in (model.own_stop, model.under_budget))


def advice_table(
    model: Model, device: str, cases: OpenCases, budget: float | None, *, spelled: bool
) -> pd.DataFrame:
    """A row for each case, with the user's own columns last.

    Labels are of the type that ``predict`` gives, unless they are ``spelled`` as in training.
    """
    schema, size = model.schema, batch_size(model)
    _, cap = model.router_for(budget)
    parts = []
    with model.running_on(device):
        for start in range(0, len(cases.values), size):
            values = cases.values.iloc[start : start + size]
            unavailable = cases.unavailable[start : start + size]
            budgets = None if budget is None else np.full(len(values), cap)
            x = schema.features(values)
            advised = advise_cells(model, x, values.to_numpy(object), unavailable, budgets)
            columns = advised.columns(schema)
            if schema.classes is not None and not spelled:
                columns["prediction"] = advised.answers.prediction
            parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "row", table.index + 1)
    taken = Names(table.columns)
    names = [f"{name} (input)" if name in taken else name for name in cases.others]
    return pd.concat([table, cases.others.set_axis(names, axis=1).set_axis(table.index)], axis=1)


def _answer_columns(schema: Schema, found: Answers) -> dict[str, np.ndarray]:
    answers = found.prediction
    if found.probabilities is not None and schema.classes is not None:
        decided = found.probabilities[np.arange(len(answers)), found.classes].round(DECIMALS)
        columns = {"prediction": schema.spelled(answers), "confidence": decided}
        if found.deferred is not None:
            columns["deferred"] = found.deferred
        if found.sets is not None:
            names = schema.spelled(schema.classes).astype(str)
            columns["set"] = np.array(["; ".join(names[held]) for held in found.sets], dtype=object)
        return columns
    targets = schema.target_names or schema.names.names
    suffixes = [""] if answers.ndim == 1 else [f"({name})" for name in targets]
    parts = {"prediction": answers}
    if (intervals := found.intervals) is not None:
        parts |= {"low": intervals[..., 0], "high": intervals[..., 1]}
    return {
        f"{part}{suffix}": column
        for part, values in parts.items()
        for suffix, column in zip(suffixes, values.reshape(len(answers), -1).T, strict=True)
    }
