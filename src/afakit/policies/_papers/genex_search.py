"""GENEX's greedy searches within one bucket: for U, and then for V."""

import copy
from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.environment import ROUNDING
from afakit._training import randomness
from afakit._training.optimiser import Optimizer
from afakit.policies._papers.genex_classifier import (
    BatchClassifier,
    Branch,
    BucketRows,
    Cases,
    PredictorSettings,
)


class SearchSettings(PredictorSettings):
    # F's weight on the loss with U queried. The authors' code fixes it. By default it is the
    # paper's `uncertainty`.
    delta: float | None = Field(None, ge=0, le=1)
    # Grow U until it fills the budget. Otherwise it also stops once no group lowers F.
    fill_budget: bool = True
    # The most groups in V, the part of a batch that is generated. 0 never generates.
    most_generated: NonNegativeInt = 8
    # The rise in loss that saving one unit of price is worth. It decides what joins V, and when to
    # fall back. With 0, as in the paper, a group is generated only if that lowers the loss.
    tolerance: NonNegativeFloat = 0.005
    # Rows that score the candidates. They are drawn afresh for each greedy step.
    scoring_rows: PositiveInt = 1000
    # In that draw, all rows together count as so many of the bucket's own. It steadies a small one.
    borrowed_rows: NonNegativeInt = 50
    # Candidates that are scored exactly at each step.
    shortlist: PositiveInt = 16
    # A bucket's classifier is trained further after so many additions to its batch, U.
    retrain_every: PositiveInt = 4
    # Steps of gradient descent each time.
    retrain_steps: NonNegativeInt = 20
    # Their learning rate, as a share of the network's. A high one adds noise to the next choices.
    retrain_rate_share: PositiveFloat = 0.25


class Plan(NamedTuple):
    """A bucket's batch for one budget."""

    chosen: Tensor  # (groups,) U
    generated: Tensor  # (groups,) V, within U


@torch.no_grad()
def uncertainty(pretrained: BatchClassifier, cases: Cases, chosen: Tensor) -> Tensor:
    """(cases,) Delta(U), 0 to 1: the pretrained classifier's doubt with all of U generated."""
    held = cases.start | chosen
    inputs = cases.narrowed(held).inputs(torch.zeros_like(chosen[held]), generated=chosen[held])
    probabilities = pretrained.logits_from(pretrained.hidden(inputs, held)).softmax(1)
    doubt = 1 - probabilities.amax(1)
    most_doubt = 1 - 1 / max(probabilities.shape[1], 2)
    return (doubt / most_doubt).clamp(0, 1)


def _queried_and_generated(cases: Cases, features: Tensor) -> tuple[Tensor, Tensor]:
    """The inputs of F's two terms: with these features queried, and with them generated."""
    return cases.inputs(features), cases.inputs(torch.zeros_like(features), features)


class BucketSearch:
    """Call `grow_u`, and then `plan` for each budget."""

    def __init__(
        self, pretrained: BatchClassifier, settings: SearchSettings, rows: BucketRows
    ) -> None:
        self.problem = pretrained.problem
        self.settings = settings
        self.pretrained = pretrained
        self.rows = rows
        self.classifier = copy.deepcopy(pretrained)
        self.order: list[int] = []  # U, in the order found

    def _scoring_cases(self) -> tuple[Cases, Tensor]:
        """Distinct rows, and their weights, which sum to one."""
        settings = self.settings
        chance = self.rows.is_member + settings.borrowed_rows / len(self.rows.cases)
        drawn = randomness.multinomial(chance, settings.scoring_rows, replacement=True)
        rows, counts = drawn.unique(return_counts=True)
        return self.rows.cases.take(rows), counts / settings.scoring_rows

    def _mask(self, groups: list[int]) -> Tensor:
        """(groups,) true for these numbers."""
        numbers = torch.tensor(groups, dtype=torch.long)
        return torch.zeros(self.problem.n_groups, dtype=torch.bool).index_fill(0, numbers, True)

    def _room(self, budget: float) -> float:
        """The full price of the largest U that generating might fit into a budget."""
        for_sale = max(int((~self.problem.is_free).sum()), 1)
        mean_price = self.problem.full_price / for_sale
        return budget + self.settings.most_generated * mean_price

    # The search for U

    def _delta(self, cases: Cases, chosen: Tensor) -> Tensor:
        if self.settings.delta is None:
            return uncertainty(self.pretrained, cases, chosen)
        return torch.full((len(cases),), self.settings.delta)

    def grow_u(self, budget: float) -> None:
        """Add the group that lowers F most, again and again. The classifier keeps up in between."""
        problem = self.problem
        cases = self.rows.cases
        for_sale = problem.any_in_group((cases.measured.any(0) & ~cases.start)[None])[0]
        learning_rate = self.settings.retrain_rate_share * self.settings.network_learning_rate
        optimizer = Optimizer("a bucket's classifier", self.classifier.parameters(), learning_rate)
        while True:
            chosen = self._mask(self.order)
            price = problem.price_after(chosen)
            money_left = min(self._room(budget) - float(problem.cost_of(chosen)), budget)
            candidates = for_sale & ~chosen & (price <= money_left + ROUNDING)
            if not candidates.any():
                return
            group, gain = self._best_addition(problem.per_feature(chosen), candidates, price)
            if gain <= 0 and not self.settings.fill_budget:
                return
            self.order.append(group)
            if len(self.order) % self.settings.retrain_every == 0:
                self._train_on_f(optimizer)

    @torch.no_grad()
    def _best_addition(
        self, chosen: Tensor, candidates: Tensor, price: Tensor
    ) -> tuple[int, float]:
        """By F: Delta on the loss with U queried, and 1 - Delta on that with U generated."""
        classifier = self.classifier.eval()
        cases, weight = self._scoring_cases()
        delta = self._delta(cases, chosen)
        held = cases.start | chosen
        everything = torch.ones_like(chosen)
        now = _queried_and_generated(cases.narrowed(held), chosen[held])
        # A candidate's inputs are zero now, so the difference is what they would become.
        added = _queried_and_generated(cases, everything)
        # The queried term comes first, since it draws up the shortlist.
        branches = [
            Branch(weight * share, classifier.hidden(inputs, held), difference)
            for share, inputs, difference in zip((delta, 1 - delta), now, added, strict=True)
        ]
        return classifier.best_change(
            branches, cases.y, everything, candidates, price, self.settings.shortlist
        )

    def _train_on_f(self, optimizer: Optimizer) -> None:
        problem = self.problem
        settings = self.settings
        size = settings.network_batch // 2  # each row is read twice
        chosen = self._mask(self.order)
        classifier = self.classifier.train()
        for _ in range(settings.retrain_steps):
            cases = self.rows.draw(size, settings.own_share).jittered(settings.jitter)
            delta = self._delta(cases, problem.per_feature(chosen))
            # A few groups from outside U keep the classifier able to judge candidates.
            extra = randomness.rand(size, problem.n_groups) < min(4 / problem.n_groups, 0.15)
            inputs = torch.cat(_queried_and_generated(cases, problem.per_feature(chosen | extra)))
            losses = classifier.losses(classifier.layers(inputs), cases.y.repeat(2))
            optimizer.step(torch.cat([delta, 1 - delta]) @ losses / size)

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
        cases, weight = self._scoring_cases()
        queried = self._affordable(self.order, self._room(budget))
        generated: list[int] = []
        while queried and len(generated) < self.settings.most_generated:
            plan = Plan(chosen=self._mask(queried + generated), generated=self._mask(generated))
            group, gain = self._best_to_generate(cases, weight, plan)
            if gain <= -self.settings.tolerance:
                break
            queried.remove(group)
            generated.append(group)
        queried = self._affordable(queried, budget)
        return Plan(chosen=self._mask(queried + generated), generated=self._mask(generated))

    @torch.no_grad()
    def _best_to_generate(self, cases: Cases, weight: Tensor, plan: Plan) -> tuple[int, float]:
        """The queried group that loses least per price by being generated, and its gain."""
        problem = self.problem
        classifier = self.classifier.eval()
        candidates = plan.chosen & ~plan.generated
        held = cases.start | problem.per_feature(plan.chosen)
        cases = cases.narrowed(held)
        queried = problem.per_feature(candidates)[held]
        generated = problem.per_feature(plan.generated)[held]
        before = cases.inputs(queried, generated)
        after = cases.inputs(torch.zeros_like(queried), queried | generated)
        branch = Branch(weight, classifier.hidden(before, held), after - before)
        return classifier.best_change(
            [branch], cases.y, held, candidates, problem.first_price, self.settings.shortlist
        )
