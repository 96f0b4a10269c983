"""A user's own table, and perhaps its price list, as a data set of the pipeline."""

from collections.abc import Sequence
from pathlib import Path

from afakit._preprocessing.dataset import Dataset
from afakit._tables.names import Names
from afakit._tables.notes import warn_of
from afakit._tables.price_file import Prices, read_prices
from afakit._tables.prices import price_list
from afakit._tables.training_file import about, read_training_file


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
    return Dataset(
        X=features,
        y=None if labels is None else labels.values.to_numpy(),
        categorical=[name for name in categorical if name in Names(features.columns)],
        missing=missing,
        decimal=decimal,
        time_order=time_order,
        subjects=None if subjects is None else subjects.to_numpy(),
        **prices._asdict(),
    )


READER = read_user_csv
