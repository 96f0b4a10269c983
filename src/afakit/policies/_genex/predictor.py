"""GENEX's predictor, which the batch baselines share: a classifier for each bucket.

One shared classifier learns from random subsets. Each bucket tunes a copy on its own batches.
"""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn

from afakit._core import randomness
from afakit._core.environment import View
from afakit._core.problem import Problem, Rows
from afakit._core.training import minimise
from afakit._predictors.masked_network import WEIGHT_DECAY, NetworkSettings
from afakit.policies._genex.cases import BucketRows, Cases, classifier_inputs, starts_with_extras
from afakit.policies._genex.classifier import BatchClassifier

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
    checks = starts_with_extras(problem, valid, budget, only_start=0.05)(VALIDATION_COPIES)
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

    def forward(self, view: View, bucket: Tensor, guesses: Guesses | None = None) -> Tensor:
        """Class probabilities, averaged over the draws of any ``guesses``.

        A case that holds a feature which its bucket never reads goes to the shared classifier.
        """
        is_foreign = (view.known & ~self.reads[bucket]).any(1)
        prediction = torch.zeros(len(bucket), self.problem.task.n_outputs)
        logits = self.shared(view.values[is_foreign], view.known[is_foreign])
        prediction[is_foreign] = logits.softmax(1)
        for number in bucket[~is_foreign].unique().tolist():
            cases = (bucket == number) & ~is_foreign
            classifier = self.tuned[number]
            assert isinstance(classifier, BatchClassifier)
            values = view.values[cases]
            known = view.known[cases]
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
