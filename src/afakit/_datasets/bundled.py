"""The real data sets that ship with scikit-learn."""

from pathlib import Path

from sklearn import datasets

from afakit._datasets.table import Table


def read_bundled(files: list[Path], *, name: str) -> Table:
    bunch = getattr(datasets, f"load_{name}")()
    names = tuple(map(str, bunch.feature_names))
    if name == "digits":
        return Table(bunch.data / 16, bunch.target, names, image_shape=(8, 8))
    return Table(bunch.data, bunch.target, names)


READER = read_bundled
