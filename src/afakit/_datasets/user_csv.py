"""A user's own table, and perhaps its price list, as a data set of the pipeline."""

from collections.abc import Sequence
from pathlib import Path

from afakit._datasets.table import Table
from afakit._tables.columns import encode, infer_columns
from afakit._tables.prices import price_list, read_costs
from afakit._tables.training_file import about, read_labelled


def read_user_csv(
    files: list[Path],
    *,
    target: str | None = None,
    categorical: Sequence[str] = (),
    drop: Sequence[str] = (),
    subject: str | None = None,
    time_order: bool = False,
) -> Table:
    """Categories are one-hot groups: an order by the target would need the split."""
    frame, y, subjects = read_labelled(
        files[0], target, categorical=categorical, drop=drop, subject=subject
    )
    with about(files[-1]):
        costs, groups = read_costs(files[1]) if len(files) > 1 else (None, None)
        group_of, prices = price_list(list(frame.columns), costs, groups)
    columns = [
        column.learned(frame[column.name].to_numpy(), None) for column in infer_columns(frame)
    ]
    owners = [place for place, column in enumerate(columns) for _ in range(column.width)]
    return Table(
        x=encode(columns, frame, warn=False),
        y=None if y is None else y.to_numpy(),
        feature_names=tuple(columns[place].name for place in owners),
        group_of=tuple(group_of[place] for place in owners),
        prices=prices,
        time_order=time_order,
        subjects=None if subjects is None else subjects.to_numpy(str),
    )


READER = read_user_csv
