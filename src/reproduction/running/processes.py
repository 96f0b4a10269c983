"""Starting each job in a process of its own.

Importing torch takes longer than most jobs' work. So the processes are forks of a server that has
imported the libraries once. It holds none of afakit, which every job imports afresh.
"""

import gc
import multiprocessing
import multiprocessing.connection
import os
import subprocess
import threading
from multiprocessing.process import BaseProcess

from reproduction.plan.keys import ANALYSED, Code

PRELOADED = [
    "torch",
    "pandas",
    "pooch",
    "pydantic.main",
    "requests",
    "safetensors.numpy",
    "scipy.sparse.csgraph",
    "scipy.special",
    "snakemake.cli",
    "yaml",
]
# The server must have no threads to lose in a fork, and two jobs must not compete for a core.
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Snakemake runs jobs from several threads, and starting a process polls all the others. The server
# sends an exit status once, so the second thread to read it would report a failure, status 255.
_READING_STATUSES = threading.Lock()


def _main(
    tier: str, seeds: int | None, output: str, log: str, threads: int, analysed: dict[str, Code]
) -> None:
    gc.freeze()  # collecting garbage among the libraries' objects would cost a job a second
    tee = subprocess.Popen(["tee", log], stdin=subprocess.PIPE)
    assert tee.stdin is not None
    for stream in (1, 2):  # standard output and error, also of what the job itself starts
        os.dup2(tee.stdin.fileno(), stream)

    import torch

    from reproduction.running.worker import run_job

    torch.set_num_threads(threads)
    ANALYSED.update(analysed)
    run_job(tier, output, seeds)


def run_to_end(process: BaseProcess) -> int | None:
    """Start a process and return its exit status. Several threads may do so at once."""
    with _READING_STATUSES:
        process.start()
    multiprocessing.connection.wait([process.sentinel])
    with _READING_STATUSES:
        process.join()
        return process.exitcode


def run_in_own_process(
    tier: str, seeds: int | None, output: str, log: str, threads: int, *, fork: bool = True
) -> None:
    """Run one job. One that uses the network must not be forked, which on macOS can crash it."""
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    context = (
        multiprocessing.get_context("forkserver") if fork else multiprocessing.get_context("spawn")
    )
    context.set_forkserver_preload(PRELOADED)
    arguments = (tier, seeds, output, log, threads, ANALYSED.copy())
    process = context.Process(target=_main, args=arguments, name=output)
    status = run_to_end(process)
    if status:
        raise ChildProcessError(f"The job ended with status {status}. See {log}.")
