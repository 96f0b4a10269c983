"""One step for a batch of live cases. `Case`, ``next``, ``ask`` and the service all take it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from afakit._core.budgeting import affordable_prefix
from afakit._core.environment import Environment, View, check_request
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
        settled = settled | schema.is_ignored  # a column that taught nothing is never asked for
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
    model: Model,
    router: Router,
    x: Tensor,
    filled: np.ndarray,
    unavailable: np.ndarray,
    budgets: Tensor | None,
) -> LiveCases:
    """Cases of which only the cells are known, and not how they came by them.

    Every priced value counts as bought, and the (cases,) ``budgets`` are for new spending. Where it
    matters what else was ordered, and in how many orders, the policy is replayed to find that out.
    """
    schema, problem = model.schema, model.problem
    cap = model.goal.max_budget
    cases = LiveCases.unpaid(schema, x, filled | unavailable, cap, budgets is not None)
    cases.paid = torch.as_tensor(~schema.whole_groups(~filled)) & ~problem.is_free

    rows = np.flatnonzero(unavailable.any(1) | (problem.max_rounds is not None))
    if len(rows):
        _replay_orders(model, router, cases, torch.as_tensor(rows), budgets)
    if budgets is not None:
        cases.cap = budgets + problem.cost_of(cases.paid)
        for cap in set(cases.cap.tolist()):
            router.decision.check_budget(cap)
    return cases


def _replay_orders(
    model: Model, router: Router, cases: LiveCases, rows: Tensor, budgets: Tensor | None
) -> None:
    """Set what these ``rows`` of the cases have paid for, still await, and ordered."""
    problem = model.problem
    complete, paid = cases.complete, cases.paid
    cannot_be_had = complete & ~paid & ~problem.is_free

    def history(rows: Tensor, ruled_out: Tensor | None, charged: Tensor) -> _History:
        cap = cases.cap if budgets is None else budgets + problem.cost_of(charged)
        free = None if ruled_out is None else ruled_out[rows]
        with model.running_on(str(cases.x.device)):  # with random numbers of its own
            start = Environment(problem, cases.x[rows], free, cap[rows])
            return _history(router, start, complete[rows], paid[rows])

    # What cannot be had was ordered in vain, unless only ruling it out explains the values.
    ordered, pending, rounds, explains = history(rows, None, paid | cannot_be_had)
    if len(others := (~explains).nonzero()[:, 0]):
        ruled_out = history(rows[others], cannot_be_had, paid)
        # Values that fit no order count as one more, so that a limit on the orders holds.
        unexplained = torch.maximum(rounds[others], ruled_out.rounds) + 1
        rounds[others] = ruled_out.rounds.where(ruled_out.explains, unexplained)
        ordered[others] = ruled_out.ordered.where(ruled_out.explains[:, None], ordered[others])
        pending[others] = ruled_out.open
    cases.pending[rows], cases.rounds[rows] = pending, rounds
    cases.paid[rows] |= cannot_be_had[rows] & ordered


class _History(NamedTuple):
    """The policy's orders, for as long as each case has answered them."""

    ordered: Tensor  # (cases, groups)
    open: Tensor  # (cases, groups) the last order, if it is only partly answered
    rounds: Tensor  # (cases,)
    explains: Tensor  # (cases,) whether those orders hold every value that was paid for


@torch.no_grad()
def _history(router: Router, env: Environment, complete: Tensor, paid: Tensor) -> _History:
    """A case is replayed up to its first open order, or until it has no answer left to explain."""
    is_answered = complete | paid
    ordered, still_open = torch.zeros_like(paid), torch.zeros_like(paid)
    rounds = torch.zeros(len(paid), dtype=torch.long)
    rows, belief = torch.arange(len(paid)), router.surrogate.start(len(paid))
    is_over = torch.zeros(len(paid), dtype=torch.bool)
    while not is_over.all():
        before = env.view
        belief = belief.seeing(before)
        going = env.step(router.decide(belief, before).request & ~is_over[:, None])
        rows, belief = rows[going], belief.select(going)
        order = env.view.asked & ~before.asked[going]  # with any free column whose time it brings
        order &= (order & is_answered[rows]).any(1, keepdim=True)
        is_open = (order & ~complete[rows]).any(1)
        ordered[rows] |= order
        still_open[rows] = order & is_open[:, None]
        rounds[rows] += order.any(1)
        is_over = is_open | ~order.any(1) | ~(is_answered[rows] & ~env.view.asked).any(1)
    explains = (ordered | ~paid).all(1)
    return _History(ordered, still_open & explains[:, None], rounds, explains)
