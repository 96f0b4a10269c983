"""Training rows as GENEX's networks see them: paired with a start, and partly hidden."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core import randomness
from afakit._core.problem import Problem, Rows
from afakit._predictors.masked_network import MaskedBatches

ANY_SIZE = 0.05  # the share of pretraining subsets that may hold up to the whole row


def starts_of(problem: Problem, rows: Rows) -> Tensor:
    """(cases, groups) O: what each row has at no charge."""
    if rows.free is None:
        return problem.is_free.expand(len(rows), -1)
    return problem.is_free | rows.free


def starts_with_extras(
    problem: Problem, rows: Rows, budget: float, only_start: float
) -> MaskedBatches:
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

    return draw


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
