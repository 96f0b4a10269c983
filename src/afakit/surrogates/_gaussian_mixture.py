"""A mixture of low-rank Gaussians, conditioned exactly, one rank-one update per feature."""

import itertools
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core import randomness
from afakit._core.problem import Problem, Rows
from afakit._core.sizes import FEWEST_ROWS_TO_STACK, is_tabular, n_classes, too_small_to_tune
from afakit._core.surrogate import Belief, State, register_surrogate
from afakit._core.tasks import Classification
from afakit._core.training import BestCheckpoint
from afakit.surrogates._continuous import (
    ContinuousSettings,
    ContinuousSurrogate,
    Moments,
    balanced_noise,
    normal_log_density,
    stratified_choice,
)
from afakit.surrogates._factor_analysers import FactorAnalysers, fit_factor_analysers

MOST_CELLS = 200_000  # rows times features times restarts
MOST_RANK_ONE_UPDATES = 4  # beyond this many new features, conditioning afresh is quicker


class GaussianMixtureSettings(ContinuousSettings):
    """A tuple lists candidates. Validation rows choose among all their combinations."""

    components: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1, 3, 8, 16)  # per class
    # The least variance of a feature within a component.
    noise_floor: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.02, 0.1)
    rank: PositiveInt = 5
    rounds: PositiveInt = 25  # of EM
    restarts: PositiveInt = 3  # independent fits, averaged into one mixture
    smoothing: PositiveFloat = 2.0  # rows' worth of pull towards each component's start


@register_surrogate
class GaussianMixture(ContinuousSurrogate):
    """A belief holds, per component: its log-weight, the columns' means and variances, Cov(z)."""

    name = "gaussian_mixture"
    label = "Gaussian mixture"
    most_training_rows = 20_000
    settings_type = GaussianMixtureSettings
    settings: GaussianMixtureSettings
    cases_per_batch = 128

    # The fields of `FactorAnalysers`, with the components of each class side by side.
    log_share: Tensor
    centre: Tensor
    loadings: Tensor
    noise: Tensor
    shared_noise: Tensor  # (samples, rank + columns)

    def __init__(self, problem: Problem, settings: GaussianMixtureSettings | None = None) -> None:
        super().__init__(problem, settings)
        for name in FactorAnalysers._fields:
            self.register_buffer(name, torch.empty(0))
        size = self.settings.rank + self.n_columns
        self.register_buffer("shared_noise", balanced_noise(self.settings.samples, size))

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        classifies = isinstance(problem.task, Classification)
        if is_tabular(problem) and not classifies and rows >= FEWEST_ROWS_TO_STACK:
            restarts = max(min(MOST_CELLS // (rows * problem.n_features), 8), 1)
            return [{"components": [8], "noise_floor": [0.1], "restarts": restarts, "rounds": 15}]
        # A classifier's is only the rival of the categorical mixture, and is kept cheap.
        is_rival = classifies and not too_small_to_tune(rows)
        counts = [4] if is_rival else [1, 3, 8]
        noise_floor = [0.05] if is_rival else [0.02, 0.1]
        values = {
            "components": [n for n in counts if 30 * n * n_classes(problem) <= rows] or [1],
            "noise_floor": noise_floor if is_tabular(problem) else [0.001],
            "restarts": 1 if is_rival or rows < 150 or rows > 5000 else 2,
            "rounds": 15,
        }
        return [values]

    @property
    def analysers(self) -> FactorAnalysers:
        return FactorAnalysers(self.log_share, self.centre, self.loadings, self.noise)

    def fit(self, train: Rows, valid: Rows) -> None:
        settings, task, best = self.settings, self.problem.task, BestCheckpoint(self)
        columns = self.columns(train)
        parts, prior = [columns], torch.ones(1)
        if isinstance(task, Classification):
            parts = [columns[train.y == label] for label in range(self.n_classes)]
            prior = task.prior(train.y)
        for components, floor in itertools.product(settings.components, settings.noise_floor):
            fits = [
                fit_factor_analysers(
                    part,
                    components,
                    settings.rank,
                    rounds=settings.rounds,
                    floor=floor,
                    smoothing=settings.smoothing,
                )
                for part in parts
                for _ in range(settings.restarts)
            ]
            log_share, self.centre, self.loadings, self.noise = map(
                torch.cat, zip(*fits, strict=True)
            )
            per_fit = (prior / settings.restarts).log()
            self.log_share = log_share + per_fit.repeat_interleave(settings.restarts * components)
            best.offer(self.masked_loss(valid))
        best.restore()

    def prior_state(self) -> State:
        variance = self.loadings.square().sum(2) + self.noise
        identity = torch.eye(self.settings.rank).expand(len(self.centre), -1, -1)
        return self.log_share[None], self.centre[None], variance[None], identity[None]

    def absorb(self, belief: Belief, values: Tensor, known: Tensor) -> State:
        new = known & ~belief.known
        most = int(new.sum(1).max())
        if most > MOST_RANK_ONE_UPDATES:
            return self._conditioned(self.padded(values), self.padded(known))
        state = belief.state
        is_new, features = new.float().topk(most, dim=1)
        for feature, active in zip(features.T, is_new.T, strict=True):
            state = self._rank_one(state, feature, values.gather(1, feature[:, None]), active)
        return state

    def _rank_one(self, state: State, feature: Tensor, value: Tensor, active: Tensor) -> State:
        """Condition each case on one feature. Cases whose ``active`` is 0 stay as they are."""
        log_weight, mean, variance, covariance = state
        cases, active = torch.arange(len(feature)), active[:, None]
        expected, spread = mean[cases, :, feature], variance[cases, :, feature]
        spread = torch.maximum(spread, self.noise.T[feature])
        scale = active * spread.rsqrt()
        loading = self.loadings.transpose(0, 1)[feature]
        direction = (covariance * loading[:, :, None, :]).sum(3) * scale[..., None]
        response = torch.einsum("nkr,kdr->nkd", direction, self.loadings).contiguous()
        likelihood = normal_log_density(value, expected, 0.5 * spread.log())
        return (
            (log_weight + active * likelihood).log_softmax(1),
            torch.addcmul(mean, response, ((value - expected) * scale)[..., None]),
            torch.addcmul(variance, response, response, value=-1),
            torch.addcmul(covariance, direction[..., :, None], direction[..., None, :], value=-1),
        )

    def _conditioned(self, values: Tensor, known: Tensor) -> State:
        log_joint, latent, covariance = self.analysers.posterior(values, known)
        mean = self.centre[:, None] + latent @ self.loadings.mT
        variance = self.noise[:, None] + covariance.flatten(2) @ self.analysers.outer_loadings().mT
        parts = (log_joint.log_softmax(0), mean, variance, covariance)
        return tuple(
            part.transpose(0, 1).expand(len(values), *(-1,) * (part.dim() - 1)) for part in parts
        )

    def _by_class(self, per_component: Tensor) -> Tensor:
        return per_component.unflatten(1, (self.n_classes, -1))

    def predict(self, belief: Belief) -> Tensor:
        if self.classifies:
            return self._by_class(belief.state[0]).logsumexp(2).softmax(1)
        return super().predict(belief)

    def compute_moments(self, belief: Belief) -> Moments:
        log_weight, mean, variance = map(self._by_class, belief.state[:3])
        within = log_weight.log_softmax(2).clamp_min(-40).exp()[:, :, None, :]
        first = (within @ mean)[:, :, 0]
        second = (within @ torch.addcmul(variance, mean, mean))[:, :, 0]
        return Moments(log_weight.logsumexp(2).softmax(1), first, second - first.square())

    def target_covariance(self, belief: Belief) -> Tensor:
        log_weight, mean, _, covariance = belief.state
        towards_y = (covariance * self.loadings[:, None, -1]).sum(3)
        within = torch.einsum("nkr,kdr->nkd", towards_y, self.loadings)
        offset = mean - self.moments(belief).mean
        return (log_weight.exp()[:, None] @ (within + offset * offset[..., -1:]))[:, 0]

    def draws(self, belief: Belief) -> Tensor:
        log_weight, mean, _, covariance = belief.state
        rank, cases = self.settings.rank, torch.arange(len(belief))[:, None]
        chosen = stratified_choice(log_weight.exp(), self.settings.samples)
        root = torch.linalg.cholesky(covariance[cases, chosen] + 1e-5 * torch.eye(rank))
        shared = self.loadings[chosen] @ (root @ self.shared_noise[:, :rank, None])
        own = self.noise[chosen].sqrt() * self.shared_noise[:, rank:]
        return mean[cases, chosen] + shared[..., 0] + own

    def target_log_density(self, belief: Belief, y: Tensor) -> Tensor:
        log_weight, mean, variance, _ = belief.state
        each = normal_log_density(y[:, None], mean[..., -1], 0.5 * variance[..., -1].log())
        return (log_weight + each).logsumexp(1)

    def log_density(self, belief: Belief, x: Tensor) -> Tensor:
        def log_marginal(values: Tensor, known: Tensor) -> Tensor:
            posterior = self.analysers.posterior(self.padded(values), self.padded(known))
            return posterior.log_joint.logsumexp(0)

        filled = belief.values.where(belief.known, x)
        whole = log_marginal(filled.nan_to_num(), ~filled.isnan())
        return whole - log_marginal(belief.values, belief.known)

    def synthesise(self, count: int) -> Rows:
        chosen = randomness.multinomial(self.log_share.exp(), count, replacement=True)
        shared = (self.loadings[chosen] @ randomness.randn(count, self.settings.rank, 1))[..., 0]
        own = self.noise[chosen].sqrt() * randomness.randn(count, self.n_columns)
        labels = chosen // (len(self.centre) // self.n_classes)
        return self.as_rows(self.centre[chosen] + shared + own, labels)
