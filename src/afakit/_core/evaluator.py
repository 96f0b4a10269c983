"""The one evaluator: it replays a policy on rows that the policy never sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from afakit._core.environment import ROUNDING, Environment, View, limited
from afakit._core.problem import Problem, Rows
from afakit._core.stop import OFF, StopRule
from afakit._core.surrogate import Belief, Surrogate
from afakit._training.optimiser import require_finite
from afakit._training.runtime import running_on

NEVER = torch.iinfo(torch.int16).max


class Decision(NamedTuple):
    """What a policy does at one step, for a batch of cases.

    Attributes
    ----------
    request : bool Tensor of shape (cases, groups)
        What to buy now, out of ``view.available``. A case with an empty row stops.
    prediction : Tensor of shape (cases, outputs)
        From what is known now: class probabilities, the standardised target, or the whole row.
    risk : Tensor of shape (cases,), optional
        How wrong the prediction expects to be.
    gain : Tensor of shape (cases,), optional
        The request's utility per unit of price.

    Examples
    --------
    A case stops where its row of the request is empty:

    >>> import torch
    >>> from afakit.evaluation import Decision
    >>> request = torch.tensor([[False, True], [False, False]])
    >>> Decision(request, prediction=torch.full((2, 2), 0.5)).request.any(1).tolist()
    [True, False]
    """

    request: Tensor
    prediction: Tensor
    risk: Tensor | None = None
    gain: Tensor | None = None


class Decider(Protocol):
    """What the evaluator needs: a policy, or anything that acts like one."""

    @property
    def problem(self) -> Problem: ...
    @property
    def surrogate(self) -> Surrogate: ...
    @property
    def stop_rule(self) -> StopRule: ...
    def decide(self, belief: Belief, view: View) -> Decision: ...


class Variant(NamedTuple):
    """A policy under another stop rule, or on another surrogate's beliefs, than its own."""

    policy: Decider
    stop_rule: StopRule
    surrogate: Surrogate

    @property
    def problem(self) -> Problem:
        return self.policy.problem

    def decide(self, belief: Belief, view: View) -> Decision:
        return self.policy.decide(belief, view)


def decide_or_stop(policy: Decider, rule: StopRule, belief: Belief, view: View) -> Decision:
    """The policy's decision, without the request wherever the rule stops the case."""
    decision = Decision(*policy.decide(belief, limited(view, rule.spend)))
    require_finite(decision.prediction, f"A prediction of {type(policy).__name__}")
    if rule.risk == rule.gain == OFF:
        return decision
    unknown = torch.full((len(belief),), math.nan)
    stops = rule.fires(
        unknown if decision.risk is None else decision.risk,
        unknown if decision.gain is None else decision.gain,
    )
    return decision._replace(request=decision.request & ~stops[:, None])


@dataclass(frozen=True)
class Trace:
    """Every step of every case, as `evaluate` recorded it.

    Step t is the state after t requests. Entries past a case's last step mean nothing.

    Attributes
    ----------
    problem : Problem
    bought_at : Tensor of shape (cases, groups)
        The step that first held the group: 0 if it was free, and 32767 if it was never bought.
    rounds : Tensor of shape (cases,)
        The requests made, which is also the last step.
    predictions : Tensor of shape (cases, steps, outputs)
    spent : Tensor of shape (cases, steps)
    risk, gain : Tensor of shape (cases, steps)
        As in `Decision`; NaN where the policy gave none.
    prediction, cost, asked : Tensor
        Each case's prediction, spend and groups in hand where it stopped.

    Examples
    --------
    See `evaluate`.
    """

    problem: Problem
    bought_at: Tensor
    rounds: Tensor
    predictions: Tensor
    spent: Tensor
    risk: Tensor
    gain: Tensor

    def at_end(self, per_step: Tensor) -> Tensor:
        cases = torch.arange(len(self.rounds), device=self.rounds.device)
        return per_step[cases, self.rounds]

    @property
    def prediction(self) -> Tensor:
        return self.at_end(self.predictions)

    @property
    def cost(self) -> Tensor:
        return self.at_end(self.spent)

    @property
    def asked(self) -> Tensor:
        """(cases, groups), free or paid for."""
        return self.bought_at <= self.rounds[:, None]

    def stopped_at_first(self, stop: Tensor) -> "Trace":
        """The trace, had each case stopped at the first step that (cases, steps) ``stop`` marks."""
        before = (stop.cumsum(1) == 0).sum(1)
        return replace(self, rounds=torch.minimum(self.rounds, before))

    def capped(self, budget: float) -> "Trace":
        """The trace, had each case stopped before the first request beyond ``budget``."""
        return self.stopped_at_first(self.spent[:, 1:] > budget + ROUNDING)

    def returns(self, y: Tensor, alpha: float) -> Tensor:
        """Minus the objective of eq. 1, per case."""
        return -self.problem.task.loss(self.prediction, y) - alpha * self.cost.float()


def final_view(trace: Trace, rows: Rows, cap: float, cases: Tensor | slice = slice(None)) -> View:
    """What a policy under ``cap`` is shown where these cases stopped."""
    batch = rows[cases]
    bought_at = trace.bought_at[cases]
    rounds = trace.rounds[cases]
    paid = (bought_at > 0) & (bought_at <= rounds[:, None])
    return Environment(trace.problem, batch.x, batch.free, cap, paid, rounds).view


class _Step(NamedTuple):
    """One step of a trace, for all cases."""

    predictions: Tensor
    spent: Tensor
    risk: Tensor
    gain: Tensor

    @classmethod
    def blank(cls, problem: Problem, cases: int) -> "_Step":
        return cls(
            predictions=torch.zeros(cases, problem.task.n_outputs),
            spent=torch.zeros(cases, dtype=torch.float64),
            risk=torch.full((cases,), math.nan),
            gain=torch.full((cases,), math.nan),
        )

    def record(self, cases: Tensor, view: View, decision: Decision) -> None:
        self.predictions[cases] = decision.prediction.float()
        self.spent[cases] = view.spent
        if decision.risk is not None:
            self.risk[cases] = decision.risk.float()
        if decision.gain is not None:
            self.gain[cases] = decision.gain.float()


def evaluate(
    policy: Decider, rows: Rows, budget: float | Tensor = math.inf, seed: int = 0
) -> Trace:
    """Let a fitted policy buy from every row until it stops.

    The policy never sees a value that it did not buy, nor the target. A request that breaks a
    rule of the problem raises ``ValueError``.

    Parameters
    ----------
    policy : Policy
    rows : Rows
    budget : float or Tensor of shape (cases,), default=inf
        The most that a case may spend.
    seed : int, default=0
        For policies that draw random numbers.

    Returns
    -------
    Trace

    Examples
    --------
    >>> from afakit import datasets
    >>> from afakit.evaluation import evaluate, fit_policy, prepare
    >>> data = prepare(datasets.load("breast_cancer"))
    >>> policy = fit_policy("greedy", data, max_budget=3)
    >>> trace = evaluate(policy, data.test, budget=3)
    >>> float(trace.cost.max())
    3.0
    >>> right = trace.prediction.argmax(1) == data.test.y
    >>> float(right.float().mean()) > 0.9
    True
    """
    with running_on(rows.x.device, seed, policy, policy.surrogate), torch.no_grad():
        return _replay(policy, rows, budget)


def traces_by_budget(
    policy: Decider, rows: Rows, budgets: Sequence[float], seed: int = 0, *, replans: bool
) -> dict[float, Trace]:
    """A trace for each hard budget. One replay serves all, unless the policy ``replans``."""
    if replans:
        return {budget: evaluate(policy, rows, budget, seed) for budget in budgets}
    longest = evaluate(policy, rows, max(budgets), seed)
    return {budget: longest.capped(budget) for budget in budgets}


def _replay(policy: Decider, rows: Rows, budget: float | Tensor) -> Trace:
    problem = policy.problem
    bought_at = torch.full((len(rows), problem.n_groups), NEVER, dtype=torch.int16)
    rounds = torch.zeros(len(rows), dtype=torch.long)
    # Written in place: small tensors kept among the large passing ones would fragment the heap.
    steps = [_Step.blank(problem, len(rows))]
    for cases in torch.arange(len(rows)).split(policy.surrogate.cases_per_batch):
        batch = rows[cases]
        money = budget[cases] if isinstance(budget, Tensor) else budget
        env = Environment(problem, batch.x, batch.free, money)
        belief = policy.surrogate.start(len(cases))
        step = 0
        while len(cases):
            view = env.view
            belief = belief.seeing(view)
            decision = decide_or_stop(policy, policy.stop_rule, belief, view)

            if step == len(steps):
                steps.append(_Step.blank(problem, len(rows)))
            steps[step].record(cases, view, decision)
            so_far = bought_at[cases]
            bought_at[cases] = so_far.masked_fill(view.asked & (so_far == NEVER), step)
            rounds[cases] = step

            going = env.step(decision.request)
            cases = cases[going]
            belief = belief.select(going)
            step += 1
    columns = (torch.stack(column, dim=1) for column in zip(*steps, strict=True))
    return Trace(problem, bought_at, rounds, *columns)
