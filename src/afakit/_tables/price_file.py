"""A user's price list. See docs/your-data.md."""

import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._preprocessing.names import Names, plain
from afakit._preprocessing.prices import checked_price, price_list
from afakit._tables.cells import CURRENCIES, DASHES, MARKERS, cells_of
from afakit._tables.columns import spelling_key
from afakit._tables.grid import Content, read_grid
from afakit._tables.infer_types import Conventions, infer_types
from afakit._tables.notes import warn_left_out, warn_of
from afakit._tables.totals import SUMMARY_LABEL

REQUIRED = ("feature", "cost")
OPTIONAL = ("group", "shared", "shared_cost", "requires", "label", "unit", "choices", "missing")
AMOUNTS = ("cost", "shared_cost")
NOTHING = {*MARKERS, *DASHES, "none"}  # unless it names a feature, as Na may


class Prices(NamedTuple):
    """The estimators' settings of the same names, and the sign on the prices."""

    costs: dict[str, float] | None = None
    feature_groups: dict[str, list[str]] | None = None
    shared_costs: dict[str, tuple[float, list[str]]] | None = None
    requires: dict[str, list[str]] | None = None
    feature_info: dict[str, dict[str, Any]] | None = None
    missing: Any = None
    currency: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "currency"}

    def check(self, columns: Collection[str]) -> None:
        """Raise if they do not fit a table with these columns."""
        price_list(list(columns), *self[:4])

    def with_missing(self, further: dict[Any, list[str]]) -> "Prices":
        """With more words for "not measured", by column."""
        merged: dict[Any, list[str]] = {}
        for name, words in [*(self.missing or {}).items(), *further.items()]:
            merged.setdefault(name, []).extend(words)
        return self._replace(missing=merged if merged.keys() - {None} else merged.get(None))


def split_names(text: str, known: Collection[str]) -> list[str]:
    """Names are parted by semicolons or commas, which a ``known`` name may also hold."""
    spellings = set(map(plain, known))
    parts = [text] if plain(text) in spellings else text.split(";")
    names = []
    for part in parts:
        names += [part] if plain(part) in spellings else part.split(",")
    return [name.strip() for name in names if name.strip()]


def _table(path: Path, features: Collection[str], decimal: str | None) -> pd.DataFrame:
    """Every column of a price list, indexed by line. One that the file lacks is empty."""
    grid = read_grid(path, REQUIRED, Content.PRICES)
    columns = Names(re.sub(r"[ -]", "_", name) for name in grid.columns)
    wanted = [*REQUIRED, *(name for name in OPTIONAL if name in columns)]
    places = [columns.position(name) for name in wanted]
    if ignored := [name for place, name in enumerate(grid.columns) if place not in places]:
        warnings.warn(
            f"These columns of the price list are ignored: {ignored}. "
            f"It may have: {', '.join(REQUIRED + OPTIONAL)}.",
            stacklevel=2,
        )
    conventions = replace(Conventions.of(grid, decimal=decimal), zeros_mean_codes=False)
    grid = grid.iloc[:, places].set_axis(wanted, axis=1).reindex(columns=[*REQUIRED, *OPTIONAL])
    is_total = grid.feature.map(lambda name: bool(SUMMARY_LABEL.fullmatch(str(name))))
    is_total &= ~grid.feature.map(plain).isin(list(map(plain, features)))
    warn_left_out(grid.index[is_total], "a total")
    grid = grid[~is_total]
    table = pd.DataFrame({"feature": grid.feature.astype(str).str.strip()})
    if (table.feature == "").any():
        raise ValueError(f"Line {(table.feature == '').idxmax()}: no feature is named.")
    Names(table.feature, "feature")  # refuses one that is listed twice
    known = set(table.feature.map(plain))
    for name in ("group", "shared", "requires"):
        texts = grid[name].astype(object).fillna("").astype(str)
        keys = texts.map(lambda text: spelling_key(text, exact=False))
        is_nothing = keys.isin(NOTHING - known)
        table[name] = (texts if name == "requires" else keys).astype(object).mask(is_nothing)
    for name in ("label", "unit", "choices", "missing"):
        table[name] = grid[name].astype(object).fillna("").astype(str).str.strip()
        table[name] = table[name].mask(table[name].isin(DASHES), "")
    for name in ("group", "shared"):
        _warn_of_lookalikes(table[name])
    return table.join(_amounts(grid[list(AMOUNTS)], conventions))


def _warn_of_lookalikes(names: pd.Series) -> None:
    """A slip in a group's name would quietly make it two groups."""
    by_letters: dict[str, str] = {}
    for name in names.dropna().unique():
        if (other := by_letters.setdefault("".join(filter(str.isalnum, name)), name)) != name:
            warnings.warn(f"The {names.name} names {other!r} and {name!r} differ.", stacklevel=2)


def _amounts(grid: pd.DataFrame, conventions: Conventions) -> pd.DataFrame:
    currencies = set()
    for cells in (cells_of(grid, place) for place in range(grid.shape[1])):
        numbers = cells.numbers
        is_amount = numbers.is_number & ~numbers.is_bound & np.isin(numbers.unit, ["", *CURRENCIES])
        if (wrong := ~is_amount & ~cells.matching(conventions.missing_in_numbers)).any():
            raise ValueError(f"{cells.where(wrong)} is not a number.")
        currencies |= set(numbers.unit) - {""}
    if len(currencies) > 1:
        raise ValueError(f"The prices are in {' and '.join(sorted(currencies))}. Use one currency.")
    _, amounts, notes = infer_types(grid, [], conventions)
    warn_of([note for note in notes if note.is_warning])
    return amounts.assign(currency=min(currencies, default=""))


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


def _listed(text: str) -> list[str]:
    """Values are parted by semicolons or bars, or else by commas. "1 to 6" is six of them."""
    if ends := re.fullmatch(r"(-?\d{1,3}) ?(?:to|\.\.|-|\N{EN DASH}) ?(-?\d{1,3})", text):
        low, high = sorted(map(int, ends.groups()))
        return list(map(str, range(low, high + 1)))
    parts = re.split("[;|]" if re.search("[;|]", text) else ",", text)
    return [re.sub(r"^(\d+)-$", r"-\1", part.strip()) for part in parts if part.strip()]


def read_prices(path: Path, columns: Collection[str] = (), decimal: str | None = None) -> Prices:
    """``columns`` are those of the table that the prices are for."""
    table = _table(path, columns, decimal)
    groups = {group: list(rows.feature) for group, rows in table.groupby("group")}
    known = [*columns, *table.feature, *groups]
    dependent = table[table.requires.notna()]
    requires = {row.feature: split_names(row.requires, known) for row in dependent.itertuples()}
    info = {
        row.feature: {"label": row.label, "unit": row.unit, "choices": _listed(row.choices)}
        for row in table.itertuples()
        if row.label or row.unit or row.choices
    }
    missing = {row.feature: _listed(row.missing) for row in table.itertuples() if row.missing}
    shared_costs = _shared_costs(table) or None
    settings = (_costs(table), groups, shared_costs, requires or None, info or None, missing)
    return Prices(*settings, currency=min(table.currency, default=""))
