"""The reasons behind the advice on one live case."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from afakit._core.environment import affordable
from afakit._core.stop import NO_GAIN
from afakit._model.decision import Answers
from afakit._model.live import LiveCases
from afakit._model.model import Model
from afakit._model.routes import Router

MAX_RUNNERS_UP = 2
MAX_TRIED_CATEGORIES = 6
TRIED_QUANTILES = (0.02, 0.5, 0.98)  # of the training values: a low, a usual and a high one


class RunnerUp(NamedTuple):
    features: tuple[str, ...]
    price: float
    expected_gain: float


@torch.no_grad()
def runners_up(model: Model, case: LiveCases) -> list[RunnerUp]:
    """What else is on offer beside the request, with the most information for its price first."""
    schema = model.schema
    view = case.view()
    gains = case.belief(model.surrogate, view).utilities[0]
    others = (view.available & ~case.pending)[0] & (gains > NO_GAIN)
    ranked = schema.problem.per_price(gains, view.price[0]).argsort(descending=True, stable=True)
    names = np.array(schema.names.names, dtype=object)
    return [
        RunnerUp(
            tuple(names[schema.group_of_column == group]),
            float(view.price[0, group]),
            float(gains[group]),
        )
        for group in ranked[others[ranked]][:MAX_RUNNERS_UP].tolist()
    ]


def _values_to_try(model: Model, place: int) -> np.ndarray:
    schema = model.schema
    levels = schema.columns[place].levels
    if levels is not None:
        # Categories are ordered by what they say of the target, so both ends are kept.
        spread = np.linspace(0, len(levels) - 1, min(len(levels), MAX_TRIED_CATEGORIES))
        return np.array(levels, dtype=object)[spread.round().astype(int)]
    knots = schema.scaler.raw[schema.first_feature[place]]
    return np.unique(np.quantile(knots, TRIED_QUANTILES, method="nearest"))


@torch.no_grad()
def what_if(model: Model, router: Router, case: LiveCases, place: int) -> list[tuple[Any, Answers]]:
    """Some values that a column may turn out to have, each with the answers that it would give."""
    schema = model.schema
    group = int(schema.group_of_column[place])
    settled = case.settled.copy()
    settled[0, place] = True
    paid = case.paid.clone()
    paid[0, group] = ~schema.problem.is_free[group]
    found = []
    for value in _values_to_try(model, place)[:, None]:
        features, scaled = schema.cell(place, value)
        x = case.x.clone()
        x[0, features] = scaled
        after = replace(case, x=x, settled=settled, paid=paid)
        view = after.view()
        prediction = router.predict(after.belief(router.surrogate, view), view)
        progress = after.progress(view, stopped=~view.available.any(1))
        found.append((value[0], router.decision.answers(schema, prediction, progress)))
    return found


def reason_to_stop(case: LiveCases) -> str:
    view = case.view()
    most_rounds = case.schema.problem.max_rounds
    if view.available.any():
        return "the model expects nothing more to be worth its price"
    if view.asked.all():
        return "there is nothing left to measure"
    if most_rounds is not None and view.rounds[0] >= most_rounds:
        return f"a case may place no more orders than {most_rounds}"
    if not (affordable(view.price, view.remaining) & ~view.asked).any():
        return f"the {float(view.remaining[0]):g} left of the budget buys nothing more"
    return "all else is too expensive, lacks a prerequisite or lies in the past"
