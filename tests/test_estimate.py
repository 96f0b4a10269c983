"""What a run says of its length before it starts."""

from pathlib import Path

import pytest
from projects import write_tiny_config

from reproduction.planning.plan import load_plan, with_inputs
from reproduction.running import times
from reproduction.running.estimate import announcement, still_to_do


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """Rows, a surrogate, two policies with their scores, and the tables."""
    write_tiny_config(tmp_path)
    monkeypatch.chdir(tmp_path)
    return with_inputs(load_plan("demo").report)


def timed(jobs, **seconds_by_rule):
    return {
        times.kind_of(job): seconds_by_rule[job.rule] for job in jobs if job.rule in seconds_by_rule
    }


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_a_missing_result_is_still_to_do_with_all_that_is_made_from_it(jobs):
    for job in jobs:
        if not (job.rule == "policy" and "greedy" in job.stem):
            write(job.output)
    assert [job.rule for job in still_to_do(jobs)] == ["policy", "score", "tables"]


@pytest.mark.parametrize(
    ("cores", "length"),
    [
        (1, "24 minutes on 1 core (24 minutes of processor time)"),
        (2, "14 minutes on 2 cores"),
        (64, "14 minutes on 64 cores"),  # a job still waits for its inputs
        (None, "24 minutes of processor time"),
    ],
)
def test_the_time_depends_on_the_cores(jobs, cores, length):
    known = timed(jobs, prepare=60, surrogate=60, policy=540, score=60, tables=120)
    assert announcement(jobs, known, cores).startswith(f"7 jobs to run: about {length}")


def test_what_was_never_timed_is_said(jobs):
    assert announcement(jobs, {}, 2).endswith("so there is no estimate.")
    assert "2 of them took 2.0 hours" in announcement(jobs, timed(jobs, policy=3600), 2)
    mostly = announcement(jobs, timed(jobs, policy=10, score=10, tables=10), 1)
    assert "about 70 seconds" in mostly
    assert "a guess for 2 jobs never timed" in mostly


def test_times_of_this_checkout_replace_the_committed_ones(jobs):
    static = "breast_cancer/static-categorical_mixture"
    write("benchmarks/times/demo.csv", f"{times.HEADER}\npolicy,{static},9\ntables,tables,5\n")
    seeds = f"policy,{static}-b3-s0,99\npolicy,{static}-b3-s0,1\npolicy,{static}-b3-s1,3\n"
    write("logs/demo/times.csv", f"{seeds}policy,removed/method-s0,7\nscore,cut sh")
    times.rewrite_committed_table("demo", jobs)
    written = Path("benchmarks/times/demo.csv").read_text().splitlines()
    assert written == [times.HEADER, f"policy,{static},2.0", "tables,tables,5.0"]
