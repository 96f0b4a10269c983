"""What a run says before it starts: how many jobs are left, and about how long they take."""

from pathlib import Path
from statistics import mean

from reproduction.planning.job import REPORTING_RULES, Job
from reproduction.running.times import Kind, kind_of

LEAST_MEASURED = 0.5  # with a smaller share of the jobs timed, a total would be a guess


def _inputs(job: Job) -> list[Job]:
    return [needed for inputs in job.inputs.values() for needed in inputs]


def still_to_do(jobs: list[Job]) -> list[Job]:
    """The missing ones, and all that is made from them. Each job must come after its inputs."""
    left: dict[Job, None] = {}
    for job in jobs:
        if not Path(job.output).exists() or any(needed in left for needed in _inputs(job)):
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
        ends[job] = taken + max((ends.get(needed, 0) for needed in _inputs(job)), default=0)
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
    if len(timed) < LEAST_MEASURED * len(jobs):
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
