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
from afakit.policies._genex.classifier import BatchClassifier, Branch, Shown


class SearchSettings(NetworkSettings):
    most_generated: NonNegativeInt = 8  # groups in V; 0 never generates
    # The rise in loss that saving one unit of price is worth. It decides what joins V, and when to
    # fall back. With 0, as in the paper, a group is generated only if that lowers the loss.
    tolerance: NonNegativeFloat = 0.005
    scoring_rows: PositiveInt = 1000  # drawn afresh for each greedy step
    shortlist: PositiveInt = 16  # candidates scored exactly at each step
    retrain_every: PositiveInt = 4  # additions to U
    retrain_steps: NonNegativeInt = 20
    final_steps: NonNegativeInt = 300  # once U and V are settled
    own_share: float = Field(0.25, gt=0, le=1)  # of a batch; the rest comes from any bucket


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
        return Cases(*(part[:, features] for part in self[:-1]), self.y)  # type: ignore[call-arg]

    def shown(
        self, queried: Tensor, generated: Tensor | None = None, trust: Tensor | float = 1.0
    ) -> Shown:
        """x[O and queried], with x'[generated]. The masks are over features."""
        real = (self.start | queried) & self.measured
        if generated is None:
            return Shown(self.values, real.float())
        return Shown(
            self.values.where(real, self.generated), torch.where(real, 1.0, generated * trust)
        )


class Plan(NamedTuple):
    chosen: Tensor  # (groups,) U
    generated: Tensor  # (groups,) V, within U


def uncertainty(pretrained: BatchClassifier, cases: Cases, chosen: Tensor) -> Tensor:
    """(cases,) Delta(U), 0 to 1: the pretrained classifier's doubt with all of U generated."""
    with torch.no_grad():
        probabilities = pretrained.logits(cases.shown(torch.zeros_like(chosen), chosen)).softmax(1)
    return ((1 - probabilities.amax(1)) / (1 - 1 / max(probabilities.shape[1], 2))).clamp(0, 1)


class BucketSearch:
    def __init__(
        self, pretrained: BatchClassifier, settings: SearchSettings, cases: Cases, members: Tensor
    ) -> None:
        self.problem, self.settings, self.pretrained = pretrained.problem, settings, pretrained
        self.cases, self.members = cases, members
        self.classifier = copy.deepcopy(pretrained)
        self.order: list[int] = []  # U, in the order found
        own = self._scoring_cases()
        hidden = own.measured & ~own.start
        count = hidden.sum(0).clamp_min(1)
        centred = own.values - (own.values * hidden).sum(0) / count
        error, spread = (
            (part.square() * hidden).sum(0) for part in (own.generated - own.values, centred)
        )
        # The share of each feature's variance that the generator gets right in this bucket.
        self.trust = (1 - error / spread.clamp_min(1e-9)).clamp(0, 1)

    def _scoring_cases(self) -> Cases:
        return self.cases.take(
            self.members[randomness.randperm(len(self.members))[: self.settings.scoring_rows]]
        )

    def _batch(self, cases: Cases, members: Tensor, size: int, jitter: float = 0) -> Cases:
        """The bucket depends on x[O] alone, so other buckets' rows teach the same P(y | x)."""
        rows = randomness.randint(len(cases.y), (size,))
        if len(members):
            own = members[randomness.randint(len(members), (size,))]
            rows = own.where(randomness.rand(size) < self.settings.own_share, rows)
        batch = cases.take(rows)
        return (
            batch._replace(values=batch.values + jitter * randomness.randn_like(batch.values))
            if jitter
            else batch
        )

    def _groups(self, numbers: list[int]) -> Tensor:
        return torch.isin(
            torch.arange(self.problem.n_groups), torch.tensor(numbers, dtype=torch.long)
        )

    def _objective_f(self, cases: Cases, chosen: Tensor) -> list[tuple[Tensor, Shown]]:
        """F's two terms: Delta on the loss with U queried, and 1 - Delta with U generated."""
        delta = uncertainty(self.pretrained, cases, chosen)
        generated = cases.shown(torch.zeros_like(chosen), chosen, self.trust)
        return [(delta, cases.shown(chosen)), (1 - delta, generated)]

    def grow_u(self, budget: float) -> None:
        """Add the group that lowers F most, until none does. The classifier keeps up in between."""
        problem, settings = self.problem, self.settings
        optimizer = Optimizer(
            "a bucket's classifier",
            self.classifier.parameters(),
            settings.network_learning_rate / 4,
        )
        everything = torch.ones(problem.n_features, dtype=torch.bool)
        while True:
            chosen = self._groups(self.order)
            left = min(self._room(budget) - float(problem.cost_of(chosen)), budget) + ROUNDING
            cases = self._scoring_cases()
            wanted = problem.group_sums((cases.measured & ~cases.start).sum(0)[None])[0] > 0
            price = problem.price_after(chosen)
            candidates = ~chosen & wanted & (price <= left)
            if not candidates.any():
                return
            after = [cases.shown(everything), cases.shown(~everything, everything, self.trust)]
            terms = self._objective_f(cases, problem.per_feature(chosen))
            branches = [Branch(*term, changed) for term, changed in zip(terms, after, strict=True)]
            group, gain = self.classifier.eval().best_change(
                branches, cases.y, candidates, price, settings.shortlist
            )
            if gain <= 0:
                return
            self.order.append(group)
            if len(self.order) % settings.retrain_every == 0:
                self._train_on_f(optimizer)

    def _train_on_f(self, optimizer: Optimizer) -> None:
        problem, settings, size = self.problem, self.settings, self.settings.network_batch // 2
        self.classifier.train()
        for _ in range(settings.retrain_steps):
            cases = self._batch(self.cases, self.members, size, settings.jitter)
            # A few groups from outside U keep the classifier able to judge candidates.
            extra = randomness.rand(size, problem.n_groups) < min(4 / problem.n_groups, 0.15)
            terms = self._objective_f(cases, problem.per_feature(self._groups(self.order) | extra))
            losses = [
                share * self.classifier.losses(self.classifier.logits(shown), cases.y)
                for share, shown in terms
            ]
            optimizer.step(torch.stack(losses).sum(0).mean())

    def _head(self, groups: list[int], money: float) -> list[int]:
        """As many of ``groups``, in order, as the money buys."""
        head: list[int] = []
        for group in groups:
            if self.problem.cost_of(self._groups([*head, group])) <= money + ROUNDING:
                head.append(group)
        return head

    def _room(self, budget: float) -> float:
        """The full price of the largest U that generating might fit into a budget."""
        for_sale = max(int((~self.problem.is_free).sum()), 1)
        return budget + self.settings.most_generated * (self.problem.full_price / for_sale)

    def plan(self, budget: float) -> Plan:
        """Move groups of U into V while the true objective allows, then cut the rest to budget."""
        problem, settings, cases = self.problem, self.settings, self._scoring_cases()
        queried, generated = self._head(self.order, self._room(budget)), list[int]()
        while queried and len(generated) < settings.most_generated:
            real, made = (
                problem.per_feature(self._groups(groups)) for groups in (queried, generated)
            )
            before = cases.shown(real, made, self.trust)
            after = cases.shown(torch.zeros_like(real), real | made, self.trust)
            branch = Branch(torch.ones(len(cases.y)), before, after)
            group, gain = self.classifier.eval().best_change(
                [branch], cases.y, self._groups(queried), problem.first_price, settings.shortlist
            )
            if gain <= -settings.tolerance:
                break
            queried.remove(group)
            generated.append(group)
        return Plan(self._groups(self._head(queried, budget) + generated), self._groups(generated))

    def finish(self, plans: list[Plan], valid: Cases, valid_members: Tensor) -> None:
        """Train on what inference will show: each plan, with V generated and with V queried."""
        problem, settings = self.problem, self.settings
        first = [plan.chosen & ~plan.generated for plan in plans]
        nothing = torch.zeros_like(first[0])
        queried = problem.per_feature(
            torch.stack([*first, *(plan.chosen for plan in plans), nothing])
        )
        generated = problem.per_feature(
            torch.stack([plan.generated for plan in plans] * 2 + [nothing])
        )

        used = queried.any(0) | self.cases.start.any(0)
        queried, generated, trust = queried[:, used], generated[:, used], self.trust[used]
        train, valid = self.cases.narrowed(used), valid.narrowed(used)

        def loss(cases: Cases) -> Tensor:
            kind = randomness.randint(len(queried), (len(cases.y),))
            shown = cases.shown(queried[kind], generated[kind], trust)
            return self.classifier.losses(self.classifier.logits(shown), cases.y).mean()

        with self.classifier.narrowed(used):
            minimise(
                self.classifier,
                lambda: loss(
                    self._batch(train, self.members, settings.network_batch, settings.jitter)
                ),
                lambda: loss(self._batch(valid, valid_members, 4096)),
                steps=settings.final_steps,
                learning_rate=2 * settings.network_learning_rate,
                weight_decay=0.05,
                checks=8,
            )
