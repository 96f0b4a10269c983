"""One step for a batch of live cases. `Case`, ``afakit next`` and ``afakit ask`` all take it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.budgeting import affordable_prefix
from afakit._core.environment import Environment, View, check_request
from afakit._core.evaluator import NEVER, evaluate
from afakit._core.problem import Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._model.decision import Progress
from afakit._model.model import Model
from afakit._model.routes import Router
from afakit._tables.schema import Schema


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
    has_budget: bool  # or the cap is the model's own

    @classmethod
    def unpaid(
        cls, schema: Schema, x: Tensor, settled: np.ndarray, cap: float, has_budget: bool
    ) -> Self:
        nothing = torch.zeros(len(x), schema.problem.n_groups, dtype=torch.bool)
        rounds = torch.zeros(len(x), dtype=torch.long)
        caps = torch.full((len(x),), cap, dtype=torch.float64)
        # A column that taught nothing is never asked for.
        settled = settled | np.array(
            [column.reading.kind == "ignored" for column in schema.columns]
        )
        return cls(
            schema, x, settled, nothing, nothing.clone(), nothing.clone(), rounds, caps, has_budget
        )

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

    def progress(self, view: View, stopped: Tensor) -> Progress:
        asked = view.asked | self.schema.problem.any_in_group(view.known)
        left = view.remaining if self.has_budget else None
        return Progress.of(self.schema.problem, asked, self.x, left, stopped)

    def belief(self, surrogate: Surrogate, view: View) -> Belief:
        """A gap may tell something, but an answer that is still awaited is no gap."""
        answered = replace(view, asked=view.asked & self.complete)
        return surrogate.start(len(self.x)).seeing(answered)


class Advice(NamedTuple):
    columns: np.ndarray  # (cases, columns) what to measure now; none means stop
    price: np.ndarray  # (cases,)
    expected_gain: np.ndarray  # (cases,)
    prediction: Tensor  # (cases, outputs)
    progress: Progress
    pending: Tensor  # (cases, groups) the request that now stands
    is_new: Tensor  # (cases,) whether that request was made at this step


@torch.no_grad()
def advise(model: Model, router: Router, cases: LiveCases) -> Advice:
    """What is free, paid for or ordered comes first. Only then is the policy's choice taken."""
    schema = model.schema
    view = cases.view()
    belief = cases.belief(router.surrogate, view)
    decision = router.decide(belief, view)
    check_request(view, decision.request)

    # A value that was not asked for may have used the money for the rest of an order.
    in_order = torch.zeros(view.price.shape)
    pending = affordable_prefix(view, in_order, cases.pending & ~view.asked)
    unfinished = (pending | view.asked) & ~cases.complete
    is_new = ~unfinished.any(1)
    groups = torch.where(is_new[:, None], decision.request, unfinished)
    return Advice(
        columns=groups.cpu().numpy()[:, schema.group_of_column] & ~cases.settled,
        price=view.cost_of(groups & ~cases.paid).cpu().numpy(),
        expected_gain=model.expected_gain(belief, groups).double().cpu().numpy(),
        prediction=decision.prediction,
        progress=cases.progress(view, stopped=~groups.any(1)),
        pending=torch.where(is_new[:, None], decision.request, pending),
        is_new=is_new,
    )


def cases_from_table(
    model: Model, values: pd.DataFrame, unavailable: np.ndarray, budget: float | None
) -> LiveCases:
    """Cases of which only the cells are known, and not how they came by them.

    Every priced value counts as bought, and a stated ``budget`` is for new spending. Where it
    matters what else was ordered, and in how many orders, the policy is replayed to find that out.
    """
    schema, problem = model.schema, model.problem
    filled = values.notna().to_numpy()
    router, cap = model.router_for(budget)
    cases = LiveCases.unpaid(
        schema, schema.features(values), filled | unavailable, cap, budget is not None
    )
    cases.paid = torch.as_tensor(~schema.whole_groups(~filled)) & ~problem.is_free
    cannot_be_had = cases.complete & ~cases.paid & ~problem.is_free

    def cap_after(paid: Tensor) -> Tensor:
        return cases.cap if budget is None else cases.cap + problem.cost_of(paid)

    if problem.max_rounds is not None or cannot_be_had.any():
        # What cannot be had was ordered in vain, unless only ruling it out explains the values.
        in_vain = _history(model, router, cases, None, cap_after(cases.paid | cannot_be_had))
        ruled_out = _history(model, router, cases, cannot_be_had, cap_after(cases.paid))
        is_ruled_out = ruled_out.explains & ~in_vain.explains
        ordered, cases.pending = (
            torch.where(is_ruled_out[:, None], *pair)
            for pair in ((ruled_out.ordered, in_vain.ordered), (ruled_out.open, in_vain.open))
        )
        # Values that fit no order count as one more, so that a limit on the orders holds.
        unexplained = torch.maximum(in_vain.rounds, ruled_out.rounds) + 1
        rounds = torch.where(is_ruled_out, ruled_out.rounds, in_vain.rounds)
        cases.rounds = rounds.where(in_vain.explains | ruled_out.explains, unexplained)
        cases.paid = cases.paid | (cannot_be_had & ordered)
    cases.cap = cap_after(cases.paid)
    if budget is not None:
        router.decision.check_budget(float(cases.cap.min()))
    return cases


class _History(NamedTuple):
    """The policy's orders, for as long as each case has answered them."""

    ordered: Tensor  # (cases, groups)
    open: Tensor  # (cases, groups) the last order, if it is only partly answered
    rounds: Tensor  # (cases,)
    explains: Tensor  # (cases,) whether those orders hold every value that was paid for


def _history(
    model: Model, router: Router, cases: LiveCases, ruled_out: Tensor | None, cap: Tensor
) -> _History:
    rows = Rows(cases.x, torch.zeros(len(cases.x)), ruled_out)
    trace = evaluate(router, rows, cap, model.seed)
    step = trace.bought_at.long()
    is_order = trace.asked & (step > 0)
    complete = cases.complete
    first_open = step.masked_fill(~is_order | complete, NEVER).amin(1, keepdim=True)
    last = is_order & (step == first_open)
    last &= (last & (complete | cases.paid)).any(1, keepdim=True)
    ordered = (is_order & (step < first_open)) | last
    rounds = (step * ordered).amax(1)
    explains = (ordered | ~cases.paid).all(1)
    return _History(ordered, last & explains[:, None], rounds, explains)
