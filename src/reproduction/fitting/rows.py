"""The file of a prepared data set, and the rows that a method gets from it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import Surrogate
from afakit._storage import arrays as storage
from afakit._training.randomness import seeded
from reproduction.specs.fitting import PolicySpec

Side = Literal["train", "valid", "test"]


def save_prepared(path: Path, problem: Problem, sides: Mapping[Side, Rows]) -> None:
    tensors = {}
    for side, rows in sides.items():
        tensors[f"{side}/x"] = rows.x
        tensors[f"{side}/unit"] = rows.units
        if problem.task.supervised:  # otherwise the target is x again
            tensors[f"{side}/y"] = rows.y
        if rows.free is not None:
            tensors[f"{side}/free"] = rows.free
    arrays = {name: values.cpu().numpy() for name, values in tensors.items()}
    storage.write(path, {"problem": problem.to_json()}, arrays)


def load_problem(path: Path) -> Problem:
    manifest, _ = storage.read(path, None)
    return Problem.from_json(manifest["problem"])


def load_rows(path: Path, side: Side) -> Rows:
    _, arrays = storage.read(path, f"{side}/")
    tensors = {name: torch.as_tensor(values) for name, values in arrays.items()}
    return Rows(tensors["x"], tensors.get("y", tensors["x"]), tensors.get("free"), tensors["unit"])


def rows_for(spec: PolicySpec, path: Path, side: Side, surrogate: Surrogate | None) -> Rows:
    """One side as this run sees it. Training and scoring get the same rows, and draw nothing."""
    rows = load_rows(path, side)
    if side == "valid":
        with seeded(spec.seed):  # every method gets the same validation rows
            rows = rows.at_most(spec.validation_rows)
    if spec.missing == "imputed":
        with seeded(spec.seed):
            rows = replace(rows, x=imputed(rows.x, surrogate))
    if spec.missing == "known":
        has_no_value = ~load_problem(path).any_in_group(~rows.x.isnan())
        rows = replace(rows, free=has_no_value if rows.free is None else rows.free | has_no_value)
    return rows


@torch.no_grad()
def imputed(x: Tensor, surrogate: Surrogate | None) -> Tensor:
    """Rows with gaps filled as in appendix B.3: by the method's own model, or by zeros."""
    if surrogate is None:
        return x.nan_to_num()
    batches = x.split(surrogate.cases_per_batch)
    return torch.cat([surrogate.given(batch).imputation[0] for batch in batches])
