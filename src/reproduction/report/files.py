"""The files of a report, each under the name that it has in the pages and once it is published."""

from collections.abc import Iterable
from pathlib import Path

from reproduction.results import LOOKS_FILE

METRICS_FILE = "metrics.json"
APPENDIX = "appendix"  # the folder of a report that has that page's tables
LATEX = "latex"  # the folder of a report that has its tables in that form


def files_of(report: Path, notebooks: Iterable[str]) -> dict[str, Path]:
    """Where each of them lies in the tier's ``report`` folder. Scores are not among them."""
    names = ("curves.csv", "claims.csv", "verdicts.csv", "jobs.csv", METRICS_FILE, LOOKS_FILE)
    files = {name: report / name for name in names}
    for name in ("controls.csv", "stops.csv", "surrogates.csv"):
        files[f"tables/{name}"] = report / name
    compared = report / "comparisons.csv"
    if len(compared.read_text("utf-8").splitlines()) > 1:  # more than its header
        files[f"tables/{compared.name}"] = compared
    files |= {f"tables/{path.name}": path for path in sorted(report.glob(f"{APPENDIX}/*.csv"))}
    for name in notebooks:
        files[f"notebooks/{name}.ipynb"] = report / f"{name}.ipynb"
        for made in sorted(report.glob(f"figures/{name}/*")):
            place = f"{'tables' if made.suffix == '.csv' else 'figures'}/{made.name}"
            if place in files:
                raise ValueError(f"Two notebooks write {made.name}.")
            files[place] = made
    return files | {f"tables/{path.name}": path for path in sorted(report.glob(f"{LATEX}/*.tex"))}
