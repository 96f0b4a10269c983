"""How long a run will take, from the processor seconds of earlier jobs. No key depends on it."""

import csv
import re
import resource
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from afakit._storage.files import write_text
from reproduction.plan.job import REPORTING_RULES, Job

HEADER = "rule,job,cpu_seconds"
VARIANT = re.compile(r"-[abs]\d.*")  # the α, budget, seed, fold and trial that end a job's name


class Kind(NamedTuple):
    """Jobs that take about as long as each other, such as one method's on one data set."""

    rule: str
    name: str


def kind_of(job: Job) -> Kind:
    return Kind(job.rule, VARIANT.sub("", job.stem))


def _committed_table(tier: str) -> Path:
    return Path("benchmarks", "times", f"{tier}.csv")


def _local_table(tier: str) -> Path:
    return Path("logs", tier, "times.csv")


def record_time(job: Job) -> None:
    """Call it at the end of the job's own process. A notebook's kernel is a child of that."""
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    table = _local_table(job.tier)
    table.parent.mkdir(parents=True, exist_ok=True)
    with table.open("a", encoding="utf-8") as file:
        file.write(f"{job.rule},{job.stem},{seconds:.1f}\n")


def _read(table: Path) -> dict[Kind, float]:
    """The mean over the jobs of each kind. A job that ran twice counts with its last time."""
    if not table.is_file():
        return {}
    latest = {}
    for line in csv.reader(table.read_text("utf-8", errors="replace").splitlines()):
        try:
            rule, stem, seconds = line
            latest[rule, stem] = float(seconds)
        except ValueError:  # the header, or a line that a killed job left unfinished
            continue
    by_kind: dict[Kind, list[float]] = {}
    for (rule, stem), taken in latest.items():
        by_kind.setdefault(Kind(rule, VARIANT.sub("", stem)), []).append(taken)
    return {kind: mean(times) for kind, times in by_kind.items()}


def measured(tier: str) -> dict[Kind, float]:
    """What was measured in this checkout takes the place of the committed times."""
    return _read(_committed_table(tier)) | _read(_local_table(tier))


def rewrite_committed_table(tier: str, jobs: Iterable[Job]) -> None:
    times = measured(tier)
    kinds = sorted({kind_of(job) for job in jobs} & times.keys())
    lines = [f"{kind.rule},{kind.name},{times[kind]:.1f}" for kind in kinds]
    write_text(_committed_table(tier), "\n".join([HEADER, *lines]) + "\n")


MIN_TIMED_SHARE = 0.5  # with a smaller share of the jobs timed, a total would be a guess


def still_to_do(jobs: list[Job]) -> list[Job]:
    """The missing ones, and all that is made from them. Each job must come after its inputs."""
    left: dict[Job, None] = {}
    for job in jobs:
        if not Path(job.output).exists() or any(needed in left for needed in job.needs):
            left[job] = None
    return list({job.output: job for job in left}.values())


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return _counted(max(round(seconds), 1), "second")
    if seconds < 90 * 60:
        return _counted(round(seconds / 60), "minute")
    return f"{seconds / 3600:.1f} hours"


def _seconds_of(jobs: list[Job], times: dict[Kind, float]) -> dict[Job, float]:
    """A job that was never timed counts as the mean of its rule's, or else of all."""
    by_rule: dict[str, list[float]] = {}
    for kind, seconds in times.items():
        by_rule.setdefault(kind.rule, []).append(seconds)
    typical = {rule: mean(seconds) for rule, seconds in by_rule.items()}
    overall = mean(times.values())
    return {job: times.get(kind_of(job), typical.get(job.rule, overall)) for job in jobs}


def _elapsed(seconds: dict[Job, float], cores: int) -> float:
    """Training shares the cores, but a job waits for its inputs. Reports run one at a time."""
    training = {job: taken for job, taken in seconds.items() if job.rule not in REPORTING_RULES}
    ends: dict[Job, float] = {}
    for job, taken in training.items():
        ends[job] = taken + max((ends.get(needed, 0) for needed in job.needs), default=0)
    shared = sum(training.values())
    reporting = sum(seconds.values()) - shared
    return max([shared / cores, *ends.values()]) + reporting


def announcement(jobs: list[Job], times: dict[Kind, float], cores: int | None) -> str:
    """``cores`` is None on a cluster, where the queue decides how long the work takes."""
    if not jobs:
        return "No job is left to run."
    count = f"{_counted(len(jobs), 'job')} to run"
    timed = [job for job in jobs if kind_of(job) in times]
    if not timed:
        return f"{count}. None of them has been timed before, so there is no estimate."
    if len(timed) < MIN_TIMED_SHARE * len(jobs):
        known = _duration(sum(times[kind_of(job)] for job in timed))
        return (
            f"{count}. Too few have been timed before for an estimate: {len(timed):,} of them "
            f"took {known} of processor time."
        )

    seconds = _seconds_of(jobs, times)
    length = f"{_duration(sum(seconds.values()))} of processor time"
    if cores is not None:
        length = f"{_duration(_elapsed(seconds, cores))} on {_counted(cores, 'core')} ({length})"
    sentences = [f"{count}: about {length}, going by earlier runs."]
    if untimed := len(jobs) - len(timed):
        sentences.append(f"That includes a guess for {_counted(untimed, 'job')} never timed.")
    if any(job.rule == "download" for job in jobs):
        sentences.append("Waiting for downloads comes on top.")
    return " ".join(sentences)
