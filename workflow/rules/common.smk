import re

from reproduction.running.processes import run_in_own_process


# A {name} ends in a key: a hash of the job's settings, its code and the keys of its inputs.
wildcard_constraints:
    tier=re.escape(PLAN.tier),


def current(files):
    """A name says whether a file is current, so its age must never start a job."""
    return [ancient(file) for file in files if file not in GIVEN]


def planned(rule, input_name):
    """The files that the plan gives to one input of a rule. There may be none."""
    return lambda wildcards: current(PLAN.named(rule, wildcards.name).files(input_name))


def do_job(output, log, threads, fork=True):
    """Look the output up in the plan, and run its module of src/reproduction/jobs/."""
    run_in_own_process(PLAN.tier, REQUEST.seeds, output[0], log[0], threads, fork=fork)
