"""What a run says of its length before it starts."""

import re
from pathlib import Path

import pytest
from projects import write_tiny_config

from reproduction.plan.graph import load_plan, with_inputs
from reproduction.running import estimate
from reproduction.running.estimate import announcement, still_to_do


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """Rows, a surrogate, two policies with their scores, the tables and the index."""
    write_tiny_config(tmp_path)
    monkeypatch.chdir(tmp_path)
    return with_inputs(load_plan("demo").report)


def timed(jobs, **seconds_by_rule):
    return {
        estimate.kind_of(job): seconds_by_rule[job.rule]
        for job in jobs
        if job.rule in seconds_by_rule
    }


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_a_missing_result_is_still_to_do_with_all_that_is_made_from_it(jobs):
    for job in jobs:
        if not (job.rule == "policy" and "greedy" in job.stem):
            write(job.output)
    assert [job.rule for job in still_to_do(jobs)] == ["policy", "score", "tables", "index"]


def numbers(text):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]


@pytest.mark.parametrize(
    ("cores", "minutes"),
    [(1, 24), (2, 14), (64, 14)],  # a job still waits for its inputs
)
def test_the_time_depends_on_the_cores(jobs, cores, minutes):
    known = timed(jobs, prepare=60, surrogate=60, policy=540, score=60, tables=60, index=60)
    assert numbers(announcement(jobs, known, cores)) == [8, minutes, cores, 24]
    assert numbers(announcement(jobs, known, None)) == [8, 24]


def test_a_total_is_given_only_if_most_jobs_were_timed(jobs):
    assert numbers(announcement(jobs, {}, 2)) == [8]
    assert numbers(announcement(jobs, timed(jobs, policy=3600), 2)) == [8, 2, 2.0]
    mostly = timed(jobs, policy=10, score=10, tables=10)
    assert numbers(announcement(jobs, mostly, None)) == [8, 80, 3]


def test_times_of_this_checkout_replace_the_committed_ones(jobs):
    static = "breast_cancer/static-categorical_mixture"
    write("benchmarks/times/demo.csv", f"{estimate.HEADER}\npolicy,{static},9\ntables,tables,5\n")
    seeds = f"policy,{static}-b3-s0,99\npolicy,{static}-b3-s0,1\npolicy,{static}-b3-s1,3\n"
    write("logs/demo/times.csv", f"{seeds}policy,removed/method-s0,7\nscore,cut sh")
    estimate.rewrite_committed_table("demo", jobs)
    written = Path("benchmarks/times/demo.csv").read_text().splitlines()
    assert written == [estimate.HEADER, f"policy,{static},2.0", "tables,tables,5.0"]
