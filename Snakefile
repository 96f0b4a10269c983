"""Reproduce one tier of config/: snakemake --config tier=demo. See docs/pipeline.md.

download -> prepare -> surrogate -> trial -> policy -> score -> tables -> notebook -> index -> publish
Where gaps are imputed, `fill` stands beside `surrogate`.
For a part of a tier, `figure` takes the place of the last four.
"""

import os
import sys

if sys.platform == "win32":
    sys.exit("The pipeline does not run on Windows, since it forks its jobs. Use Linux, as in WSL.")

# The Snakefile and its jobs run this checkout's code, whichever afakit is installed.
SOURCE = os.path.join(workflow.basedir, "src")
sys.path.insert(0, SOURCE)
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [SOURCE, os.getenv("PYTHONPATH")])))
# Lets glibc reuse large tensors' memory, instead of paying page faults for each new one.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**27))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**29))

from reproduction.plan.graph import load_plan, with_inputs
from reproduction.plan.graph import Request
from reproduction.running import hooks, kept

try:
    REQUEST = Request.from_config(config)
    PLAN = load_plan(REQUEST.tier, REQUEST.seeds)
    WANTED = REQUEST.jobs(PLAN)
    KEYED = [job.output for job in WANTED]  # reads all the code, and so finds any mistake in it
except ValueError as error:
    sys.exit(str(error))

# Snakemake never learns of a score that is reused, and so runs nothing that leads to it.
REUSED = kept.reusable(PLAN, with_inputs(WANTED), logger.info) if REQUEST.reuse else {}
GIVEN = {job.output for job in REUSED}
OUTPUTS = [output for output in KEYED if output not in GIVEN]
JOBS = with_inputs(WANTED, given=REUSED)
GAPS = []
FIGURES = []  # for snakemake --report
if workflow.is_main_process:
    hooks.before_run(PLAN, JOBS, workflow.output_settings.dryrun, logger.info)
    if REQUEST.reuse:
        kept.reuse(REUSED, workflow.output_settings.dryrun, logger.info)
    if workflow.output_settings.dryrun:
        hooks.announce_dry_run(PLAN, JOBS, workflow, logger.info)
    GAPS = [job.output for job in hooks.gaps(JOBS) if job not in WANTED]
    if hooks.is_finished(PLAN, JOBS):
        FIGURES = hooks.figures_of(PLAN)
        logger.info(hooks.where_to_read(PLAN))  # with nothing to do, Snakemake calls no hook


rule all:
    input:
        wanted=OUTPUTS,
        gaps=GAPS,
        figures=[
            report(str(path), category=path.parent.name, labels={"figure": path.stem})
            for path in FIGURES
        ],
    default_target: True


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/report.smk"


onstart:
    hooks.lift_local_rate_limit(workflow)
    hooks.announce_run(PLAN, JOBS, workflow, logger.info)


onsuccess:
    hooks.after_run(PLAN, JOBS, logger.info)
