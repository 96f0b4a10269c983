"""Scores that outlive a machine: the published ones, and those kept from an unfinished run."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from afakit._storage.files import replacing
from reproduction import score_file
from reproduction.plan.graph import Plan, with_inputs
from reproduction.plan.job import SCORING_RULES, Job
from reproduction.running import cache, estimate
from reproduction.running.hooks import Log


def _kept_folder(plan: Plan) -> Path:
    return Path("results", "kept", plan.tier)


def _place(job: Job, folder: str | Path) -> Path:
    return Path(folder, *Path(job.output).parts[2:])


def _scoring(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if job.rule in SCORING_RULES]


def _is_whole(file: Path, log: Log) -> bool:
    try:
        score_file.read(file)
    except ValueError as error:
        log(f"{error} It will not be used.")
        return False
    return True


def reusable(plan: Plan, jobs: list[Job], log: Log) -> dict[Job, Path]:
    """The published or kept file of each of these jobs that has a whole one under its key."""
    found = {}
    for folder in filter(None, [plan.config.tier.published, _kept_folder(plan)]):
        for job in _scoring(jobs):
            file = _place(job, folder)
            if job not in found and file.is_file() and _is_whole(file, log):
                found[job] = file
    return found


def reuse(files: dict[Job, Path], dry_run: bool, log: Log) -> None:
    """Put the files where their jobs would have written them."""
    log(f"Reusing {len(files):,} files of scores.")
    for job, file in files.items():
        output = Path(job.output)
        if not dry_run and cache.damaged_files(output):
            with replacing(output) as temporary:
                shutil.copyfile(file, temporary)
                cache.write_checksums(output, temporary)


def keep(plan: Plan, log: Log) -> None:
    """Copy the finished scores to a folder that git tracks, and note how long their jobs took."""
    jobs, folder = with_inputs(plan.report), _kept_folder(plan)
    for job in _scoring(jobs):
        if not cache.damaged_files(Path(job.output)):
            with replacing(_place(job, folder)) as temporary:
                shutil.copyfile(job.output, temporary)
    estimate.rewrite_committed_table(plan.tier, jobs)
    current = {_place(job, folder) for job in _scoring(jobs)}
    held = set(folder.rglob("*.xz"))
    log(f"{folder} has {len(held & current):,} of the tier's {len(current):,} files of scores.")
    if outdated := held - current:
        log(f"{len(outdated):,} more are from other code or settings, such as {min(outdated)}.")
