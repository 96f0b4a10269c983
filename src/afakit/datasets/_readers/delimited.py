"""The published tables, whose layout the catalogue states exactly."""

from pathlib import Path

import pandas as pd

from afakit._preprocessing.dataset import Dataset


def read_delimited(
    files: list[Path],
    *,
    target: str,
    separator: str = ",",
    names: list[str] | int | None = None,
    drop: list[str] | None = None,
    subject: tuple[str, str] | None = None,
    distinct: bool = False,
) -> Dataset:
    """``names`` are for files with no header; a number names that many features x0, x1 and so on.

    ``subject`` is a column, and a pattern whose first group picks the subject out of it.
    """
    if isinstance(names, int):
        names = [f"x{number}" for number in range(names)] + [target]
    frames = [
        pd.read_csv(file, sep=separator, names=names).dropna(axis=1, how="all") for file in files
    ]
    frame = pd.concat(frames, ignore_index=True).rename(columns=str.strip)
    if not pd.api.types.is_numeric_dtype(frame[target]):
        frame[target] = frame[target].str.strip()
    if distinct:
        frame = frame.drop_duplicates()
    subjects = None
    if subject:
        column, pattern = subject
        subjects = frame.pop(column).str.extract(pattern)[0].to_numpy(str)
    y = frame.pop(target).to_numpy()
    features = frame.drop(columns=drop or []).astype(float).reset_index(drop=True)
    return Dataset(features, y, subjects=subjects)


READER = read_delimited
