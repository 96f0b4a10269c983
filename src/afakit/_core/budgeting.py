"""Price arithmetic that policies share: what a sum of money buys, and what is good value."""

import torch
from torch import Tensor

from afakit._core.environment import (
    View,
    affordable,
    best_of,
    with_lowest,
    with_pending,
)
from afakit._core.tasks import TINY


def affordable_prefix(view: View, scores: Tensor, wanted: Tensor) -> Tensor:
    """The request for each case's ``wanted`` groups, best score first, while its money lasts."""
    problem = view.problem
    order = with_lowest(scores, ~wanted).argsort(dim=1, descending=True, stable=True)
    running_cost = problem.price[order].cumsum(1)
    for number, shared in enumerate(problem.shared_costs):
        incurred = torch.isin(order, torch.tensor(shared.groups)).cumsum(1) > 0
        running_cost += incurred * view.fees_due[:, number, None]
    covered = affordable(running_cost, view.remaining)
    return torch.zeros_like(covered).scatter(1, order, covered) & wanted


def earliest(groups: Tensor) -> Tensor:
    """The request for the first of each case's (cases, groups) mask."""
    return groups & (groups.cumsum(1) == 1)


def _within_reach(view: View, ordered: Tensor | None) -> Tensor:
    """(cases, groups) that can be had in the rounds that are left, each after its prerequisites.

    The results of the groups that are ``ordered`` come back after this round.
    """
    problem = view.problem
    longest_chain = len(problem.requires) + 1
    rounds_left = torch.full_like(view.rounds, longest_chain)
    if problem.max_rounds is not None:
        rounds_left = problem.max_rounds - view.rounds
    may_come = view.obtainable if ordered is None else view.obtainable | ordered
    reached = problem.any_in_group(view.known)
    for number in range(longest_chain):
        new = problem.unlocked_by(reached) & ~reached & may_come & (number < rounds_left)[:, None]
        if not new.any():
            break
        reached = reached | new
    return reached


def outstanding(view: View, lasts: Tensor) -> Tensor:
    """(cases, chains, groups) what must still be bought to have the groups in ``lasts``.

    ``lasts`` is (chains, groups), or has such a mask for each case.
    A group that is in hand ends a chain: it no longer matters what that group requires.
    """
    problem = view.problem
    unbought = (~view.asked & ~problem.any_in_group(view.known))[:, None]
    chains = lasts & unbought
    while (more := (chains.float() @ problem.prerequisites > 0) & unbought & ~chains).any():
        chains = chains | more
    return chains


def value_for_money(view: View, utilities: Tensor, ordered: Tensor | None = None) -> Tensor:
    """(cases, groups) utility per unit of price.

    A prerequisite may tell nothing itself. So it is worth at least as much, per unit of price, as
    the whole chain of purchases that ends in a group which requires it.
    """
    problem = view.problem
    value = problem.per_price(utilities, view.price)
    if not problem.requires:
        return value
    within_reach = _within_reach(view, ordered)
    lasts = sorted({group for group, _ in problem.requires})
    chains = outstanding(view, torch.eye(problem.n_groups, dtype=torch.bool)[lasts])
    for last, chain in zip(lasts, chains.unbind(1), strict=True):
        cost = view.cost_of(chain)[:, None]
        reachable = chain[:, last] & within_reach[:, last]
        reachable &= affordable(cost, view.remaining)[:, 0]
        chain_value = problem.per_price((utilities * chain).sum(1, keepdim=True), cost)
        value = torch.where(chain & reachable[:, None], torch.maximum(value, chain_value), value)
    return value


def joint_utility(utilities: Tensor, groups: Tensor, doubt: Tensor | None) -> Tensor:
    """(cases,) a guess at what the (cases, groups) tell together.

    Each is taken to remove its own share of what the others leave of the (cases,) ``doubt``.
    Utilities about a number already measure such shares, on a log scale, and so they add up.
    """
    if doubt is None:
        return (utilities * groups).sum(1)
    shares = (utilities * groups / doubt.clamp_min(TINY)[:, None]).clamp_max(1)
    return doubt * (1 - (1 - shares).prod(1))


def chain_to_best(view: View, utilities: Tensor, ordered: Tensor | None = None) -> Tensor:
    """(cases, groups) the most useful group that can be had, with all that it still requires."""
    problem = view.problem
    if not problem.requires:
        return view.best(utilities)
    chains = outstanding(view, torch.eye(problem.n_groups, dtype=torch.bool))
    costs = problem.cost_of(chains, view.fees_due[:, None])
    can_be_had = _within_reach(view, ordered) & chains.any(2) & affordable(costs, view.remaining)
    last = best_of(utilities, can_be_had | view.available)
    return (chains & last[..., None]).any(1) | last


def saving_for_the_best(
    view: View,
    request: Tensor,
    utilities: Tensor,
    doubt: Tensor | None,
    ordered: Tensor | None = None,
) -> Tensor:
    """The request, or a step to the most useful group if the request would put that out of reach.

    The step is taken only if that group tells more than all else that the same money buys. If it
    waits only for a prerequisite that is already ``ordered``, nothing is requested.
    ``doubt`` is the entropy of the class, where there is one.
    """
    best = chain_to_best(view, utilities, ordered)
    is_last_chance = ~affordable(view.cost_of(request | best)[:, None], view.remaining)[:, 0]
    if not is_last_chance.any():
        return request
    value = view.problem.per_price(utilities, view.price)
    others = affordable_prefix(view, value, view.available & ~best)
    after_best = with_pending(view, best)
    with_best = best | affordable_prefix(after_best, value, after_best.available)
    is_better = joint_utility(utilities, with_best, doubt) > joint_utility(utilities, others, doubt)
    next_step = earliest(best & view.available)
    return torch.where((is_last_chance & is_better)[:, None], next_step, request)
