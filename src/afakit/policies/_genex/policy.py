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
from afakit.policies._genex.classifier import BatchClassifier, Shown
from afakit.policies._genex.generator import BetaVAE, GeneratorSettings
from afakit.policies._genex.search import BucketSearch, Cases, SearchSettings
from afakit.surrogates._continuous import balanced_noise

ALWAYS = 1.01  # a threshold that no confidence reaches


class GenexSettings(SearchSettings, GeneratorSettings):
    clustering: Clustering = "hyperplanes"
    hyperplanes: int = Field(3, ge=1, le=8)  # the other clusterings get 2 ** this many buckets
    fewest_rows: PositiveInt = 50  # of a bucket; a smaller one joins its nearest neighbour
    draws: int = Field(4, ge=2)  # from the generator, averaged in a prediction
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
        self.register_buffer(
            "thresholds", torch.full((len(self.budgets),), settings.threshold or 0.0)
        )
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
            for self._forced_plan, budget in enumerate(self.budgets):  # noqa: B020
                yield budget
        finally:
            self._forced_plan = None

    def describe(self) -> dict[str, str]:
        return {"predictor": "network per bucket"}

    def decide(self, belief: Belief, view: View) -> Decision:
        problem, start = self.problem, self.problem.per_feature(view.free) & view.known
        bucket = self.buckets(view.values, start)
        plan = torch.searchsorted(
            torch.tensor(self.budgets, dtype=torch.float64), view.spent + view.remaining - ROUNDING
        )
        plan = plan.clamp_max(len(self.budgets) - 1)
        if self._forced_plan is not None:
            plan = torch.full_like(plan, self._forced_plan)
        generated, priority = self.generated[bucket, plan], self.priority[bucket]
        batch = self.chosen[bucket, plan] & ~generated & (view.spent == 0)[:, None]
        batch = affordable_prefix(view, priority, batch & view.available)
        answering = ~batch.any(1, keepdim=True)

        guessed = problem.per_feature(generated & answering) & ~view.known
        prediction = self._classify(view, start, guessed, bucket)
        # The fallback is one round: once any of V is paid for, the case is closed.
        unsure = (prediction.amax(1) < self.thresholds[plan]) & ~(
            generated & view.asked & ~view.free
        ).any(1)
        wanted = generated & view.available & answering & unsure[:, None]
        return Decision(batch | affordable_prefix(view, priority, wanted), prediction)

    def _classify(self, view: View, start: Tensor, guessed: Tensor, bucket: Tensor) -> Tensor:
        filled = view.values[None]
        if guessed.any():
            filled = self.generator(view.values, start, self.shared_noise[:, None]).where(
                guessed, filled
            )
        weight = view.known + guessed * self.trust[bucket]
        prediction = torch.zeros(len(bucket), self.problem.task.n_outputs)
        for number in bucket.unique().tolist():
            own, classifier = bucket == number, self.classifiers[number]
            assert isinstance(classifier, BatchClassifier)
            logits = classifier.logits(
                Shown(filled[:, own].flatten(0, 1), weight[own].repeat(len(filled), 1))
            )
            prediction[own] = logits.softmax(1).unflatten(0, (len(filled), -1)).mean(0)
        return prediction

    def fit(self, train: Rows, valid: Rows) -> None:
        problem, settings = self.problem, self.settings
        self.generator.fit(self._subsets(train, 0.5), self._subsets(valid, 0.5)(2048))
        pretrained = BatchClassifier(problem, settings)
        pretrained.fit(self._subsets(train, 0.05), self._subsets(valid, 0.05)(2048))
        cases, checks = self._cases(train), self._cases(valid)
        known = cases.start & cases.measured
        self.buckets.fit(cases.values * known, known, settings.fewest_rows)
        bucket, valid_bucket = (
            self.buckets(c.values, c.start & c.measured) for c in (cases, checks)
        )

        searches, plans = [], []
        for number in range(len(self.buckets)):
            report_progress("the buckets", number / len(self.buckets))
            search = BucketSearch(pretrained, settings, cases, (bucket == number).nonzero()[:, 0])
            search.grow_u(self.goal.max_budget)
            plans.append([search.plan(budget) for budget in self.budgets])
            search.finish(plans[-1], checks, (valid_bucket == number).nonzero()[:, 0])
            searches.append(search)
        self.classifiers = nn.ModuleList(search.classifier for search in searches)
        self.chosen = torch.stack([torch.stack([plan.chosen for plan in own]) for own in plans])
        self.generated = torch.stack(
            [torch.stack([plan.generated for plan in own]) for own in plans]
        )
        self.trust = torch.stack([search.trust for search in searches])
        self.priority = torch.zeros(len(searches), problem.n_groups)
        for priority, search in zip(self.priority, searches, strict=True):
            priority[search.order] = torch.arange(len(search.order), 0, -1, dtype=torch.float32)
        self.eval()
        if settings.threshold is None:
            self.thresholds = torch.tensor(
                [self._best_threshold(valid) for _ in self.soft_variants()]
            )

    def _subsets(self, rows: Rows, only_start: float) -> MaskedBatches:
        """Draws rows, each with its start and (but for a share of them) a random subset."""
        problem = self.problem
        most = min(problem.purchases(2 * self.goal.max_budget), problem.n_groups)

        def draw(count: int) -> tuple[Rows, Tensor]:
            batch, extra = rows.draw(count), random_subsets(count, problem.n_groups, round(most))
            extra &= randomness.rand(count, 1) >= only_start
            return batch, extra | Environment(problem, batch.x, batch.free).view.free

        return draw

    @torch.no_grad()
    def _cases(self, rows: Rows) -> Cases:
        view = Environment(self.problem, rows.x, rows.free).view
        drawn = self.generator(
            view.values, view.known, randomness.randn(len(rows), self.settings.latent)
        )
        return Cases(
            rows.x.nan_to_num(), ~rows.x.isnan(), self.problem.per_feature(view.free), drawn, rows.y
        )

    def _best_threshold(self, valid: Rows) -> float:
        """The confidence below which querying V lowers the loss by more than its price is worth."""
        traces = []
        for threshold in (0.0, ALWAYS):
            self.thresholds.fill_(threshold)
            traces.append(evaluate(self, valid))
        never, always = (trace.returns(valid.y, self.settings.tolerance) for trace in traces)
        confidence, levels = traces[0].prediction.amax(1), torch.linspace(0, ALWAYS, 102)
        benefit = (confidence < levels[:, None]).float() @ (always - never)
        return float(levels[benefit.argmax()])
