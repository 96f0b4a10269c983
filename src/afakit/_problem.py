"""What can be bought, at what price and in what order; and the rows to buy it from."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from afakit._tasks import TASKS, Task


@dataclass(frozen=True)
class Problem:
    """Features come in groups. A group is one action with one price; price 0 is known at once."""

    task: Task
    feature_names: tuple[str, ...]
    group_of: tuple[int, ...]
    prices: tuple[float, ...]
    time_order: bool = False  # once a group is bought, the groups before it are gone
    image_shape: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if not self.feature_names or len(self.group_of) != self.n_features:
            raise ValueError("A problem needs at least one feature, and a group for each.")
        if set(self.group_of) != set(range(self.n_groups)):
            raise ValueError("Groups must be numbered from 0, each with a feature and a price.")
        if not all(math.isfinite(price) and price >= 0 for price in self.prices):
            raise ValueError("Prices must be finite and not negative.")
        if self.image_shape and math.prod(self.image_shape) != self.n_features:
            raise ValueError(f"A {self.image_shape} image does not have {self.n_features} pixels.")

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
        return per_feature.new_zeros(shape).index_add_(axis, self._group_index, per_feature)

    def per_price(self, per_group: Tensor) -> Tensor:
        """Value for money. Free groups are never on offer, so their entry does not matter."""
        return per_group / self.price.float().masked_fill(self.price == 0, 1)

    def purchases(self, budget: float) -> float:
        """How many groups a budget buys at the mean price."""
        return budget / max(float(self.price.mean()), 1e-9)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"task": {"name": self.task.name, **asdict(self.task)}}  # type: ignore[call-overload]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        task = _with_tuples(stored["task"])
        fields = _with_tuples(stored)
        fields["task"] = TASKS[task.pop("name")](**task)
        return cls(**fields)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}


@dataclass(frozen=True)
class Rows:
    x: Tensor  # (cases, features); NaN was never measured
    y: Tensor  # (cases,) class numbers or standardised targets; x itself for reconstruction
    free: Tensor | None = None  # (cases, groups) that each case starts with, at no charge

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: Tensor | slice) -> "Rows":
        return Rows(self.x[index], self.y[index], None if self.free is None else self.free[index])

    def draw(self, count: int, jitter: float = 0.0) -> "Rows":
        """A random batch, with replacement. ``jitter`` is the deviation of noise added to x."""
        batch = self[torch.randint(len(self), (count,))]
        return replace(batch, x=batch.x + jitter * torch.randn_like(batch.x)) if jitter else batch

    def at_most(self, count: int) -> "Rows":
        """A random subset, without replacement."""
        return self if len(self) <= count else self[torch.randperm(len(self))[:count]]


@dataclass(frozen=True)
class Goal:
    """What a policy is trained for."""

    max_budget: float  # the most that one case may spend
    alpha: float = 0.0  # the loss that one unit of cost is worth (eq. 1)
    budgets: tuple[float, ...] = ()  # the caps that it will be asked about, where they are known
