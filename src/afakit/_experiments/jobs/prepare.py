"""Read, split and scale one data set."""

from pathlib import Path
from typing import Any

from afakit._datasets.prepared import prepare
from afakit._datasets.table import reader


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    table = reader(spec["reader"])(list(inputs.values()), **spec["options"])
    prepare(table, spec["task"], spec["split"], spec["seed"], balanced=spec["balanced"]).save(
        output
    )
