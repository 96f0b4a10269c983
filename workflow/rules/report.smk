from afakit._experiments.request import REPORTS, stable_outputs

for stamp in PLAN.outputs(*REPORTS):
    title = PLAN.jobs[stamp].spec.get("name", "tables")

    rule:
        name:
            f"report_{title}"
        input:
            [ancient(path) for path in PLAN.jobs[stamp].inputs.values()],
        output:
            stamp,
            stable_outputs(PLAN, stamp),
        log:
            f"{LOGS}/report/{title}.log",
        conda:
            "../../environment.yml"
        resources:
            kernels=1,
        params:
            **COMMON,
        shell:
            JOB
