"""Copy a finished report to a small folder that can be committed."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from reproduction.publishing.figures_page import FIGURES_PAGE, figures_page
from reproduction.publishing.index_page import TITLE, index_page
from reproduction.publishing.ledger_page import LEDGER_PAGE, ledger_page
from reproduction.publishing.provenance import provenance
from reproduction.results.report import read_looks
from reproduction.specs.fitting import Inputs
from reproduction.specs.report import PublishSpec

MAX_BYTES = 15_000_000


def _place_of(made: Path) -> str:
    """Where a notebook's figure or table goes."""
    return f"tables/{made.name}" if made.suffix == ".csv" else f"figures/{made.name}"


def _copies(spec: PublishSpec) -> dict[str, Path]:
    """The source of each published file."""
    report = Path(spec.folder)
    copies = {name: report / name for name in ("curves.csv", "claims.csv", "jobs.csv")}
    for name in ("controls.csv", "learning.csv", "stops.csv"):
        copies[f"tables/{name}"] = report / name
    compared = report / "comparisons.csv"
    if len(compared.read_text("utf-8").splitlines()) > 1:  # more than its header
        copies[f"tables/{compared.name}"] = compared
    for name in spec.notebooks:
        copies[f"notebooks/{name}.ipynb"] = report / f"{name}.ipynb"
        for made in sorted(report.glob(f"figures/{name}/*")):
            if _place_of(made) in copies:
                raise ValueError(f"Two notebooks write {made.name}.")
            copies[_place_of(made)] = made
    return copies


def _assemble(spec: PublishSpec, prepared: list[Path], folder: Path) -> None:
    for place, source in _copies(spec).items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / place)
    about = provenance(spec.tier, spec.source_hashes, prepared)
    (folder / "provenance.json").write_text(json.dumps(about, indent=1) + "\n", "utf-8")
    looks = read_looks(Path(spec.folder))
    pages = {
        "README.md": index_page(folder, spec, looks),
        LEDGER_PAGE: ledger_page(folder, spec, looks),
        FIGURES_PAGE: figures_page(folder, spec),
    }
    for name, text in pages.items():
        (folder / name).write_text(text, "utf-8")


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def check(folder: Path) -> None:
    files = _files_in(folder)
    size = sum(path.stat().st_size for path in files)
    if size > MAX_BYTES:
        raise ValueError(f"The report has {size / 1e6:.1f} MB. The limit is {MAX_BYTES / 1e6:g}.")
    # A path of one part, such as /app, can occur by chance in an encoded picture.
    places = [Path.cwd(), Path.home(), Path(sys.prefix)]
    local = [f"{place}/".encode() for place in places if len(place.parts) > 2]
    for path in files:
        if path.suffix != ".png" and any(place in path.read_bytes() for place in local):
            raise ValueError(f"{path.name} holds a path of this machine, perhaps in a warning.")


def _may_replace(target: Path) -> bool:
    """Only nothing, or an earlier report. One whose index was damaged is known by its tables."""
    index = target / "README.md"
    if index.is_file() and index.read_bytes().startswith(TITLE.encode()):
        return True
    ours = [target / name for name in ("provenance.json", "curves.csv", "jobs.csv")]
    return all(path.is_file() for path in ours) or not any(target.glob("*"))


def work(spec: PublishSpec, inputs: Inputs, output: Path) -> list[Path]:
    target = Path(spec.target)
    if not _may_replace(target):
        raise ValueError(f"{target} holds other files. Publishing would replace them.")
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        fresh = Path(scratch, "fresh")
        _assemble(spec, inputs["data"], fresh)
        check(fresh)
        target.rename(Path(scratch, "old"))
        fresh.rename(target)
    output.touch()
    return _files_in(target)
