"""Scoring a fitted model's policies on a user's labelled rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import f1_score, roc_auc_score

from afakit._core.evaluator import Trace
from afakit._core.metrics import estimate, headline_metric, task_tallies
from afakit._core.problem import Rows
from afakit._core.tasks import Regression
from afakit._preprocessing.layout import Layout
from afakit._preprocessing.names import plain


class Score(NamedTuple):
    value: float
    standard_error: float


def labelled_rows(layout: Layout, frame: pd.DataFrame, y: pd.Series | None) -> Rows:
    x, task = layout.features(frame), layout.problem.task
    if y is None:
        return Rows(x, x)
    if isinstance(task, Regression):
        if not pd.api.types.is_numeric_dtype(y):
            raise ValueError(f"The target {y.name!r} must hold numbers.")
        return Rows(x, torch.tensor((y.to_numpy(float) - task.centre) / task.scale).float())
    classes = [] if layout.classes is None else layout.classes.tolist()
    known = {plain(label): code for code, label in enumerate(classes)}
    codes = y.map({label: known.get(plain(label), -1) for label in y.unique()})
    if (codes < 0).any():
        line = (codes < 0).idxmax()
        raise ValueError(
            f"Line {line}: the label {str(y[line])!r} is not one that the model knows: {classes}."
        )
    return Rows(x, torch.tensor(codes.to_numpy(int)))


def headline(layout: Layout, prediction: torch.Tensor, rows: Rows, known: torch.Tensor) -> Score:
    task = layout.problem.task
    metric = headline_metric(task)
    return Score(*estimate(metric, task_tallies(task, prediction, rows.y, known)[metric]))


def trace_headline(layout: Layout, trace: Trace, rows: Rows) -> Score:
    return headline(layout, trace.prediction, rows, layout.problem.per_feature(trace.asked))


def summary(layout: Layout, trace: Trace, rows: Rows, budget: float | None) -> dict[str, Any]:
    """One entry of ``--json``. With two classes, F1 is that of the later one in sorted order."""
    spend = {"mean_cost": float(trace.cost.mean()), "max_cost": float(trace.cost.max())}
    entry = {
        "budget": budget,
        **{name: round(cost, 9) for name, cost in spend.items()},
        "rows": len(rows),
    }
    probabilities = layout.probabilities(trace.prediction)
    if probabilities is None:
        return entry | {"rmse": trace_headline(layout, trace, rows).value}
    y = rows.y.numpy()
    labels = probabilities.argmax(1)
    average = "binary" if probabilities.shape[1] == 2 else "macro"
    present = np.unique(y)
    areas = (
        [roc_auc_score(y == label, probabilities[:, label]) for label in present]
        if len(present) > 1
        else []
    )
    return entry | {
        "accuracy": float((labels == y).mean()),
        "f1": float(f1_score(y, labels, average=average, zero_division=0)),
        "auroc": float(np.mean(areas)) if areas else None,
    }
