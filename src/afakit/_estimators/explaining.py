"""The reasons behind the advice on one live case."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from afakit._core.environment import affordable
from afakit._estimators.fitted import Fitted
from afakit._estimators.live import LiveCases
from afakit.policies._base import Policy
from afakit.policies._stopping import NO_GAIN

MOST_RUNNERS_UP = 2
MOST_TRIED_CATEGORIES = 6
TRIED_QUANTILES = (0.02, 0.5, 0.98)  # of the training values: a low, a usual and a high one


class RunnerUp(NamedTuple):
    features: tuple[str, ...]
    price: float
    expected_gain: float


@torch.no_grad()
def runners_up(fitted: Fitted, case: LiveCases) -> list[RunnerUp]:
    """What else is on offer beside the request, with the most information for its price first."""
    layout = fitted.layout
    view = case.view()
    gains = case.belief(fitted._surrogate, view).utilities[0]
    others = (view.available & ~case.pending)[0] & (gains > NO_GAIN)
    ranked = layout.problem.per_price(gains, view.price[0]).argsort(descending=True, stable=True)
    names = np.array(layout.names.names, dtype=object)
    return [
        RunnerUp(
            tuple(names[layout.group_of_column == group]),
            float(view.price[0, group]),
            float(gains[group]),
        )
        for group in ranked[others[ranked]][:MOST_RUNNERS_UP].tolist()
    ]


def _values_to_try(fitted: Fitted, place: int) -> np.ndarray:
    layout = fitted.layout
    levels = layout.columns[place].levels
    if levels is not None:
        # Categories are ordered by what they say of the target, so both ends are kept.
        spread = np.linspace(0, len(levels) - 1, min(len(levels), MOST_TRIED_CATEGORIES))
        return np.array(levels, dtype=object)[spread.round().astype(int)]
    knots = layout.scaler.raw[layout.first_feature[place]]
    return np.unique(np.quantile(knots, TRIED_QUANTILES, method="nearest"))


@torch.no_grad()
def what_if(
    fitted: Fitted, policy: Policy, case: LiveCases, place: int
) -> list[tuple[Any, Tensor]]:
    """Some values that a column may turn out to have, each with the (1, outputs) prediction."""
    layout = fitted.layout
    group = int(layout.group_of_column[place])
    settled = case.settled.copy()
    settled[0, place] = True
    paid = case.paid.clone()
    paid[0, group] = ~layout.problem.is_free[group]
    found = []
    for value in _values_to_try(fitted, place)[:, None]:
        features, scaled = layout.cell(place, value)
        x = case.x.clone()
        x[0, features] = scaled
        after = replace(case, x=x, settled=settled, paid=paid)
        view = after.view()
        found.append((value[0], policy.predict(after.belief(policy.surrogate, view), view)))
    return found


def reason_to_stop(case: LiveCases) -> str:
    view = case.view()
    most_rounds = case.layout.problem.max_rounds
    if view.available.any():
        return "the model expects nothing more to be worth its price"
    if view.asked.all():
        return "there is nothing left to measure"
    if most_rounds is not None and view.rounds[0] >= most_rounds:
        return f"a case may place no more orders than {most_rounds}"
    if not (affordable(view.price, view.remaining) & ~view.asked).any():
        return f"the {float(view.remaining[0]):g} left of the budget buys nothing more"
    return "all else is too dear, lacks a prerequisite or lies in the past"
