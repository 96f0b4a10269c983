"""A mixture of low-rank Gaussians, conditioned exactly, one rank-one update per feature."""

import itertools
from functools import partial
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import Belief, State, register_surrogate
from afakit._core.tasks import Classification, has_several_targets, n_classes
from afakit._sizes import MIN_ROWS_TO_STACK, SMALL_TABLE, is_tabular, is_wide, too_small_to_tune
from afakit._training import randomness
from afakit._training.optimiser import BestCheckpoint
from afakit.surrogates._continuous import (
    ContinuousSettings,
    ContinuousSurrogate,
    Moments,
    balanced_noise,
    normal_log_density,
    stratified_choice,
)
from afakit.surrogates._factor_analysers import FactorAnalysers, fit_factor_analysers

MAX_CELLS = 200_000  # rows times features times restarts
ROWS_PER_WIDE_COMPONENT = 300
MAX_WIDE_PARAMETERS = 28_000  # components times features
MAX_RANK = 30  # for several targets
MAX_RANK_ONE_UPDATES = 4  # beyond this many new features, conditioning afresh is quicker


class GaussianMixtureSettings(ContinuousSettings):
    """A tuple lists candidates. Validation rows choose among all their combinations."""

    # Components per class.
    components: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1, 3, 8, 16)
    # The least variance of a feature within a component.
    noise_floor: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.02, 0.1)
    # Latent factors per component.
    rank: PositiveInt = 5
    # Rounds of EM.
    rounds: PositiveInt = 25
    # Independent fits, averaged into one mixture.
    restarts: PositiveInt = 3
    # Rows' worth of pull towards each component's start.
    smoothing: PositiveFloat = 2.0
    # Rounds of EM for one component of all rows, whose loadings every component then starts from.
    pooled_rounds: NonNegativeInt = 0
    # For numeric targets: utilities fit a parabola in each feature, so they see a U-shape.
    curved: bool = False


@register_surrogate
class GaussianMixture(ContinuousSurrogate):
    """A belief holds, per component: its log-weight, the columns' means and variances, Cov(z)."""

    name = "gaussian_mixture"
    label = "Gaussian mixture"
    most_training_rows = 40_000
    is_quick_to_fit = True
    settings_type = GaussianMixtureSettings
    settings: GaussianMixtureSettings
    cases_per_batch = 128
    handles_several_targets = True

    # The fields of `FactorAnalysers`, with the components of each class side by side.
    log_share: Tensor
    centre: Tensor
    loadings: Tensor
    noise: Tensor
    shared_noise: Tensor  # (samples, rank + columns)

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__(problem, settings)
        for name in FactorAnalysers._fields:
            self.register_buffer(name, torch.empty(0))
        size = self.settings.rank + self.n_columns
        self.register_buffer("shared_noise", balanced_noise(self.settings.samples, size))

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        values = cls._settings_for_table(problem, rows)
        if problem.task.name == "regression":
            values["curved"] = True
        if has_several_targets(problem.task):
            # A score is often a sum of features, so each one's own noise needs a factor.
            values["rank"] = min(problem.n_features + 1, MAX_RANK)
            if rows >= MIN_ROWS_TO_STACK:
                # So many loadings can only be learned from all rows together.
                values |= {"pooled_rounds": 40, "smoothing": 30, "rounds": 8}
                values |= {"components": [6], "noise_floor": [0.005]}
        return [values]

    @staticmethod
    def _settings_for_table(problem: Problem, rows: int) -> dict[str, Any]:
        classifies = isinstance(problem.task, Classification)
        if is_tabular(problem) and not classifies and rows >= MIN_ROWS_TO_STACK:
            restarts = max(min(MAX_CELLS // (rows * problem.n_features), 8), 1)
            return {"components": [8], "noise_floor": [0.1], "restarts": restarts, "rounds": 15}
        if is_wide(problem) and not problem.task.supervised and rows >= SMALL_TABLE:
            # Every feature is a target here, so detail pays for as long as the rows support it.
            count = min(rows // ROWS_PER_WIDE_COMPONENT, MAX_WIDE_PARAMETERS // problem.n_features)
            sizes = {"components": [max(count, 8)], "rank": 16, "restarts": 1, "rounds": 10}
            return sizes | {"noise_floor": [0.001]}
        if classifies and not too_small_to_tune(rows):
            # Here it is only the rival of the categorical mixture, and is kept cheap.
            counts = [4]
            noise_floor = [0.05]
            restarts = 1
        else:
            counts = [1, 3, 8]
            noise_floor = [0.02, 0.1]
            restarts = 2 if 150 <= rows <= 5000 else 1
        supported = [count for count in counts if 30 * count * n_classes(problem.task) <= rows]
        return {
            "components": supported or [1],
            "noise_floor": noise_floor if is_tabular(problem) else [0.001],
            "restarts": restarts,
            "rounds": 15,
        }

    @property
    def analysers(self) -> FactorAnalysers:
        return FactorAnalysers(self.log_share, self.centre, self.loadings, self.noise)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        settings = self.settings
        task = self.problem.task
        columns = self.columns(train)
        if isinstance(task, Classification):
            by_class = [columns[train.y == label] for label in range(self.n_classes)]
            prior = task.prior(train.y)
        else:
            by_class = [columns]
            prior = torch.ones(1)
        best = BestCheckpoint(self)
        for components, floor in itertools.product(settings.components, settings.noise_floor):
            self._fit_classes(by_class, prior, components, floor)
            best.offer(self.masked_loss(valid))
        best.restore()

    def _fit_classes(
        self, by_class: list[Tensor], prior: Tensor, components: int, floor: float
    ) -> None:
        settings = self.settings
        fits = [fit for rows in by_class for fit in self._fits_of_class(rows, components, floor)]
        self.centre = torch.cat([fit.centre for fit in fits])
        self.loadings = torch.cat([fit.loadings for fit in fits])
        self.noise = torch.cat([fit.noise for fit in fits])
        # A class's prior is split evenly among its restarts.
        log_prior = (prior / settings.restarts).log()
        log_prior = log_prior.repeat_interleave(settings.restarts * components)
        self.log_share = torch.cat([fit.log_share for fit in fits]) + log_prior

    def _fits_of_class(self, rows: Tensor, components: int, floor: float) -> list[FactorAnalysers]:
        """One for each restart."""
        settings = self.settings
        fit = partial(fit_factor_analysers, rows, rank=settings.rank, floor=floor)
        pooled = None
        if settings.pooled_rounds:
            pooled = fit(1, rounds=settings.pooled_rounds, smoothing=1)
        return [
            fit(components, rounds=settings.rounds, smoothing=settings.smoothing, pooled=pooled)
            for _ in range(settings.restarts)
        ]

    # Updating a belief

    def prior_state(self) -> State:
        variance = self.loadings.square().sum(2) + self.noise
        identity = torch.eye(self.settings.rank).expand(len(self.centre), -1, -1)
        return self.log_share[None], self.centre[None], variance[None], identity[None]

    def absorb(self, belief: Belief, values: Tensor, known: Tensor) -> State:
        new = known & ~belief.known
        most = int(new.sum(1).max())
        if most > MAX_RANK_ONE_UPDATES:
            return self._conditioned(self.padded(values), self.padded(known))
        state = belief.state
        is_new, features = new.float().topk(most, dim=1)
        for feature, active in zip(features.T, is_new.T, strict=True):
            value = values.gather(1, feature[:, None])
            state = self._rank_one(state, feature, value, active)
        return state

    def _rank_one(self, state: State, feature: Tensor, value: Tensor, active: Tensor) -> State:
        """Condition each case on one feature. Cases whose ``active`` is 0 stay as they are."""
        log_weight, mean, variance, covariance = state
        cases = torch.arange(len(feature))
        active = active[:, None]
        feature_mean = mean[cases, :, feature]
        feature_variance = torch.maximum(variance[cases, :, feature], self.noise.T[feature])
        likelihood = normal_log_density(value, feature_mean, 0.5 * feature_variance.log())

        # As in a Kalman filter, z and the columns move in proportion to the innovation.
        scale = active * feature_variance.rsqrt()
        innovation = (value - feature_mean) * scale
        loading = self.loadings.transpose(0, 1)[feature]
        z_gain = (covariance * loading[:, :, None, :]).sum(3) * scale[..., None]
        x_gain = torch.einsum("nkr,kdr->nkd", z_gain, self.loadings).contiguous()
        return (
            (log_weight + active * likelihood).log_softmax(1),
            torch.addcmul(mean, x_gain, innovation[..., None]),
            torch.addcmul(variance, x_gain, x_gain, value=-1),
            torch.addcmul(covariance, z_gain[..., :, None], z_gain[..., None, :], value=-1),
        )

    def _conditioned(self, values: Tensor, known: Tensor) -> State:
        """Condition on all that is known, from the prior."""
        log_joint, latent, covariance = self.analysers.posterior(values, known)
        mean = self.centre[:, None] + latent @ self.loadings.mT
        variance = self.noise[:, None] + covariance.flatten(2) @ self.analysers.outer_loadings().mT
        by_component = (log_joint.log_softmax(0), mean, variance, covariance)
        by_case = (part.transpose(0, 1) for part in by_component)
        # Rows without gaps share one variance and one covariance.
        return tuple(part.expand(len(values), *part.shape[1:]) for part in by_case)

    # Reading a belief

    def _by_class(self, per_component: Tensor) -> Tensor:
        return per_component.unflatten(1, (self.n_classes, -1))

    def predict(self, belief: Belief) -> Tensor:
        if self.classifies:
            log_weight = belief.state[0]
            return self._by_class(log_weight).logsumexp(2).softmax(1)
        return super().predict(belief)

    def compute_moments(self, belief: Belief) -> Moments:
        log_weight, mean, variance = map(self._by_class, belief.state[:3])
        class_share = log_weight.logsumexp(2).softmax(1)
        share_in_class = log_weight.log_softmax(2).clamp_min(-40).exp()[:, :, None, :]
        class_mean = (share_in_class @ mean)[:, :, 0]
        mean_square = (share_in_class @ torch.addcmul(variance, mean, mean))[:, :, 0]
        return Moments(class_share, class_mean, mean_square - class_mean.square())

    def squared_target_covariance(self, belief: Belief) -> Tensor:
        targets = range(self.problem.n_features, self.n_columns)
        return torch.stack([self.target_covariance(belief, t) for t in targets]).square().sum(0)

    def target_covariance(self, belief: Belief, column: int = -1) -> Tensor:
        offset = belief.state[1] - self.moments(belief).mean
        between_components = offset * offset[..., column, None]
        return _mixed(belief, self._within_components(belief, column) + between_components)

    def _within_components(self, belief: Belief, column: int) -> Tensor:
        """(cases, components, columns) each column's covariance with this one."""
        covariance = belief.state[3]
        z_with_target = (covariance * self.loadings[:, None, column]).sum(3)
        return torch.einsum("nkr,kdr->nkd", z_with_target, self.loadings)

    def explained_variance(self, belief: Belief, variance: Tensor) -> Tensor:
        if not self.settings.curved or not self.n_targets:
            return super().explained_variance(belief, variance)
        # With u a column less its mean, these are the mixture's moments of u and the targets.
        offset = belief.state[1] - self.moments(belief).mean
        spread = belief.state[2].clamp_min(0) + self.settings.resolution
        square = offset.square() + spread
        third = _mixed(belief, offset * (square + 2 * spread))
        fourth = _mixed(belief, square.square() + 2 * spread * (2 * square - spread))

        # The bend is the part of u² that no line in u accounts for.
        slope = third / variance
        bend_variance = fourth - slope * third - variance.square()
        bend_variance = bend_variance.clamp_min(self.settings.resolution**2)

        explained = torch.zeros_like(variance)
        for column in range(self.problem.n_features, self.n_columns):
            within = self._within_components(belief, column)
            target = offset[..., column, None]
            with_line = _mixed(belief, within + offset * target)
            with_square = _mixed(belief, target * square + 2 * offset * within)
            with_bend = with_square - slope * with_line
            explained += with_line.square() / variance + with_bend.square() / bend_variance
        return explained

    def draws(self, belief: Belief) -> Tensor:
        log_weight, mean, _, covariance = belief.state
        rank = self.settings.rank
        cases = torch.arange(len(belief))[:, None]
        chosen = stratified_choice(log_weight.exp(), self.settings.samples)
        root = torch.linalg.cholesky(covariance[cases, chosen] + 1e-5 * torch.eye(rank))
        from_factors = self.loadings[chosen] @ (root @ self.shared_noise[:, :rank, None])
        from_noise = self.noise[chosen].sqrt() * self.shared_noise[:, rank:]
        return mean[cases, chosen] + from_factors[..., 0] + from_noise

    def target_log_density(self, belief: Belief, y: Tensor) -> Tensor:
        log_weight, mean, variance, _ = belief.state
        log_scale = 0.5 * variance[..., -1].log()
        per_component = normal_log_density(y[:, None], mean[..., -1], log_scale)
        return (log_weight + per_component).logsumexp(1)

    def log_density(self, belief: Belief, x: Tensor) -> Tensor:
        def log_marginal(values: Tensor, known: Tensor) -> Tensor:
            posterior = self.analysers.posterior(self.padded(values), self.padded(known))
            return posterior.log_joint.logsumexp(0)

        filled = belief.values.where(belief.known, x)
        whole = log_marginal(filled.nan_to_num(), ~filled.isnan())
        return whole - log_marginal(belief.values, belief.known)

    def synthesise(self, count: int) -> Rows:
        chosen = randomness.multinomial(self.log_share.exp(), count, replacement=True)
        z = randomness.randn(count, self.settings.rank, 1)
        from_factors = (self.loadings[chosen] @ z)[..., 0]
        from_noise = self.noise[chosen].sqrt() * randomness.randn(count, self.n_columns)
        components_per_class = len(self.centre) // self.n_classes
        labels = chosen // components_per_class
        return self.as_rows(self.centre[chosen] + from_factors + from_noise, labels)


def _mixed(belief: Belief, per_component: Tensor) -> Tensor:
    """(cases, columns) the mean of (cases, components, columns), by the components' weights."""
    return (belief.state[0].exp()[:, None] @ per_component)[:, 0]
