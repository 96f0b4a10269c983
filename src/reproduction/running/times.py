"""The processor seconds that each kind of job has taken. No key depends on them."""

import csv
import re
import resource
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from afakit._storage.files import write_text
from reproduction.planning.job import Job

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


def record(job: Job) -> None:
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
