"""Making a table ready for training: split it, and scale it on its training rows."""

import numpy as np
import torch

from afakit._datasets.prepared import SIDES, Prepared
from afakit._datasets.scaling import normal_scores, unit_range
from afakit._datasets.splitting import TEST, TRAIN, VALID, split, units
from afakit._datasets.table import Table
from afakit._problem import Problem, Rows
from afakit._tasks import Classification, Reconstruction, Regression, Task

CODES = dict(zip(SIDES, (TRAIN, VALID, TEST), strict=True))


def task_and_target(
    table: Table, task: str, train: np.ndarray, balanced: bool
) -> tuple[Task, np.ndarray | None]:
    if task == "reconstruction":
        return Reconstruction(table.x.shape[1]), None
    if table.y is None:
        raise ValueError(f"{task.capitalize()} needs a target column.")
    if task == "regression":
        centre, scale = float(table.y[train].mean()), float(table.y[train].std()) or 1.0
        return Regression(centre, scale), ((table.y - centre) / scale).astype(np.float32)
    classes, y = np.unique(table.y, return_inverse=True)
    counts = np.bincount(y[train], minlength=len(classes)).clip(1)
    weights = tuple((counts.sum() / len(counts) / counts).tolist()) if balanced else None
    return Classification(tuple(map(str, classes)), weights), y


def prepare(
    table: Table,
    task: str,
    shares: tuple[float, float] = (0.2, 0.2),
    seed: int = 0,
    *,
    balanced: bool = False,
) -> Prepared:
    """``balanced`` weighs each class by its inverse frequency in the training rows."""
    strata = table.y if task == "classification" and table.y is not None else np.zeros(len(table.x))
    side = split(units(table.x, table.subjects), strata, shares, seed, table.is_test)
    if empty := [
        name for name, code in CODES.items() if code not in side and (code != TEST or shares[1])
    ]:
        raise ValueError(f"Too few distinct rows or subjects: the {empty[0]} split is empty.")
    target, y = task_and_target(table, task, side == TRAIN, balanced)
    x = table.x.astype(np.float32)
    if not table.image_shape:
        x = (normal_scores if target.supervised else unit_range)(table.x[side == TRAIN])(table.x)
    group_of = table.group_of or tuple(range(x.shape[1]))
    prices = table.prices or (1.0,) * (max(group_of) + 1)
    problem = Problem(
        target, table.feature_names, group_of, prices, table.time_order, table.image_shape
    )
    rows = Rows(torch.as_tensor(x), torch.as_tensor(x if y is None else y))
    return Prepared(problem, *(rows[torch.as_tensor(side == code)] for code in CODES.values()))
