"""GENEX's predictor, which the batch baselines share: a classifier for each bucket.

One shared classifier learns from random subsets. Each bucket tunes a copy on its own batches, in
which every row is paired with the bucket's start.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Cases:
    """Rows that all have one start. Values are on the networks' scale, `Problem.spread`."""

    values: Tensor  # (cases, features), finite
    measured: Tensor  # (cases, features)
    y: Tensor
    start: Tensor  # (features,) O
    generated: Tensor  # (cases, features) x' given x[O]
    trust: Tensor  # (features,) the share of each feature's variance that x' gets right

    @classmethod
    def of(cls, problem: Problem, rows: Rows) -> "Cases":
        """With an empty start, and nothing generated."""
        nothing = torch.zeros(problem.n_features)
        return cls(
            values=problem.spread(rows.x.nan_to_num()),
            measured=~rows.x.isnan(),
            y=rows.y,
            start=nothing.bool(),
            generated=nothing.expand(len(rows), -1),
            trust=nothing,
        )

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Tensor) -> "Cases":
        return replace(
            self,
            values=self.values.index_select(0, rows),
            measured=self.measured.index_select(0, rows),
            y=self.y[rows],
            generated=self.generated.index_select(0, rows),
        )

    def narrowed(self, features: Tensor) -> "Cases":
        """With only the masked ``features``."""
        columns = features.nonzero()[:, 0]
        return Cases(
            values=self.values.index_select(1, columns),
            measured=self.measured.index_select(1, columns),
            y=self.y,
            start=self.start[features],
            generated=self.generated.index_select(1, columns),
            trust=self.trust[features],
        )

    def jittered(self, jitter: float) -> "Cases":
        if not jitter:
            return self
        return replace(self, values=self.values + jitter * randomness.randn_like(self.values))

    def inputs(self, queried: Tensor, generated: Tensor | None = None) -> Tensor:
        """The classifier's input for x[O and queried] with x'[generated]. Masks are of features."""
        real = self.measured & (self.start | queried)
        if generated is None:
            return torch.cat([self.values * real, real], dim=1)
        return classifier_inputs(self.values, real, self.generated, generated & ~real, self.trust)


def classifier_inputs(
    values: Tensor, real: Tensor, generated: Tensor, guessed: Tensor, trust: Tensor
) -> Tensor:
    """(cases, 2 * features): the values, and a mask that is 1 if real and ``trust`` if guessed."""
    is_real = real.float()
    is_guessed = guessed.float()
    shown = values * is_real + generated * is_guessed
    return torch.cat([shown, is_real + trust * is_guessed], dim=1)


class BucketRows(NamedTuple):
    """All rows under a bucket's start, and which of them fall into the bucket."""

    cases: Cases
    is_member: Tensor  # (cases,)

    def narrowed(self, features: Tensor) -> "BucketRows":
        return BucketRows(self.cases.narrowed(features), self.is_member)

    def draw(self, count: int, own_share: float) -> Cases:
        """The bucket depends on x[O] alone, so other buckets' rows teach the same P(y | x)."""
        own = self.is_member / self.is_member.sum().clamp_min(1)
        weights = own_share * own + max(1 - own_share, 1e-6) / len(self.cases)
        return self.cases.take(randomness.multinomial(weights, count, replacement=True))


class Branch(NamedTuple):
    """One term of an objective, and how its input would move with any changed group."""

    share: Tensor  # (cases,) the weight of each case's loss
    hidden: Tensor  # (cases, width) the first layer's output before any change
    difference: Tensor  # (cases, 2 * features that may change) of its input, were all changed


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
        return weight if features.all() else weight[:, features.repeat(2)]

    def hidden(self, inputs: Tensor, features: Tensor) -> Tensor:
        """The first layer's output, for ``inputs`` that hold only the masked ``features``."""
        return nn.functional.linear(inputs, self._first_weights(features), self._first_layer.bias)

    def logits_from(self, hidden: Tensor) -> Tensor:
        return self.layers[1:](hidden)

    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.problem.task.output_loss(logits, y, logits, logits)

    @contextmanager
    def narrowed(self, features: Tensor) -> Iterator[None]:
        """Inside the block, inputs hold only the masked ``features``, which trains much quicker."""
        first = self._first_layer
        whole_weight = first.weight
        first.weight = nn.Parameter(self._first_weights(features).detach().clone())
        try:
            yield
        finally:
            whole_weight.data[:, features.repeat(2)] = first.weight.data
            first.weight = whole_weight

    @torch.no_grad()
    def best_change(
        self,
        branches: Sequence[Branch],
        y: Tensor,
        features: Tensor,
        candidates: Tensor,
        price: Tensor,
        shortlist: int,
    ) -> tuple[int, float]:
        """The candidate group whose change lowers the objective most per price, and by how much.

        The branches' differences cover the masked ``features``. The first layer is linear, so a
        gradient estimates every change of the first branch in one matrix product. For the
        ``shortlist`` best, the whole objective is then computed exactly, in one batch.
        """
        problem = self.problem
        groups = candidates.nonzero()[:, 0]
        if len(groups) > shortlist:
            estimate = problem.per_price(self._estimated_changes(branches[0], y, features), price)
            groups = groups[estimate[groups].argsort()[:shortlist]]
        changes = [self._exact_changes(branch, y, features, groups) for branch in branches]
        gain = -problem.per_price(torch.stack(changes).sum(0), price[groups])
        return int(groups[gain.argmax()]), float(gain.max())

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
    # Steps of gradient descent for each bucket's classifier, once its batches are settled.
    final_steps: NonNegativeInt = 300
    # The share of a training batch that is drawn from the bucket alone. The rest is from all rows.
    own_share: float = Field(0.25, gt=0, le=1)


class Situations(NamedTuple):
    """What a bucket's cases may hold when they are classified, beside their start."""

    queried: Tensor  # (situations, features)
    generated: Tensor  # (situations, features)


class Guesses(NamedTuple):
    """Generated values for a batch of cases."""

    values: Tensor  # (draws, cases, features), on the networks' scale
    mask: Tensor  # (cases, features): where they stand in for a real value
    trust: Tensor  # (cases, features)


def pretrain(classifier: BatchClassifier, train: Rows, valid: Rows, budget: float) -> None:
    problem = classifier.problem
    checks = starts_with_extras(problem, valid, budget, only_start=0.05).draw(VALIDATION_COPIES)
    classifier.fit(starts_with_extras(problem, train, budget, only_start=0.05), checks)


def _in_random_situations(cases: Cases, situations: Situations) -> Tensor:
    """The classifier's inputs. A few lack some values, as under a smaller budget."""
    drawn = randomness.randint(len(situations.queried), (len(cases),))
    share_lost = randomness.rand(len(cases), 1) * (randomness.rand(len(cases), 1) < THINNED)
    kept = randomness.rand_like(cases.values) >= share_lost
    real = cases.measured & (cases.start | situations.queried[drawn]) & kept
    guessed = situations.generated[drawn] & ~real
    return classifier_inputs(cases.values, real, cases.generated, guessed, cases.trust)


class BucketClassifiers(nn.Module):
    reads: Tensor  # (buckets, features) those on which each bucket's classifier was tuned

    def __init__(self, problem: Problem, settings: PredictorSettings) -> None:
        super().__init__()
        self.problem = problem
        self.settings = settings
        self.shared = BatchClassifier(problem, settings)
        self.tuned = nn.ModuleList()
        self.register_buffer("reads", torch.zeros(0, problem.n_features, dtype=torch.bool))
        self.register_load_state_dict_pre_hook(BucketClassifiers._make_room)

    def _make_room(self, *_: Any) -> None:
        """How many classifiers there are is only known from the state that is loaded."""
        self.tuned = nn.ModuleList(BatchClassifier(self.problem, self.settings) for _ in self.reads)

    # Predicting

    def forward(self, belief: Belief, bucket: Tensor, guesses: Guesses | None = None) -> Tensor:
        """Class probabilities, averaged over the draws of any ``guesses``.

        A case that holds a feature which its bucket never reads goes to the shared classifier.
        """
        is_foreign = (belief.known & ~self.reads[bucket]).any(1)
        prediction = torch.zeros(len(bucket), self.problem.task.n_outputs)
        logits = self.shared(belief.values[is_foreign], belief.known[is_foreign])
        prediction[is_foreign] = logits.softmax(1)
        for number in bucket[~is_foreign].unique().tolist():
            cases = (bucket == number) & ~is_foreign
            classifier = self.tuned[number]
            assert isinstance(classifier, BatchClassifier)
            values = belief.values[cases]
            known = belief.known[cases]
            if guesses is None:
                prediction[cases] = classifier(values, known).softmax(1)
                continue
            spread = self.problem.spread(values)
            inputs = [
                classifier_inputs(spread, known, draw, guesses.mask[cases], guesses.trust[cases])
                for draw in guesses.values[:, cases]
            ]
            prediction[cases] = classifier.layers(torch.stack(inputs)).softmax(2).mean(0)
        return prediction

    # Training

    def pretrain(self, train: Rows, valid: Rows, budget: float) -> None:
        """Train the shared classifier. Any buckets of an earlier fit are forgotten."""
        pretrain(self.shared, train, valid, budget)
        self.tuned = nn.ModuleList()
        self.reads = self.reads[:0]

    def add_bucket(
        self,
        start_from: BatchClassifier,
        situations: Situations,
        train: BucketRows,
        valid: BucketRows,
    ) -> None:
        """Tune the next bucket's classifier on what its cases will show."""
        settings = self.settings
        reads = train.cases.start | (situations.queried | situations.generated).any(0)
        situations = Situations(*(part[:, reads] for part in situations))
        batches = self._endless_batches(train.narrowed(reads), situations)
        checks = valid.narrowed(reads).draw(VALIDATION_COPIES, settings.own_share)
        check_inputs = _in_random_situations(checks, situations)
        classifier = copy.deepcopy(start_from)

        def loss(inputs: Tensor, y: Tensor) -> Tensor:
            return classifier.losses(classifier.layers(inputs), y).mean()

        with classifier.narrowed(reads):
            minimise(
                classifier,
                lambda: loss(*next(batches)),
                lambda: loss(check_inputs, checks.y),
                steps=settings.final_steps,
                learning_rate=2 * settings.network_learning_rate,
                weight_decay=WEIGHT_DECAY,
                checks=5,
            )
        self.tuned.append(classifier)
        self.reads = torch.cat([self.reads, reads[None]])

    def _endless_batches(
        self, rows: BucketRows, situations: Situations
    ) -> Iterator[tuple[Tensor, Tensor]]:
        settings = self.settings
        size = settings.network_batch
        while True:
            cases = rows.draw(BATCHES_PER_DRAW * size, settings.own_share).jittered(settings.jitter)
            inputs = _in_random_situations(cases, situations)
            yield from zip(inputs.split(size), cases.y.split(size), strict=True)
