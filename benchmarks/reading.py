"""Time and memory of reading a large CSV file: python benchmarks/reading.py

Each size runs in its own process. That does all that `afakit fit` does before training: it reads
the table and a price list, settles the columns, splits and scales the rows, and describes them.
"""

import contextlib
import importlib
import io
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from afakit._cli import fit as fitting
from afakit._cli.main import app
from afakit._cli.training import read_and_describe

SIZES = (100_000, 1_000_000)
COLUMNS = 50  # the target among them
BLOCK = 50_000


def write_files(folder: Path, rows: int) -> None:
    """Mostly numbers with two to six decimals, and some categories and gaps."""
    rng = np.random.default_rng(0)
    for start in range(0, rows, BLOCK):
        numbers = {f"x{n}": rng.normal(size=BLOCK).round(2 + n % 5) for n in range(COLUMNS - 10)}
        words = {f"c{n}": rng.choice(["low", "mid", "high", ""], BLOCK) for n in range(9)}
        block = pd.DataFrame(numbers | words | {"y": rng.choice(["no", "yes"], BLOCK)})
        block.to_csv(folder / "table.csv", mode="a", header=start == 0, index=False)
    prices = pd.DataFrame({"feature": block.columns.drop("y"), "cost": 2.5})
    prices.to_csv(folder / "prices.csv", index=False)


def peak_gigabytes() -> float:
    """Linux counts in kilobytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def fit_without_training(folder: Path) -> None:
    arguments = ["fit", folder / "table.csv", "--target", "y"]
    arguments += ["--costs", folder / "prices.csv", "--out", folder / "model"]
    with (
        mock.patch.object(fitting, "fit_file", lambda command, _: read_and_describe(command)),
        contextlib.redirect_stderr(io.StringIO()) as said,
    ):
        failed = app(list(map(str, arguments)), standalone_mode=False)
    if failed:
        sys.exit(said.getvalue())


def measure(folder: Path) -> None:
    # Imports cost the same at any size, so they would flatter the ratio.
    importlib.import_module("afakit._estimators.estimators")
    memory_before = peak_gigabytes()
    started = time.process_time()
    fit_without_training(folder)
    seconds = time.process_time() - started
    gigabytes = peak_gigabytes() - memory_before
    print(f"{seconds:.1f} s and {gigabytes:.2f} GB, after {memory_before:.2f} GB of imports")


def main() -> None:
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder), rows)
            megabytes = Path(folder, "table.csv").stat().st_size / 2**20
            print(f"{rows:,} x {COLUMNS}, {megabytes:.0f} MB: ", end="", flush=True)
            subprocess.run([sys.executable, __file__, folder], check=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(Path(sys.argv[1]))
    else:
        main()
