# One stage per tier. Snakemake decides which jobs run; persist keeps the finished ones.
stages:
  demo:
    cmd: snakemake --config tier=demo
    deps: [Snakefile, workflow, config, src, notebooks, examples]
    outs:
      - data/demo: {persist: true}
      - results/demo: {persist: true}
  laptop:
    cmd: snakemake --config tier=laptop
    deps: [Snakefile, workflow, config, src, notebooks, examples]
    outs:
      - data/laptop: {persist: true}
      - results/laptop: {persist: true}
  paper:
    frozen: true # weeks of computing: a bare `dvc repro` must not start it
    cmd: snakemake --config tier=paper
    deps: [Snakefile, workflow, config, src, notebooks, examples]
    outs:
      - data/paper: {persist: true}
      - results/paper: {persist: true}
