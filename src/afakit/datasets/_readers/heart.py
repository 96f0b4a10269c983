"""The Cleveland heart disease table, with Turney's prices, from the UCI archive."""

import zipfile
from pathlib import Path

import pandas as pd

from afakit._preprocessing.dataset import Dataset

SHARED_WORK = {"A": "blood draw", "B": "thallium scan", "C": "exercise test"}


def _by_test(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """The lines ``test: value`` of one of the cost files."""
    lines = archive.read(f"costs/heart-disease.{name}").decode().splitlines()
    pairs = (line.split(":") for line in lines if ":" in line)
    return {test: value.strip() for test, value in pairs}


def read_heart(files: list[Path]) -> Dataset:
    with zipfile.ZipFile(files[0]) as archive:
        expenses = _by_test(archive, "expense")
        letters = _by_test(archive, "group")
        columns = [*expenses, "disease"]
        rows = pd.read_csv(archive.open("processed.cleveland.data"), names=columns, na_values="?")

    # A test has a price on its own, and a lower one once another of its group has been done.
    alone = {test: float(prices.split(",")[0]) for test, prices in expenses.items()}
    later = {test: float(prices.split(",")[1]) for test, prices in expenses.items()}
    shared_costs = {}
    for letter, work in SHARED_WORK.items():
        tests = [test for test, group in letters.items() if group.startswith(letter)]
        shared_costs[work] = (round(alone[tests[0]] - later[tests[0]], 2), tests)
    ill = (rows.pop("disease") > 0).to_numpy(int)
    return Dataset(rows.astype(float), ill, costs=later, shared_costs=shared_costs)


READER = read_heart
