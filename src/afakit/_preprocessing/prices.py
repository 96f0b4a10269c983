"""From prices and rules by name to those of a problem, by group number."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from afakit._preprocessing.names import Names, as_list


class PriceList(NamedTuple):
    group_of: tuple[int, ...]  # per column; groups are numbered by their first column
    prices: tuple[float, ...]  # per group
    shared_costs: tuple[tuple[str, float, tuple[int, ...]], ...]  # name, fee and groups
    requires: tuple[tuple[int, int], ...]  # a group and one of its prerequisites
    required_columns: tuple[tuple[int, int], ...]  # a group, and a column that it names in those


def checked_price(name: Any, cost: Any) -> float:
    try:
        price = float(cost)
    except (TypeError, ValueError):
        raise ValueError(f"The price of {name!r} is {cost!r}, which is not a number.") from None
    if not math.isfinite(price) or price < 0:
        raise ValueError(
            f"The price of {name!r} is {price:g}. A price must be finite and not negative."
        )
    return price


def _entries(setting: str, value: Any, example: str) -> list[tuple[Any, Any]]:
    if value is None:
        return []
    if hasattr(value, "items"):
        return list(value.items())
    if hasattr(value, "__len__") and not len(value):
        return []
    raise ValueError(f"{setting} must be a dict, such as {example}, not {value!r}.")


class _Groups:
    """Which group each column is in. A group goes by its own name, or by any member's."""

    def __init__(self, columns: Sequence[str], feature_groups: Any) -> None:
        features = Names(columns, "feature")
        owners: dict[int, str] = {}
        example = "{'lipids': ['chol', 'hdl']}"
        for group, members in _entries("feature_groups", feature_groups, example):
            places = {features.position(member) for member in as_list(members)}
            if group in features and features.position(group) not in places:
                raise ValueError(
                    f"The group {group!r} has the name of a feature that is not in it."
                )
            if taken := places & owners.keys():
                raise ValueError(f"The feature {columns[min(taken)]!r} is in more than one group.")
            owners |= dict.fromkeys(places, str(group))
        owner_of = [owners.get(place, column) for place, column in enumerate(columns)]
        self._groups = Names(dict.fromkeys(owner_of), "group")
        self.names = self._groups.names
        self.group_of = tuple(map(self._groups.position, owner_of))
        own_names = [name for name in self.names if name not in features]
        self._all_names = Names([*columns, *own_names], "feature or group")

    def number(self, name: Any) -> int:
        place = self._all_names.position(name)
        return self.group_of[place] if place < len(self.group_of) else self._groups.position(name)

    def grouped_columns(self, names: Any) -> list[int]:
        """The columns among these names that are bought together with others."""
        places = map(self._all_names.position, as_list(names))
        columns = (place for place in places if place < len(self.group_of))
        return [place for place in columns if self.group_of.count(self.group_of[place]) > 1]

    def numbers(self, names: Any) -> tuple[int, ...]:
        return tuple(sorted({self.number(name) for name in as_list(names)}))


def _own_prices(columns: Sequence[str], groups: _Groups, costs: Any) -> tuple[float, ...]:
    if costs is not None and not hasattr(costs, "items"):
        if not hasattr(costs, "__len__") or len(costs) not in (len(columns), len(groups.names)):
            raise ValueError(
                f"costs must map names to prices, or list {len(columns)}: one per feature."
            )
        names = columns if len(costs) == len(columns) else groups.names
        costs = dict(zip(names, costs, strict=True))
    prices: dict[int, float] = {}
    for name, cost in () if costs is None else costs.items():
        group = groups.number(name)
        price = checked_price(name, cost)
        if prices.setdefault(group, price) != price:
            raise ValueError(
                f"{groups.names[group]!r} has two prices, {prices[group]:g} and {price:g}. "
                "A group is bought whole: give it one price."
            )
    return tuple(prices.get(group, 1.0) for group in range(len(groups.names)))


def _shared_cost(groups: _Groups, name: Any, entry: Any) -> tuple[str, float, tuple[int, ...]]:
    is_pair = isinstance(entry, tuple | list) and len(entry) == 2
    if not is_pair or not as_list(entry[1]):
        raise ValueError(
            f"The shared cost {name!r} must be a price and the features that share it, such as "
            f"(2.10, ['chol', 'fbs']), not {entry!r}."
        )
    fee, members = entry
    return str(name), checked_price(name, fee), groups.numbers(members)


def _prerequisites(groups: _Groups, requires: Any) -> tuple[tuple[int, int], ...]:
    pairs: set[tuple[int, int]] = set()
    for name, needed in _entries("requires", requires, "{'biopsy': ['scan']}"):
        group = groups.number(name)
        prerequisites = groups.numbers(needed)
        if group in prerequisites:
            raise ValueError(f"{name!r} requires itself, or a feature that is bought with it.")
        pairs |= {(group, prerequisite) for prerequisite in prerequisites}
    return tuple(sorted(pairs))


def _required_columns(groups: _Groups, requires: Any) -> tuple[tuple[int, int], ...]:
    pairs = {
        (groups.number(name), column)
        for name, needed in _entries("requires", requires, "")
        for column in groups.grouped_columns(needed)
    }
    return tuple(sorted(pairs))


def price_list(
    columns: Sequence[str],
    costs: Any = None,
    feature_groups: Mapping[Any, Any] | None = None,
    shared_costs: Mapping[Any, Any] | None = None,
    requires: Mapping[Any, Any] | None = None,
) -> PriceList:
    """The arguments are the estimators' settings of the same names."""
    groups = _Groups(columns, feature_groups)
    shared = _entries("shared_costs", shared_costs, "{'blood draw': (2.10, ['chol', 'fbs'])}")
    return PriceList(
        group_of=groups.group_of,
        prices=_own_prices(columns, groups, costs),
        shared_costs=tuple(_shared_cost(groups, name, entry) for name, entry in shared),
        requires=_prerequisites(groups, requires),
        required_columns=_required_columns(groups, requires),
    )
