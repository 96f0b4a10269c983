"""Greedy acquisition: buy the group with the highest utility per price."""

from functools import partial
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.budgeting import saving_for_the_best, value_for_money
from afakit._core.environment import ROUNDING, View
from afakit._core.evaluator import Variant, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.stop import NO_STOP
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import Classification, entropy
from afakit._sizes import MIN_ROWS_TO_TUNE, has_many_labelled_images
from afakit._training import randomness
from afakit.policies._base import register
from afakit.policies._ranking import Choice, RankingPolicy, RankingSettings


class GreedySettings(RankingSettings):
    # Steps that train a predictor network. With 0, as in the paper, the surrogate predicts.
    network_steps: NonNegativeInt = 0
    # Candidates for the alpha of eq. B.4, which favours early steps. Validation rows choose one
    # for each budget, since a prior that suits two purchases runs out of steps before eight.
    time_priors: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (10.0, 1.0, 0.3, 0.1)
    # The N of eq. B.5: draws for each time step that is still available.
    time_draws: PositiveInt = 10
    # Discounts a utility by how often its group was never measured.
    expects_gaps: bool = False
    # Under unequal prices, cheap groups never use up the money that the most useful one needs,
    # unless they tell more together.
    saves_for_best: bool = True
    # With fewer validation rows than this, a classifier's stop is not tuned: it stops once the
    # next purchase promises less information than its price is worth.
    fewest_rows_to_tune: NonNegativeInt = 0


def dirichlet_concentration(
    information: Tensor, available: Tensor, prior: Tensor, draws: int
) -> Tensor:
    """(cases, steps) parameters of the posterior in eq. B.6; zero where a step is not available.

    Each case has a ``prior`` of its own.
    """
    steps = available.shape[1]
    odds = (information - information.amax(1, keepdim=True)).exp().clamp_min(1e-30) * available
    odds = odds + ~available.any(1, keepdim=True)  # a finished case must still be drawn from
    drawn = randomness.multinomial(odds, draws * steps, replacement=True)  # eq. B.5
    # Every case draws as many, but counts only ``draws`` for each step that it has left.
    counted = torch.arange(draws * steps) < draws * available.sum(1, keepdim=True)
    counts = torch.zeros_like(odds).scatter_add(1, drawn, counted.float())
    prior_counts = prior[:, None] * (steps - torch.arange(steps))  # eq. B.4
    return (prior_counts + counts) * available


def utilities_beside(belief: Belief, ordered: Tensor) -> Tensor:
    """(cases, groups) what each group would add to those ``ordered``, whose results are not back.

    It is the mean utility over outcomes that the surrogate imagines for them.
    """
    state = torch.cat([belief.values, belief.known, ordered], dim=1)
    if len(belief) > 1 and (state == state[0]).all():  # as they are in the first round
        first = belief.select(torch.arange(1))
        return utilities_beside(first, ordered[:1]).expand(len(belief), -1)
    pending = belief.model.problem.per_feature(ordered)
    known = belief.known | pending
    outcomes = belief.model.imagine(belief, pending).where(pending[:, None], belief.values[:, None])
    total = torch.zeros(ordered.shape)
    for draw, outcome in enumerate(outcomes.unbind(1)):
        # A few features have few outcomes. Each is worked out only where it is first drawn.
        is_same = (outcomes == outcome[:, None]).all(2)
        cases = (~is_same[:, :draw].any(1)).nonzero()[:, 0]
        if len(cases):
            after = belief.select(cases).updated(outcome[cases], known[cases])
            total[cases] += is_same[cases].sum(1, keepdim=True) * after.utilities
    return total / outcomes.shape[1]


@register
class Greedy(RankingPolicy):
    """The paper's GSM+Greedy. In time order it follows eq. B.4 to B.6."""

    name = "greedy"
    label = "Greedy"
    settings_type = GreedySettings
    settings: GreedySettings
    time_prior: Tensor  # (budgets,) for each of the goal's. The last serves all larger ones
    measured: Tensor | None  # (groups,) shares of the training rows

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.register_buffer("time_prior", torch.tensor(self.settings.time_priors[:1]))
        measured = torch.ones(problem.n_groups) if self.settings.expects_gaps else None
        self.register_buffer("measured", measured)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        if has_many_labelled_images(problem, rows):
            # With no network or trees, the stack only calibrates the image mixture.
            values = {"stacked": True, "mask_rows": 1000}
        else:
            values = super().default_settings(problem, rows)
            values["expects_gaps"] = values.get("stacked", False)
        return values | {"fewest_rows_to_tune": MIN_ROWS_TO_TUNE}

    @property
    def min_rows_to_tune_stop(self) -> int:
        # Information gain is the expected fall in the log loss, but only of a single purchase.
        classifies = isinstance(self.problem.task, Classification)
        one_at_a_time = self.problem.max_rounds is None
        return self.settings.fewest_rows_to_tune if classifies and one_at_a_time else 0

    def fit(self, train: Rows, valid: Rows) -> None:
        if self.measured is not None:
            self.measured = self.problem.any_in_group(~train.x.isnan()).float().mean(0)
        if self.problem.time_order:
            rows = valid.at_most(500)
            best = [
                min(self.settings.time_priors, key=partial(self._loss_with, rows, budget))
                for budget in self._budgets
            ]
            self.time_prior = torch.tensor(best)
        super().fit(train, valid)

    @property
    def _budgets(self) -> tuple[float, ...]:
        return tuple(sorted(self.goal.budgets)) or (self.goal.max_budget,)

    def _loss_with(self, rows: Rows, budget: float, prior: float) -> float:
        self.time_prior = torch.tensor([prior])
        prediction = evaluate(
            Variant(self, NO_STOP, self.surrogate.blind()), rows, budget
        ).prediction
        return float(self.problem.task.loss(prediction, rows.y).mean())

    def _time_prior_for(self, view: View) -> Tensor:
        """(cases,) that of the smallest of the goal's budgets that covers the case's own."""
        own = view.spent + view.remaining
        place = (own[:, None] > own.new_tensor(self._budgets) + ROUNDING).sum(1)
        return self.time_prior[place.clamp_max(len(self.time_prior) - 1)]

    def choose(self, belief: Belief, view: View) -> Choice:
        return self._choose_beside(belief, view, ordered=torch.zeros_like(view.asked))

    def _choose_for_order(self, belief: Belief, view: View, ordered: Tensor) -> Choice:
        if ordered.any():
            return self._choose_beside(belief, view, ordered)
        return super()._choose_for_order(belief, view, ordered)

    def _choose_beside(self, belief: Belief, view: View, ordered: Tensor) -> Choice:
        """The best addition to an order that already holds these (cases, groups)."""
        if not view.available.any():
            return Choice(view.available)
        utilities = utilities_beside(belief, ordered) if ordered.any() else belief.utilities
        if self.measured is not None:
            utilities = utilities * self.measured
        value = value_for_money(view, utilities, ordered)
        scores = value
        if self.problem.time_order:
            concentration = dirichlet_concentration(
                value, view.available, self._time_prior_for(view), self.settings.time_draws
            )
            # A Dirichlet draw is these gamma draws, rescaled: the largest is the same.
            scores = randomness.gamma(concentration.clamp_min(1e-6))
        gain = (value * view.available).amax(1)
        request = view.best(scores)
        if self.settings.saves_for_best and not self.problem.time_order:
            classifies = isinstance(self.problem.task, Classification)
            doubt = entropy(belief.prediction) if classifies else None
            request = saving_for_the_best(view, request, utilities, doubt, ordered)
        return Choice(request, gain)
