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


class Score(NamedTuple):
    value: float
    standard_error: float


def labelled_rows(layout: Layout, values: pd.DataFrame, answers: np.ndarray | None) -> Rows:
    """``answers`` are targets, or places in the classes with -1 for an unknown label."""
    x = layout.features(values)
    task = layout.problem.task
    if answers is None:
        return Rows(x, x)
    if isinstance(task, Regression):
        return Rows(x, torch.tensor((answers - task.centre) / task.scale).float())
    return Rows(x, torch.tensor(answers.astype(int)))


def _counted_wrong(y: torch.Tensor, prediction: torch.Tensor) -> torch.Tensor:
    """An unknown label becomes a class that was not predicted."""
    return y.where(y >= 0, (prediction.argmax(1) + 1) % prediction.shape[1])


def headline(layout: Layout, prediction: torch.Tensor, rows: Rows, known: torch.Tensor) -> Score:
    task = layout.problem.task
    metric = headline_metric(task)
    y = rows.y if layout.classes is None else _counted_wrong(rows.y, prediction)
    return Score(*estimate(metric, task_tallies(task, prediction, y, known)[metric]))


def trace_headline(layout: Layout, trace: Trace, rows: Rows) -> Score:
    return headline(layout, trace.prediction, rows, layout.problem.per_feature(trace.asked))


def _auroc(y: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean over the classes that occur, each against the rest. It needs two."""
    present = np.unique(y)
    if len(present) < 2:
        return None
    return float(
        np.mean(
            [roc_auc_score(y == label, probabilities[:, label]) for label in present[present >= 0]]
        )
    )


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
    scored = [1] if probabilities.shape[1] == 2 else np.union1d(y[y >= 0], labels)
    return entry | {
        "accuracy": float((labels == y).mean()),
        "f1": float(f1_score(y, labels, labels=scored, average="macro", zero_division=0)),
        "auroc": _auroc(y, probabilities),
    }


def results_table(results: list[dict[str, Any]]) -> pd.DataFrame:
    """The entries of `summary`, for people to read."""
    budgets = (entry["budget"] for entry in results)
    labels = ["own stop" if budget is None else f"{budget:g}" for budget in budgets]
    return pd.DataFrame(results).assign(budget=labels)
