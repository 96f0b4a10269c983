"""Doing one job, in the process that was started for it."""

import importlib
from pathlib import Path

from afakit._storage.files import replacing
from reproduction.plan.graph import current_job
from reproduction.plan.job import REPORTING_RULES, Job
from reproduction.plan.keys import KEY_LENGTH
from reproduction.running.cache import damaged_files, discard, write_checksums
from reproduction.running.estimate import record_time


def run_job(tier: str, output: str, seeds: int | None = None) -> None:
    job = current_job(tier, output, seeds)
    inputs = job.input_paths()
    for paths in inputs.values():
        _require_whole(paths)
    work = importlib.import_module(job.worker).work
    with replacing(Path(output)) as temporary:
        others = work(job.spec, inputs, temporary) or []
        current_job(tier, output, seeds)  # an edit made meanwhile must not get the old key
        write_checksums(Path(output), temporary, others)
    if job.rule in REPORTING_RULES:
        _discard_earlier_variants(job)
    record_time(job)


def _require_whole(inputs: list[Path]) -> None:
    for path in inputs:
        if damaged := damaged_files(path):
            raise RuntimeError(
                f"{damaged[0]} does not match its checksum. Start the run again to replace it."
            )


def _discard_earlier_variants(job: Job) -> None:
    """This job has overwritten their files with stable names."""
    output = Path(job.output)
    any_key = "[0-9a-f]" * KEY_LENGTH
    for variant in list(output.parent.glob(f"{job.stem}-{any_key}{output.suffix}")):
        if variant != output:
            discard(variant)
