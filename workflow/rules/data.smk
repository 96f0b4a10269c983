rule download:
    """Fetch one raw file, and check it."""
    output:
        "data/{tier}/raw/{name}",
    log:
        "logs/{tier}/download/{name}.log",
    localrule: True  # a cluster's compute nodes often have no network
    run:
        do_job(output, log, threads, fork=False)


rule prepare:
    """Read, split and scale one data set, for one seed and fold."""
    input:
        raw=planned("prepare", "raw"),
    output:
        "data/{tier}/prepared/{name}.safetensors",
    log:
        "logs/{tier}/prepare/{name}.log",
    run:
        do_job(output, log, threads)
