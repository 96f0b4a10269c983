# A report's files have stable names. An empty stamp, with the key in its name, stands for them.


rule tables:
    """Gather every run's scores, and judge the claims."""
    input:
        scores=current(PLAN.tables.files("scores")),
        quality=current(PLAN.tables.files("quality")),
    output:
        stamp=f"results/{{tier}}/report/stamps/{PLAN.tables.name}",
        curves="results/{tier}/report/curves.csv",
        claims="results/{tier}/report/claims.csv",
        verdicts="results/{tier}/report/verdicts.csv",
        comparisons="results/{tier}/report/comparisons.csv",
        controls="results/{tier}/report/controls.csv",
        stops="results/{tier}/report/stops.csv",
        surrogates="results/{tier}/report/surrogates.csv",
        training="results/{tier}/report/training.csv",
        search="results/{tier}/report/search.csv",
        jobs="results/{tier}/report/jobs.csv",
    log:
        "logs/{tier}/tables/tables.log",
    run:
        do_job(output, log, threads)


rule notebook:
    """Execute one notebook, which draws its figures."""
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


rule index:
    """Write index.html and the pages that it leads to, the tables' LaTeX, and DVC's metrics."""
    input:
        tables=planned("index", "tables"),
        notebooks=planned("index", "notebooks"),
    output:
        "results/{tier}/report/stamps/index/{name}",
    log:
        "logs/{tier}/index/{name}.log",
    run:
        do_job(output, log, threads)


rule publish:
    """Copy the finished report and its scores to a small folder that can be committed."""
    input:
        tables=planned("publish", "tables"),
        notebooks=planned("publish", "notebooks"),
        index_page=planned("publish", "index"),
        scores=planned("publish", "scores"),
    output:
        "results/{tier}/report/stamps/published/{name}",
    log:
        "logs/{tier}/publish/{name}.log",
    run:
        do_job(output, log, threads)


rule figure:
    """Draw one figure, or one data set's curves, from its own runs alone."""
    input:
        scores=planned("figure", "scores"),
    output:
        "results/{tier}/alone/{name}.png",
    log:
        "logs/{tier}/figure/{name}.log",
    run:
        do_job(output, log, threads)
