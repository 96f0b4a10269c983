"""Read, split and scale one data set."""

from dataclasses import replace
from pathlib import Path

from afakit._core.problem import Rows
from afakit._preprocessing.prepare import prepare_typed
from afakit._training import randomness
from afakit.datasets._catalogue import read
from reproduction.fitting.rows import Side, save_prepared
from reproduction.specs.data import FreeStart, PrepareSpec
from reproduction.specs.fitting import Inputs


def with_free_start(sides: dict[Side, Rows], groups: int, free: FreeStart) -> dict[Side, Rows]:
    """Give each row one of a pool of random sets of groups, whatever its values."""
    pool = randomness.rand(free.pool, groups).argsort(1) < free.size
    return {
        side: replace(rows, free=pool[randomness.randint(free.pool, (len(rows),))])
        for side, rows in sides.items()
    }


def work(spec: PrepareSpec, inputs: Inputs, output: Path) -> None:
    dataset = read(spec.source, inputs["raw"])
    if spec.max_rounds is not None:
        dataset = replace(dataset, max_rounds=spec.max_rounds)
    class_weight = "balanced" if spec.balanced else None
    shares = spec.source.split
    data = prepare_typed(dataset, spec.task, shares, spec.seed, class_weight, fold=spec.fold)

    sides: dict[Side, Rows] = {"train": data.train, "valid": data.valid, "test": data.test}
    with randomness.seeded(spec.seed):
        if spec.free is not None:
            sides = with_free_start(sides, data.problem.n_groups, spec.free)
        if spec.training_rows is not None:
            sides["train"] = sides["train"].at_most(spec.training_rows)
    save_prepared(output, data.problem, sides)
