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

# For dvc params diff, dvc metrics show and diff, and dvc plots show and diff. The published folder
# is in git, so a diff sets a run of your own against the committed one.
params:
  - config/tiers/laptop.yaml
  - config/tiers/demo.yaml
  - config/tiers/paper.yaml
  - config/methods.yaml
  - config/datasets.yaml
  - config/claims.yaml
metrics:
  - results/published/metrics.json
  - results/demo/published/metrics.json
plots:
  - results/published/figures/fig10.png
  - results/published/figures/fig6.png
  - results/published/figures/fig14.png
  - results/published/figures/genex.png
  - results/published/figures/peers_images.png
