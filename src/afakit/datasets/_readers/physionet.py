"""PhysioNet/CinC Challenge 2012: one file per stay, reduced to each parameter's 48-hour mean."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset

MAX_MISSING = 0.8  # appendix B.3 drops the stays with a larger share of gaps


def stay_means(archive: Path) -> pd.DataFrame:
    """One row per stay, indexed by its record number. -1 means not measured."""
    stays, bodies = [], []
    with tarfile.open(archive) as members:
        for member in members:
            name = Path(member.name)
            is_stay = name.suffix == ".txt" and name.stem.isdigit()
            file = members.extractfile(member) if is_stay else None
            if file is not None:
                lines = [line for line in file.read().splitlines()[1:] if line.strip()]
                stays.append(np.full(len(lines), int(name.stem)))
                bodies += lines
    readings = pd.read_csv(io.BytesIO(b"\n".join(bodies)), names=["time", "parameter", "value"])
    readings = readings.assign(
        stay=np.concatenate(stays), value=readings.value.where(readings.value != -1)
    )
    # Grouping leaves out the readings that name no parameter.
    return readings.groupby(["stay", "parameter"]).value.mean().unstack().drop(columns="RecordID")


def read_stays(files: list[Path]) -> Dataset:
    """From the archives of stays and the tables of outcomes, of which only death is read."""
    means = pd.concat(
        stay_means(file) for file in files if file.name.endswith(".tar.gz")
    ).sort_index()
    outcomes = pd.concat(
        pd.read_csv(file, index_col="RecordID") for file in files if file.suffix == ".txt"
    )
    means = means[means.isna().mean(axis=1) <= MAX_MISSING]
    died = outcomes.loc[means.index, "In-hospital_death"].to_numpy()
    return Dataset(pd.DataFrame(means.to_numpy(float), columns=list(means.columns)), died)


READER = read_stays
