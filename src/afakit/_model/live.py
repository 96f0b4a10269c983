"""One step for a batch of live cases. `Case`, ``afakit next`` and ``afakit ask`` all take it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.budgeting import affordable_prefix
from afakit._core.environment import Environment, View, check_request
from afakit._core.evaluator import Decision
from afakit._core.surrogate import Belief, Surrogate
from afakit._model.model import Model
from afakit._tables.schema import Schema
from afakit.policies._base import Policy


@dataclass
class LiveCases:
    """Where each case stands. A group that is settled and not paid for was free, or ruled out."""

    schema: Schema
    x: Tensor  # (cases, features) scaled values; NaN where there is none
    settled: np.ndarray  # (cases, columns) has a value, or cannot be had
    brought: Tensor  # (cases, groups) of which the case came with a value
    paid: Tensor  # (cases, groups)
    pending: Tensor  # (cases, groups) the latest request, which may be partly answered
    rounds: Tensor  # (cases,) orders placed
    cap: Tensor  # (cases,) the most that each may spend in all

    @classmethod
    def unpaid(cls, schema: Schema, x: Tensor, settled: np.ndarray, cap: float) -> Self:
        nothing = torch.zeros(len(x), schema.problem.n_groups, dtype=torch.bool)
        rounds = torch.zeros(len(x), dtype=torch.long)
        caps = torch.full((len(x),), cap, dtype=torch.float64)
        # A column that taught nothing is never asked for.
        settled = settled | np.array(
            [column.reading.kind == "ignored" for column in schema.columns]
        )
        return cls(schema, x, settled, nothing, nothing.clone(), nothing.clone(), rounds, caps)

    @property
    def complete(self) -> Tensor:
        """(cases, groups) whose every column is settled."""
        return torch.as_tensor(self.schema.whole_groups(self.settled))

    def view(self) -> View:
        """Every value in hand is known, even if the rest of its group is not."""
        free = self.complete & ~self.paid
        problem = self.schema.problem
        view = Environment(
            problem, self.x, free, self.cap, self.paid, self.rounds, self.brought
        ).view
        return replace(
            view,
            values=self.x.nan_to_num(),
            known=~self.x.isnan(),
            remaining=view.remaining.clamp_min(0),
        )

    def belief(self, surrogate: Surrogate, view: View) -> Belief:
        """A gap may tell something, but an answer that is still awaited is no gap."""
        answered = replace(view, asked=view.asked & self.complete)
        return surrogate.start(len(self.x)).seeing(answered)


class Advice(NamedTuple):
    columns: np.ndarray  # (cases, columns) what to measure now; none means stop
    price: np.ndarray  # (cases,)
    expected_gain: np.ndarray  # (cases,)
    prediction: Tensor  # (cases, outputs)
    pending: Tensor  # (cases, groups) the request that now stands
    is_new: Tensor  # (cases,) whether that request was made at this step


@torch.no_grad()
def advise(fitted: Model, policy: Policy, cases: LiveCases) -> Advice:
    """What is free, paid for or ordered comes first. Only then is the policy's choice taken."""
    schema = fitted.schema
    view = cases.view()
    belief = cases.belief(policy.surrogate, view)
    decision = Decision(*policy.decide(belief, view))
    check_request(view, decision.request)

    # A value that was not asked for may have used the money for the rest of an order.
    in_order = torch.zeros(view.price.shape)
    pending = affordable_prefix(view, in_order, cases.pending & ~view.asked)
    unfinished = (pending | cases.paid | schema.problem.is_free) & ~cases.complete
    is_new = ~unfinished.any(1)
    groups = torch.where(is_new[:, None], decision.request, unfinished)
    return Advice(
        columns=groups.cpu().numpy()[:, schema.group_of_column] & ~cases.settled,
        price=view.cost_of(groups & ~cases.paid).cpu().numpy(),
        expected_gain=fitted.expected_gain(belief, groups).double().cpu().numpy(),
        prediction=decision.prediction,
        pending=torch.where(is_new[:, None], decision.request, pending),
        is_new=is_new,
    )


def cases_from_table(
    fitted: Model, values: pd.DataFrame, unavailable: np.ndarray, budget: float | None
) -> LiveCases:
    """Cases of which only the values are known, and not how they came by them.

    Every priced value counts as bought, and a stated ``budget`` is for new spending.
    """
    schema = fitted.schema
    problem = schema.problem
    filled = values.notna().to_numpy()
    policy, cap = fitted.acting(budget)
    cases = LiveCases.unpaid(schema, schema.features(values), filled | unavailable, cap)
    has_value = ~schema.whole_groups(~filled)
    cases.paid = torch.as_tensor(has_value) & ~problem.is_free
    if budget is not None:
        cases.cap += problem.cost_of(cases.paid)
    if problem.max_rounds is not None:
        cases.rounds = _orders_placed(fitted, policy, cases)
    return cases


def _orders_placed(fitted: Model, policy: Policy, cases: LiveCases) -> Tensor:
    """How many orders the cases' settled cells answer. Values that fit no order are one more.

    What cannot be had may have been ordered in vain, or ruled out from the start. Where both
    explain a case, the higher count is taken, so that the limit holds.
    """
    free = cases.schema.problem.is_free.expand_as(cases.paid)
    ruled_out = cases.complete & ~cases.paid
    in_vain, in_vain_explains = _answered_orders(fitted, policy, cases, free)
    beforehand, beforehand_explains = _answered_orders(fitted, policy, cases, free | ruled_out)
    explained = torch.maximum(in_vain * in_vain_explains, beforehand * beforehand_explains)
    unexplained = torch.maximum(in_vain, beforehand) + 1
    return explained.where(in_vain_explains | beforehand_explains, unexplained)


def _answered_orders(
    fitted: Model, policy: Policy, cases: LiveCases, start: Tensor
) -> tuple[Tensor, Tensor]:
    """Gives the advice again from the groups ``start``, for as long as the cases followed it.

    Returns the orders that each case answered, and whether they hold all that it paid for.
    """
    schema = cases.schema
    problem = schema.problem
    complete = cases.complete
    shown = start
    rounds = torch.zeros_like(cases.rounds)
    going = torch.ones_like(rounds, dtype=torch.bool)
    while going.any():
        earlier = replace(
            cases,
            x=cases.x.where(problem.per_feature(shown), math.nan),
            settled=shown.cpu().numpy()[:, schema.group_of_column],
            paid=cases.paid & shown,
            rounds=rounds,
        )
        order = advise(fitted, policy, earlier).pending
        going &= order.any(1) & (complete | ~order).all(1)
        shown = shown | (order & going[:, None])
        rounds = rounds + going.long()
    return rounds, (shown | ~cases.paid).all(1)
