"""What `afakit next` takes on one row: python benchmarks/next_command.py

Nearly all of it is the start of the process. So it is shown beside a plain Python that imports
the libraries that the command needs. Times are processor times, and the median of several runs.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 7
MODELS = Path(__file__).parents[1] / "tests/fixtures/version2"
CASE = "age,pain,smoker,chol,hdl,scan,noise\n65,mild,False,,,,-1.59\n"


def seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "case.csv")
        case.write_text(CASE)
        commands = {
            "the default policy": ["-m", "afakit", "next", MODELS / "auto.afakit", case],
            "a tree": ["-m", "afakit", "next", MODELS / "classification-tree.afakit", case],
            "imports alone": ["-c", "import pandas, pydantic, torch, typer"],
        }
        for name, command in commands.items():
            print(f"{name}: {statistics.median(seconds(*command) for _ in range(RUNS)):.2f} s")


if __name__ == "__main__":
    main()
