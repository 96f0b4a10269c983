"""``./run report``: a tier's report again, from its published scores. No key is looked at."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from reproduction.jobs import notebook, tables
from reproduction.jobs.index import write_index
from reproduction.plan.graph import Plan
from reproduction.report.browser import INDEX
from reproduction.report.files import files_of
from reproduction.report.pages import YOURS
from reproduction.running.processes import THREAD_LIMITS
from reproduction.specs.report import NotebookSpec, PagesSpec, TablesSpec

MAX_KERNELS = 4  # each holds all the results


def _as_committed(folder: Path, scratch: Path) -> Path:
    """A reader's own run replaces the published folder, so git's copy counts if it has one."""
    archive = scratch / "committed.zip"
    command = ["git", "archive", "-0", f"--output={archive}", "HEAD", "--", str(folder)]
    if shutil.which("git") is None or subprocess.run(command, capture_output=True).returncode:
        return folder
    shutil.unpack_archive(archive, scratch)
    return scratch / folder


def _own_run(spec: PagesSpec) -> dict[str, Path]:
    folder = Path(spec.folder)
    files = files_of(folder, spec.notebooks) if (folder / INDEX).exists() else {}
    return {YOURS + name: path for name, path in files.items()}


def _verdicts(folder: Path) -> dict[str, str]:
    return pd.read_csv(folder / "verdicts.csv", index_col="claim").verdict.to_dict()


def _draw(plan: Plan, root: Path, caveat: str | None, log: Callable[[str], None]) -> None:
    """The jobs of the report, with ``root`` in the place of the tier's folder."""
    moved = {"folder": (root / "report").as_posix(), "caveat": caveat}
    stamp = root / "report/stamps/redrawn"
    stamp.parent.mkdir(parents=True)
    specs = {job.rule: job.spec for job in plan.report}
    of_tables, of_pages = specs["tables"], specs["index"]
    assert isinstance(of_tables, TablesSpec)
    assert isinstance(of_pages, PagesSpec)
    inputs = {name: sorted(root.glob(f"{name}/**/*.xz")) for name in ("scores", "quality")}
    log(f"Judging the claims on {len(inputs['scores']):,} files of scores.")
    tables.work(of_tables, inputs, stamp)

    notebooks = [job.spec for job in plan.report if isinstance(job.spec, NotebookSpec)]
    log(f"Executing the notebooks: {', '.join(spec.name for spec in notebooks)}.")
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    # Kernels that one process starts never pick the same port.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_KERNELS)) as pool:
        specs_here = [spec.model_copy(update=moved) for spec in notebooks]
        list(pool.map(lambda spec: notebook.work(spec, {}, stamp), specs_here))
    write_index(of_pages.model_copy(update=moved), _own_run(of_pages))


def redraw(plan: Plan, log: Callable[[str], None]) -> None:
    """Writes only to ``results/redrawn/TIER``. Verdicts that have changed are an error."""
    if (name := plan.config.tier.published) is None:
        raise ValueError(f"{plan.config.tier_file} names no `published` folder to redraw.")
    root = Path("results", "redrawn", plan.tier)
    with tempfile.TemporaryDirectory() as scratch:
        published = _as_committed(Path(name), Path(scratch))
        if not any(published.glob("scores/*/*.xz")):
            which = name if published == Path(name) else f"{name}, as it is committed,"
            raise ValueError(
                f"{which} has no scores, so there is nothing to redraw. "
                f"`./run {plan.tier}` trains the tier, and writes them there."
            )
        stated = _verdicts(published)
        caveat = json.loads((published / "provenance.json").read_bytes()).get("caveat")
        shutil.rmtree(root, ignore_errors=True)
        for folder in (published / "scores", *published.glob("quality")):
            shutil.copytree(folder, root / folder.name)
    _draw(plan, root, caveat, log)

    log(f"Open {root / 'report' / INDEX} in a browser.")
    found = _verdicts(root / "report")
    changed = [
        f"{claim}: {stated.get(claim, 'absent')} as published, {found.get(claim, 'absent')} now"
        for claim in stated | found
        if stated.get(claim) != found.get(claim)
    ]
    if changed:
        raise ValueError("\n".join(["These verdicts differ from the published ones.", *changed]))
    log("Every verdict is as it was published.")
