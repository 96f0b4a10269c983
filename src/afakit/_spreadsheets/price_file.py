"""A user's price list. See docs/your-data.md."""

import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from afakit._preprocessing.names import Names, plain
from afakit._preprocessing.prices import checked_price
from afakit._spreadsheets.cells import MISSING_AMONG_NUMBERS, typed
from afakit._spreadsheets.grid import read_grid

REQUIRED = ("feature", "cost")
OPTIONAL = ("group", "shared", "shared_cost", "requires")
TEXT = ("feature", "group", "shared", "requires")


class Prices(NamedTuple):
    """The estimators' settings of the same names."""

    costs: dict[str, float] | None = None
    feature_groups: dict[str, list[str]] | None = None
    shared_costs: dict[str, tuple[float, list[str]]] | None = None
    requires: dict[str, list[str]] | None = None


def split_names(text: str, known: Collection[str]) -> list[str]:
    """Names are parted by semicolons or commas, which a ``known`` name may also hold."""
    spellings = set(map(plain, known))
    parts = [text] if plain(text) in spellings else text.split(";")
    names = []
    for part in parts:
        names += [part] if plain(part) in spellings else part.split(",")
    return [name.strip() for name in names if name.strip()]


def _table(path: Path) -> pd.DataFrame:
    """Every column of a price list, indexed by line. One that the file lacks is empty."""
    grid = read_grid(path)
    columns = Names(re.sub(r"[ -]", "_", name) for name in grid.columns)
    wanted = [*REQUIRED, *(name for name in OPTIONAL if name in columns)]
    places = [columns.position(name) for name in wanted]
    if ignored := [name for place, name in enumerate(grid.columns) if place not in places]:
        warnings.warn(
            f"These columns of the price list are ignored: {ignored}. "
            f"It may have: {', '.join(REQUIRED + OPTIONAL)}.",
            stacklevel=2,
        )
    grid = grid.iloc[:, places].set_axis(wanted, axis=1)
    for name in {"shared", "shared_cost", "requires"} & set(wanted):
        grid[name] = grid[name].mask(grid[name].map(plain).isin(MISSING_AMONG_NUMBERS), "")
    table = typed(grid, TEXT).reindex(columns=[*REQUIRED, *OPTIONAL])
    for name in ("cost", "shared_cost"):
        _check_is_numeric(table[name])
    Names(grid.feature.str.strip(), "feature")  # refuses one that is listed twice
    return table.assign(
        feature=grid.feature.str.strip(),
        group=table.group.map(plain, na_action="ignore"),
        shared=table.shared.map(plain, na_action="ignore"),
    )


def _check_is_numeric(column: pd.Series) -> None:
    if column.dtype != object:
        return
    words = column[~column.fillna("0").str.contains(r"^\W*\d[\d.,]*\W*$")]
    where = f"Line {words.index[0]}: the" if len(words) else "A"
    raise ValueError(f"{where} {column.name} is not a number.")


def _costs(table: pd.DataFrame) -> dict[str, float]:
    priced = table[table.cost.notna()]
    unpriced = table[table.cost.isna() & ~table.group.isin(priced.group.dropna())]
    if len(unpriced):
        raise ValueError(f"Line {unpriced.index[0]}: {unpriced.feature.iloc[0]!r} has no cost.")
    return {row.feature: checked_price(row.feature, row.cost) for row in priced.itertuples()}


def _shared_costs(table: pd.DataFrame) -> dict[str, tuple[float, list[str]]]:
    unnamed = table[table.shared.isna() & (table.shared_cost.fillna(0) != 0)]
    if len(unnamed):
        raise ValueError(
            f"Line {unnamed.index[0]}: there is a shared_cost, but no name in the column shared."
        )
    shared_costs = {}
    for name, rows in table.groupby("shared"):
        fees = rows.shared_cost.dropna().drop_duplicates()
        if fees.empty:
            raise ValueError(f"Line {rows.index[0]}: {name!r} has no shared_cost.")
        if len(fees) > 1:
            raise ValueError(
                f"Line {fees.index[1]}: {name!r} has two shared costs, "
                f"{fees.iloc[0]:g} and {fees.iloc[1]:g}."
            )
        shared_costs[name] = (checked_price(name, fees.iloc[0]), list(rows.feature))
    return shared_costs


def read_prices(path: Path, columns: Collection[str] = ()) -> Prices:
    """``columns`` are those of the table that the prices are for."""
    table = _table(path)
    groups = {group: list(rows.feature) for group, rows in table.groupby("group")}
    known = [*columns, *table.feature, *groups]
    dependent = table[table.requires.notna()]
    requires = {row.feature: split_names(row.requires, known) for row in dependent.itertuples()}
    return Prices(_costs(table), groups, _shared_costs(table) or None, requires or None)
