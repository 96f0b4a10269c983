"""All the jobs of one tier, and the part of them that a command asks for."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import PositiveInt, ValidationError

from afakit._core.settings import Settings, unknown_name
from reproduction.plan.config import Config, explain, load_config
from reproduction.plan.job import Job
from reproduction.plan.keys import Sources
from reproduction.plan.reporting import ReportJobs
from reproduction.plan.runs import refuse_unequal_training, resolve_runs
from reproduction.plan.training import TrainingJobs
from reproduction.specs.fitting import NONE


def with_inputs(jobs: Iterable[Job], given: Container[Job] = ()) -> list[Job]:
    """These jobs and all that they need, each after its inputs. ``given`` ones are left out."""
    found: dict[Job, None] = {}

    def add(job: Job) -> None:
        if job not in found and job not in given:
            for needed in job.needs:
                add(needed)
            found[job] = None

    for job in jobs:
        add(job)
    return list(found)


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.runs = resolve_runs(config, config.tier.datasets)
        refuse_unequal_training(config, self.runs)
        sources = Sources()
        training = TrainingJobs(config, sources)
        self.scores = [job for run in self.runs for job in training.scores(run)]
        self._refuse_repeated_runs()
        self._training = with_inputs([*self.scores, *training.qualities(self.runs)])

        reports = ReportJobs(config, sources, self._training)
        self.report = reports.full_report()
        self.lone_figures = reports.lone_figures()

    def _refuse_repeated_runs(self) -> None:
        counts = Counter(job.stem for job in self.scores)
        if repeated := [stem for stem, count in counts.items() if count > 1]:
            raise ValueError(
                f"{self.config.tier_file}: {repeated[0]} is listed twice. "
                "Give one of them another method name."
            )
        surrogates: dict[tuple[str, str, str], str] = {}
        for run in (run for run in self.runs if run.arm != NONE):  # a claim names methods alone
            first = surrogates.setdefault((run.dataset, run.arm, run.method), run.surrogate_name)
            if first != run.surrogate_name:
                raise ValueError(
                    f"{self.config.tier_file}: {run.dataset}/{run.method} has two surrogates in "
                    f"the arm {run.arm}. Give one of them another method name."
                )

    @property
    def tier(self) -> str:
        return self.config.name

    @property
    def tables(self) -> Job:
        return self.report[0]

    def every_job(self) -> list[Job]:
        return [*self._training, *self.report, *self.lone_figures.values()]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Job]:
        return {(job.rule, job.name): job for job in self.every_job()}

    def jobs(self, *rules: str) -> list[Job]:
        """One for each output of these rules."""
        return [job for job in self._by_name.values() if job.rule in rules]

    def named(self, rule: str, name: str) -> Job:
        if (rule, name) not in self._by_name:
            raise _outdated(name)
        return self._by_name[rule, name]


def _writer_among(jobs: Iterable[Job], output: str) -> Job | None:
    """Computes few keys, so that a job's own process starts quickly."""
    return next((job for job in jobs if job.could_write(output) and job.output == output), None)


def _outdated(name: str) -> RuntimeError:
    return RuntimeError(
        f"The code or settings behind {name} changed during the run. Start the run again."
    )


def load_plan(tier: str, seeds: int | None = None) -> Plan:
    return Plan(load_config(tier, seeds))


def current_job(tier: str, output: str, seeds: int | None = None) -> Job:
    """The job that writes ``output``, going by the code and settings as they are now."""
    config = load_config(tier, seeds)
    folder = Path(output).parent.name
    if folder in config.tier.datasets:  # as for most jobs, which need no other data set planned
        training = TrainingJobs(config, Sources())
        scores = [job for run in resolve_runs(config, [folder]) for job in training.scores(run)]
        if job := _writer_among(with_inputs(scores), output):
            return job
    if job := _writer_among(Plan(config).every_job(), output):
        return job
    raise _outdated(output)


class Request(Settings):
    tier: str = "laptop"
    # Figures, data sets or patterns of runs, such as "fig10,grid,*/greedy-*". Makes no report.
    only: str | None = None
    seeds: PositiveInt | None = None  # each run keeps only so many of its own
    reuse: bool = False  # takes the published or kept scores whose keys match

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
