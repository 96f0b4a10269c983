"""The shared part of policies that rank the groups and buy the best: predictor and stop."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._env import View, affordable_prefix, best_available
from afakit._evaluation import Decision, evaluate
from afakit._policies.base import Policy
from afakit._policies.stopping import StopRule
from afakit._predictors.masked_network import MaskedBatches, MaskedNetwork, NetworkSettings
from afakit._predictors.stack import Stack
from afakit._problem import Goal, Problem, Rows
from afakit._surrogates.base import Belief, Surrogate
from afakit._training import mostly_small_subsets

NETWORK_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


class RankingSettings(NetworkSettings):
    mask_rows: PositiveInt = 10_000  # training rows replayed to find what the network will be shown
    # The share of the network's training rows that show any subset, and not one of the policy's.
    random_share: float = Field(0.0, ge=0, le=1)
    # Joins the surrogate, the network and any trees by fitted weights. Needs a target.
    stacked: bool = False
    tree_rounds: NonNegativeInt = 0  # of boosted trees in that stack
    tree_rows: PositiveInt = 24_000  # partial copies of training rows that the trees are fitted on


class Choice(NamedTuple):
    request: Tensor  # (cases, groups)
    gain: Tensor | None = None  # (cases,) utility per unit of price


class _Replay(NamedTuple):
    """A policy's choices alone, so that the evaluator can replay them without a predictor."""

    policy: "RankingPolicy"
    problem: Problem
    surrogate: Surrogate

    def decide(self, belief: Belief, view: View) -> Decision:
        return Decision(self.policy.choose(belief, view).request, torch.zeros(len(belief), 1))


class RankingPolicy(Policy):
    """Predicts with the surrogate, a network trained on the policy's own subsets, or a blend."""

    settings_type = RankingSettings
    settings: RankingSettings
    reads_belief = True  # whether `choose` does
    network_share: Tensor
    thresholds: Tensor

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.network = (
            MaskedNetwork(problem, self.settings) if self.settings.network_steps else None
        )
        stacks = self.settings.stacked and problem.task.supervised
        self.stack = Stack(problem, self.settings.tree_rounds > 0) if stacks else None
        self.register_buffer("network_share", torch.tensor(0.0))
        self.register_buffer("thresholds", torch.tensor(StopRule(), dtype=torch.float64))

    @property
    def plans_for_budget(self) -> bool:
        return super().plans_for_budget or self._plans_steps

    @property
    def _plans_steps(self) -> bool:
        """Whether `by_rank` spreads the budget over time."""
        return self.problem.time_order and not self.reads_belief

    @property
    def stop_rule(self) -> StopRule:
        return StopRule(*self.thresholds.tolist())

    def stop_by(self, rule: StopRule) -> None:
        self.thresholds = torch.tensor(rule, dtype=torch.float64)

    @abstractmethod
    def choose(self, belief: Belief, view: View) -> Choice: ...

    def by_rank(self, scores: Tensor, view: View) -> Tensor:
        """The best-scored group. In time order, the earliest of the best that the budget covers."""
        if not self.problem.time_order:
            return best_available(scores, view.available)
        planned = affordable_prefix(self.problem, scores, view.available, view.remaining)
        return planned & (planned.cumsum(1) == 1)

    def decide(self, belief: Belief, view: View) -> Decision:
        request, gain = self.choose(belief, view)
        prediction = self._prediction(belief)
        risk = self.problem.task.risk(prediction, belief)
        stop = self.stop_rule.fires(risk, torch.full_like(risk, math.nan) if gain is None else gain)
        return Decision(request & ~stop[:, None], prediction, risk, gain)

    def _prediction(self, belief: Belief) -> Tensor:
        # In time order, greedy replays itself to choose its prior before the stack is fitted.
        if self.stack is None or not self.stack.weights.numel():
            return self._blend(belief, float(self.network_share))
        outputs = self.stack(self._opinions(belief), belief.values, belief.known)
        return self.problem.task.from_outputs(outputs, belief.values, belief.known)

    def _opinions(self, belief: Belief) -> list[Tensor]:
        own = self.problem.task.to_outputs(belief.prediction)
        return [own] if self.network is None else [own, self.network(belief.values, belief.known)]

    def _blend(self, belief: Belief, share: float) -> Tensor:
        if self.network is None or share == 0:
            return belief.prediction
        task, outputs = self.problem.task, self.network(belief.values, belief.known)
        if share < 1:
            outputs = share * outputs + (1 - share) * task.to_outputs(belief.prediction)
        return task.from_outputs(outputs, belief.values, belief.known)

    def describe(self) -> dict[str, str]:
        if self.stack is not None:
            return {"predictor": "stack"}
        share = float(self.network_share)
        return {"predictor": {0: "surrogate", 1: "network"}.get(share, f"{share:.0%} network")}  # type: ignore[call-overload]

    def fit(self, train: Rows, valid: Rows) -> None:
        if self.network is None and self.stack is None:
            return
        checks = self._widened(self.subsets(valid))(4096)
        self._fit_members(train, checks)
        self._join_members(self._partial(*checks), len(valid))

    def _fit_members(self, train: Rows, checks: tuple[Rows, Tensor]) -> None:
        settings = self.settings
        grows_trees = self.stack is not None and self.stack.trees is not None
        if self.network is None and not grows_trees:
            return
        batches = self._widened(self.subsets(train))
        if self.network is not None:
            self.network.fit(batches, checks)
        if self.stack is not None and grows_trees:
            count = min(settings.tree_rows, 20 * len(train))
            copies, checked = self._partial(*batches(count)), self._partial(*checks)
            self.stack.fit_trees(copies, checked, settings.tree_rounds, max(count / len(train), 1))

    def _join_members(self, partial: Rows, cases: int) -> None:
        """On partial copies of ``cases`` validation rows."""

        @torch.no_grad()
        def gathered(read: Callable[[Belief], list[Tensor]]) -> list[Tensor]:
            beliefs = map(self.surrogate.given, partial.x.split(self.surrogate.cases_per_batch))
            return list(map(torch.cat, zip(*map(read, beliefs), strict=True)))

        if self.stack is not None:
            self.stack.fit_weights(gathered(self._opinions), partial, cases)
            return
        blends = gathered(lambda belief: [self._blend(belief, s) for s in NETWORK_SHARES])
        losses = torch.stack([self.problem.task.loss(blend, partial.y).sum() for blend in blends])
        self.network_share = torch.tensor(NETWORK_SHARES[int(losses.argmin())])

    def _partial(self, rows: Rows, groups: Tensor) -> Rows:
        return Rows(rows.x.where(self.problem.per_feature(groups), math.nan), rows.y)

    def _widened(self, own: MaskedBatches) -> MaskedBatches:
        def draw(count: int) -> tuple[Rows, Tensor]:
            rows, groups = own(count)
            others = (torch.rand(count) < self.settings.random_share).nonzero()[:, 0]
            whole = torch.rand(len(others), 1) < 1 / 3
            groups[others] = mostly_small_subsets(len(others), self.problem.n_groups) | whole
            return rows, groups

        return draw if self.settings.random_share else own

    def subsets(self, rows: Rows) -> MaskedBatches:
        """Draws rows, each with what the policy held after a random one of its steps."""
        problem, most = self.problem, self.goal.max_budget
        replay = _Replay(self, problem, self.surrogate if self.reads_belief else Surrogate(problem))
        # A policy that ignores values is cheap to replay, and its subsets suit any row.
        tied = self.reads_belief or rows.free is not None
        replayed = rows.at_most(self.settings.mask_rows) if self.reads_belief else rows
        if not tied:
            replayed = rows.draw(min(self.settings.mask_rows, 2 * len(rows)))
        # In time order the plan depends on the budget, so each budget is replayed.
        caps = min(problem.n_groups, math.ceil(most), 12) if self._plans_steps else 1
        caps = max(caps, 1)
        traces = [evaluate(replay, replayed, most * (cap + 1) / caps) for cap in range(caps)]
        bought_at = torch.cat([trace.bought_at for trace in traces])
        rounds = torch.cat([trace.rounds for trace in traces])

        def draw(count: int) -> tuple[Rows, Tensor]:
            paths = torch.randint(len(rounds), (count,))
            # A few steps past the end give the final subset, which is scored most, more weight.
            reach = (2 if self._plans_steps else 1) * rounds[paths] + 1
            step = (torch.rand(count) * reach).long()
            batch = replayed[paths % len(replayed)] if tied else rows.draw(count)
            return batch, bought_at[paths] <= step[:, None]

        return draw
