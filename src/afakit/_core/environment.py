"""The batched environment: it hides the rows, and enforces every rule of buying."""

import math
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from afakit._core.problem import Problem

ROUNDING = 1e-9  # 0.1 + 0.2 must fit a budget of 0.3


class IllegalRequestError(ValueError):
    """A policy asked for something that the rules forbid."""


@dataclass(frozen=True)
class View:
    """All that a policy is told about a batch of cases.

    Attributes
    ----------
    problem : Problem
    values : Tensor of shape (cases, features)
        Zero unless known.
    known : Tensor of shape (cases, features)
    free : Tensor of shape (cases, groups)
        Held from the start.
    asked : Tensor of shape (cases, groups)
        Free or paid for, whether or not a value came back.
    available : Tensor of shape (cases, groups)
        What may be requested now, under the budget and every other rule.
    obtainable : Tensor of shape (cases, groups)
        Not yet asked for, not in the past, and not ruled out by a required value that never came.
    price : Tensor of shape (cases, groups)
        What each group would cost now, with any shared cost that is still due.
    fees_due : Tensor of shape (cases, shared costs)
        Each shared cost, or zero once it is paid.
    spent, remaining : Tensor of shape (cases,)
    rounds : Tensor of shape (cases,)
        The requests made so far.

    Examples
    --------
    Each case's cheapest group, as a policy would request it:

    >>> from sklearn.datasets import load_iris
    >>> from afakit import datasets, evaluation
    >>> from afakit.policies import Choice, RankingPolicy
    >>> class LowestPrice(RankingPolicy):
    ...     def choose(self, belief, view):
    ...         return Choice(view.best(-view.price))
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> data = evaluation.prepare(datasets.Dataset(X, y, costs=[3, 1, 2, 4]))
    >>> policy = evaluation.fit_policy(LowestPrice, data)
    >>> evaluation.evaluate(policy, data.test, budget=3).asked[0].tolist()
    [False, True, True, False]
    """

    problem: Problem = field(repr=False)
    values: Tensor
    known: Tensor
    free: Tensor
    asked: Tensor
    available: Tensor
    price: Tensor
    fees_due: Tensor
    spent: Tensor
    remaining: Tensor
    rounds: Tensor
    obtainable: Tensor

    def cost_of(self, request: Tensor) -> Tensor:
        """(cases,) what a (cases, groups) request would cost. It pays each shared cost once."""
        return self.problem.cost_of(request, self.fees_due)

    def best(self, scores: Tensor) -> Tensor:
        """The request for each case's available group of highest score; empty where none is."""
        return best_of(scores, self.available)


def one_group(choice: Tensor, n_groups: int) -> Tensor:
    """The request for one group per case. The choice ``n_groups`` means stop."""
    return choice[:, None] == torch.arange(n_groups)


def with_lowest(scores: Tensor, excluded: Tensor) -> Tensor:
    """The excluded groups score below all others, even if those are integers or minus infinity."""
    if not scores.is_floating_point():
        scores = scores.double()
    return scores.clamp_min(torch.finfo(scores.dtype).min).masked_fill(excluded, -math.inf)


def best_of(scores: Tensor, allowed: Tensor) -> Tensor:
    """The request for each case's best allowed group; empty where none is."""
    best = with_lowest(scores, ~allowed).argmax(1)
    return one_group(best, allowed.shape[1]) & allowed


def affordable(price: Tensor, money: Tensor) -> Tensor:
    """Which (cases, groups) prices each case's money covers."""
    return price <= money[:, None] + ROUNDING


def still_ahead(bought: Tensor) -> Tensor:
    """In time order, the (cases, groups) that come after all that was bought."""
    return bought.flip(1).cumsum(1).flip(1) == 0


def limited(view: View, most: float) -> View:
    """The view of cases that mean to spend no more than ``most`` in all."""
    if most == math.inf:
        return view
    remaining = torch.minimum(view.remaining, (most - view.spent).clamp_min(0))
    available = view.available & affordable(view.price, remaining)
    return replace(view, remaining=remaining, available=available)


def with_pending(view: View, request: Tensor) -> View:
    """The view while an order is put together: ``request`` is in it, and has no results yet."""
    problem = view.problem
    cost = view.cost_of(request)
    remaining = view.remaining - cost
    fees_due = view.fees_due * ~problem.fees_incurred(request)
    price = problem.price_with(fees_due)
    left = still_ahead(request) if problem.time_order else ~request
    return replace(
        view,
        asked=view.asked | request,
        available=view.available & left & affordable(price, remaining),
        obtainable=view.obtainable & left,
        price=price,
        fees_due=fees_due,
        spent=view.spent + cost,
        remaining=remaining,
    )


class Environment:
    """The decision process of eq. 2. A NaN cannot be obtained, and asking for it is charged."""

    def __init__(
        self,
        problem: Problem,
        x: Tensor,
        free: Tensor | None = None,
        budget: float | Tensor = math.inf,
        paid: Tensor | None = None,
        rounds: Tensor | None = None,
        brought: Tensor | None = None,
    ) -> None:
        """Cases start with the (cases, groups) ``free``, and ``paid`` for in so many ``rounds``.

        ``brought`` marks the groups of which a case came with a value. By default they are the free
        ones that have one, but a live case may also come with a part of a group.
        """
        if not isinstance(budget, Tensor) and not budget >= 0:
            raise ValueError(f"The budget must be zero or more, not {budget}.")
        self.problem = problem
        self._budget = budget
        self._x = x
        self._free = problem.is_free.repeat(len(x), 1)
        if free is not None:
            self._free |= free
        if brought is None:
            brought = self._free & problem.any_in_group(~x.isnan())
        self._brought = brought
        self._paid = torch.zeros_like(self._free) if paid is None else paid
        self._rounds = torch.zeros(len(x), dtype=torch.long) if rounds is None else rounds
        self.view = self._look()

    def _look(self) -> View:
        problem = self.problem
        asked = self._free | self._paid
        obtainable = ~asked
        if problem.time_order:
            obtainable &= still_ahead(self._paid | (self._brought & ~problem.is_undated))
            asked |= problem.free_after(~obtainable)
            obtainable &= ~asked
        has_value = ~self._x.isnan()
        known = problem.per_feature(asked) & has_value

        fees_at_start = fees_due = problem.fee.expand(len(asked), -1)
        if problem.shared_costs:
            # A case that arrives with a blood test has had its blood drawn.
            fees_at_start = problem.fee * ~problem.fees_incurred(self._brought)
            fees_due = fees_at_start * ~problem.fees_incurred(self._paid)
        spent = problem.cost_of(self._paid, fees_at_start)
        remaining = self._budget - spent
        price = problem.price_with(fees_due)

        available = obtainable & affordable(price, remaining)
        if problem.requires:
            available &= problem.unlocked_by(problem.any_in_group(known) | self._brought)
            available &= ~problem.lacks_required(~has_value)
            obtainable &= ~problem.lacks_required(problem.per_feature(asked) & ~has_value)
        if problem.max_rounds is not None:
            available &= (self._rounds < problem.max_rounds)[:, None]
        return View(
            problem=problem,
            values=self._x.where(known, 0),
            known=known,
            free=self._free,
            asked=asked,
            available=available,
            price=price,
            fees_due=fees_due,
            spent=spent,
            remaining=remaining,
            rounds=self._rounds,
            obtainable=obtainable,
        )

    def step(self, request: Tensor) -> Tensor:
        """Buy the (cases, groups) request. Cases that ask for nothing leave the batch.

        Returns the positions, in the batch before the step, of the cases that go on.
        """
        check_request(self.view, request)
        going = request.any(1).nonzero()[:, 0]
        self._x = self._x[going]
        self._free = self._free[going]
        self._brought = self._brought[going]
        self._paid = (self._paid | request)[going]
        self._rounds = self._rounds[going] + 1
        if isinstance(self._budget, Tensor):  # one per case
            self._budget = self._budget[going]
        self.view = self._look()
        return going


def without_failed_orders(view: View) -> View:
    """The view that the same values would give, had no other group been tried or ruled out."""
    problem = view.problem
    failed = view.asked & ~problem.any_in_group(view.known) & ~problem.is_free
    if not failed.any():
        return view
    x = view.values.where(view.known, math.nan)
    paid = view.asked & ~view.free & ~failed
    budget = view.spent + view.remaining
    return Environment(problem, x, view.free & ~failed, budget, paid, view.rounds).view


def check_request(view: View, request: Tensor) -> None:
    if request.dtype != torch.bool or request.shape != view.available.shape:
        raise IllegalRequestError(
            f"A request must be a boolean tensor of shape {tuple(view.available.shape)}, with a "
            f"row per case and a column per group, not {request.dtype} of {tuple(request.shape)}."
        )
    if (request & ~view.available).any():
        raise IllegalRequestError(
            "A requested group is not in view.available: it is already asked for, too expensive, "
            "in the past, short of a prerequisite, or beyond the last round."
        )
    if (view.cost_of(request) > view.remaining.clamp_min(0) + ROUNDING).any():
        raise IllegalRequestError("The requested groups together exceed the budget.")
