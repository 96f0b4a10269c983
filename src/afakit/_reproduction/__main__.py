"""Runs the one job that writes a given file: ``python -m afakit._experiments TIER FILE``."""

import gc
import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from afakit._files import replacing

if TYPE_CHECKING:
    from afakit._experiments.plan import Job


def current_job(tier: str, output: str) -> "Job":
    from afakit._experiments.plan import load_plan

    if job := load_plan(tier).jobs.get(output):
        return job
    raise RuntimeError(
        f"The code or settings behind {output} changed during the run. Start the run again."
    )


def main(tier: str, output: str) -> None:
    job = current_job(tier, output)
    work = importlib.import_module(f"afakit._experiments.jobs.{job.kind}").work
    with replacing(Path(output)) as temporary:
        work(job.spec, {name: Path(path) for name, path in job.inputs.items()}, temporary)
        current_job(tier, output)  # an edit made meanwhile must not be stored under the old key
    if Path(output).parent.name == "stamps":
        # Reports have stable names, so only the newest stamp of each may stand.
        for stamp in Path(output).parent.glob(Path(output).name.rpartition("-")[0] + "-*"):
            if stamp != Path(output):
                stamp.unlink()


if __name__ == "__main__":
    # Collecting garbage among torch's objects, on import and on exit, costs a job a second.
    gc.disable()
    importlib.import_module("afakit._experiments.plan")
    gc.freeze()
    gc.enable()
    main(*sys.argv[1:])
