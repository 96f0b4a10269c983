"""GENEX's greedy searches within one bucket: for U, and then for V."""

from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.environment import ROUNDING
from afakit._core.problem import Problem
from afakit._training import randomness
from afakit._training.optimiser import Optimizer
from afakit.policies._papers.genex_classifier import (
    BatchClassifier,
    Branch,
    BucketRows,
    Cases,
    Guesses,
    PredictorSettings,
)
from afakit.policies._papers.genex_generator import BetaVAE, explained_variance

FOLD_WORK = 256  # folds times candidates in a step of the search for V, which bounds its time
MIN_FOLDS = 3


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
    # The groups that one greedy step adds to U or to V: those that gain most, each taken alone.
    groups_per_step: PositiveInt = 1
    # Candidates that are scored exactly at each step. They are at least as many as it adds.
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


def _mask(problem: Problem, groups: list[int]) -> Tensor:
    """(groups,) true for these numbers."""
    numbers = torch.tensor(groups, dtype=torch.long)
    return torch.zeros(problem.n_groups, dtype=torch.bool).index_fill(0, numbers, True)


def _affordable(problem: Problem, groups: list[int], money: float) -> list[int]:
    """As many of ``groups``, in order, as the money buys. One that does not fit is passed over."""
    cost = float(problem.cost_of(_mask(problem, groups)))
    if cost <= money + ROUNDING:
        return groups
    bought: list[int] = []
    spent = 0.0
    price = problem.first_price.tolist()
    for group in groups:
        if spent + price[group] <= money + ROUNDING:
            bought.append(group)
            spent += price[group]
            if problem.shared_costs:
                price = problem.price_after(_mask(problem, bought)).tolist()
    return bought


def _without(groups: list[int], others: list[int]) -> list[int]:
    return [group for group in groups if group not in others]


def _guesses(generator: BetaVAE, cases: Cases, drawn: Tensor, mask: Tensor) -> Guesses:
    """What is given changes at each step of a search, so the trust is measured on its own cases."""
    return generator.as_guesses(drawn, mask, explained_variance(drawn, cases))


@torch.no_grad()
def uncertainty(pretrained: BatchClassifier, cases: Cases, guesses: Guesses) -> Tensor:
    """(cases,) Delta(U), 0 to 1: the pretrained classifier's doubt with all of U generated."""
    inputs = cases.inputs(cases.start, guesses)
    probabilities = pretrained.logits_from(pretrained.hidden(inputs, cases.features)).softmax(1)
    doubt = 1 - probabilities.amax(1)
    most_doubt = 1 - 1 / max(probabilities.shape[1], 2)
    return (doubt / most_doubt).clamp(0, 1)


def _queried_and_generated(
    cases: Cases, guesses: Guesses, features: Tensor, jitter: float = 0
) -> tuple[Tensor, Tensor]:
    """The inputs of F's two terms: with these features queried, and with them generated."""
    queried = cases.inputs(features, jitter=jitter)
    return queried, cases.inputs(cases.start, guesses.of(features), jitter)


class BucketSearch:
    """Call `grow_u`, and then `plan` for each budget."""

    def __init__(
        self,
        pretrained: BatchClassifier,
        generator: BetaVAE,
        settings: SearchSettings,
        rows: BucketRows,
    ) -> None:
        self.problem = pretrained.problem
        self.settings = settings
        self.pretrained = pretrained
        self.generator = generator
        self.rows = rows
        self.classifier = pretrained.narrowed(rows.cases.features)
        self.shortlist = max(settings.shortlist, settings.groups_per_step)
        self.order: list[int] = []  # U, in the order found

    def scoring_cases(self) -> tuple[Cases, Tensor]:
        """Distinct rows, and their weights, which sum to one."""
        settings = self.settings
        chance = self.rows.is_member + settings.borrowed_rows / len(self.rows.cases)
        drawn = randomness.multinomial(chance, settings.scoring_rows, replacement=True)
        rows, counts = drawn.unique(return_counts=True)
        return self.rows.cases.take(rows), counts / settings.scoring_rows

    def columns(self, cases: Cases, groups: list[int]) -> Tensor:
        """The mask of those features of the ``cases`` that are in the numbered ``groups``."""
        return self.problem.per_feature(_mask(self.problem, groups))[cases.features]

    def narrowed(self, cases: Cases, groups: list[int]) -> Cases:
        return cases.narrowed(cases.start | self.columns(cases, groups))

    def _room(self, budget: float) -> float:
        """The full price of the largest U that generating might fit into a budget."""
        for_sale = max(int((~self.problem.is_free).sum()), 1)
        mean_price = self.problem.full_price / for_sale
        return budget + self.settings.most_generated * mean_price

    def _generated_term(self, cases: Cases) -> tuple[Guesses, Tensor]:
        """The values for F's second term, and each case's Delta.

        As in the authors' code, a generator that reads queried features is given U so far.
        """
        chosen = self.columns(cases, self.order)
        guesses = _guesses(self.generator, cases, self.generator.draw(cases, chosen), chosen)
        if self.settings.delta is None:
            return guesses, uncertainty(self.pretrained, cases, guesses)
        return guesses, torch.full((len(cases),), self.settings.delta)

    def grow_u(self, budget: float) -> None:
        """Add the groups that lower F most, again and again. The classifier keeps up in between."""
        problem, settings = self.problem, self.settings
        cases = self.rows.cases
        ever_measured = cases.measured.view(torch.uint8).amax(0).bool()  # quicker than `any`
        for_sale = problem.any_in_group((ever_measured & ~cases.start)[None])[0]
        learning_rate = settings.retrain_rate_share * settings.network_learning_rate
        optimizer = Optimizer("a bucket's classifier", self.classifier.parameters(), learning_rate)
        room = self._room(budget)
        while True:
            chosen = _mask(problem, self.order)
            price = problem.price_after(chosen)
            money_left = min(room - float(problem.cost_of(chosen)), budget)
            candidates = for_sale & ~chosen & (price <= money_left + ROUNDING)
            if not candidates.any():
                return
            gains = self._gains_in_f(candidates, price)
            best = [group for group, gain in gains.items() if gain > 0 or settings.fill_budget]
            before = len(self.order)
            self.order = _affordable(problem, self.order + best[: settings.groups_per_step], room)
            if len(self.order) == before:
                return
            if len(self.order) // settings.retrain_every > before // settings.retrain_every:
                self._train_on_f(optimizer)

    @torch.no_grad()
    def _gains_in_f(self, candidates: Tensor, price: Tensor) -> dict[int, float]:
        """Of a shortlist. F puts Delta on the loss with U queried, and the rest on U generated."""
        classifier = self.classifier.eval()
        cases, weight = self.scoring_cases()
        held = self.narrowed(cases, self.order)
        hidden = classifier.hidden(held.inputs(torch.ones_like(held.start)), held.features)
        # A candidate's inputs are zero now, so the difference is what they would become.
        queried = Branch(weight, hidden, cases.inputs(torch.ones_like(cases.start)))
        groups = classifier.shortlist(queried, cases, candidates, price, self.shortlist)

        cases = self.narrowed(cases, self.order + groups.tolist())
        guesses, delta = self._generated_term(cases)
        now = _queried_and_generated(cases, guesses, guesses.mask)
        added = _queried_and_generated(cases, guesses, ~guesses.mask)
        branches = [
            Branch(weight * share, classifier.hidden(inputs, cases.features), difference)
            for share, inputs, difference in zip((delta, 1 - delta), now, added, strict=True)
        ]
        return classifier.gains(branches, cases, groups, price)

    def _train_on_f(self, optimizer: Optimizer) -> None:
        problem, settings = self.problem, self.settings
        if not settings.retrain_steps:
            return
        size = settings.network_batch // 2  # each row is read twice
        cases = self.rows.draw(settings.retrain_steps * size, settings.own_share)
        guesses, delta = self._generated_term(cases)
        # A few groups from outside U keep the classifier able to judge candidates.
        extra = randomness.rand(len(cases), problem.n_groups) < min(4 / problem.n_groups, 0.15)
        shown = guesses.mask | problem.per_feature(extra)
        terms = _queried_and_generated(cases, guesses, shown, settings.jitter)
        classifier = self.classifier.train()
        batches = (part.split(size) for part in (*terms, delta, cases.y))
        for queried, generated, share, y in zip(*batches, strict=True):
            logits = classifier.layers(torch.cat([queried, generated]))
            losses = classifier.losses(logits, y.repeat(2))
            optimizer.step(torch.cat([share, 1 - share]) @ losses / size)

    def plan(self, budget: float) -> Plan:
        """Move groups of U into V while the true objective allows, then cut the rest to budget."""
        problem = self.problem
        batch = _affordable(problem, self.order, self._room(budget))
        generated = _SearchForV(self, batch, budget).run() if self.settings.most_generated else []
        queried = _affordable(problem, _without(batch, generated), budget)
        return Plan(_mask(problem, queried + generated), _mask(problem, generated))


class _SearchForV:
    """Within one U, which is ``batch``, and on one draw of rows and of noise."""

    def __init__(self, search: BucketSearch, batch: list[int], budget: float) -> None:
        self.search = search
        self.problem = search.problem
        self.generator = search.generator
        self.classifier = search.classifier.eval()
        self.batch = batch
        self.budget = budget
        cases, self.weight = search.scoring_cases()
        self.cases = search.narrowed(cases, batch)
        self.noise = self.generator.noise_for(cases)

    @torch.no_grad()
    def run(self) -> list[int]:
        """V. Each step ranks the candidates one by one, and then tries the best together.

        The ranking does not see that a group is what another is generated from. The trial does,
        and is repeated with half as many until it passes. A group that fails alone stays queried.
        """
        settings = self.search.settings
        generated: list[int] = []
        candidates = self.batch
        inputs, loss = self._with_v(generated)
        while candidates and (space := settings.most_generated - len(generated)):
            gains = self._gains(candidates, generated, inputs)
            best = [group for group, gain in gains.items() if gain > -settings.tolerance]
            best = best[: min(space, settings.groups_per_step)]
            if not best:
                break
            while True:
                new_inputs, new_loss = self._with_v(generated + best)
                saved = self.problem.first_price[best].sum()
                if self.problem.per_price(new_loss - loss, saved) < settings.tolerance:
                    generated, inputs, loss = generated + best, new_inputs, new_loss
                    break
                if len(best) == 1:
                    break
                best = best[: len(best) // 2]
            candidates = _without(candidates, best)
        return generated

    def _columns(self, groups: list[int]) -> Tensor:
        return self.search.columns(self.cases, groups)

    def _drawn_without(self, generated: list[int]) -> Tensor:
        """x' given what a case would really query: as much of the rest as the budget buys."""
        queried = _affordable(self.problem, _without(self.batch, generated), self.budget)
        return self.generator.draw(self.cases, self._columns(queried), self.noise)

    def _inputs(self, drawn: Tensor, generated: Tensor) -> Tensor:
        return self.cases.inputs(~generated, _guesses(self.generator, self.cases, drawn, generated))

    def _with_v(self, generated: list[int]) -> tuple[Tensor, Tensor]:
        """The classifier's inputs and the true objective, were this V."""
        classifier = self.classifier
        inputs = self._inputs(self._drawn_without(generated), self._columns(generated))
        logits = classifier.logits_from(classifier.hidden(inputs, self.cases.features))
        return inputs, self.weight @ classifier.losses(logits, self.cases.y)

    def _gains(
        self, candidates: list[int], generated: list[int], inputs: Tensor
    ) -> dict[int, float]:
        """Of a shortlist, by each one's own value being generated.

        A value must not be generated from itself. So the candidates are dealt into folds, and each
        fold is generated from the others. Few candidates get a fold each.
        """
        cases = self.cases
        folds = min(len(candidates), max(FOLD_WORK // len(candidates), MIN_FOLDS))
        drawn = torch.zeros_like(cases.x)
        dealt = [candidates[place] for place in randomness.randperm(len(candidates)).tolist()]
        for fold in (dealt[first::folds] for first in range(folds)):
            drawn.addcmul_(self._drawn_without(generated + fold), self._columns(fold).float())
        after = self._inputs(drawn, self._columns(candidates))
        branch = Branch(self.weight, self.classifier.hidden(inputs, cases.features), after - inputs)
        price = self.problem.first_price
        allowed = _mask(self.problem, candidates)
        groups = self.classifier.shortlist(branch, cases, allowed, price, self.search.shortlist)
        return self.classifier.gains([branch], cases, groups, price)
