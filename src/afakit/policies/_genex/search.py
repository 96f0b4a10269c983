"""GENEX's training within one bucket: its classifier, and the greedy searches for U and V."""

import copy
from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core import randomness
from afakit._core.environment import ROUNDING
from afakit._core.training import Optimizer, minimise
from afakit._predictors.masked_network import NetworkSettings
from afakit.policies._genex.classifier import BatchClassifier, Branch, WeightedInput


class SearchSettings(NetworkSettings):
    # The most groups in V, the part of a batch that is generated. 0 never generates.
    most_generated: NonNegativeInt = 8
    # The rise in loss that saving one unit of price is worth. It decides what joins V, and when to
    # fall back. With 0, as in the paper, a group is generated only if that lowers the loss.
    tolerance: NonNegativeFloat = 0.005
    # Rows that score the candidates. They are drawn afresh for each greedy step.
    scoring_rows: PositiveInt = 1000
    # Candidates that are scored exactly at each step.
    shortlist: PositiveInt = 16
    # A bucket's classifier is trained further after so many additions to its batch, U.
    retrain_every: PositiveInt = 4
    # Steps of gradient descent each time.
    retrain_steps: NonNegativeInt = 20
    # Steps of gradient descent once U and V are settled.
    final_steps: NonNegativeInt = 300
    # The share of a training batch that is the bucket's own. The rest comes from any bucket.
    own_share: float = Field(0.25, gt=0, le=1)


class Cases(NamedTuple):
    """Complete rows, with their starts and one draw from the generator."""

    values: Tensor  # (cases, features); zero where never measured
    measured: Tensor
    start: Tensor  # (cases, features) O
    generated: Tensor  # (cases, features) x' given x[O]
    y: Tensor

    def take(self, rows: Tensor) -> "Cases":
        return Cases(*(part[rows] for part in self))

    def narrowed(self, features: Tensor) -> "Cases":
        return Cases(
            values=self.values[:, features],
            measured=self.measured[:, features],
            start=self.start[:, features],
            generated=self.generated[:, features],
            y=self.y,
        )

    def inputs(
        self, queried: Tensor, generated: Tensor | None = None, trust: Tensor | float = 1.0
    ) -> WeightedInput:
        """x[O and queried], with x'[generated]. The masks are over features."""
        real = (self.start | queried) & self.measured
        if generated is None:
            return WeightedInput(self.values, real.float())
        values = self.values.where(real, self.generated)
        weight = torch.where(real, 1.0, generated * trust)
        return WeightedInput(values, weight)


class Plan(NamedTuple):
    """A bucket's batch for one budget."""

    chosen: Tensor  # (groups,) U
    generated: Tensor  # (groups,) V, within U


@torch.no_grad()
def uncertainty(pretrained: BatchClassifier, cases: Cases, chosen: Tensor) -> Tensor:
    """(cases,) Delta(U), 0 to 1: the pretrained classifier's doubt with all of U generated."""
    inputs = cases.inputs(queried=torch.zeros_like(chosen), generated=chosen)
    probabilities = pretrained.logits(inputs).softmax(1)
    doubt = 1 - probabilities.amax(1)
    most_doubt = 1 - 1 / max(probabilities.shape[1], 2)
    return (doubt / most_doubt).clamp(0, 1)


def _explained_variance(cases: Cases) -> Tensor:
    """(features,) the share of each feature's variance that the generator gets right."""
    hidden = cases.measured & ~cases.start
    mean = (cases.values * hidden).sum(0) / hidden.sum(0).clamp_min(1)
    error = ((cases.generated - cases.values).square() * hidden).sum(0)
    variation = ((cases.values - mean).square() * hidden).sum(0)
    return (1 - error / variation.clamp_min(1e-9)).clamp(0, 1)


class BucketSearch:
    """Call `grow_u`, then `plan` for each budget, then `finish`."""

    def __init__(
        self, pretrained: BatchClassifier, settings: SearchSettings, cases: Cases, members: Tensor
    ) -> None:
        """``members`` are the positions of the bucket's own rows among all training ``cases``."""
        self.problem = pretrained.problem
        self.settings = settings
        self.pretrained = pretrained
        self.cases = cases
        self.members = members
        self.classifier = copy.deepcopy(pretrained)
        self.order: list[int] = []  # U, in the order found
        # The weight of a generated value in the classifier's input.
        self.trust = _explained_variance(self._scoring_cases())

    def _scoring_cases(self) -> Cases:
        sample = randomness.randperm(len(self.members))[: self.settings.scoring_rows]
        return self.cases.take(self.members[sample])

    def _batch(self, cases: Cases, members: Tensor, size: int, jitter: float = 0) -> Cases:
        """The bucket depends on x[O] alone, so other buckets' rows teach the same P(y | x)."""
        rows = randomness.randint(len(cases.y), (size,))
        if len(members):
            member_rows = members[randomness.randint(len(members), (size,))]
            rows = member_rows.where(randomness.rand(size) < self.settings.own_share, rows)
        batch = cases.take(rows)
        if not jitter:
            return batch
        return batch._replace(values=batch.values + jitter * randomness.randn_like(batch.values))

    def _losses(self, inputs: WeightedInput, y: Tensor) -> Tensor:
        return self.classifier.losses(self.classifier.logits(inputs), y)

    def _mask(self, groups: list[int]) -> Tensor:
        """(groups,) true for these numbers."""
        numbers = torch.tensor(groups, dtype=torch.long)
        return torch.isin(torch.arange(self.problem.n_groups), numbers)

    def _room(self, budget: float) -> float:
        """The full price of the largest U that generating might fit into a budget."""
        for_sale = max(int((~self.problem.is_free).sum()), 1)
        mean_price = self.problem.full_price / for_sale
        return budget + self.settings.most_generated * mean_price

    # The search for U

    def _queried_or_generated(self, cases: Cases, features: Tensor) -> list[WeightedInput]:
        """The inputs of F's two terms: with these features queried, and with them generated."""
        nothing = torch.zeros_like(features)
        return [cases.inputs(features), cases.inputs(nothing, features, self.trust)]

    def _objective_f(self, cases: Cases, chosen: Tensor) -> list[tuple[Tensor, WeightedInput]]:
        """F's two terms: Delta on the loss with U queried, and 1 - Delta with U generated."""
        delta = uncertainty(self.pretrained, cases, chosen)
        queried, generated = self._queried_or_generated(cases, chosen)
        return [(delta, queried), (1 - delta, generated)]

    def grow_u(self, budget: float) -> None:
        """Add the group that lowers F most, until none does. The classifier keeps up in between."""
        learning_rate = self.settings.network_learning_rate / 4
        optimizer = Optimizer("a bucket's classifier", self.classifier.parameters(), learning_rate)
        while True:
            group = self._best_addition(budget)
            if group is None:
                return
            self.order.append(group)
            if len(self.order) % self.settings.retrain_every == 0:
                self._train_on_f(optimizer)

    def _best_addition(self, budget: float) -> int | None:
        problem = self.problem
        cases = self._scoring_cases()
        chosen = self._mask(self.order)
        price = problem.price_after(chosen)
        money_left = min(self._room(budget) - float(problem.cost_of(chosen)), budget)
        some_case_lacks = problem.any_in_group(cases.measured & ~cases.start).any(0)
        candidates = ~chosen & some_case_lacks & (price <= money_left + ROUNDING)
        if not candidates.any():
            return None

        everything = torch.ones(problem.n_features, dtype=torch.bool)
        terms = self._objective_f(cases, problem.per_feature(chosen))
        afters = self._queried_or_generated(cases, everything)
        branches = [
            Branch(share, before, after)
            for (share, before), after in zip(terms, afters, strict=True)
        ]
        self.classifier.eval()
        group, gain = self.classifier.best_change(
            branches, cases.y, candidates, price, self.settings.shortlist
        )
        return None if gain <= 0 else group

    def _train_on_f(self, optimizer: Optimizer) -> None:
        problem = self.problem
        settings = self.settings
        size = settings.network_batch // 2  # each row is read twice
        self.classifier.train()
        for _ in range(settings.retrain_steps):
            cases = self._batch(self.cases, self.members, size, settings.jitter)
            # A few groups from outside U keep the classifier able to judge candidates.
            extra = randomness.rand(size, problem.n_groups) < min(4 / problem.n_groups, 0.15)
            terms = self._objective_f(cases, problem.per_feature(self._mask(self.order) | extra))
            losses = [share * self._losses(inputs, cases.y) for share, inputs in terms]
            optimizer.step(torch.stack(losses).sum(0).mean())

    # The search for V

    def _affordable(self, groups: list[int], money: float) -> list[int]:
        """As many of ``groups``, in order, as the money buys."""
        bought: list[int] = []
        for group in groups:
            if self.problem.cost_of(self._mask([*bought, group])) <= money + ROUNDING:
                bought.append(group)
        return bought

    def plan(self, budget: float) -> Plan:
        """Move groups of U into V while the true objective allows, then cut the rest to budget."""
        cases = self._scoring_cases()
        queried = self._affordable(self.order, self._room(budget))
        generated: list[int] = []
        while queried and len(generated) < self.settings.most_generated:
            group, gain = self._best_to_generate(cases, self._mask(queried), self._mask(generated))
            if gain <= -self.settings.tolerance:
                break
            queried.remove(group)
            generated.append(group)
        queried = self._affordable(queried, budget)
        return Plan(chosen=self._mask(queried + generated), generated=self._mask(generated))

    def _best_to_generate(
        self, cases: Cases, queried: Tensor, generated: Tensor
    ) -> tuple[int, float]:
        """The ``queried`` group that loses least per price by being generated, and its gain."""
        problem = self.problem
        queried_features = problem.per_feature(queried)
        generated_features = problem.per_feature(generated)
        nothing = torch.zeros_like(queried_features)
        branch = Branch(
            share=torch.ones(len(cases.y)),
            before=cases.inputs(queried_features, generated_features, self.trust),
            after=cases.inputs(nothing, queried_features | generated_features, self.trust),
        )
        self.classifier.eval()
        return self.classifier.best_change(
            [branch], cases.y, queried, problem.first_price, self.settings.shortlist
        )

    # The final classifier

    def _situations(self, plans: list[Plan]) -> tuple[Tensor, Tensor]:
        """(situations, features) masks of what is queried and what is generated.

        A case is classified after a plan's first round, after its fallback, or from its start.
        """
        first_round = [plan.chosen & ~plan.generated for plan in plans]
        fallback = [plan.chosen for plan in plans]
        may_generate = [plan.generated for plan in plans]
        nothing = torch.zeros_like(first_round[0])
        queried = torch.stack([*first_round, *fallback, nothing])
        generated = torch.stack([*may_generate, *may_generate, nothing])
        return self.problem.per_feature(queried), self.problem.per_feature(generated)

    def finish(self, plans: list[Plan], valid: Cases, valid_members: Tensor) -> None:
        """Train on what inference will show: each plan, with V generated and with V queried."""
        settings = self.settings
        queried, generated = self._situations(plans)
        used = queried.any(0) | self.cases.start.any(0)
        queried = queried[:, used]
        generated = generated[:, used]
        trust = self.trust[used]
        train = self.cases.narrowed(used)
        valid = valid.narrowed(used)

        def loss(cases: Cases) -> Tensor:
            situation = randomness.randint(len(queried), (len(cases.y),))
            inputs = cases.inputs(queried[situation], generated[situation], trust)
            return self._losses(inputs, cases.y).mean()

        def training_loss() -> Tensor:
            return loss(self._batch(train, self.members, settings.network_batch, settings.jitter))

        def validation_loss() -> Tensor:
            return loss(self._batch(valid, valid_members, 4096))

        with self.classifier.narrowed(used):
            minimise(
                self.classifier,
                training_loss,
                validation_loss,
                steps=settings.final_steps,
                learning_rate=2 * settings.network_learning_rate,
                weight_decay=0.05,
                checks=8,
            )
