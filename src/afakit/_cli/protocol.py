"""``afakit protocol``."""

import json
from pathlib import Path

from rich.console import Console

from afakit._cli.outputs import check_output, is_page
from afakit._cli.terminal import printable, tell
from afakit._model.file import load_model
from afakit._reports.protocol.page import render
from afakit._reports.protocol.steps import protocol_of
from afakit._reports.protocol.text import flowchart
from afakit._storage.files import write_text


def chart(model_file: Path, out: Path | None, *, as_json: bool) -> None:
    if out:
        check_output(out, "an HTML page", is_page, model_file)
    model = load_model(model_file)
    with model.running_on("cpu"):
        protocol = protocol_of(model)
    if out:
        write_text(out, render(protocol))
        tell(f"Wrote {out}.")
    elif as_json:
        print(json.dumps(protocol))
    else:
        console = Console()
        # A file has no width to fit into, and deep branches need room.
        if not console.is_terminal:
            console.width = 100
        console.print(flowchart(protocol, printable))
