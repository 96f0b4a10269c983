"""Read, split and scale one data set."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from afakit._datasets.prepared import SIDES, Prepared
from afakit._datasets.preparing import prepare
from afakit._datasets.table import reader
from afakit._training import seeded


def with_free_start(data: Prepared, size: int, pool: int) -> Prepared:
    """Give each row one of ``pool`` random sets of ``size`` groups, whatever its values."""
    sets = torch.rand(pool, data.problem.n_groups).argsort(1) < size
    sides = [getattr(data, side) for side in SIDES]
    return Prepared(
        data.problem,
        *(replace(rows, free=sets[torch.randint(pool, (len(rows),))]) for rows in sides),
    )


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    table = reader(spec["reader"])([*inputs.values(), *map(Path, spec["paths"])], **spec["options"])
    data = prepare(table, spec["task"], spec["split"], spec["seed"], balanced=spec["balanced"])
    with seeded(spec["seed"]):
        if spec["free"]:
            data = with_free_start(data, **spec["free"])
        if spec["training_rows"]:
            data = replace(data, train=data.train.at_most(spec["training_rows"]))
    data.save(output)
