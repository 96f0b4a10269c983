"""A Sphinx extension that runs each tutorial as a notebook, and puts its results on its page."""

import html
import logging
import os
import tempfile
from pathlib import Path

import jupytext
from nbclient import NotebookClient
from traitlets.config import Config

STYLE = """<style>
.result { overflow-x: auto; border-left: 3px solid #ccc; padding-left: 1rem; font-size: .9rem }
.result h2 { font-size: 1.2rem }
.result th, .result td { padding: .1rem .6rem; text-align: left }
</style>"""


def as_html(output):
    data = output.get("data", {"text/plain": output.get("text")})
    if "image/png" in data:
        return f'<img alt="The plot" src="data:image/png;base64,{data["image/png"].strip()}">'
    return data.get("text/html") or f"<pre>{html.escape(data['text/plain'])}</pre>"


def raw(markup):
    return f"~~~~~{{raw}} html\n{markup}\n~~~~~"


def add_results(app, page, source):
    """A cell that fails stops the build."""
    if not page.startswith("docs/tutorials/"):
        return
    notebook = jupytext.reads(source[0], "md")
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    download = Path(app.outdir, f"{page}.ipynb")
    download.parent.mkdir(parents=True, exist_ok=True)
    jupytext.write(notebook, download)

    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # a user's own kernel must not shadow this one
    with tempfile.TemporaryDirectory() as scratch:
        # Over files, so that no port is opened.
        config = Config({"KernelManager": {"transport": "ipc", "ip": f"{scratch}/kernel"}})
        NotebookClient(notebook, config=config, resources={"metadata": {"path": scratch}}).execute()
    parts = []
    for cell in notebook.cells:
        parts.append(f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source)
        # A warning would show a path of the machine that built the site.
        shown = (output for output in cell.get("outputs", ()) if output.get("name") != "stderr")
        parts += [raw(f'<div class="result">{as_html(output)}</div>') for output in shown]
    link = f'<p><a href="{download.name}" download>Download this notebook</a></p>'
    source[0] = "\n\n".join([*parts, raw(STYLE + link)])


def setup(app):
    logging.getLogger("traitlets").setLevel(logging.WARNING)
    app.connect("source-read", add_results)
