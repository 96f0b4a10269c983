"""The Cleveland heart disease table, with Turney's prices, from the UCI archive."""

import zipfile
from pathlib import Path

import pandas as pd

from afakit._datasets.table import Table


def read_heart(files: list[Path]) -> Table:
    with zipfile.ZipFile(files[0]) as archive:
        prices = pd.read_csv(
            archive.open("costs/heart-disease.cost"), sep=":", names=["test", "price"]
        )
        rows = pd.read_csv(
            archive.open("processed.cleveland.data"), header=None, na_values="?"
        ).to_numpy(float)
    ill = (rows[:, -1] > 0).astype(int)
    return Table(rows[:, :-1], ill, tuple(prices.test), prices=tuple(prices.price))


READER = read_heart
