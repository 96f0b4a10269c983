"""The thyroid table of Quinlan (1986), with Turney's prices and the official split."""

from pathlib import Path

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset

QUESTIONS = (
    "age",
    "sex",
    "on_thyroxine",
    "query_on_thyroxine",
    "on_antithyroid_medication",
    "sick",
    "pregnant",
    "thyroid_surgery",
    "I131_treatment",
    "query_hypothyroid",
    "query_hyperthyroid",
    "lithium",
    "goitre",
    "tumor",
    "hypopituitary",
    "psych",
)
PRICES = dict.fromkeys(QUESTIONS, 1.0) | {"TSH": 22.78, "T3": 11.41, "TT4": 14.51, "T4U": 11.41}


def read_thyroid(files: list[Path]) -> Dataset:
    """From the training file, and then the test file."""
    names = [*PRICES, "derived", "class"]  # the derived column has no price, and is left out
    train, test = (pd.read_csv(file, sep=r"\s+", names=names) for file in files)
    rows = pd.concat([train, test], ignore_index=True)
    return Dataset(
        rows[list(PRICES)].astype(float),
        rows["class"].to_numpy(),
        costs=PRICES,
        is_test=np.arange(len(rows)) >= len(train),
    )


READER = read_thyroid
