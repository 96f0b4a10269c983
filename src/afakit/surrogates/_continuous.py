"""Utilities for surrogates with continuous densities: Monte Carlo, or a Gaussian approximation.

For regression each target is one more column, after the features.
"""

import math
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import TINY, Classification, Regression, check_one_target
from afakit._training import randomness

LOG_2PI = math.log(2 * math.pi)


class ContinuousSettings(Settings):
    # How information gain is estimated: from variances (eq. 4), or by sampling (eq. 6 and 8).
    utility: Literal["gaussian", "monte_carlo"] = "gaussian"
    # Draws per case.
    samples: int = Field(10, ge=2)
    # A variance below this is not told apart from none.
    resolution: PositiveFloat = 0.01


class Moments(NamedTuple):
    """Moments given x_o and each class. A task without classes has one."""

    share: Tensor  # (cases, classes)
    mean: Tensor  # (cases, classes, columns)
    variance: Tensor  # (cases, classes, columns)

    def pooled(self) -> tuple[Tensor, Tensor]:
        """The (cases, columns) mean and variance over all classes."""
        share = self.share[:, None, :]
        mean = share @ self.mean
        variance = share @ (self.variance + (self.mean - mean).square())
        return mean[:, 0], variance[:, 0]


def normal_log_density(x: Tensor, mean: Tensor, log_scale: Tensor) -> Tensor:
    standardised = (x - mean) * (-log_scale).exp()
    return -0.5 * (standardised.square() + LOG_2PI) - log_scale


def stratified_choice(probabilities: Tensor, samples: int) -> Tensor:
    """(cases, samples) categories at evenly spaced quantiles of (cases, categories)."""
    levels = ((torch.arange(samples) + 0.5) / samples).expand(len(probabilities), -1)
    chosen = torch.searchsorted(probabilities.cumsum(1), levels.contiguous())
    return chosen.clamp_max(probabilities.shape[1] - 1)


def balanced_noise(samples: int, size: int) -> Tensor:
    """(samples, size) normal draws whose columns have mean 0 and variance 1 exactly.

    Given more samples than columns, the columns are also exactly uncorrelated.
    """
    noise = randomness.randn(samples, size)
    noise = noise - noise.mean(0)
    if samples > size:
        noise = torch.linalg.qr(noise).Q
    return noise / noise.std(0, correction=0)


class ContinuousSurrogate(Surrogate):
    """All cases share their noise, so a case's choices do not depend on its batch."""

    settings: ContinuousSettings
    handles_several_targets: ClassVar[bool] = False

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__(problem, settings)
        task = problem.task
        self.classifies = isinstance(task, Classification)
        self.regresses = isinstance(task, Regression)
        self.n_classes = task.n_outputs if self.classifies else 1
        self.n_targets = task.n_outputs if self.regresses else 0
        self.n_columns = problem.n_features + self.n_targets
        self.target_columns = slice(problem.n_features, None)
        if self.settings.utility == "monte_carlo":
            check_one_target(task, "The Monte Carlo utility")

    @classmethod
    def check_can_handle(cls, problem: Problem) -> None:
        super().check_can_handle(problem)
        if not cls.handles_several_targets:
            check_one_target(problem.task, f"The surrogate {cls.name}")

    # What a subclass provides

    def compute_moments(self, belief: Belief) -> Moments:
        raise self._lacks("moments")

    def target_covariance(self, belief: Belief) -> Tensor:
        """(cases, columns) Cov(x_j, y | x_o), for regression."""
        raise self._lacks("covariances")

    def squared_target_covariance(self, belief: Belief) -> Tensor:
        """(cases, columns) summed over the targets."""
        return self.target_covariance(belief).square()

    def explained_variance(self, belief: Belief, variance: Tensor) -> Tensor:
        """(cases, columns) of the targets' variance, by a line in a column of this ``variance``."""
        return self.squared_target_covariance(belief) / variance

    def draws(self, belief: Belief) -> Tensor:
        """(cases, samples, columns) from p(x_u, y | x_o)."""
        raise self._lacks("samples")

    def target_log_density(self, belief: Belief, y: Tensor) -> Tensor:
        """(cases,) log p(y | x_o), for regression."""
        raise self._lacks("density of the target")

    # Between features and columns

    def columns(self, rows: Rows) -> Tensor:
        return torch.column_stack([rows.x, rows.y]) if self.regresses else rows.x

    def padded(self, per_feature: Tensor) -> Tensor:
        """(cases, features) to (cases, columns), with a zero or False for each target."""
        return torch.nn.functional.pad(per_feature, (0, self.n_targets))

    def as_rows(self, columns: Tensor, labels: Tensor) -> Rows:
        if self.regresses:
            x, y = columns.split([self.problem.n_features, self.n_targets], dim=1)
            return Rows(x, y.squeeze(1))
        return Rows(columns, labels if self.classifies else columns)

    # Reading a belief

    def moments(self, belief: Belief) -> Moments:
        if "moments" not in belief.scratch:
            belief.scratch["moments"] = self.compute_moments(belief)
        moments: Moments = belief.scratch["moments"]
        return moments

    def predict(self, belief: Belief) -> Tensor:
        return self.moments(belief).mean[:, 0, self.target_columns]

    def target_variance(self, belief: Belief) -> Tensor:
        return self.moments(belief).variance[:, 0, self.target_columns].sum(1)

    def impute(self, belief: Belief) -> tuple[Tensor, Tensor]:
        mean, variance = self.moments(belief).pooled()
        return mean[:, : self.problem.n_features], variance[:, : self.problem.n_features]

    def imagine(self, belief: Belief, features: Tensor) -> Tensor:
        return self.draws(belief)[..., : self.problem.n_features]

    def utilities(self, belief: Belief) -> Tensor:
        if self.settings.utility == "monte_carlo" and self.problem.task.supervised:
            return self._monte_carlo_utilities(belief)
        per_feature = self._gaussian_utilities(belief)[:, : self.problem.n_features]
        return self.problem.group_sums(per_feature * ~belief.known)

    def _gaussian_utilities(self, belief: Belief) -> Tensor:
        """Eq. 4 and 9, with each entropy that of a Gaussian with the same variance."""
        moments = self.moments(belief)
        floor = self.settings.resolution
        _, variance = moments.pooled()
        variance = variance.clamp_min(0) + floor
        if self.classifies:
            log_class_variance = (moments.variance.clamp_min(0) + floor).log()
            within_class = (moments.share[:, None, :] @ log_class_variance)[:, 0]
            return 0.5 * (variance.log() - within_class)
        if self.regresses:
            # The share of the targets' summed variance that each column would explain.
            total = variance[:, self.target_columns].sum(1, keepdim=True)
            explained = self.explained_variance(belief, variance) / total
            return -0.5 * torch.log1p(-explained.clamp_max(1 - 1e-4))
        return 0.5 * (variance / floor).log()

    def _monte_carlo_utilities(self, belief: Belief) -> Tensor:
        """Eq. 8 for classes, and eq. 6 for a numeric target."""
        problem = self.problem
        draws = self.draws(belief)
        samples = draws.shape[1]
        before = belief.select(torch.arange(len(belief)).repeat_interleave(samples))
        drawn = draws.flatten(0, 1)[:, : problem.n_features]
        y = draws[..., -1].flatten()
        filled = before.values.where(before.known, drawn)
        if self.classifies:
            baseline = before.prediction.clamp_min(TINY).log()
        else:
            baseline = self.target_log_density(before, y)
        gains = []
        for group in problem.per_feature(torch.eye(problem.n_groups, dtype=torch.bool)):
            after = before.updated(filled, before.known | group)
            if self.classifies:
                log_ratio = after.prediction.clamp_min(TINY).log() - baseline
                gains.append((after.prediction * log_ratio).sum(1))
            else:
                gains.append(self.target_log_density(after, y) - baseline)
        return torch.stack(gains, dim=1).unflatten(0, (-1, samples)).mean(1)
