"""The real data sets that ship with scikit-learn."""

from pathlib import Path

from sklearn import datasets

from afakit._datasets.table import Table


def read_bundled(files: list[Path], *, name: str, rows_as_steps: bool = False) -> Table:
    bunch = getattr(datasets, f"load_{name}")()
    names = tuple(map(str, bunch.feature_names))
    if rows_as_steps:  # a scanner's view of the digits: one row after another
        steps = tuple(pixel // 8 for pixel in range(len(names)))
        return Table(bunch.data, bunch.target, names, steps, time_order=True)
    if name == "digits":
        return Table(bunch.data / 16, bunch.target, names, image_shape=(8, 8))
    return Table(bunch.data, bunch.target, names)


READER = read_bundled
