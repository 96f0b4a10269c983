"""A policy that looks ahead, by value iteration over all purchases at once.

A training row holds the answer to every possible purchase, so none has to be explored. The value of
buying group j is what it tells about the target, less alpha times its price, plus the value of the
best purchase after it if that is positive.
"""

import copy
import math
from typing import Any, NamedTuple, cast

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core.environment import Environment, View, affordable, one_group
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import Classification
from afakit._predictors.network import MaskedNetwork, PiecewiseCode
from afakit._predictors.sampler import VALIDATION_COPIES, Sampler, mostly_small
from afakit._training import randomness
from afakit._training.layers import Linear, mlp
from afakit._training.optimiser import Optimizer
from afakit.policies._base import register
from afakit.policies._ranking import Choice, RankingPolicy, RankingSettings

FULL_BUDGET_SHARE = 0.1  # of the cases. The others get any smaller budget.


class States(NamedTuple):
    row: Tensor  # (cases,) numbers of training rows
    budget: Tensor  # (cases,)
    paid: Tensor  # (cases, groups)

    def view(self, problem: Problem, train: Rows) -> View:
        rows = train[self.row]
        return Environment(problem, rows.x, rows.free, self.budget, self.paid).view

    def after(self, cases: Tensor, groups: Tensor) -> "States":
        """The states of these cases, once each has bought its group."""
        bought = one_group(groups, self.paid.shape[1])
        return States(self.row[cases], self.budget[cases], self.paid[cases] | bought)

    def advanced(self, request: Tensor, fresh: "States") -> "States":
        """Each case buys its request. One that asks for nothing makes way for a ``fresh`` one."""
        goes_on = request.any(1)
        return States(
            self.row.where(goes_on, fresh.row),
            self.budget.where(goes_on, fresh.budget),
            (self.paid | request).where(goes_on[:, None], fresh.paid),
        )


def fresh_states(problem: Problem, train: Rows, count: int, most: float) -> States:
    """Each budget is the cost of some groups, so that it can be met exactly, as real ones are."""
    level = randomness.rand(count, 1).square() * most
    order = randomness.rand(count, problem.n_groups).argsort(1)
    running_cost = problem.first_price[order].cumsum(1)
    first_above = (running_cost <= level).sum(1, keepdim=True).clamp_max(problem.n_groups - 1)
    budget = running_cost.gather(1, first_above)[:, 0].clamp_max(most)
    budget = budget.masked_fill(randomness.rand(count) < FULL_BUDGET_SHARE, most)
    nothing = torch.zeros(count, problem.n_groups, dtype=torch.bool)
    return States(randomness.randint(len(train), (count,)), budget, nothing)


MONEY_LEVELS = 16


class Worth(NamedTuple):
    """Two (cases, groups) parts. The first is the same under any budget, so all cases teach it."""

    information: Tensor  # what the purchase itself tells
    onward: Tensor  # the value of the state that it leads to

    def less_price(self, view: View, alpha: float) -> Tensor:
        return self.information + self.onward - alpha * view.price.float()


class ValueNetwork(nn.Module):
    """What each group is worth buying now, with all that the money left could buy after it."""

    def __init__(self, problem: Problem, code_size: int, width: int, most: float) -> None:
        super().__init__()
        self._cheapest = min(problem.prices)
        self._most = max(most, 1e-9)
        self.reads_code = Linear(code_size, width)
        self.reads_view = Linear(2 * problem.n_groups + MONEY_LEVELS, width)
        self.rest = mlp([width, width, 2 * problem.n_groups], nn.SiLU, zero_output=True)

    def forward(self, code: Tensor, view: View) -> Worth:
        return self.from_first_layer(self.reads_code(code), view)

    def from_first_layer(self, read_code: Tensor, view: View) -> Worth:
        """What is on offer shows the rules, and exactly what the money covers."""
        share_left = (view.remaining / self._most).clamp(0, 1).float()
        # The root gives finer levels to the last few purchases.
        levels = share_left.sqrt()[:, None] * MONEY_LEVELS - torch.arange(MONEY_LEVELS)
        state = torch.cat([view.asked.float(), view.available.float(), levels.clamp(0, 1)], dim=1)
        hidden = nn.functional.silu(read_code + self.reads_view(state))
        information, onward = self.rest(hidden).chunk(2, dim=1)
        can_go_on = affordable(view.price + self._cheapest, view.remaining)
        return Worth(information, onward * can_go_on)


class Purchases(NamedTuple):
    """Some next purchases of a batch of cases."""

    problem: Problem
    code: Tensor  # (cases, size) of what each case holds
    whole_code: Tensor  # (cases, size) of its whole row
    cases: Tensor  # (purchases,)
    groups: Tensor  # (purchases,)

    def first_layer_after(self, layer: nn.Linear) -> Tensor:
        """(purchases, width). The layer sums a term per feature, so a purchase adds its own."""
        by_feature = (self.problem.n_features, -1)
        code = self.whole_code.unflatten(1, by_feature).transpose(0, 1)
        weight = layer.weight.T.contiguous().unflatten(0, by_feature)
        terms = self.problem.group_sums(code @ weight, axis=0)  # (groups, cases, width)
        added = terms.flatten(0, 1).index_select(0, self.groups * len(self.code) + self.cases)
        return layer(self.code).index_select(0, self.cases) + added


MIN_BINS = 2
STEPS_PER_GROUP = 50
MAX_COUNTED_GROUPS = 32  # further groups add no steps: longer training found no better plans
ALPHA_WITHOUT_GOAL = 0.005  # per typical price. With none, every order would be as good.
SOFTNESS = 0.25  # the share of alpha below which a gain is bent away from zero
LINGERING = 0.7  # the chance that a training case goes on when no purchase is worth its price


class PlannerSettings(RankingSettings):
    # The judge has the predictor network's shape, and the network of values reads the same code.
    network_bins: PositiveInt = 8
    # The width of the hidden layers of the network of values.
    value_width: PositiveInt = 128
    # Steps that train the judge: a predictor on random subsets, which says what a purchase tells.
    judge_steps: PositiveInt = 3000
    # Steps of value iteration.
    value_steps: NonNegativeInt = 3000
    # Cases per step.
    cases: PositiveInt = 96
    # The most purchases that are tried for each case in one step.
    candidates: PositiveInt = 10
    # How often a training case buys at random, so that other states than the best are valued.
    exploration: float = Field(0.5, ge=0, le=1)
    # What is told one purchase later counts this much. With money to spare, every order tells the
    # same in the end, and the prices alone would set them apart by less than the network's error.
    discount: float = Field(0.9, gt=0, le=1)
    # The share by which the slow copy of the value network follows it at each step.
    following: float = Field(0.2, gt=0, le=1)
    # At the first step. It then falls along a cosine.
    learning_rate: PositiveFloat = 0.01


@register
class Planner(RankingPolicy):
    name = "planner"
    label = "Planner"
    honours = ("shared_costs", "requires")  # it plans one group for each round
    tasks = ("classification", "regression")
    settings_type = PlannerSettings
    settings: PlannerSettings

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self._most = min(goal.max_budget, problem.full_price)
        self._alpha = goal.alpha or ALPHA_WITHOUT_GOAL * problem.purchases(1)
        self.code = PiecewiseCode(problem.n_features, self.settings.network_bins)
        self.values = ValueNetwork(problem, self.code.size, self.settings.value_width, self._most)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        values = super().default_settings(problem, rows)
        # What few rows teach must still be told apart from every useless purchase.
        for_groups = STEPS_PER_GROUP * min(problem.n_groups, MAX_COUNTED_GROUPS)
        steps = min(300 + max(rows // 3, for_groups), 3000)
        return values | {
            "network_bins": values.get("network_bins") or MIN_BINS,
            "judge_steps": steps,
            "value_steps": steps,
        }

    @property
    def plans_for_budget(self) -> bool:
        return True

    def choose(self, belief: Belief, view: View) -> Choice:
        worth = self.values(self.code(belief.values, belief.known), view)
        values = worth.less_price(view, self._alpha)
        request = view.best(values)
        price = view.cost_of(request)
        # This exceeds alpha exactly where the plan is worth more than it costs.
        gain = self._alpha + self.problem.per_price((values * request).sum(1), price)
        # A poor plan may still be the best use of a hard budget, so the gain stays positive.
        knee = SOFTNESS * self._alpha
        return Choice(request, knee * nn.functional.softplus(gain / knee))

    @property
    def _reads_surrogate(self) -> bool:
        return False

    def _replayed_budgets(self) -> list[float]:
        return [*self.goal.budgets[1:-1:3], self.goal.max_budget]

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        judge = self._fit_judge(train, valid)
        assert judge.code is not None
        self.code.load_state_dict(judge.code.state_dict())
        self._iterate_values(judge.layers, train)
        if "network" in self.stack.members:
            self.stack.members["network"].load_state_dict(judge.state_dict())
        super().fit(train, valid)

    def _fit_judge(self, train: Rows, valid: Rows) -> MaskedNetwork:
        problem = self.problem
        steps = {"network_steps": self.settings.judge_steps}
        judge = MaskedNetwork(problem, self.settings.model_copy(update=steps))
        subsets = mostly_small(problem)
        checks = Sampler(problem, valid, random=subsets).draw(VALIDATION_COPIES)
        judge.fit(Sampler(problem, train, random=subsets), checks)
        return judge.requires_grad_(False)

    def _information(self, before: Tensor, after: Tensor) -> Tensor:
        """(cases,) from the judge's outputs. Its mean is the fall in loss, without label noise."""
        if isinstance(self.problem.task, Classification):
            log_after = after.log_softmax(1)
            return (log_after.exp() * (log_after - before.log_softmax(1))).sum(1)
        return (after - before).square().sum(1)

    def _iterate_values(self, judge: nn.Sequential, train: Rows) -> None:
        problem, settings = self.problem, self.settings
        slow = copy.deepcopy(self.values).requires_grad_(False)
        optimizer = Optimizer("the planner", self.values.parameters(), settings.learning_rate)
        states = fresh_states(problem, train, settings.cases, self._most)
        for step in range(settings.value_steps):
            view = states.view(problem, train)
            code = self.code(view.values, view.known)
            worth = self.values(code, view)
            values = worth.less_price(view, self._alpha).detach()
            best = view.best(values)
            cases, groups = self._candidates(view, best)
            if len(cases):
                x = train.x[states.row]
                whole_code = self.code(x.nan_to_num(), ~x.isnan())
                purchases = Purchases(problem, code, whole_code, cases, groups)
                after = states.after(cases, groups).view(problem, train)
                targets = self._targets(judge, slow, purchases, after)
                errors = torch.stack(worth)[:, cases, groups] - torch.stack(targets)
                optimizer.anneal(step / settings.value_steps)
                optimizer.step(errors.square().mean())
                for follower, leader in zip(
                    slow.parameters(), self.values.parameters(), strict=True
                ):
                    follower.lerp_(leader.detach(), settings.following)
            fresh = fresh_states(problem, train, settings.cases, self._most)
            states = states.advanced(self._exploring(view, values), fresh)

    def _candidates(self, view: View, best: Tensor) -> tuple[Tensor, ...]:
        """The cases and groups of the purchases to try: the best one, and others at random."""
        scores = (randomness.rand(*best.shape) + best).masked_fill(~view.available, -math.inf)
        places = scores.topk(min(self.settings.candidates, best.shape[1]), dim=1).indices
        tried = torch.zeros_like(best).scatter(1, places, True) & view.available
        return tried.nonzero(as_tuple=True)

    @torch.no_grad()
    def _targets(
        self, judge: nn.Sequential, slow: ValueNetwork, purchases: Purchases, after: View
    ) -> Worth:
        """With one entry for each purchase."""
        worth = slow.from_first_layer(purchases.first_layer_after(slow.reads_code), after)
        onward = worth.less_price(after, self._alpha).masked_fill(~after.available, 0)
        outputs_before = judge(purchases.code)[purchases.cases]
        outputs_after = judge[1:](purchases.first_layer_after(cast(nn.Linear, judge[0])))
        information = self._information(outputs_before, outputs_after)
        return Worth(information, self.settings.discount * onward.amax(1).clamp_min(0))

    def _exploring(self, view: View, values: Tensor) -> Tensor:
        """A training case mostly buys the best, and soon stops once that is not worth its price."""
        explores = randomness.rand(len(values), 1) < self.settings.exploration
        request = view.best(torch.where(explores, randomness.rand_like(values), values))
        is_worthwhile = (values > 0) & view.available
        goes_on = is_worthwhile.any(1) | (randomness.rand(len(values)) < LINGERING)
        return request & goes_on[:, None]
