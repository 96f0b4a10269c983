"""Draw one figure from its own runs, and write their scores beside it."""

from pathlib import Path
from typing import Any

from afakit._experiments.gathering import gather
from afakit._files import write_text
from afakit._plots.figures import draw
from afakit._plots.report import Report


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    tables = gather(list(inputs.values()), output.parent.parent)
    draw(spec["drawing"], Report(output.parent, tables), spec["shown"], output)
    scores = tables["curves"].to_csv(index=False, float_format="%.6g")
    write_text(output.parent / f"{spec['name']}.csv", scores)
