"""Write what is read beside the notebooks: the HTML pages, the tables' LaTeX, and DVC's metrics."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from afakit._storage.files import write_text
from reproduction.claims.ledger import read_ledger
from reproduction.report import appendix
from reproduction.report.browser import write_html
from reproduction.report.files import APPENDIX, LATEX, METRICS_FILE, files_of
from reproduction.report.pages import pages
from reproduction.report.readable import as_latex
from reproduction.report.summary import metrics
from reproduction.results import read_looks, write_table
from reproduction.specs.fitting import Inputs
from reproduction.specs.report import PagesSpec


def write_index(spec: PagesSpec, beside: Mapping[str, Path]) -> list[Path]:
    """``beside`` has the files of another run, which the pages then show too."""
    folder = Path(spec.folder)
    ledger, looks = read_ledger(folder), read_looks(folder)
    texts = {folder / METRICS_FILE: json.dumps(metrics(ledger, spec.claim_names), indent=1) + "\n"}
    for name in (APPENDIX, LATEX):
        shutil.rmtree(folder / name, ignore_errors=True)
    tables = appendix.tables(folder, ledger).items()
    written = [write_table(table, folder / APPENDIX / f"{name}.csv") for name, table in tables]
    for name, path in files_of(folder, spec.notebooks).items():
        if name.startswith("tables/") or name in ("verdicts.csv", "claims.csv"):
            texts[folder / LATEX / f"{path.stem}.tex"] = as_latex(pd.read_csv(path), looks)
    for path, text in texts.items():
        write_text(path, text)
    files = files_of(folder, spec.notebooks) | dict(beside)
    written += write_html(folder, spec.tier, pages(ledger, files, spec, looks), files)
    return [*texts, *written]


def work(spec: PagesSpec, inputs: Inputs, output: Path) -> list[Path]:
    written = write_index(spec, {})
    output.touch()
    return written
