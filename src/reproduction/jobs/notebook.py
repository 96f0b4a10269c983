"""Execute one notebook with papermill."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jupytext
import papermill

from afakit._storage.files import write_text
from reproduction.specs.fitting import Inputs
from reproduction.specs.report import NotebookSpec

KERNEL = {"name": "python3", "language": "python", "display_name": "Python 3"}


def _executed(script: Path, parameters: dict[str, Any], caveat: str | None) -> Any:
    notebook = jupytext.reads(script.read_text("utf-8"), "py:percent")
    if caveat:
        notebook.cells[:0] = jupytext.reads(f"> **{caveat}**", "md").cells
    notebook.metadata["kernelspec"] = KERNEL
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # a user's own kernel must not shadow this one
    os.environ.pop("MPLBACKEND", None)  # another backend silently drops inline figures
    # Importing tqdm in a kernel without widgets warns, with a path that must not be published.
    os.environ["PYTHONWARNINGS"] = "ignore:IProgress not found"
    with tempfile.TemporaryDirectory() as scratch:
        source, executed = Path(scratch, "source.ipynb"), Path(scratch, "executed.ipynb")
        jupytext.write(notebook, source)
        notebook = papermill.execute_notebook(source, executed, parameters, progress_bar=False)
    # Papermill records the temporary paths, which would be published.
    paths = {"input_path": script.as_posix(), "output_path": f"{script.stem}.ipynb"}
    notebook.metadata["papermill"].update(paths)
    return notebook


def work(spec: NotebookSpec, inputs: Inputs, output: Path) -> list[Path]:
    folder = Path(spec.folder)
    figures = folder / "figures" / spec.name
    shutil.rmtree(figures, ignore_errors=True)
    parameters = spec.parameters | {"report": str(folder), "figures": str(figures)}
    notebook = _executed(Path("notebooks", f"{spec.name}.py"), parameters, spec.caveat)

    executed = folder / f"{spec.name}.ipynb"
    write_text(executed, jupytext.writes(notebook, "ipynb"))
    output.touch()
    return [executed, *sorted(path for path in figures.rglob("*") if path.is_file())]
