"""Bank marketing (Moro et al. 2014), prepared and split as in SEFA (Norcliffe et al. 2025)."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from afakit._preprocessing.dataset import Dataset

GAPS = {
    "job": ["unknown"],
    "education": ["unknown"],
    "contact": ["unknown"],
    "poutcome": ["unknown", "other"],
}
SEFA_SEED = 9675


def read_bank(files: list[Path]) -> Dataset:
    (file,) = files
    rows = pd.read_csv(file, sep=";", na_values=GAPS, keep_default_na=False)
    dates = rows.pop("day").astype(str) + " " + rows.pop("month") + " 2008"
    rows["day_of_year"] = pd.to_datetime(dates, format="%d %b %Y").dt.day_of_year
    generator = torch.Generator().manual_seed(SEFA_SEED)
    order = torch.randperm(len(rows), generator=generator, device="cpu").numpy()
    is_test = np.zeros(len(rows), dtype=bool)
    is_test[order[int(0.9 * len(rows)) :]] = True
    y = rows.pop("y").to_numpy(str)
    return Dataset(rows, y, is_test=is_test)


READER = read_bank
