# A report's files have stable names. An empty stamp, with the key in its name, stands for them.


rule tables:
    """Gather every run's scores, and judge the claims."""
    input:
        surrogates=current(PLAN.tables.files("surrogates")),
        trials=current(PLAN.tables.files("trials")),
        runs=current(PLAN.tables.files("runs")),
    output:
        stamp="results/{tier}/report/stamps/" + PLAN.tables.name,
        curves="results/{tier}/report/curves.csv",
        claims="results/{tier}/report/claims.csv",
        comparisons="results/{tier}/report/comparisons.csv",
        controls="results/{tier}/report/controls.csv",
        learning="results/{tier}/report/learning.csv",
        stops="results/{tier}/report/stops.csv",
        training="results/{tier}/report/training.csv",
        search="results/{tier}/report/search.csv",
        jobs="results/{tier}/report/jobs.csv",
    log:
        "logs/{tier}/tables/tables.log",
    run:
        do_job(output, log, threads)


rule notebook:
    """Execute one notebook, which draws its figures, and export it to HTML."""
    input:
        tables=planned("notebook", "tables"),
    output:
        "results/{tier}/report/stamps/notebooks/{name}",
    log:
        "logs/{tier}/notebook/{name}.log",
    resources:
        kernels=1,
    run:
        do_job(output, log, threads)


rule publish:
    """Copy the finished report to a small folder that can be committed."""
    input:
        tables=planned("publish", "tables"),
        notebooks=planned("publish", "notebooks"),
        data=planned("publish", "data"),
    output:
        "results/{tier}/report/stamps/published/{name}",
    log:
        "logs/{tier}/publish/{name}.log",
    run:
        do_job(output, log, threads)


rule figure:
    """Draw one figure, or one data set's curves, from its own runs alone."""
    input:
        runs=planned("figure", "runs"),
    output:
        "results/{tier}/alone/{name}.png",
    log:
        "logs/{tier}/figure/{name}.log",
    run:
        do_job(output, log, threads)
