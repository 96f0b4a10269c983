"""What a default fit costs: python benchmarks/estimator_speed.py [NAME...]

table    5,000 rows of 50 columns
large    100,000 rows of 100 columns
mnist28  as images, at 10, 20, 30 and 50 pixels

Each model is tried on 2,000 new rows, or on MNIST's 10,000 test images. Each fit runs on one thread
in a process of its own.
Times are processor times.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import afakit

SETTINGS = {"table": {}, "large": {}, "mnist28": {"image_shape": (28, 28)}}
BUDGETS = {"table": (5, 10), "large": (10, 20), "mnist28": (10, 20, 30, 50)}
TIMED_BUDGET = 20
TEST_ROWS = 2000
LIVE_CASES = 20


def rows_of(name: str) -> dict[str, np.ndarray]:
    if name == "mnist28":
        from afakit import datasets  # an earlier release has none, and is only handed arrays

        data = datasets.load("mnist28")
        x, y, is_test = data.X.to_numpy(), data.y, data.is_test
    else:
        rows, columns = {"table": (5000, 50), "large": (100_000, 100)}[name]
        informative = columns // 5
        x, y = make_classification(
            rows + TEST_ROWS, columns, n_informative=informative, random_state=0
        )
        is_test = np.arange(len(x)) >= rows
    return {"x": x[~is_test], "y": y[~is_test], "test_x": x[is_test], "test_y": y[is_test]}


def live_steps(model: afakit.AcquisitionClassifier, x: np.ndarray) -> list[float]:
    """The milliseconds of each call of ``next``."""
    steps = []
    for row in x:
        case = model.start(budget=10)
        while True:
            started = time.process_time()
            request = case.next()
            steps.append(1000 * (time.process_time() - started))
            if request is None:
                break
            case.observe({name: row[int(name)] for name in request.features})
    return steps


def measure(name: str, folder: Path) -> dict[str, float | str]:
    rows = np.load(folder / "rows.npz")
    x, y = rows["test_x"], rows["test_y"]
    started = time.process_time()
    model = afakit.AcquisitionClassifier(**SETTINGS[name]).fit(rows["x"], rows["y"])
    figures: dict[str, float | str] = {"method": model.method_}
    figures["fit, s"] = time.process_time() - started
    figures["peak memory, GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    model.save(folder / "model.afakit")
    figures["saved, MB"] = (folder / "model.afakit").stat().st_size / 1e6
    figures["live step, median ms"] = float(np.median(live_steps(model, x[:LIVE_CASES])))
    for budget in BUDGETS[name]:
        started = time.process_time()
        trace = model.acquire(x, budget)
        if budget == min(TIMED_BUDGET, max(BUDGETS[name])):
            figures["purchases per s"] = float(trace.cost.sum()) / (time.process_time() - started)
        figures[f"accuracy at {budget}"] = float(np.mean(trace.prediction == y))
    return figures


def in_own_process(name: str, folder: str) -> dict[str, float | str]:
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, __file__, name, "--rows-in", folder]
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SETTINGS))
    parser.add_argument("--rows-in", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rows_in:
        print(json.dumps(measure(options.names[0], options.rows_in)))
        return
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder) / "rows.npz", **rows_of(name))
            figures = pd.Series(in_own_process(name, folder))
        table = figures.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.4g}")
        print(f"\n{name}\n{table.to_string()}", flush=True)


if __name__ == "__main__":
    main()
