"""Reproduce one tier of params.yaml: snakemake --config tier=demo. See docs/pipeline.md."""

import os
import sys

# The Snakefile and its jobs run this checkout's code, whichever afakit is installed.
SOURCE = os.path.join(workflow.basedir, "src")
sys.path.insert(0, SOURCE)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SOURCE, os.environ.get("PYTHONPATH")]))
# Lets glibc reuse large tensors' memory, instead of paying page faults for each new one.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**27))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**29))

from afakit._experiments import cache
from afakit._experiments.plan import load_plan
from afakit._experiments.request import Request

try:
    REQUEST = Request.from_config(config)
    PLAN = load_plan(REQUEST.tier)
    TARGETS = REQUEST.targets(PLAN)
except ValueError as error:
    sys.exit(str(error))

if workflow.is_main_process:
    cache.allow_dvc_without_git()
    if restored := cache.restore(PLAN.outputs("download", "prepare", "surrogate", "trial", "run")):
        logger.info(f"Restored {restored} files from DVC.")


rule all:
    input:
        TARGETS,
    default_target: True


include: "workflow/rules/common.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/report.smk"


onstart:
    # Snakemake's rate limiter leaves a timer running per finished job. A few hundred eat a core.
    workflow.scheduler.job_rate_limiter = None


onsuccess:
    for target in set(TARGETS) & set(PLAN.outputs("figure")):
        logger.info(f"Drew {target}.")
    if all(map(os.path.exists, PLAN.outputs("tables", "notebook"))):
        cache.record(PLAN.name)
        logger.info(f"The report is in results/{PLAN.name}/report.")
