"""Filling an order with several groups, when a case may place only a few orders."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core.environment import ROUNDING, View, affordable, check_request, with_pending
from afakit.policies._stopping import negligible_gain


class Choice(NamedTuple):
    """What `RankingPolicy.choose` returns.

    Attributes
    ----------
    request : bool Tensor of shape (cases, groups)
        What to buy next, out of ``view.available``. A case with an empty row stops.
    gain : Tensor of shape (cases,), optional
        What the request promises per unit of price, so not negative. The stopping rule may read it.

    Examples
    --------
    >>> from afakit.policies import Choice
    >>> def choose(self, belief, view):
    ...     value = belief.utilities * view.available
    ...     return Choice(view.best(value), value.amax(1))
    """

    request: Tensor
    gain: Tensor | None = None


def fill_order(choose: Callable[[View], Choice], view: View, max_rounds: int) -> Choice:
    """Add the policy's next choices to its first, until this round's share of the money is gone.

    No result is back yet, so each choice is made on what was known before the order.
    """
    money = torch.minimum(view.remaining, view.cost_of(~view.asked))
    share = money / (max_rounds - view.rounds).clamp_min(1)
    order, first_gain = choose(view)
    added, pending = order, view
    while added.any():
        check_request(pending, added)
        pending = with_pending(pending, added)
        in_reach = pending.available & affordable(pending.price, share - view.cost_of(order))
        if not in_reach[added.any(1)].any():
            break  # a choice is slow to work out, and none could fit
        request, gain = choose(pending)
        fits = added.any(1) & (view.cost_of(order | request) <= share + ROUNDING)
        if gain is not None:
            fits &= gain > negligible_gain(view.problem)
        added = request & fits[:, None]
        order = order | added
    return Choice(order, first_gain)
