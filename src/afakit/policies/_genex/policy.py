"""GENEX (Asgaonkar, Jain and De 2024): one batch per case, part of it generated, not queried.

O is what a case starts with. Its bucket names a set U worth knowing, and the part V of U that a
generator can guess. The case is asked for U without V, and for V too if the answer is unsure.
"""

from collections.abc import Iterator
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from afakit._core import randomness
from afakit._core.environment import ROUNDING, Environment, View
from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.randomness import random_subsets
from afakit._core.shopping import affordable_prefix
from afakit._core.sizes import jitter_for, network_width_for
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.training import report_progress
from afakit._predictors.masked_network import MaskedBatches
from afakit.policies._base import Policy, register
from afakit.policies._genex.buckets import Buckets, Clustering
from afakit.policies._genex.classifier import BatchClassifier, WeightedInput
from afakit.policies._genex.generator import BetaVAE, GeneratorSettings
from afakit.policies._genex.search import BucketSearch, Cases, Plan, SearchSettings
from afakit.surrogates._continuous import balanced_noise

ALWAYS = 1.01  # a threshold that no confidence reaches
VALIDATION_COPIES = 2048  # partial copies of validation rows


class GenexSettings(SearchSettings, GeneratorSettings):
    # How cases are sorted into buckets by what they start with. The paper's is "hyperplanes".
    clustering: Clustering = "hyperplanes"
    # Random hyperplanes. The other clusterings get 2 ** this many buckets.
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
    trust: Tensor  # (buckets, features) the weight of a generated value in the classifier's input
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
        self.classifiers = nn.ModuleList()
        for name in ("chosen", "generated", "priority", "trust"):
            self.register_buffer(name, torch.empty(0))
        thresholds = torch.full((len(self.budgets),), settings.threshold or 0.0)
        self.register_buffer("thresholds", thresholds)
        self.register_buffer("shared_noise", balanced_noise(settings.draws, settings.latent))
        self.register_load_state_dict_pre_hook(Genex._make_room)

    def _make_room(self, *_: Any) -> None:
        """How many classifiers there are is only known once the buckets are."""
        self.classifiers = nn.ModuleList(
            BatchClassifier(self.problem, self.settings) for _ in range(len(self.buckets))
        )

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return {
            "network_width": network_width_for(problem),
            "network_steps": min(300 + rows // 2, 3000),
            "generator_steps": min(2 * rows, 1500),
            "final_steps": min(rows, 600),
            "fewest_rows": max(50, rows // 16),
            "jitter": jitter_for(problem, rows),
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
        start = problem.per_feature(view.free) & view.known
        bucket = self.buckets(view.values, start)
        plan = self._plan_for(view)
        generated = self.generated[bucket, plan]
        priority = self.priority[bucket]

        first_round = (view.spent == 0)[:, None]
        wanted = self.chosen[bucket, plan] & ~generated & first_round & view.available
        batch = affordable_prefix(view, priority, wanted)
        past_first_round = ~batch.any(1, keepdim=True)

        guessed = problem.per_feature(generated & past_first_round) & ~view.known
        prediction = self._classify(view, start, guessed, bucket)

        # The fallback is one round: once any of V is paid for, the case is closed.
        closed = (generated & view.asked & ~view.free).any(1)
        unsure = prediction.amax(1) < self.thresholds[plan]
        falls_back = past_first_round & (unsure & ~closed)[:, None]
        fallback = affordable_prefix(view, priority, generated & view.available & falls_back)
        return Decision(batch | fallback, prediction)

    def _classify(self, view: View, start: Tensor, guessed: Tensor, bucket: Tensor) -> Tensor:
        """By each case's bucket's classifier, averaged over draws of the ``guessed`` features."""
        filled = view.values[None]  # (draws, cases, features)
        if guessed.any():
            drawn = self.generator(view.values, start, self.shared_noise[:, None])
            filled = drawn.where(guessed, filled)
        draws = len(filled)
        weight = view.known + guessed * self.trust[bucket]
        prediction = torch.zeros(len(bucket), self.problem.task.n_outputs)
        for number in bucket.unique().tolist():
            cases = bucket == number
            classifier = self.classifiers[number]
            assert isinstance(classifier, BatchClassifier)
            inputs = WeightedInput(filled[:, cases].flatten(0, 1), weight[cases].repeat(draws, 1))
            probabilities = classifier.logits(inputs).softmax(1)
            prediction[cases] = probabilities.unflatten(0, (draws, -1)).mean(0)
        return prediction

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        self._pretrain(self.generator, train, valid, only_start=0.5)
        pretrained = BatchClassifier(self.problem, self.settings)
        self._pretrain(pretrained, train, valid, only_start=0.05)
        self._fit_buckets(pretrained, self._cases(train), self._cases(valid))
        self.eval()
        if self.settings.threshold is None:
            thresholds = [self._best_threshold(valid) for _ in self.soft_variants()]
            self.thresholds = torch.tensor(thresholds)

    def _pretrain(
        self, model: BetaVAE | BatchClassifier, train: Rows, valid: Rows, only_start: float
    ) -> None:
        checks = self._subsets(valid, only_start)(VALIDATION_COPIES)
        model.fit(self._subsets(train, only_start), checks)

    def _fit_buckets(self, pretrained: BatchClassifier, train: Cases, valid: Cases) -> None:
        known = train.start & train.measured
        self.buckets.fit(train.values * known, known, self.settings.fewest_rows)
        train_bucket = self.buckets(train.values, known)
        valid_bucket = self.buckets(valid.values, valid.start & valid.measured)

        searches = []
        plans_by_bucket = []
        for number in range(len(self.buckets)):
            report_progress("the buckets", number / len(self.buckets))
            members = (train_bucket == number).nonzero()[:, 0]
            valid_members = (valid_bucket == number).nonzero()[:, 0]
            search = BucketSearch(pretrained, self.settings, train, members)
            search.grow_u(self.goal.max_budget)
            plans = [search.plan(budget) for budget in self.budgets]
            search.finish(plans, valid, valid_members)
            searches.append(search)
            plans_by_bucket.append(plans)
        self._keep(searches, plans_by_bucket)

    def _keep(self, searches: list[BucketSearch], plans_by_bucket: list[list[Plan]]) -> None:
        """Store what the searches found, as the tables that `decide` looks up."""
        chosen = []
        generated = []
        for plans in plans_by_bucket:
            chosen.append(torch.stack([plan.chosen for plan in plans]))
            generated.append(torch.stack([plan.generated for plan in plans]))
        self.chosen = torch.stack(chosen)
        self.generated = torch.stack(generated)
        self.classifiers = nn.ModuleList(search.classifier for search in searches)
        self.trust = torch.stack([search.trust for search in searches])
        self.priority = torch.zeros(len(searches), self.problem.n_groups)
        for priority, search in zip(self.priority, searches, strict=True):
            priority[search.order] = torch.arange(len(search.order), 0, -1, dtype=torch.float32)

    def _subsets(self, rows: Rows, only_start: float) -> MaskedBatches:
        """Draws rows with their start. All but the share ``only_start`` get a random subset too."""
        problem = self.problem
        most = min(problem.purchases(2 * self.goal.max_budget), problem.n_groups)

        def draw(count: int) -> tuple[Rows, Tensor]:
            batch = rows.draw(count)
            extra = random_subsets(count, problem.n_groups, round(most))
            extra &= randomness.rand(count, 1) >= only_start
            start = Environment(problem, batch.x, batch.free).view.free
            return batch, start | extra

        return draw

    @torch.no_grad()
    def _cases(self, rows: Rows) -> Cases:
        view = Environment(self.problem, rows.x, rows.free).view
        noise = randomness.randn(len(rows), self.settings.latent)
        return Cases(
            values=rows.x.nan_to_num(),
            measured=~rows.x.isnan(),
            start=self.problem.per_feature(view.free),
            generated=self.generator(view.values, view.known, noise),
            y=rows.y,
        )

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
