"""What ``snakemake --config`` may ask for."""

from fnmatch import fnmatchcase
from typing import Any, Self

from pydantic import ValidationError

from afakit._experiments.config import explain
from afakit._experiments.gathering import TABLES
from afakit._experiments.plan import Plan
from afakit._settings import Settings, unknown_name

REPORTS = ("tables", "notebook", "publish")  # the kinds of job that leave a stamp


class Request(Settings):
    tier: str = "laptop"
    # Figures, data sets or patterns of runs, such as "fig10,grid,*/greedy-*". Makes no report.
    only: str | None = None

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        try:
            return cls(**config)
        except ValidationError as error:
            raise explain(error, "--config") from None

    def targets(self, plan: Plan) -> list[str]:
        if self.only is None:
            return [*plan.outputs(*REPORTS), *report_files(plan)]
        lone = {plan.jobs[output].spec["name"]: output for output in plan.outputs("figure")}
        targets = []
        for pattern in self.only.split(","):
            runs = [run for run in plan.outputs("run") if fnmatchcase(run, f"*/runs/{pattern}*")]
            if pattern not in lone and not runs:
                hint = unknown_name("figure or data set", pattern, lone)
                raise ValueError(f"{hint} For some runs alone, write DATASET/METHOD.")
            targets += [lone[pattern]] if pattern in lone else runs
        return targets


def stable_outputs(plan: Plan, stamp: str) -> list[str]:
    """The files with stable names that the job behind a stamp writes."""
    job = plan.jobs[stamp]
    if job.kind == "publish":
        return [f"{job.spec['to']}/curves.csv"]
    names = [f"{table}.csv" for table in TABLES]
    if job.kind == "notebook":
        names = [f"{job.spec['name']}.{suffix}" for suffix in ("ipynb", "html")]
    return [f"{job.spec['folder']}/{name}" for name in names]


def report_files(plan: Plan) -> list[str]:
    return [file for stamp in plan.outputs(*REPORTS) for file in stable_outputs(plan, stamp)]
