"""The reproduction of the papers: what the Snakefile plans and runs. See docs/pipeline.md.

- `plan`: from ``config/`` to jobs, each with a key in the name of its output.
- `running`: a job's process, checksums, DVC, and what happens before and after a run.
- `jobs`: one module for each rule, with `specs`, `fitting` and `scoring` behind them.
- `score_file`, `results`: the file of each scored run, and the tables made from them.
- `claims`: the papers' claims, their measures, and the ledger of verdicts.
- `figures`: every figure.
- `report`: what the notebooks show, and the pages.
- `redraw`: the report again, from the published scores alone.

A job's key covers all that its module imports. So keep what trains apart from what scores or draws.
"""
