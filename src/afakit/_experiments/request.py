"""What ``snakemake --config`` may ask for."""

from fnmatch import fnmatchcase
from typing import Any, Self

from pydantic import ValidationError

from afakit._experiments.config import explain
from afakit._experiments.plan import Plan
from afakit._settings import Settings


class Request(Settings):
    tier: str = "laptop"
    only: str | None = None  # patterns of runs, such as "cube/*,*/greedy-*"; makes no report

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        try:
            return cls(**config)
        except ValidationError as error:
            raise explain(error, "--config") from None

    def targets(self, plan: Plan) -> list[str]:
        if self.only is None:
            return [*plan.outputs("tables", "notebook"), *report_files(plan)]
        targets = []
        for pattern in self.only.split(","):
            found = [run for run in plan.outputs("run") if fnmatchcase(run, f"*/runs/{pattern}*")]
            if not found:
                raise ValueError(
                    f"No run of {plan.name} matches {pattern!r}. Write DATASET/METHOD."
                )
            targets += found
        return targets


def stable_outputs(plan: Plan, stamp: str) -> list[str]:
    """The files with stable names that the job behind a stamp writes."""
    job = plan.jobs[stamp]
    names = ["curves.csv", "training.csv", "search.csv", "jobs.csv"]
    if job.kind == "notebook":
        names = [f"{job.spec['name']}.{suffix}" for suffix in ("ipynb", "html")]
    return [f"{job.spec['folder']}/{name}" for name in names]


def report_files(plan: Plan) -> list[str]:
    return [
        file for stamp in plan.outputs("tables", "notebook") for file in stable_outputs(plan, stamp)
    ]
