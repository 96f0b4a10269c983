"""GENEX (Asgaonkar, Jain and De 2024): one batch per case, part of it generated, not queried.

O is what a case starts with. Its bucket names a set U worth knowing, and the part V of U that a
generator can guess from the rest. The case is asked for U without V, and for V too if the answer is
unsure.

Training pretrains the generator and one shared classifier on random subsets, and finds the buckets.
In each, it alternates between adding groups to U and training the bucket's classifier. It then
moves groups into V, each after a trial in which all of V is generated without it, so that a feature
stays queried if a useful one is generated from it. Last, it tunes the classifier on its final
batches, and chooses the confidence below which V is queried. The classifier reads a trust beside
each value: 1 if it was queried, or else the share of its variance that the generator explains.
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
    Bucket,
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
TRUST_ROWS = 1024  # drawn from the validation rows


class GenexSettings(SearchSettings, GeneratorSettings):
    # How cases are sorted into buckets by what they start with. The paper's is "hyperplanes".
    clustering: Clustering = "hyperplanes"
    # Random hyperplanes. The other clusterings get 2 ** this many buckets for each start.
    hyperplanes: int = Field(3, ge=1, le=8)
    # A bucket with fewer training rows joins its nearest neighbour.
    fewest_rows: PositiveInt = 50
    # Draws from the generator that are averaged in a prediction.
    draws: int = Field(4, ge=2)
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
    trust: Tensor  # (buckets, plans, features) the share of V's variance that is generated right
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
        queried = self.chosen[bucket, plan] & ~generated
        batch = affordable_prefix(view, priority, queried & first_round & view.available)
        past_first_round = ~batch.any(1, keepdim=True)

        guessed = problem.per_feature(generated & past_first_round) & ~belief.known
        guesses = None
        if guessed.any():
            # What the fallback bought is not read: the trust was measured without it.
            given = self.generator.given(start, problem.per_feature(queried)) & belief.known
            drawn = self.generator(belief.values, given, self.shared_noise[:, None])
            guesses = self.generator.as_guesses(drawn, guessed, self.trust[bucket, plan])
        prediction = self.predictor(belief, bucket, guesses)

        # The fallback is one round: once any of V is paid for, the case is closed.
        closed = (generated & view.asked & ~view.free).any(1)
        unsure = prediction.amax(1) < self.thresholds[plan]
        falls_back = past_first_round & (unsure & ~closed)[:, None]
        fallback = affordable_prefix(view, priority, generated & view.available & falls_back)
        return Decision(batch | fallback, prediction)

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
        self.trust = torch.zeros(*shape[:2], problem.n_features)
        self.predictor.tune(list(self._plan_buckets(train, valid)))

        self.eval()
        if self.settings.threshold is None:
            thresholds = [self._best_threshold(valid) for _ in self.soft_variants()]
            self.thresholds = torch.tensor(thresholds)

    def _plan_buckets(self, train: Rows, valid: Rows) -> Iterator[Bucket]:
        """Every row is paired with every start, whatever its own."""
        sides = [Cases.of(self.problem, rows) for rows in (train, valid)]
        for start, numbers in self.buckets.by_start():
            paired = [replace(cases, start=start) for cases in sides]
            buckets = [self.buckets(cases.x, cases.measured, start[None]) for cases in paired]
            for number in numbers:
                report_progress("the buckets", number / len(self.buckets))
                members = (bucket == number for bucket in buckets)
                yield self._plan_bucket(number, *map(BucketRows, paired, members))

    def _plan_bucket(self, number: int, train: BucketRows, valid: BucketRows) -> Bucket:
        search = BucketSearch(self.predictor.shared, self.generator, self.settings, train)
        search.grow_u(self.goal.max_budget)
        plans = [search.plan(budget) for budget in self.budgets]
        self.chosen[number] = torch.stack([plan.chosen for plan in plans])
        self.generated[number] = torch.stack([plan.generated for plan in plans])
        self.priority[number, search.order] = torch.arange(len(search.order), 0, -1).float()
        held_out = search.narrowed(valid.draw(TRUST_ROWS, self.settings.own_share), search.order)
        self.trust[number] = torch.stack([self._trust(plan, held_out) for plan in plans])
        return Bucket(search.classifier, self._situations(number), train, valid)

    def _trust(self, plan: Plan, cases: Cases) -> Tensor:
        """(features,) how well the plan's V is generated after its first round; 0 outside V."""
        chosen, generated = self.problem.per_feature(torch.stack(plan))
        drawn = self.generator.draw(cases, (chosen & ~generated)[cases.features])
        trust = torch.zeros(self.problem.n_features)
        return trust.masked_scatter(cases.features, explained_variance(drawn, cases)) * generated

    def _situations(self, number: int) -> Situations:
        """A bucket's case is classified after a plan's first round, or after its fallback."""
        chosen = self.problem.per_feature(self.chosen[number])
        generated = self.problem.per_feature(self.generated[number])

        def guess(cases: Cases, queried: Tensor, situation: Tensor) -> Guesses:
            plan = situation % len(chosen)
            mask = generated[:, cases.features].index_select(0, plan)
            drawn = self.generator.draw(cases, queried & ~mask)
            trust = self.trust[number][:, cases.features].index_select(0, plan)
            return self.generator.as_guesses(drawn, mask, trust)

        queried = torch.cat([chosen & ~generated, chosen])
        return Situations(queried, guess if generated.any() else None)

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
