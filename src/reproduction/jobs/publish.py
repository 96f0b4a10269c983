"""Copy a finished report and its scores to a folder that can be committed, with their origin."""

import importlib.metadata
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from reproduction.claims.ledger import read_ledger
from reproduction.report.files import files_of
from reproduction.report.pages import pages
from reproduction.results import read_looks
from reproduction.specs.fitting import Inputs
from reproduction.specs.report import PublishSpec

MAX_BYTES = 15_000_000  # of the scores, and again of all the rest
TITLE = "# Results of the"  # starts the front page
SOURCES = ("Snakefile", "workflow", "config", "src", "notebooks")


def _assemble(spec: PublishSpec, scores: list[Path], folder: Path) -> None:
    report = Path(spec.folder)
    files = files_of(report, spec.notebooks)
    files |= {path.relative_to(report.parent).as_posix(): path for path in scores}
    for place, source in files.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / place)
    about = provenance(spec.tier, spec.source_hashes) | {"caveat": spec.caveat}
    (folder / "provenance.json").write_text(json.dumps(about, indent=1) + "\n", "utf-8")
    texts = pages(read_ledger(report), files, spec, read_looks(report), spec.target)
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def check_size(folder: Path) -> None:
    files = _files_in(folder)
    scores = sum(path.stat().st_size for path in _files_in(folder / "scores"))
    rest = sum(path.stat().st_size for path in files) - scores
    for name, size in {"The scores take": scores, "The report takes": rest}.items():
        if size > MAX_BYTES:
            raise ValueError(f"{name} {size / 1e6:.1f} MB. The limit is {MAX_BYTES / 1e6:g}.")


def check_paths(folder: Path) -> None:
    # A path of one part, such as /app, can occur by chance in an encoded picture.
    places = [Path.cwd(), Path.home(), Path(sys.prefix)]
    local = [f"{place}/".encode() for place in places if len(place.parts) > 2]
    for path in _files_in(folder):
        if path.suffix not in (".png", ".xz") and any(
            place in path.read_bytes() for place in local
        ):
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
        _assemble(spec, inputs["scores"], fresh)
        check_paths(fresh)
        # Git ignores a tier's own folder.
        if not target.is_relative_to(Path(spec.folder).parent):
            check_size(fresh)
        target.rename(Path(scratch, "old"))
        fresh.rename(target)
    output.touch()
    return _files_in(target)


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):  # a source archive has no repository
        return None
    return done.stdout.strip()


def _processor() -> str:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def provenance(tier: str, source_hashes: dict[str, tuple[str, ...]]) -> dict[str, object]:
    changes = _git("status", "--porcelain", "--", *SOURCES)
    packages = {package.name: package.version for package in importlib.metadata.distributions()}
    return {
        "tier": tier,
        "commit": _git("rev-parse", "HEAD"),
        "uncommitted_changes": None if changes is None else bool(changes),
        "hardware": {
            "processor": _processor(),
            "cores": os.cpu_count(),
            "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
            "system": f"{platform.system()} {platform.machine()}",
        },
        "python": platform.python_version(),
        "packages": dict(sorted(packages.items())),
        "accepted_source_hashes": source_hashes,
    }
