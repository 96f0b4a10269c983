"""A user's own table, and perhaps its price list, as a data set of the pipeline."""

from collections.abc import Sequence
from pathlib import Path

from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.prices import price_list
from afakit._spreadsheets.price_file import Prices, read_prices
from afakit._spreadsheets.training_file import about, read_labelled


def read_user_csv(
    files: list[Path],
    *,
    target: str | None = None,
    categorical: Sequence[str] = (),
    drop: Sequence[str] = (),
    subject: str | None = None,
    time_order: bool = False,
) -> Dataset:
    """From the table, and then any price list."""
    frame, y, subjects = read_labelled(
        files[0], target, categorical=categorical, drop=drop, subject=subject
    )
    with about(files[-1]):
        prices = read_prices(files[1], frame.columns) if len(files) > 1 else Prices()
        price_list(list(frame.columns), *prices)  # so that a mistake names this file
    return Dataset(
        X=frame,
        y=None if y is None else y.to_numpy(),
        time_order=time_order,
        subjects=None if subjects is None else subjects.to_numpy(),
        **prices._asdict(),
    )


READER = read_user_csv
