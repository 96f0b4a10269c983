"""How many steps `afakit serve` takes a second: python benchmarks/serve.py [MODEL CASES.csv]

Without arguments it fits the default policy on the thyroid table, and its test rows are the cases.
Each client keeps one connection on loopback, and takes one case at a time from its first question
to its answer, a step to a request. Every reply is checked against `model.next`. The clients share
one process, which needs a core of its own.
"""

import argparse
import asyncio
import itertools
import json
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import afakit
import afakit.datasets

CLIENTS = 32
CASES = 1500
LONE_STEPS = 1000


def thyroid(folder: Path) -> tuple[Path, pd.DataFrame]:
    data = afakit.datasets.load("thyroid")
    model = afakit.AcquisitionClassifier(costs=data.costs)
    model.fit(data.X[~data.is_test], data.y[~data.is_test]).save(folder / "model")
    return folder / "model", data.X[data.is_test]


def interviews(model, rows: pd.DataFrame) -> list[list[tuple[bytes, dict]]]:
    """For each row, its requests in turn, each with the right advice."""
    truth = rows.astype(object).fillna("!").to_dict("records")
    cells, steps = [{} for _ in truth], [[] for _ in truth]
    going = range(len(truth))
    while going:
        frame = pd.DataFrame([cells[row] for row in going], index=going, dtype=object)
        advice = model.next(frame).to_dict("index")
        for row in going:
            steps[row].append((json.dumps({"cases": [cells[row]]}).encode(), advice[row]))
            cells[row] |= {
                name: truth[row][name] for name in advice[row]["next"].split("; ") if name
            }
        going = [row for row in going if advice[row]["next"]]
    return steps


def is_right(reply: bytes, expected: dict) -> bool:
    (advice,) = json.loads(reply).get("advice", [None])
    return advice is not None and all(
        abs(advice[key] - value) <= 1e-4 * max(abs(value), 1)
        if isinstance(value, float)
        else str(advice[key]) == str(value)
        for key, value in expected.items()
        if key != "row"
    )


async def client(port: int, cases, replies: list) -> None:
    """A bare HTTP/1.1 client, since a library's would be slower than the service."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /next HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    for body, expected in itertools.chain.from_iterable(cases):
        start = time.perf_counter()
        writer.write(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
        headers = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
        replies.append((time.perf_counter() - start, reply, expected))
    writer.close()


def measure(server: psutil.Process, port: int, clients: int, cases: list) -> None:
    async def load() -> None:
        waiting = iter(cases)
        running = asyncio.gather(*(client(port, waiting, replies) for _ in range(clients)))
        await asyncio.wait_for(running, 300)

    replies: list = []
    processor, start = sum(server.cpu_times()[:2]), time.perf_counter()
    asyncio.run(load())
    seconds, processor = time.perf_counter() - start, sum(server.cpu_times()[:2]) - processor
    steps = sum(map(len, cases))
    wrong = sum(not is_right(reply, expected) for _, reply, expected in replies)
    waits = statistics.quantiles((1000 * wait for wait, _, _ in replies), n=100)
    print(
        f"{clients} at a time: {steps:,} steps, {steps / seconds:,.0f} a second. "
        f"Median {waits[49]:.1f} ms, 99th percentile {waits[98]:.1f} ms. "
        f"The server's processor time is {1000 * processor / steps:.2f} ms a step. "
        f"{wrong} wrong, {steps - len(replies)} lost."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path)
    parser.add_argument("cases", nargs="?", type=Path)
    parser.add_argument("--gaps", type=float, default=0, help="the share of cells that are '!'")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, rows = (
            (given.model, pd.read_csv(given.cases)) if given.model else thyroid(Path(folder))
        )
        model = afakit.load(path)
        rows = rows.mask(np.random.default_rng(0).random(rows.shape) < given.gaps)
        cases = interviews(model, rows[list(model.feature_names_in_)][:CASES])
        print(f"Method {model.method_}, {model.n_features_in_} columns, {len(cases):,} cases.")
        command = [sys.executable, "-m", "afakit", "serve", path, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                port = int(re.search(r":(\d+)/", process.stderr.readline())[1])
                server = psutil.Process(process.pid)
                # No case is sent twice, which would flatter the service's memory of cells.
                few = min(LONE_STEPS * len(cases) // sum(map(len, cases)), len(cases) // 4)
                measure(server, port, 1, cases[:few])
                measure(server, port, CLIENTS, cases[few:])
            finally:
                process.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
