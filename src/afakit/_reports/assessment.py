"""All that is measured of one model on labelled rows, or of several folds together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from afakit._core.evaluator import evaluate
from afakit._model.acquisition import Acquisition
from afakit._model.model import Model
from afakit._reports.curves import Curves, spend_curves
from afakit._reports.scoring import Labelled, Scored, pooled, score_trace
from afakit._training.optimiser import report_progress

EXAMPLES = 3


class Examples(NamedTuple):
    """The first few cases."""

    steps: pd.DataFrame  # as `Acquisition.to_frame` gives them
    values: pd.DataFrame


class Assessment(NamedTuple):
    model: Model  # of the first fold
    by_budget: list[Scored]
    # The rest is for the report, and is about the first budget.
    bought: np.ndarray  # (rows, columns)
    examples: Examples
    curves: Curves


def assess(
    model: Model,
    values: pd.DataFrame,
    cases: Labelled,
    budgets: Sequence[float | None],
    *,
    with_curves: bool,
) -> Assessment:
    """A budget of None is the model's own stop."""
    schema, rule = model.schema, model.own_stop.decision
    traces = []
    with model.running_on("cpu"):
        for number, budget in enumerate(budgets):
            report_progress("budgets", number / len(budgets))
            router, cap = model.router_for(budget)
            traces.append(evaluate(router, cases.rows, cap, model.seed))
        first = Acquisition(schema, rule, traces[0], values)
        return Assessment(
            model=model,
            by_budget=[score_trace(schema, rule, trace, cases) for trace in traces],
            bought=first.bought,
            examples=Examples(first._steps(EXAMPLES), values[:EXAMPLES]),
            curves=spend_curves(model, cases) if with_curves else {},
        )


def pooled_folds(folds: Sequence[Assessment]) -> Assessment:
    def by_place(lists: list[list[Scored]]) -> list[Scored]:
        return [pooled(parts) for parts in zip(*lists, strict=True)]

    return folds[0]._replace(
        by_budget=by_place([fold.by_budget for fold in folds]),
        bought=np.concatenate([fold.bought for fold in folds]),
        curves={role: by_place([fold.curves[role] for fold in folds]) for role in folds[0].curves},
    )
