"""``afakit protocol``."""

from pathlib import Path

from rich.console import Console

from afakit._cli.output import check_page_output, printable, tell
from afakit._model.file import load_model
from afakit._reports import flowchart, wording
from afakit._reports.protocol import protocol_of
from afakit._storage.files import write_text


def chart(model_file: Path, out: Path | None, *, as_json: bool) -> None:
    if out:
        check_page_output(out, model_file)
    model = load_model(model_file)
    with model.running_on("cpu"):
        protocol = protocol_of(model)
    if out:
        write_text(out, flowchart.as_page(protocol, model.schema))
        tell(f"Wrote {out}.")
    elif as_json:
        print(wording.as_json(protocol))
    else:
        console = Console()
        # A file has no width to fit into, and deep branches need room.
        if not console.is_terminal:
            console.width = 100
        console.print(flowchart.as_text(protocol, model.schema, printable))
