"""GENEX (Asgaonkar, Jain and De 2024): one batch per case, part of it generated, not queried.

O is what a case starts with. Its bucket names a set U worth knowing, and the part V of U that a
generator can guess. The case is asked for U without V, and for V too if the answer is unsure.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from afakit._core.budgeting import affordable_prefix
from afakit._core.environment import ROUNDING, View
from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._sizes import jitter_for, network_width_for
from afakit._training.optimiser import report_progress
from afakit.policies._base import Policy, register
from afakit.policies._papers.genex_buckets import Buckets, Clustering
from afakit.policies._papers.genex_classifier import (
    BucketClassifiers,
    BucketRows,
    Cases,
    Guesses,
    Situations,
    starts_of,
)
from afakit.policies._papers.genex_generator import BetaVAE, GeneratorSettings, explained_variance
from afakit.policies._papers.genex_search import BucketSearch, Plan, SearchSettings
from afakit.surrogates._continuous import balanced_noise

ALWAYS = 1.01  # a threshold that no confidence reaches


class GenexSettings(SearchSettings, GeneratorSettings):
    # How cases are sorted into buckets by what they start with. The paper's is "hyperplanes".
    clustering: Clustering = "hyperplanes"
    # Random hyperplanes. The other clusterings get 2 ** this many buckets for each start.
    hyperplanes: int = Field(3, ge=1, le=8)
    # A bucket with fewer training rows joins its nearest neighbour.
    fewest_rows: PositiveInt = 50
    # Draws from the generator that are averaged in a prediction.
    draws: int = Field(4, ge=2)
    # Scale a generated value by the share of its variance that the generator gets right.
    shrink_generated: bool = False
    # Query V below this confidence. 0 never does. By default, validation rows choose.
    threshold: float | None = Field(None, ge=0)


@register
class Genex(Policy):
    name = "genex"
    label = "GENEX"
    honours = ("shared_costs", "max_rounds")  # one batch cannot wait for a prerequisite
    settings_type = GenexSettings
    settings: GenexSettings
    needs_surrogate = False
    tasks = ("classification",)

    # One plan per budget. Choosing a case's batch is a look-up in these.
    chosen: Tensor  # (buckets, plans, groups) U
    generated: Tensor  # (buckets, plans, groups) V
    priority: Tensor  # (buckets, groups); when money is short, the highest are queried
    trust: Tensor  # (buckets, features) the share of variance that the generator gets right
    thresholds: Tensor  # (plans,)
    shared_noise: Tensor  # (draws, latent)

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        settings = self.settings
        self.budgets = sorted({*goal.budgets, goal.max_budget})
        self._forced_plan: int | None = None
        self.buckets = Buckets(settings.clustering, settings.hyperplanes)
        self.generator = BetaVAE(problem, settings)
        self.predictor = BucketClassifiers(problem, settings)
        for name in ("chosen", "generated", "priority", "trust"):
            self.register_buffer(name, torch.empty(0))
        thresholds = torch.full((len(self.budgets),), settings.threshold or 0.0)
        self.register_buffer("thresholds", thresholds)
        self.register_buffer("shared_noise", balanced_noise(settings.draws, settings.latent))

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return {
            "network_width": network_width_for(problem),
            "network_steps": min(300 + rows // 2, 3000),
            "generator_steps": min(2 * rows, 1500),
            "final_steps": min(rows, 600),
            "fewest_rows": max(50, rows // 16),
            "jitter": jitter_for(problem, rows),
            "delta": 0.95,
            "fill_budget": False,  # a user's budget is a limit, and not a sum to be spent
        }

    def soft_variants(self) -> Iterator[float]:
        """Each plan, with the fallback free to go past the plan's budget."""
        try:
            for plan, budget in enumerate(self.budgets):
                self._forced_plan = plan
                yield budget
        finally:
            self._forced_plan = None

    def describe(self) -> dict[str, str]:
        return {"predictor": "network per bucket"}

    # Buying and predicting

    def _plan_for(self, view: View) -> Tensor:
        """(cases,) the plan with the smallest budget that covers each case's, or else the last."""
        if self._forced_plan is not None:
            return torch.full((len(view.spent),), self._forced_plan)
        budgets = torch.tensor(self.budgets, dtype=torch.float64)
        plan = torch.searchsorted(budgets, view.spent + view.remaining - ROUNDING)
        return plan.clamp_max(len(budgets) - 1)

    def decide(self, belief: Belief, view: View) -> Decision:
        problem = self.problem
        start = problem.per_feature(view.free)
        bucket = self.buckets(belief.values, belief.known, start)
        plan = self._plan_for(view)
        generated = self.generated[bucket, plan]
        priority = self.priority[bucket]

        first_round = (view.spent == 0)[:, None]
        wanted = self.chosen[bucket, plan] & ~generated & first_round & view.available
        batch = affordable_prefix(view, priority, wanted)
        past_first_round = ~batch.any(1, keepdim=True)

        guessed = problem.per_feature(generated & past_first_round) & ~belief.known
        prediction = self.predictor(belief, bucket, self._guesses(belief, start, guessed, bucket))

        # The fallback is one round: once any of V is paid for, the case is closed.
        closed = (generated & view.asked & ~view.free).any(1)
        unsure = prediction.amax(1) < self.thresholds[plan]
        falls_back = past_first_round & (unsure & ~closed)[:, None]
        fallback = affordable_prefix(view, priority, generated & view.available & falls_back)
        return Decision(batch | fallback, prediction)

    def _guesses(
        self, belief: Belief, start: Tensor, guessed: Tensor, bucket: Tensor
    ) -> Guesses | None:
        if not guessed.any():
            return None
        drawn = self.generator(belief.values, start & belief.known, self.shared_noise[:, None])
        trust = self.trust[bucket]
        return Guesses(self._for_classifier(drawn, trust), guessed, trust)

    def _for_classifier(self, generated: Tensor, trust: Tensor) -> Tensor:
        spread = self.problem.spread(generated)
        return spread * trust if self.settings.shrink_generated else spread

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        problem = self.problem
        self.generator.fit(train, valid, self.goal.max_budget)
        self.predictor.pretrain(train, valid, self.goal.max_budget)
        starts = problem.per_feature(starts_of(problem, train))
        self.buckets.fit(train.x, starts, self.settings.fewest_rows)

        shape = (len(self.buckets), len(self.budgets), problem.n_groups)
        self.chosen = torch.zeros(shape, dtype=torch.bool)
        self.generated = torch.zeros(shape, dtype=torch.bool)
        self.priority = torch.zeros(len(self.buckets), problem.n_groups)
        self.trust = torch.zeros(len(self.buckets), problem.n_features)
        self._fit_buckets(train, valid)

        self.eval()
        if self.settings.threshold is None:
            thresholds = [self._best_threshold(valid) for _ in self.soft_variants()]
            self.thresholds = torch.tensor(thresholds)

    def _fit_buckets(self, train: Rows, valid: Rows) -> None:
        """Every row is paired with every start, whatever its own."""
        train_cases = Cases.of(self.problem, train)
        valid_cases = Cases.of(self.problem, valid)
        for start, numbers in self.buckets.by_start():
            trust = explained_variance(self.generator.draw(valid.x, start), valid.x)
            self.trust[numbers] = trust
            train_cases = self._paired(train_cases, train.x, start, trust)
            valid_cases = self._paired(valid_cases, valid.x, start, trust)
            train_bucket = self.buckets(train.x, train_cases.measured, start[None])
            valid_bucket = self.buckets(valid.x, valid_cases.measured, start[None])
            for number in numbers:
                report_progress("the buckets", number / len(self.buckets))
                own_train = BucketRows(train_cases, train_bucket == number)
                own_valid = BucketRows(valid_cases, valid_bucket == number)
                self._fit_bucket(number, own_train, own_valid)

    def _paired(self, cases: Cases, x: Tensor, start: Tensor, trust: Tensor) -> Cases:
        """The cases of the rows ``x``, had they all this start."""
        generated = self._for_classifier(self.generator.draw(x, start), trust)
        return replace(cases, start=start, generated=generated, trust=trust)

    def _fit_bucket(self, number: int, train: BucketRows, valid: BucketRows) -> None:
        search = BucketSearch(self.predictor.shared, self.settings, train)
        search.grow_u(self.goal.max_budget)
        plans = [search.plan(budget) for budget in self.budgets]
        self.chosen[number] = torch.stack([plan.chosen for plan in plans])
        self.generated[number] = torch.stack([plan.generated for plan in plans])
        self.priority[number, search.order] = torch.arange(len(search.order), 0, -1).float()
        self.predictor.add_bucket(search.classifier, self._situations(plans), train, valid)

    def _situations(self, plans: list[Plan]) -> Situations:
        """A case is classified after a plan's first round, or after its fallback."""
        first_round = [plan.chosen & ~plan.generated for plan in plans]
        fallback = [plan.chosen for plan in plans]
        may_generate = [plan.generated for plan in plans]
        queried = torch.stack(first_round + fallback)
        generated = torch.stack(may_generate + may_generate)
        return Situations(self.problem.per_feature(queried), self.problem.per_feature(generated))

    def _best_threshold(self, valid: Rows) -> float:
        """The confidence below which querying V lowers the loss by more than its price is worth."""
        self.thresholds.fill_(0.0)
        never = evaluate(self, valid)
        self.thresholds.fill_(ALWAYS)
        always = evaluate(self, valid)

        alpha = self.settings.tolerance
        benefit = always.returns(valid.y, alpha) - never.returns(valid.y, alpha)
        levels = torch.linspace(0, ALWAYS, 102)
        falls_back = never.prediction.amax(1) < levels[:, None]
        return float(levels[(falls_back.float() @ benefit).argmax()])
