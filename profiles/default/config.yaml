cores: all
scheduler: greedy
# A key in each file's name covers its code and settings, so only a missing file starts a job.
rerun-triggers: [mtime]
# Every write is atomic, so a file that exists is whole. A lock would stand in the way of resuming a
# killed run, and rerunning an "incomplete" job makes Snakemake skip all that is still missing.
ignore-incomplete: true
nolock: true
# Each job starts a process of its own. Without this, Snakemake would start a second one for it.
force-use-threads: true
# Kernels that start together can pick the same port.
resources: {kernels: 1}
