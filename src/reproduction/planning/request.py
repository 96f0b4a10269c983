"""What ``snakemake --config`` may ask for."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Self

from pydantic import ValidationError

from afakit._core.settings import Settings, unknown_name
from reproduction.planning.config import explain
from reproduction.planning.job import Job
from reproduction.planning.plan import Plan


class Request(Settings):
    tier: str = "laptop"
    # Figures, data sets or patterns of runs, such as "fig10,grid,*/greedy-*". Makes no report.
    only: str | None = None

    @classmethod
    def from_config(cls, config: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(dict(config))
        except ValidationError as error:
            raise explain(error, "--config") from None

    def jobs(self, plan: Plan) -> list[Job]:
        """The last jobs of what was asked for."""
        if self.only is None:
            return plan.report
        patterns = [part.strip() for part in self.only.split(",") if part.strip()]
        if not patterns:
            raise ValueError(f"only={self.only!r} names no figure, data set or run.")
        return [job for pattern in patterns for job in _matching(plan, pattern)]


def _matching(plan: Plan, pattern: str) -> list[Job]:
    if pattern in plan.lone_figures:
        return [plan.lone_figures[pattern]]
    if runs := [job for job in plan.scores if fnmatchcase(job.name, f"{pattern}*")]:
        return runs
    hint = unknown_name("figure or data set", pattern, plan.lone_figures)
    raise ValueError(f"{hint} For some runs alone, write DATASET/METHOD.")
