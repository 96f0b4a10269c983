"""A user's own table, and perhaps its price list, as a data set of the pipeline.

It is the only reader that infers types, so an edit to table reading gives only its data new keys.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.names import Names
from afakit._preprocessing.prices import price_list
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
    features, labels, subjects = read_training_file(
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
        price_list(list(features.columns), *prices)  # so that a mistake names this file
    if labels is not None:
        warn_of(labels.notes)
    y = None if labels is None else labels.values.to_numpy()

    names = Names(features.columns)
    declared = {names.position(name) for name in categorical if name in names}
    conventions = Conventions.of(features, missing, decimal)
    table = read_training_table(features, y, declared, conventions)
    classifies = y is not None and (y.dtype == object or len(np.unique(y)) <= MAX_NUMERIC_CLASSES)
    warn_of(check_table(table, y, classifies, conventions))
    return Dataset(
        X=pd.DataFrame({c.name: _typed(c, table.values[c.name]) for c in table.columns}),
        y=y,
        time_order=time_order,
        subjects=table.subjects if subjects is None else subjects.to_numpy(),
        **prices._asdict(),
    )


def _typed(column: Column, values: pd.Series) -> np.ndarray | pd.Categorical:
    """Numbers, or categories in one spelling each. Preprocessing finds those that recur."""
    if column.levels is None:
        return values.to_numpy()
    order = list(dict.fromkeys(map(column.key, column.levels))) if column.is_ordered else None
    return pd.Categorical(values.map(column.key, na_action="ignore"), order, column.is_ordered)


READER = read_user_csv
