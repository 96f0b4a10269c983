"""A user's own table, and perhaps its price list, as a data set of the pipeline.

It is the only reader that infers types, so an edit to table reading gives only its data new keys.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.names import Names
from afakit._tables.checks import check_table
from afakit._tables.columns import Column
from afakit._tables.infer_types import Conventions
from afakit._tables.notes import about, warn_of
from afakit._tables.price_file import Prices, read_prices
from afakit._tables.training_file import MAX_NUMERIC_CLASSES, read_training_file
from afakit._tables.training_table import read_training_table


def read_user_csv(
    files: list[Path],
    *,
    target: str | None = None,
    categorical: Sequence[str] = (),
    drop: Sequence[str] = (),
    subject: str | None = None,
    missing: Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    time_order: bool = False,
) -> Dataset:
    """From the table, and then any price list."""
    features, labels, subjects, words = read_training_file(
        files[0],
        target,
        categorical=categorical,
        drop=drop,
        subject=subject,
        missing=missing,
        decimal=decimal,
        sheet=sheet,
    )
    with about(files[-1]):
        prices = read_prices(files[1], features.columns, decimal) if len(files) > 1 else Prices()
        prices.check(features.columns)  # so that a mistake names this file
    if labels is not None:
        warn_of(labels.notes)
    y = None if labels is None else labels.values.to_numpy()

    names = Names(features.columns)
    declared = {names.position(name) for name in categorical if name in names}
    settings = prices.with_missing(words).settings
    conventions = Conventions.of(
        features, settings.pop("missing"), decimal, settings.pop("feature_info")
    )
    table = read_training_table(features, y, declared, conventions, subjects)
    classifies = y is not None and (y.dtype == object or len(np.unique(y)) <= MAX_NUMERIC_CLASSES)
    warn_of(table.doubts + check_table(table, y, classifies, conventions))
    return Dataset(
        X=pd.DataFrame({c.name: _typed(c, table.values[c.name]) for c in table.columns}),
        y=y,
        time_order=time_order,
        subjects=None if table.subjects is None else table.subjects.to_numpy(),
        **settings,
    )


def _typed(column: Column, values: pd.Series) -> np.ndarray | pd.Categorical:
    """Numbers, or categories in one spelling each. Rare ones count as missing."""
    if column.levels is None:
        return values.to_numpy()
    codes = np.nan_to_num(column.numbers(values.to_numpy(), warn=False), nan=-1).astype(int)
    return pd.Categorical.from_codes(codes, list(map(column.key, column.levels)), column.is_ordered)


READER = read_user_csv
