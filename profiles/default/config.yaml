cores: all
scheduler: greedy
# A key in each file's name covers its code and settings, so only a missing file starts a job.
rerun-triggers: [mtime]
rerun-incomplete: true
# Every write is atomic. A lock would only stand in the way of resuming a killed run.
nolock: true
# Kernels that start together can pick the same port.
resources: {kernels: 1}
