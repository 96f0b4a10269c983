"""GENEX's predictor, which the batch baselines share: a classifier for each bucket.

One shared classifier learns from random subsets. Each bucket tunes a copy on its own batches, in
which every row is paired with the bucket's start.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn

from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import Belief
from afakit._predictors.network import WEIGHT_DECAY, MaskedNetwork, NetworkSettings
from afakit._predictors.sampler import Sampler
from afakit._training import randomness
from afakit._training.optimiser import minimise

ANY_SIZE = 0.05  # the share of pretraining subsets that may hold up to the whole row


def starts_of(problem: Problem, rows: Rows) -> Tensor:
    """(cases, groups) O: what each row has at no charge."""
    if rows.free is None:
        return problem.is_free.expand(len(rows), -1)
    return problem.is_free | rows.free


def starts_with_extras(problem: Problem, rows: Rows, budget: float, only_start: float) -> Sampler:
    """Draws rows, each with any row's start, and random groups worth up to twice the budget.

    The share ``only_start`` of them get the start alone.
    """
    starts = starts_of(problem, rows)
    highest_rate = min(problem.purchases(2 * budget) / problem.n_groups, 1)

    def draw(count: int) -> tuple[Rows, Tensor]:
        kind = randomness.rand(count, 1)
        rate = randomness.rand(count, 1) * torch.where(kind > 1 - ANY_SIZE, 1, highest_rate)
        extra = randomness.rand(count, problem.n_groups) < rate * (kind >= only_start)
        return rows.draw(count), starts[randomness.randint(len(rows), (count,))] | extra

    return Sampler(problem, rows, own=draw)


def columns_of(table: Tensor, mask: Tensor) -> Tensor:
    """``table[..., mask]``, but quicker."""
    return table.gather(-1, mask.nonzero()[:, 0].expand(*table.shape[:-1], -1))


class Guesses(NamedTuple):
    """Generated values for a batch of cases. The mask and the trust broadcast over them."""

    values: Tensor  # (cases, features), or (draws, cases, features); on the networks' scale
    mask: Tensor  # where they stand in for a real value
    trust: Tensor  # the share of each feature's variance that the generator gets right

    def of(self, features: Tensor) -> "Guesses":
        """Standing in for the masked ``features`` instead."""
        return self._replace(mask=features)


def classifier_inputs(values: Tensor, real: Tensor, guesses: Guesses | None = None) -> Tensor:
    """(..., 2 * features): the values, and a mask that is 1 if real and the trust if guessed."""
    weight = real.float()
    shown = values * weight
    if guesses is not None:
        is_guessed = (guesses.mask & ~real).float()
        shown = shown.addcmul(guesses.values, is_guessed)
        weight = weight.addcmul(guesses.trust, is_guessed).expand_as(shown)
    return torch.cat([shown, weight], dim=-1)


@dataclass(frozen=True)
class Cases:
    """Rows that all have one start. They may hold only some of the problem's features."""

    problem: Problem
    features: Tensor  # (the problem's features,) those that are held. Other masks are of these
    x: Tensor  # (cases, features), finite
    measured: Tensor  # (cases, features)
    y: Tensor
    start: Tensor  # (features,) O

    @classmethod
    def of(cls, problem: Problem, rows: Rows) -> "Cases":
        """With every feature, and an empty start."""
        everything = torch.ones(problem.n_features, dtype=torch.bool)
        return cls(problem, everything, rows.x.nan_to_num(), ~rows.x.isnan(), rows.y, ~everything)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def values(self) -> Tensor:
        """On the networks' scale."""
        return self.problem.spread(self.x)

    def take(self, rows: Tensor) -> "Cases":
        x, measured = self.x.index_select(0, rows), self.measured.index_select(0, rows)
        return replace(self, x=x, measured=measured, y=self.y[rows])

    def narrowed(self, features: Tensor) -> "Cases":
        """With only the masked ``features``, which is far quicker on a wide table."""
        return replace(
            self,
            features=self.features.masked_scatter(self.features, features),
            x=columns_of(self.x, features),
            measured=columns_of(self.measured, features),
            start=self.start[features],
        )

    def inputs(self, queried: Tensor, guesses: Guesses | None = None, jitter: float = 0) -> Tensor:
        """The classifier's input for x[O and queried], with noise of deviation ``jitter``."""
        values = self.values
        if jitter:
            values = values + jitter * randomness.randn_like(values)
        return classifier_inputs(values, self.measured & (self.start | queried), guesses)


class BucketRows(NamedTuple):
    """All rows under a bucket's start, and which of them fall into the bucket."""

    cases: Cases
    is_member: Tensor  # (cases,)

    def draw(self, count: int, own_share: float) -> Cases:
        """The bucket depends on x[O] alone, so other buckets' rows teach the same P(y | x)."""
        own = self.is_member / self.is_member.sum().clamp_min(1)
        weights = own_share * own + max(1 - own_share, 1e-6) / len(self.cases)
        return self.cases.take(randomness.multinomial(weights, count, replacement=True))


class Branch(NamedTuple):
    """One term of an objective, and how its input would move with any changed group."""

    share: Tensor  # (cases,) the weight of each case's loss
    hidden: Tensor  # (cases, width) the first layer's output before any change
    difference: Tensor  # (cases, 2 * the cases' features) of its input, were all changed


class BatchClassifier(MaskedNetwork):
    """Its input is that of `classifier_inputs`."""

    @property
    def _first_layer(self) -> nn.Linear:
        layer = self.layers[0]
        assert isinstance(layer, nn.Linear)
        return layer

    def _first_weights(self, features: Tensor) -> Tensor:
        """The first layer's weights on the masked ``features``: for each, a value and a mask."""
        weight = self._first_layer.weight
        return weight if features.all() else columns_of(weight, features.repeat(2))

    def hidden(self, inputs: Tensor, features: Tensor) -> Tensor:
        """The first layer's output, for ``inputs`` that hold only the masked ``features``."""
        return nn.functional.linear(inputs, self._first_weights(features), self._first_layer.bias)

    def logits_from(self, hidden: Tensor) -> Tensor:
        return self.layers[1:](hidden)

    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.problem.task.output_loss(logits, y, logits, logits)

    def narrowed(self, features: Tensor) -> "BatchClassifier":
        """A copy whose `layers` read only the masked ``features``."""
        narrow = copy.deepcopy(self, {id(self.problem): self.problem})
        narrow._first_layer.weight = nn.Parameter(self._first_weights(features).detach().clone())
        return narrow

    @torch.no_grad()
    def shortlist(
        self, branch: Branch, cases: Cases, candidates: Tensor, price: Tensor, size: int
    ) -> Tensor:
        """The numbers of the ``size`` candidate groups whose change promises most per price.

        The first layer is linear, so a gradient estimates every change in one matrix product.
        """
        groups = candidates.nonzero()[:, 0]
        if len(groups) <= size:
            return groups
        changes = self._estimated_changes(branch, cases.y, cases.features)
        return groups[self.problem.per_price(changes, price)[groups].argsort()[:size]]

    @torch.no_grad()
    def gains(
        self, branches: Sequence[Branch], cases: Cases, groups: Tensor, price: Tensor
    ) -> dict[int, float]:
        """How far each group's change alone lowers the objective per price, the best first."""
        changes = [self._exact_changes(part, cases.y, cases.features, groups) for part in branches]
        gain = -self.problem.per_price(torch.stack(changes).sum(0), price[groups])
        gain, order = gain.sort(descending=True, stable=True)
        return dict(zip(groups[order].tolist(), gain.tolist(), strict=True))

    def _estimated_changes(self, branch: Branch, y: Tensor, features: Tensor) -> Tensor:
        """(groups,) how the branch's loss moves with each group's change, to first order."""
        hidden = branch.hidden.detach().requires_grad_()
        with torch.enable_grad():
            loss = branch.share @ self.losses(self.logits_from(hidden), y)
            (gradient,) = torch.autograd.grad(loss, hidden)
        per_input = ((gradient.T @ branch.difference) * self._first_weights(features)).sum(0)
        per_feature = torch.zeros(self.problem.n_features)
        per_feature[features] = per_input.view(2, -1).sum(0)
        return self.problem.group_sums(per_feature, axis=0)

    def _exact_changes(self, branch: Branch, y: Tensor, features: Tensor, groups: Tensor) -> Tensor:
        """How the branch's loss moves with the change of each of these numbered ``groups``."""
        one_hot = groups[:, None] == torch.arange(self.problem.n_groups)
        inputs_of_group = self.problem.per_feature(one_hot)[:, features].repeat(1, 2)
        # (groups, most inputs): the positions of each group's inputs, padded with others.
        is_own, positions = inputs_of_group.float().topk(int(inputs_of_group.sum(1).max()))
        weights = self._first_weights(features).T[positions] * is_own[:, :, None]
        difference = branch.difference[:, positions].transpose(0, 1)
        logits = self.logits_from(torch.baddbmm(branch.hidden, difference, weights))
        after = self.losses(logits.flatten(0, 1), y.repeat(len(groups))).view(len(groups), -1)
        before = self.losses(self.logits_from(branch.hidden), y)
        return (after - before) @ branch.share


VALIDATION_COPIES = 2048  # partial copies of validation rows
BATCHES_PER_DRAW = 16  # drawing one small batch is mostly overhead
THINNED = 0.1  # the share of tuning rows that show only a part of their batch


class PredictorSettings(NetworkSettings):
    # Steps for one classifier on the settled batches of all buckets, from which each bucket's then
    # starts. With many buckets, it saves most of their own steps.
    pooled_steps: NonNegativeInt = 0
    # Steps of gradient descent for each bucket's classifier, once its batches are settled.
    final_steps: NonNegativeInt = 300
    # The share of a training batch that is drawn from the bucket alone. The rest is from all rows.
    own_share: float = Field(0.25, gt=0, le=1)


# The guesses for cases that have queried the (cases, features) mask, in the numbered situations.
Guesser = Callable[[Cases, Tensor, Tensor], Guesses]


class Situations(NamedTuple):
    """What a bucket's cases may hold when they are classified, beside their start."""

    queried: Tensor  # (situations, features). What one generates, another must query
    guess: Guesser | None = None


class Bucket(NamedTuple):
    """What a bucket's classifier is tuned from."""

    classifier: BatchClassifier
    situations: Situations
    train: BucketRows
    valid: BucketRows

    @property
    def reads(self) -> Tensor:
        """(features,) all that its cases may hold."""
        return self.train.cases.start | self.situations.queried.any(0)


def pretrain(classifier: BatchClassifier, train: Rows, valid: Rows, budget: float) -> None:
    problem = classifier.problem
    checks = starts_with_extras(problem, valid, budget, only_start=0.05).draw(VALIDATION_COPIES)
    classifier.fit(starts_with_extras(problem, train, budget, only_start=0.05), checks)


def _in_random_situations(cases: Cases, situations: Situations, jitter: float = 0) -> Tensor:
    """The classifier's inputs. A few lack some values, as under a smaller budget."""
    drawn = randomness.randint(len(situations.queried), (len(cases),))
    thinned = (randomness.rand(len(cases)) < THINNED).nonzero()[:, 0]
    measured = cases.measured.clone()
    measured[thinned] &= randomness.rand_like(cases.x[thinned]) >= randomness.rand(len(thinned), 1)
    cases = replace(cases, measured=measured)
    queried = situations.queried[:, cases.features].index_select(0, drawn)
    guesses = None if situations.guess is None else situations.guess(cases, queried, drawn)
    return cases.inputs(queried, guesses, jitter)


class BucketClassifiers(nn.Module):
    reads: Tensor  # (buckets, features) the inputs of each bucket's classifier

    def __init__(self, problem: Problem, settings: PredictorSettings) -> None:
        super().__init__()
        self.problem = problem
        self.settings = settings
        self.shared = BatchClassifier(problem, settings)
        self.tuned = nn.ModuleList()
        self.register_buffer("reads", torch.zeros(0, problem.n_features, dtype=torch.bool))
        self.register_load_state_dict_pre_hook(BucketClassifiers._make_room)

    def _make_room(self, *_: Any) -> None:
        """The classifiers' number and sizes are only known from the state that is loaded."""
        self.tuned = nn.ModuleList(self.shared.narrowed(features) for features in self.reads)

    # Predicting

    def forward(self, belief: Belief, bucket: Tensor, guesses: Guesses | None = None) -> Tensor:
        """Class probabilities, averaged over the draws of any ``guesses``.

        A case that holds a feature which its bucket never reads goes to the shared classifier.
        """
        is_foreign = (belief.known & ~self.reads[bucket]).any(1)
        prediction = torch.zeros(len(bucket), self.problem.task.n_outputs)
        logits = self.shared(belief.values[is_foreign], belief.known[is_foreign])
        prediction[is_foreign] = logits.softmax(1)
        values = self.problem.spread(belief.values)
        inputs = classifier_inputs(values, belief.known, guesses)
        if guesses is None:
            inputs = inputs[None]  # as one draw
        for number in bucket[~is_foreign].unique().tolist():
            cases = ((bucket == number) & ~is_foreign).nonzero()[:, 0]
            classifier = self.tuned[number]
            assert isinstance(classifier, BatchClassifier)
            own = columns_of(inputs.index_select(1, cases), self.reads[number].repeat(2))
            prediction[cases] = classifier.layers(own).softmax(2).mean(0)
        return prediction

    # Training

    def pretrain(self, train: Rows, valid: Rows, budget: float) -> None:
        pretrain(self.shared, train, valid, budget)

    def tune(self, buckets: Sequence[Bucket]) -> None:
        """Give each bucket a classifier that is tuned on what its cases will show."""
        settings = self.settings
        self.reads = torch.stack([bucket.reads for bucket in buckets])
        if settings.pooled_steps:
            everything = torch.ones_like(self.reads[0])
            pooled = self._tuned(self.shared, buckets, everything, settings.pooled_steps)
            buckets = [bucket._replace(classifier=pooled) for bucket in buckets]
        self.tuned = nn.ModuleList(
            self._tuned(bucket.classifier, [bucket], bucket.reads, settings.final_steps)
            for bucket in buckets
        )

    def _tuned(
        self, start_from: BatchClassifier, buckets: Sequence[Bucket], features: Tensor, steps: int
    ) -> BatchClassifier:
        """A copy that reads the masked ``features``, trained on these buckets in equal shares."""
        settings = self.settings
        classifier = start_from.narrowed(features)

        def draw(rows: list[BucketRows], count: int, jitter: float) -> tuple[Tensor, Tensor]:
            """Inputs and labels, from each bucket in turn."""
            each = math.ceil(count / len(buckets))
            inputs = torch.zeros(each, len(buckets), 2 * int(features.sum()))
            y = torch.zeros(each, len(buckets), dtype=torch.long)
            for number, bucket in enumerate(buckets):
                cases = rows[number].draw(each, settings.own_share).narrowed(bucket.reads)
                shown = _in_random_situations(cases, bucket.situations, jitter)
                columns = bucket.reads[features].repeat(2).nonzero()[:, 0]
                inputs[:, number].scatter_(1, columns.expand_as(shown), shown)
                y[:, number] = cases.y
            return inputs.flatten(0, 1)[:count], y.flatten()[:count]

        def endless_batches() -> Iterator[tuple[Tensor, Tensor]]:
            size = settings.network_batch
            count = max(BATCHES_PER_DRAW, len(buckets)) * size
            while True:
                inputs, y = draw([bucket.train for bucket in buckets], count, settings.jitter)
                yield from zip(inputs.split(size), y.split(size), strict=True)

        def loss(inputs: Tensor, y: Tensor) -> Tensor:
            return classifier.losses(classifier.layers(inputs), y).mean()

        batches = endless_batches()
        checks = draw([bucket.valid for bucket in buckets], VALIDATION_COPIES, jitter=0)
        minimise(
            classifier,
            lambda: loss(*next(batches)),
            lambda: loss(*checks),
            steps=steps,
            learning_rate=2 * settings.network_learning_rate,
            weight_decay=WEIGHT_DECAY,
            checks=5,
        )
        return classifier
