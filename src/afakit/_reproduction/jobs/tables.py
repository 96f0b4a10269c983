"""Write the tables that notebooks read."""

from pathlib import Path
from typing import Any

from afakit._experiments.gathering import gather
from afakit._files import write_text


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    folder = Path(spec["folder"])
    for name, table in gather(list(inputs.values()), folder.parent).items():
        write_text(folder / f"{name}.csv", table.to_csv(index=False, float_format="%.6g"))
    output.touch()
