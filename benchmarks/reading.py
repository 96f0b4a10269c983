"""Time and memory of reading a large CSV file: python benchmarks/reading.py

Each size runs in its own process, from the file to scaled rows, as `afakit fit` does.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.preparing import prepare
from afakit._spreadsheets.training_file import read_training_file

COLUMNS = 50  # the target among them
BLOCK = 50_000


def write_table(path: Path, rows: int) -> None:
    """Mostly numbers with two to six decimals, and some categories and gaps."""
    rng = np.random.default_rng(0)
    for start in range(0, rows, BLOCK):
        numbers = {f"x{n}": rng.normal(size=BLOCK).round(2 + n % 5) for n in range(COLUMNS - 10)}
        words = {f"c{n}": rng.choice(["low", "mid", "high", ""], BLOCK) for n in range(9)}
        block = pd.DataFrame(numbers | words | {"y": rng.choice(["no", "yes"], BLOCK)})
        block.to_csv(path, mode="a", header=start == 0, index=False)


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def read(path: Path) -> None:
    before = peak_gigabytes()
    started = time.process_time()
    features, target, _ = read_training_file(path, "y")
    prepare(Dataset(features, target.values.to_numpy()), "classification", (0.005, 0))
    seconds = time.process_time() - started
    print(f"{len(features):,} x {COLUMNS}: {seconds:.1f} s, {peak_gigabytes() - before:.2f} GB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        read(Path(sys.argv[1]))
    else:
        for rows in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "table.csv")
                write_table(path, rows)
                subprocess.run([sys.executable, __file__, str(path)], check=True)
