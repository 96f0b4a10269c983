"""Fit one surrogate."""

from pathlib import Path
from typing import Any

from afakit import _storage
from afakit._datasets.prepared import Prepared
from afakit._experiments.fitted import Stopwatch, new_surrogate, state_arrays
from afakit._training import running_on


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    with running_on(spec["device"], spec["seed"]):
        data, watch = Prepared.load(inputs["data"]), Stopwatch()
        surrogate = new_surrogate(data.problem, spec)
        surrogate.fit(data.train, data.valid)
        watch.fitted()
    _storage.write(output, {"spec": spec, "usage": watch.usage()}, state_arrays(surrogate))
