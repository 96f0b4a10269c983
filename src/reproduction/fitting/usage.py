"""A job's time and memory."""

import resource
import sys
import time
from typing import Self

from afakit._core.settings import Settings


class Usage(Settings):
    fit_seconds: float
    fit_cpu_seconds: float
    seconds: float  # of fitting and scoring
    cpu_seconds: float  # of the whole process
    peak_memory_mb: float

    def plus(self, later: Self) -> "Usage":
        return Usage(
            fit_seconds=self.fit_seconds + later.fit_seconds,
            fit_cpu_seconds=self.fit_cpu_seconds + later.fit_cpu_seconds,
            seconds=self.seconds + later.seconds,
            cpu_seconds=self.cpu_seconds + later.cpu_seconds,
            peak_memory_mb=max(self.peak_memory_mb, later.peak_memory_mb),
        )


class Stopwatch:
    def __init__(self) -> None:
        self._started = self._fitted = time.perf_counter()
        self._cpu_started = self._cpu_fitted = time.process_time()

    def fitted(self) -> None:
        self._fitted = time.perf_counter()
        self._cpu_fitted = time.process_time()

    def usage(self) -> Usage:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        units_per_mb = 2**20 if sys.platform == "darwin" else 2**10
        return Usage(
            fit_seconds=self._fitted - self._started,
            fit_cpu_seconds=self._cpu_fitted - self._cpu_started,
            seconds=time.perf_counter() - self._started,
            cpu_seconds=time.process_time(),
            peak_memory_mb=peak / units_per_mb,
        )
