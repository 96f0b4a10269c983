"""A table that is split and scaled, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch

from afakit import _storage
from afakit._problem import Problem, Rows

SIDES = ("train", "valid", "test")


@dataclass(frozen=True)
class Prepared:
    problem: Problem
    train: Rows
    valid: Rows
    test: Rows

    def save(self, path: Path) -> None:
        arrays = {
            f"{side}/{name}": values.cpu().numpy()
            for side in SIDES
            for name, values in vars(getattr(self, side)).items()
            if values is not None and (name != "y" or self.problem.task.supervised)
        }
        _storage.write(path, {"problem": self.problem.to_json()}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        sides = []
        for side in SIDES:
            manifest, arrays = _storage.read(path, f"{side}/")
            tensors = {name: torch.as_tensor(values) for name, values in arrays.items()}
            sides.append(Rows(tensors["x"], tensors.get("y", tensors["x"]), tensors.get("free")))
        return cls(Problem.from_json(manifest["problem"]), *sides)
