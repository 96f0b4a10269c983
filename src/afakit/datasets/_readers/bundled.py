"""The real data sets that ship with scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from afakit._preprocessing.dataset import Dataset, grouped


def read_bundled(files: list[Path], *, name: str, rows_as_steps: bool = False) -> Dataset:
    bunch = getattr(datasets, f"load_{name}")()
    frame = pd.DataFrame(bunch.data, columns=list(map(str, bunch.feature_names)))
    if rows_as_steps:  # a scanner's view of the digits: one row after another
        steps = grouped(list(frame.columns), np.arange(frame.shape[1]) // 8, "row")
        return Dataset(frame, bunch.target, feature_groups=steps, time_order=True)
    if name == "digits":
        return Dataset(frame / 16, bunch.target, image_shape=(8, 8))
    return Dataset(frame, bunch.target)


READER = read_bundled
