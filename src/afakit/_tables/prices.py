"""From a user's costs and groups to the groups and prices of a problem."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from afakit._tables.cells import typed
from afakit._tables.names import Names, plain
from afakit._tables.spreadsheet import read_grid


class PriceList(NamedTuple):
    group_of: tuple[int, ...]  # per column; groups are numbered by their first column
    prices: tuple[float, ...]  # per group


def _price(name: Any, cost: Any) -> float:
    try:
        price = float(cost)
    except (TypeError, ValueError):
        raise ValueError(f"The price of {name!r} is {cost!r}, which is not a number.") from None
    if not math.isfinite(price) or price < 0:
        raise ValueError(
            f"The price of {name!r} is {price:g}. A price must be finite and not negative."
        )
    return price


def price_list(
    columns: Sequence[str], costs: Any, feature_groups: Mapping[Any, Any] | None
) -> PriceList:
    """``costs`` is by column or group name, or a sequence with a price per column or group."""
    names, owners = Names(columns, "feature"), list(columns)
    grouped: set[int] = set()
    for group, members in (feature_groups or {}).items():
        places = {
            names.position(member)
            for member in ([members] if isinstance(members, str) else members)
        }
        if group in names and names.position(group) not in places:
            raise ValueError(f"The group {group!r} has the name of a feature that is not in it.")
        for place in places & grouped:
            raise ValueError(f"The feature {columns[place]!r} is in more than one group.")
        grouped |= places
        owners = [str(group) if place in places else owner for place, owner in enumerate(owners)]
    groups = Names(dict.fromkeys(owners), "group")
    group_of = tuple(map(groups.position, owners))

    if costs is not None and not hasattr(costs, "items"):
        if not hasattr(costs, "__len__") or len(costs) not in (len(columns), len(groups.names)):
            raise ValueError(
                f"costs must map names to prices, or list {len(columns)}: one per feature."
            )
        costs = dict(
            zip(columns if len(costs) == len(columns) else groups.names, costs, strict=True)
        )
    priceable = Names([*columns, *(g for g in groups.names if g not in names)], "feature or group")
    prices: dict[int, float] = {}
    for name, cost in () if costs is None else costs.items():
        place, price = priceable.position(name), _price(name, cost)
        group = group_of[place] if place < len(columns) else groups.position(name)
        if prices.setdefault(group, price) != price:
            raise ValueError(
                f"{groups.names[group]!r} has two prices, {prices[group]:g} and {price:g}. "
                "A group is bought whole: give it one price."
            )
    return PriceList(group_of, tuple(prices.get(group, 1.0) for group in range(len(groups.names))))


def read_costs(path: Path) -> tuple[dict[str, float], dict[str, list[str]]]:
    """The costs and the groups of a file with the columns feature, cost and, optionally, group."""
    grid = read_grid(path)
    columns = Names(grid.columns)
    wanted = ["feature", "cost", *(["group"] if "group" in columns else [])]
    grid = grid[[columns.spelling(name) for name in wanted]].set_axis(wanted, axis=1)
    table = typed(grid, ["feature", "group"]).reindex(columns=["feature", "cost", "group"])
    if table.cost.dtype == object:
        line = table.cost[~table.cost.fillna("0").str.contains(r"^\W*\d[\d.,]*\W*$")].index.min()
        raise ValueError(
            f"Line {line}: the cost is not a number."
            if pd.notna(line)
            else "A cost is not a number."
        )
    table = table.assign(
        feature=grid.feature.str.strip(), group=table.group.map(plain, na_action="ignore")
    )
    Names(table.feature, "feature")
    priced = table.cost.notna() | table.group.isin(table.group[table.cost.notna()].dropna())
    for line in table.index[~priced]:
        raise ValueError(f"Line {line}: {table.feature[line]!r} has no cost.")
    costs = {
        name: _price(name, cost)
        for name, cost in zip(table.feature, table.cost, strict=True)
        if pd.notna(cost)
    }
    return costs, {group: list(rows.feature) for group, rows in table.groupby("group")}
