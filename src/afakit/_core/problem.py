"""What can be bought, at what price and in what order; and the rows to buy it from."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from afakit._core.tasks import TASKS, Task
from afakit._training import randomness
from afakit._training.sums import add_at

PRICE_RULES = ("shared_costs", "requires", "max_rounds")


class SharedCost(NamedTuple):
    """A fee that is paid once, with the first of its groups, on top of that group's own price."""

    name: str
    fee: float
    groups: tuple[int, ...]


@dataclass(frozen=True)
class Problem:
    """What can be bought, at what price and under which rules, and what is to be predicted.

    Features come in groups. A group is one purchase at one price: a column, a lab panel, an image
    patch or a time step. `afakit.evaluation.prepare` builds a problem from a data set.

    Attributes
    ----------
    task : Task
        Classification, regression or reconstruction. It has a ``name``, ``n_outputs`` and a
        ``loss(prediction, y)``.
    feature_names : tuple of str
    group_of : tuple of int
        Each feature's group, numbered from 0.
    prices : tuple of float
        Each group's own price. A group that costs and requires nothing is known from the start.
    time_order : bool
        Once a group is bought, or a case comes with it, the groups before it are gone. A group
        that costs nothing is known only when nothing before it is still for sale. Asking for it
        sooner is waiting for it.
    image_shape : tuple of int or None
        (height, width), if the features are pixels in [0, 1].
    shared_costs : tuple of (name, fee, groups)
        Each fee is paid once, with the first of its groups.
    requires : tuple of (group, prerequisite)
        The group is only on offer once a value of the prerequisite is in hand.
    max_rounds : int or None
        The most requests that one case may make. Each may hold several groups.
    n_categories : tuple of int
        Per feature, how many categories its codes stand for; 0 for a number. It may be empty.
    required_values : tuple of (group, feature)
        Narrows ``requires`` to the features that were named: each must have a value.
    undated : tuple of int
        The groups that stand outside the time order when a case gets them for nothing.
    informative_gaps : tuple of int
        The features for which "no value" is itself an answer. Any other gap says nothing.

    Examples
    --------
    >>> from afakit import datasets, evaluation
    >>> problem = evaluation.prepare(datasets.load("digits")).problem
    >>> problem.n_groups, problem.task.name, problem.full_price
    (64, 'classification', 64.0)
    """

    task: Task
    feature_names: tuple[str, ...]
    group_of: tuple[int, ...]
    prices: tuple[float, ...]
    time_order: bool = False
    image_shape: tuple[int, ...] | None = None
    shared_costs: tuple[SharedCost, ...] = ()
    requires: tuple[tuple[int, int], ...] = ()
    max_rounds: int | None = None
    n_categories: tuple[int, ...] = ()
    # The width of the range in which networks see pixels. Trained weights depend on it, so it is
    # saved with a model.
    pixel_spread: float = 4.0
    required_values: tuple[tuple[int, int], ...] = ()
    undated: tuple[int, ...] = ()
    informative_gaps: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not self.feature_names or len(self.group_of) != self.n_features:
            raise ValueError("A problem needs at least one feature, and a group for each.")
        if set(self.group_of) != set(range(self.n_groups)):
            raise ValueError("Groups must be numbered from 0, each with a feature and a price.")
        if self.image_shape and math.prod(self.image_shape) != self.n_features:
            raise ValueError(f"A {self.image_shape} image does not have {self.n_features} pixels.")
        if self.max_rounds is not None and not is_count(self.max_rounds):
            raise ValueError(
                f"max_rounds must be a whole number of 1 or more, not {self.max_rounds!r}."
            )
        shared_costs = (SharedCost(name, fee, tuple(of)) for name, fee, of in self.shared_costs)
        # They may have come as plain tuples, from JSON.
        object.__setattr__(self, "shared_costs", tuple(shared_costs))
        self._check_prices()
        self._check_prerequisites()

    def _check_prices(self) -> None:
        fees = [shared.fee for shared in self.shared_costs]
        if not all(math.isfinite(price) and price >= 0 for price in [*self.prices, *fees]):
            raise ValueError("Prices must be finite and not negative.")
        named = [shared.groups for shared in self.shared_costs] + list(self.requires)
        if unknown := set().union(*named) - set(range(self.n_groups)):
            raise ValueError(f"shared_costs or requires names group {min(unknown)}: there is none.")

    def _check_prerequisites(self) -> None:
        sorter: TopologicalSorter[int] = TopologicalSorter()
        for group, prerequisite in self.requires:
            if self.time_order and prerequisite > group:
                raise ValueError(
                    f"{self._name_of(group)!r} requires {self._name_of(prerequisite)!r}, which "
                    "comes later in time, so it could never be bought."
                )
            sorter.add(group, prerequisite)
        try:
            sorter.prepare()
        except CycleError as error:
            circle = " requires ".join(repr(self._name_of(g)) for g in reversed(error.args[1]))
            raise ValueError(f"{circle}, so none of them could ever be bought.") from None

    def _name_of(self, group: int) -> str:
        return self.feature_names[self.group_of.index(group)]

    @property
    def n_features(self) -> int:
        return len(self.feature_names)

    @property
    def n_groups(self) -> int:
        return len(self.prices)

    @cached_property
    def price(self) -> Tensor:
        """(groups,), in double precision so that sums of prices meet budgets exactly."""
        return torch.tensor(self.prices, dtype=torch.float64)

    @cached_property
    def fee(self) -> Tensor:
        """(shared costs,)."""
        return torch.tensor([shared.fee for shared in self.shared_costs], dtype=torch.float64)

    @cached_property
    def _shares_fee(self) -> Tensor:
        """(shared costs, groups): 1 where the group incurs the fee."""
        table = torch.zeros(len(self.shared_costs), self.n_groups, dtype=torch.float64)
        for row, shared in zip(table, self.shared_costs, strict=True):
            row[list(shared.groups)] = 1
        return table

    def fees_incurred(self, groups: Tensor) -> Tensor:
        """(..., shared costs): whether any of the masked (..., groups) incurs the fee."""
        return groups.double() @ self._shares_fee.T > 0

    def price_with(self, fees_due: Tensor) -> Tensor:
        """(..., groups): each group's own price, plus its part of the (..., shared costs) fees."""
        if not self.shared_costs:
            return self.price.expand(*fees_due.shape[:-1], -1)
        return self.price + fees_due @ self._shares_fee

    def price_after(self, groups: Tensor) -> Tensor:
        """(..., groups): what each group costs once the masked (..., groups) are bought."""
        return self.price_with(self.fee * ~self.fees_incurred(groups))

    def cost_of(self, groups: Tensor, fees_due: Tensor | None = None) -> Tensor:
        """(...,) the cost of the masked (..., groups). By default no fee has been paid yet."""
        own = groups.double() @ self.price
        if not self.shared_costs:
            return own
        fees = self.fee if fees_due is None else fees_due
        return own + (self.fees_incurred(groups) * fees).sum(-1)

    @cached_property
    def first_price(self) -> Tensor:
        """(groups,) what each group costs as a case's first purchase."""
        return self.price_with(self.fee)

    @property
    def full_price(self) -> float:
        """The cost of every group together."""
        return sum(self.prices) + sum(shared.fee for shared in self.shared_costs if shared.groups)

    @cached_property
    def prerequisites(self) -> Tensor:
        """(groups, groups): 1 where the row's group requires the column's."""
        table = torch.zeros(self.n_groups, self.n_groups)
        for group, prerequisite in self.requires:
            table[group, prerequisite] = 1
        return table

    def unlocked_by(self, held: Tensor) -> Tensor:
        """(..., groups): whether all of a group's prerequisites are among the masked groups."""
        if not self.requires:
            return torch.ones_like(held)
        return (~held).float() @ self.prerequisites.T == 0

    def lacks_required(self, lacking: Tensor) -> Tensor:
        """(cases, groups) that need the value of one of the (cases, features) ``lacking``."""
        blocked = torch.zeros(len(lacking), self.n_groups, dtype=torch.bool)
        for group, feature in self.required_values:
            blocked[:, group] |= lacking[:, feature]
        return blocked

    def chain_to(self, group: int) -> Tensor:
        """(groups,): the group and all that it requires, directly or not."""
        chain = torch.arange(self.n_groups) == group
        while ((required := self.prerequisites[chain].any(0)) & ~chain).any():
            chain = chain | required
        return chain

    @cached_property
    def chains(self) -> Tensor:
        """(groups, groups): in each row, `chain_to` its group."""
        if not self.requires:
            return torch.eye(self.n_groups, dtype=torch.bool)
        return torch.stack([self.chain_to(group) for group in range(self.n_groups)])

    @cached_property
    def costs_nothing(self) -> Tensor:
        """(groups,) that have no price, no shared cost and no prerequisite."""
        nothing = torch.zeros(self.n_groups, dtype=torch.bool)
        return (self.first_price == 0) & self.unlocked_by(nothing)

    @cached_property
    def is_undated(self) -> Tensor:
        """(groups,)."""
        return _mask(self.undated, self.n_groups) | (not self.time_order)

    def free_after(self, gone: Tensor) -> Tensor:
        """(..., groups) known for nothing, once the masked groups are no longer for sale."""
        has_come = (~gone & ~self.costs_nothing).cumsum(-1) == 0
        return self.costs_nothing & (has_come | self.is_undated)

    @cached_property
    def is_free(self) -> Tensor:
        """(groups,) known from the start."""
        return self.free_after(torch.zeros(self.n_groups, dtype=torch.bool))

    @cached_property
    def gap_is_informative(self) -> Tensor:
        """(features,)."""
        return _mask(self.informative_gaps, self.n_features)

    @property
    def rules(self) -> tuple[str, ...]:
        """Those of `PRICE_RULES` that this problem uses."""
        return tuple(rule for rule in PRICE_RULES if getattr(self, rule))

    @cached_property
    def _group_index(self) -> Tensor | None:
        ungrouped = self.group_of == tuple(range(self.n_features))
        return None if ungrouped else torch.tensor(self.group_of)

    def per_feature(self, per_group: Tensor) -> Tensor:
        """(..., groups) to (..., features)."""
        return per_group if self._group_index is None else per_group[..., self._group_index]

    def group_sums(self, per_feature: Tensor, axis: int = 1) -> Tensor:
        """Turn an axis of features into one of groups."""
        if self._group_index is None:
            return per_feature
        shape = list(per_feature.shape)
        shape[axis] = self.n_groups
        return add_at(per_feature.new_zeros(shape), axis, self._group_index, per_feature)

    def any_in_group(self, per_feature: Tensor) -> Tensor:
        """(cases, groups): whether the (cases, features) mask holds for any of the group."""
        return self.group_sums(per_feature.float()) > 0

    @cached_property
    def _token_price(self) -> float:
        return 1e-3 * min((price for price in self.prices if price), default=1.0)

    def per_price(self, per_group: Tensor, price: Tensor) -> Tensor:
        """Value for money. What costs nothing counts as far cheaper than all else."""
        return per_group / price.float().masked_fill(price == 0, self._token_price)

    def purchases(self, budget: float) -> float:
        """How many groups a budget buys at the mean price."""
        return budget / max(self.full_price / self.n_groups, 1e-9)

    def spread(self, values: Tensor) -> Tensor:
        """Pixels lie in [0, 1]. Spread around 0, they train as fast as standardised columns."""
        if self.image_shape is None:
            return values
        return self.pixel_spread * values - self.pixel_spread / 2

    def to_json(self) -> dict[str, Any]:
        task = {"name": self.task.name, **asdict(self.task)}  # type: ignore[call-overload]
        return asdict(self) | {"task": task}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields = with_tuples(stored)
        task = fields.pop("task")
        return cls(TASKS[task.pop("name")](**task), **fields)


def _mask(places: tuple[int, ...], size: int) -> Tensor:
    return torch.isin(torch.arange(size), torch.tensor(places, dtype=torch.long))


def is_count(value: object) -> bool:
    """Whether it is a whole number of 1 or more. True is not."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def with_tuples(value: Any) -> Any:
    """What JSON gave, with a tuple for each list."""
    if isinstance(value, dict):
        return {key: with_tuples(item) for key, item in value.items()}
    return tuple(map(with_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class Rows:
    """Scaled rows with their targets. They can be indexed like a tensor.

    Attributes
    ----------
    x : Tensor of shape (cases, features)
        NaN was never measured.
    y : Tensor of shape (cases,)
        Class numbers or standardised targets. For reconstruction it is ``x`` itself.
    free : Tensor of shape (cases, groups) or None
        What each case starts with, at no charge.
    unit : Tensor of shape (cases,) or None
        Rows with the same number, such as one person's, belong in the same fold.

    Examples
    --------
    >>> import torch
    >>> from afakit.evaluation import Rows
    >>> len(Rows(torch.zeros(5, 3), torch.zeros(5))[:2])
    2
    """

    x: Tensor
    y: Tensor
    free: Tensor | None = None
    unit: Tensor | None = None

    def __len__(self) -> int:
        return len(self.x)

    @property
    def units(self) -> Tensor:
        """(cases,) ``unit`` or, where that is None, a number of its own for each row."""
        return torch.arange(len(self), device=self.x.device) if self.unit is None else self.unit

    def __getitem__(self, index: Tensor | slice) -> "Rows":
        free, unit = (None if part is None else part[index] for part in (self.free, self.unit))
        return Rows(self.x[index], self.y[index], free, unit)

    def draw(self, count: int, jitter: float = 0.0) -> "Rows":
        """A random batch, with replacement. ``jitter`` is the deviation of noise added to x."""
        batch = self[randomness.randint(len(self), (count,))]
        if not jitter:
            return batch
        return replace(batch, x=batch.x + jitter * randomness.randn_like(batch.x))

    def at_most(self, count: int) -> "Rows":
        """A random subset, without replacement."""
        return self if len(self) <= count else self[randomness.randperm(len(self))[:count]]

    def joined(self, other: "Rows") -> "Rows":
        """These rows and then the others, none with a start of its own."""
        unit = None
        if self.unit is not None and other.unit is not None:
            unit = torch.cat([self.unit, other.unit])
        return Rows(torch.cat([self.x, other.x]), torch.cat([self.y, other.y]), unit=unit)

    def folds_in_turn(self, count: int) -> Tensor:
        """(cases,) each row's fold, of ``count``. A unit's rows get the same one."""
        return self.units.unique(return_inverse=True)[1] % count

    def random_folds(self, count: int) -> Tensor:
        """Like `folds_in_turn`, but the units are shuffled first."""
        distinct, unit_of = self.units.unique(return_inverse=True)
        return (randomness.randperm(len(distinct)) % count)[unit_of]

    def folds(self, fold_of: Tensor, count: int) -> Iterator[tuple["Rows", "Rows"]]:
        """For each of the first ``count`` folds: the rows outside it, and those in it."""
        for fold in range(count):
            yield self[fold_of != fold], self[fold_of == fold]


@dataclass(frozen=True)
class Goal:
    """What a policy is trained for.

    Attributes
    ----------
    max_budget : float
        The most that one case may spend.
    alpha : float
        The loss that one unit of cost is worth (eq. 1).
    budgets : tuple of float
        The caps that the policy will be asked about, where they are known.

    Examples
    --------
    >>> from afakit.evaluation import Goal
    >>> Goal(max_budget=10, alpha=0.02).budgets
    ()
    """

    max_budget: float
    alpha: float = 0.0
    budgets: tuple[float, ...] = ()
