"""What the Snakefile does before and after Snakemake's own work."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from reproduction.plan.graph import Plan, with_inputs
from reproduction.plan.job import REPORTING_RULES, Job
from reproduction.running import cache, estimate
from reproduction.running.cache import damaged_files, discard, outputs_in

Log = Callable[[str], None]


def _folders(plan: Plan) -> list[Path]:
    """Those that DVC stores."""
    return [Path("data", plan.tier), Path("results", plan.tier)]


def _all_outputs(plan: Plan) -> list[Path]:
    return [output for folder in _folders(plan) for output in outputs_in(folder)]


def _find_damage(outputs: Iterable[Path]) -> dict[Path, list[Path]]:
    """The damaged files of each output that has any."""
    existing = [output for output in dict.fromkeys(outputs) if output.exists()]
    return {output: damaged for output in existing if (damaged := damaged_files(output))}


def _remove(plan: Plan, damage: dict[Path, list[Path]]) -> None:
    folders = [folder.resolve() for folder in _folders(plan)]
    for output, files in damage.items():
        discard(output)
        for file in files:
            # A folder that is published elsewhere belongs to git, and is only ever replaced whole.
            if any(file.resolve().is_relative_to(folder) for folder in folders):
                file.unlink(missing_ok=True)


def before_run(plan: Plan, jobs: list[Job], dry_run: bool, log: Log) -> None:
    """Remove what is damaged, and restore from DVC what is missing. The rest will be computed."""
    outputs = [Path(job.output) for job in jobs]
    if plan.tables in jobs:  # DVC may store the whole tier after this run
        outputs += _all_outputs(plan)
    damage = _find_damage(outputs)
    outcome = "A real run would replace it." if dry_run else "It will not be used."
    for files in damage.values():
        for file in files:
            fault = "does not match its checksum" if file.exists() else "is missing"
            log(f"{file} {fault}. {outcome}")
    if dry_run:
        return

    _remove(plan, damage)
    cache.allow_dvc_without_git()
    costly = [Path(job.output) for job in jobs if job.rule not in REPORTING_RULES]
    if restored := cache.restore(costly):
        log(f"Restored {len(restored)} files from DVC.")
    # Snakemake would keep a report that is made from a result which it is about to compute again.
    for job in estimate.still_to_do(jobs):
        if job.rule in REPORTING_RULES:
            discard(Path(job.output))


def _announce(plan: Plan, left: list[Job], workflow: Any, log: Log) -> None:
    allowed = workflow.resource_settings
    at_once = min(filter(None, [allowed.cores, allowed.nodes]), default=1)
    on_cluster = not workflow.local_exec or at_once > (os.cpu_count() or 1)
    log(estimate.announcement(left, estimate.measured(plan.tier), None if on_cluster else at_once))


def announce_run(plan: Plan, jobs: list[Job], workflow: Any, log: Log) -> None:
    """Say how many jobs Snakemake has chosen to run, and about how long they take."""
    chosen = {str(file) for job in workflow.dag.needrun_jobs() for file in job.output}
    left = {job.output: job for job in jobs if job.output in chosen}
    _announce(plan, list(left.values()), workflow, log)


def announce_dry_run(plan: Plan, jobs: list[Job], workflow: Any, log: Log) -> None:
    """A dry run has no hook after Snakemake's choice, so this goes by the missing files."""
    _announce(plan, estimate.still_to_do(jobs), workflow, log)


def gaps(jobs: list[Job]) -> list[Job]:
    """Missing results that Snakemake would pass over, since all that is made from them exists."""
    missing = [job for job in jobs if not Path(job.output).exists()]
    awaited = {needed for job in missing for needed in job.needs}
    return [job for job in missing if job not in awaited]


def where_to_read(plan: Plan) -> str:
    return f"Open results/{plan.tier}/report/index.html in a browser."


def is_finished(plan: Plan, jobs: list[Job]) -> bool:
    """Whether these jobs make the whole report, and none is left to run."""
    return plan.tables in jobs and all(Path(job.output).exists() for job in jobs)


def figures_of(plan: Plan) -> list[Path]:
    """Those of a finished report. Which have a companion is known only once they are drawn."""
    folder = Path("results", plan.tier, "report", "figures")
    notebooks = plan.config.tier.notebooks
    return [picture for name in notebooks for picture in sorted(folder.glob(f"{name}/*.png"))]


def after_run(plan: Plan, jobs: list[Job], log: Log) -> None:
    """Say where the results are, and record a finished tier.

    Snakemake may have been asked for single files, so not all of ``jobs`` need have run.
    """
    done = [job for job in jobs if Path(job.output).exists()]
    for job in done:
        if job.rule == "figure":
            log(f"Drew {job.output}.")
    if plan.tables not in done:
        return
    if damage := _find_damage(_all_outputs(plan)):
        _remove(plan, damage)
        first = next(iter(damage.values()))[0]
        raise RuntimeError(f"{first} was damaged during the run. Start the run again.")
    for folder in _folders(plan):  # `dvc commit` needs both, also if stored scores left one unused
        folder.mkdir(parents=True, exist_ok=True)
    # Fewer seeds, or scores without their models, are not what DVC's stage makes.
    is_whole = done == with_inputs(plan.report) and plan.config.seeds is None
    if plan.config.tier.record_in_dvc and is_whole:
        estimate.rewrite_committed_table(plan.tier, jobs)
        cache.record(plan.tier)
    if any(job.rule == "index" for job in done):
        log(where_to_read(plan))


def lift_local_rate_limit(workflow: Any) -> None:
    """Snakemake's rate limiter leaves a timer running per finished job. A few hundred eat a core.

    A cluster's scheduler needs the limiter, so there it stays.
    """
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None
