# snakemake --workflow-profile profiles/slurm --config tier=paper. See docs/cluster.md.
executor: slurm
jobs: 200
latency-wait: 60
scheduler: greedy
rerun-triggers: [mtime]
ignore-incomplete: true
nolock: true
force-use-threads: true
resources: {kernels: 1}

# Sized for the paper tier. Runtimes are in minutes. Downloads run where Snakemake itself does.
default-resources: {mem_mb: 4000, runtime: 60}
set-threads: {surrogate: 2, fill: 2}
set-resources:
  prepare: {mem_mb: 4000, runtime: 30}
  surrogate: {mem_mb: 8000, runtime: 1440, gpu: 1}
  fill: {mem_mb: 8000, runtime: 2880, gpu: 1}
  trial: {mem_mb: 8000, runtime: 1440, gpu: 1}
  policy: {mem_mb: 8000, runtime: 2880, gpu: 1}
  score: {mem_mb: 8000, runtime: 1440, gpu: 1}
  quality: {mem_mb: 8000, runtime: 2880}
