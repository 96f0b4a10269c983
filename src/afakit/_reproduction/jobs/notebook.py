"""Execute one notebook with papermill, and export it to HTML."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jupytext
import papermill
from nbconvert import HTMLExporter

from afakit._files import write_text
from afakit._settings import unknown_name

KERNEL = {"name": "python3", "language": "python", "display_name": "Python 3"}


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    name, folder = spec["name"], Path(spec["folder"])
    figures = folder / "figures" / name
    parameters = spec["parameters"] | {"report": str(folder), "figures": str(figures)}
    notebook = jupytext.reads(spec["text"], "py:percent")
    notebook.metadata["kernelspec"] = KERNEL
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # a user's own kernel must not shadow this one
    os.environ.pop("MPLBACKEND", None)  # another backend silently drops inline figures
    with tempfile.TemporaryDirectory() as scratch:
        source, executed = Path(scratch, "source.ipynb"), Path(scratch, "executed.ipynb")
        jupytext.write(notebook, source)
        declared = papermill.inspect_notebook(source)
        for parameter in parameters.keys() - declared.keys():
            raise unknown_name(f"parameter of notebook {name}:", parameter, declared)
        shutil.rmtree(figures, ignore_errors=True)
        notebook = papermill.execute_notebook(source, executed, parameters, progress_bar=False)
    notebook.metadata["papermill"].update(
        input_path=f"notebooks/{name}.py", output_path=f"{name}.ipynb"
    )
    write_text(folder / f"{name}.ipynb", jupytext.writes(notebook, "ipynb"))
    exporter = HTMLExporter(exclude_input=True, exclude_output_prompt=True)
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": name}})
    write_text(folder / f"{name}.html", page)
    output.touch()
