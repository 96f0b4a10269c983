"""One step for a batch of live cases. `Case`, ``afakit next`` and ``afakit ask`` all take it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.environment import Environment, View, check_request
from afakit._core.evaluator import NEVER, Decision, evaluate
from afakit._core.problem import Rows
from afakit._core.shopping import affordable_prefix
from afakit._estimators.fitted import Fitted
from afakit._preprocessing.layout import Layout
from afakit.policies._base import Policy


@dataclass
class LiveCases:
    """Where each case stands. A group that is settled and not paid for was free, or ruled out."""

    layout: Layout
    x: Tensor  # (cases, features) scaled values; NaN where there is none
    settled: np.ndarray  # (cases, columns) has a value, or cannot be had
    paid: Tensor  # (cases, groups)
    pending: Tensor  # (cases, groups) the latest request, which may be partly answered
    rounds: Tensor  # (cases,) orders placed
    cap: Tensor  # (cases,) the most that each may spend in all

    @classmethod
    def unpaid(cls, layout: Layout, x: Tensor, settled: np.ndarray, cap: float) -> Self:
        nothing = torch.zeros(len(x), layout.problem.n_groups, dtype=torch.bool)
        rounds = torch.zeros(len(x), dtype=torch.long)
        caps = torch.full((len(x),), cap, dtype=torch.float64)
        # A column that taught nothing is never asked for.
        settled = settled | np.array(
            [column.reading.kind == "ignored" for column in layout.columns]
        )
        return cls(layout, x, settled, nothing, nothing.clone(), rounds, caps)

    @property
    def complete(self) -> Tensor:
        """(cases, groups) whose every column is settled."""
        return torch.as_tensor(self.layout.whole_groups(self.settled))

    def view(self) -> View:
        """Every value in hand is known, even if the rest of its group is not."""
        free = self.complete & ~self.paid
        view = Environment(self.layout.problem, self.x, free, self.cap, self.paid, self.rounds).view
        return replace(
            view,
            values=self.x.nan_to_num(),
            known=~self.x.isnan(),
            remaining=view.remaining.clamp_min(0),
        )


class Advice(NamedTuple):
    columns: np.ndarray  # (cases, columns) what to measure now; none means stop
    price: np.ndarray  # (cases,)
    expected_gain: np.ndarray  # (cases,)
    prediction: Tensor  # (cases, outputs)
    pending: Tensor  # (cases, groups) the request that now stands
    is_new: Tensor  # (cases,) whether that request was made at this step


@torch.no_grad()
def advise(fitted: Fitted, policy: Policy, cases: LiveCases) -> Advice:
    """What is free, paid for or ordered comes first. Only then is the policy's choice taken."""
    layout = fitted.layout
    view = cases.view()
    belief = policy.surrogate.given(cases.x)
    decision = Decision(*policy.decide(belief, view))
    check_request(view, decision.request)

    # A value that was not asked for may have used the money for the rest of an order.
    in_order = torch.zeros(view.price.shape)
    pending = affordable_prefix(view, in_order, cases.pending & ~view.asked)
    unfinished = (pending | cases.paid | layout.problem.is_free) & ~cases.complete
    is_new = ~unfinished.any(1)
    groups = torch.where(is_new[:, None], decision.request, unfinished)
    return Advice(
        columns=groups.cpu().numpy()[:, layout.group_of_column] & ~cases.settled,
        price=view.cost_of(groups & ~cases.paid).cpu().numpy(),
        expected_gain=fitted.expected_gain(belief, groups).double().cpu().numpy(),
        prediction=decision.prediction,
        pending=torch.where(is_new[:, None], decision.request, pending),
        is_new=is_new,
    )


def cases_from_table(
    fitted: Fitted, values: pd.DataFrame, unavailable: np.ndarray, budget: float | None
) -> LiveCases:
    """Cases of which only the values are known, and not how they came by them.

    Every priced value counts as bought, and a stated ``budget`` is for new spending.
    """
    layout = fitted.layout
    problem = layout.problem
    filled = values.notna().to_numpy()
    policy, cap = fitted.acting(budget)
    cases = LiveCases.unpaid(layout, layout.features(values), filled | unavailable, cap)
    has_value = ~layout.whole_groups(~filled)
    cases.paid = torch.as_tensor(has_value) & ~problem.is_free
    if budget is not None:
        cases.cap += problem.cost_of(cases.paid)
    if problem.max_rounds is not None:
        cases.rounds = _orders_placed(policy, cases, fitted.seed)
    return cases


def _orders_placed(policy: Policy, cases: LiveCases, seed: int) -> Tensor:
    """Replays the policy to count its orders that are answered. Any other values are one more."""
    complete = cases.complete
    ruled_out = complete & ~cases.paid
    trace = evaluate(policy, Rows(cases.x, torch.zeros(len(cases.x)), ruled_out), cases.cap, seed)
    step = trace.bought_at.long()
    first_unanswered = step.masked_fill(complete | (step == 0), NEVER).amin(1)
    answered = torch.minimum(trace.rounds, first_unanswered - 1)
    unexplained = cases.paid & (step > answered[:, None])
    return answered + unexplained.any(1)
