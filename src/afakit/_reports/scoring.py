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


def _auroc(y: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean over the classes that occur, each against the rest. It needs two."""
    present = np.unique(y)
    if len(present) < 2:
        return None
    return float(np.mean([roc_auc_score(y == label, probabilities[:, label]) for label in present]))


def summary(layout: Layout, trace: Trace, rows: Rows, budget: float | None) -> dict[str, Any]:
    """One entry of ``--json``. With two classes, F1 is that of the later one in sorted order."""
    entry = {
        "budget": budget,
        "mean_cost": round(float(trace.cost.mean()), 9),
        "max_cost": round(float(trace.cost.max()), 9),
        "rows": len(rows),
    }
    probabilities = layout.probabilities(trace.prediction)
    if probabilities is None:
        return entry | {"rmse": trace_headline(layout, trace, rows).value}
    y = rows.y.numpy()
    labels = probabilities.argmax(1)
    average = "binary" if probabilities.shape[1] == 2 else "macro"
    return entry | {
        "accuracy": float((labels == y).mean()),
        "f1": float(f1_score(y, labels, average=average, zero_division=0)),
        "auroc": _auroc(y, probabilities),
    }


def results_table(results: list[dict[str, Any]]) -> pd.DataFrame:
    """The entries of `summary`, for people to read."""
    budgets = (entry["budget"] for entry in results)
    labels = ["own stop" if budget is None else f"{budget:g}" for budget in budgets]
    return pd.DataFrame(results).assign(budget=labels)
