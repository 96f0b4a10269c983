"""Fit one surrogate."""

import time
from pathlib import Path
from typing import Any

from afakit import _storage
from afakit._datasets.prepared import Prepared
from afakit._experiments.fitted import new_surrogate, peak_memory_mb, state_arrays
from afakit._training import running_on


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    with running_on(spec["device"], spec["seed"]):
        data, started = Prepared.load(inputs["data"]), time.perf_counter()
        surrogate = new_surrogate(data.problem, spec)
        surrogate.fit(data.train, data.valid)
    seconds = time.perf_counter() - started
    usage = {"fit_seconds": seconds, "seconds": seconds, "peak_memory_mb": peak_memory_mb()}
    _storage.write(output, {"spec": spec, "usage": usage}, state_arrays(surrogate))
