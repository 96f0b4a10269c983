# One stage per tier. Snakemake decides which jobs run; persist keeps the finished ones.
stages:
  demo:
    cmd: snakemake --config tier=demo
    deps: &sources [Snakefile, workflow, src, notebooks, params.yaml]
    outs:
      - data/demo: {persist: true}
      - results/demo: {persist: true}
  laptop:
    cmd: snakemake --config tier=laptop
    deps: *sources
    outs:
      - data/laptop: {persist: true}
      - results/laptop: {persist: true}
  paper:
    frozen: true # weeks of computing: a bare `dvc repro` must not start it
    cmd: snakemake --config tier=paper
    deps: *sources
    outs:
      - data/paper: {persist: true}
      - results/paper: {persist: true}
