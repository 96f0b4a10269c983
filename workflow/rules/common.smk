# Every job is the same command: the plan says what it does.
JOB = "{params.python:q} -m afakit._experiments {params.tier:q} {output[0]:q} 2>&1 | tee {log:q}"
COMMON = dict(python=sys.executable, tier=PLAN.name)
DATA, RESULTS, LOGS = (f"{folder}/{PLAN.name}" for folder in ("data", "results", "logs"))


def inputs_of(pattern):
    # A name says whether a file is current, so its age must never start a job.
    return lambda wildcards: [ancient(path) for path in PLAN.jobs[pattern.format(**wildcards)].inputs.values()]
