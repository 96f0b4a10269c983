"""The processes in which the pipeline's jobs run."""

import multiprocessing
import multiprocessing.forkserver
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reproduction.running.processes import run_to_end


@pytest.mark.slow
def test_a_job_that_starts_as_another_ends_leaves_it_its_exit_status(monkeypatch):
    context = multiprocessing.get_context("forkserver")
    ending = context.Process(target=sys.exit, args=(0,))
    starting = context.Process(target=sys.exit, args=(3,))
    read = multiprocessing.forkserver.read_signed
    about_to_read = threading.Event()
    read_by_another = threading.Event()

    def read_late(pipe):
        """Hold back the first reader of the ending job's status, so that another can overtake."""
        if ending.pid is None or pipe != ending.sentinel:
            return read(pipe)
        if about_to_read.is_set():
            number = read(pipe)
            read_by_another.set()
            return number
        about_to_read.set()
        read_by_another.wait(timeout=1)
        return read(pipe)

    monkeypatch.setattr(multiprocessing.forkserver, "read_signed", read_late)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(run_to_end, ending)
        assert about_to_read.wait(timeout=60)
        second = threads.submit(run_to_end, starting)

    assert (first.result(), second.result()) == (0, 3)
