"""One module per kind of job. Each has ``work(spec, inputs, output)``."""
