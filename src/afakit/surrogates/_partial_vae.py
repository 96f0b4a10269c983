"""EDDI's partial VAE (Ma et al. 2019). The target is one more variable that may be unobserved."""

import math
from typing import Any, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, Surrogate, register_surrogate
from afakit._core.tasks import Classification, check_one_target
from afakit._training import layers, randomness
from afakit._training.layers import mlp
from afakit._training.optimiser import minimise
from afakit._training.subsets import mostly_small_subsets
from afakit.surrogates._continuous import balanced_noise, normal_log_density

CANDIDATE_ROWS = 8192  # encoder rows per chunk, so that a chunk stays in the cache


class PartialVAESettings(Settings):
    # The size of each feature's learned vectors e_i and b_i.
    identity: PositiveInt = 32
    # The size of the embedding of the observed set.
    embedding: PositiveInt = 50
    # The encoder's hidden widths.
    encoder: tuple[PositiveInt, ...] = (64, 64)
    # The size of z.
    latent: PositiveInt = 10
    # The decoder's hidden widths.
    decoder: tuple[PositiveInt, ...] = (64, 128)
    # The decoder's noise, in standard deviations of a column.
    noise: PositiveFloat = 1.0
    # Draws of z behind a prediction.
    samples: int = Field(16, ge=2)
    # Draws of (x_i, y) behind a utility.
    utility_samples: int = Field(8, ge=2)
    # Steps of gradient descent.
    steps: PositiveInt = 3000
    # Rows per step.
    batch: PositiveInt = 128
    # At the first step. It then falls along a cosine.
    learning_rate: PositiveFloat = 3e-3
    # The weight of the target's likelihood, which is scored even if the target is hidden.
    target_weight: PositiveFloat = 20.0
    # The weight of the likelihood of the features that the encoder was not shown.
    hidden_weight: NonNegativeFloat = 0.0


class Gaussian(NamedTuple):
    """With a diagonal covariance, along the last axis."""

    mean: Tensor
    log_scale: Tensor

    def divergence_from(self, other: "Gaussian") -> Tensor:
        """KL(self || other), summed over the last axis."""
        log_ratio = self.log_scale - other.log_scale
        distance = (self.mean - other.mean) * (-other.log_scale).exp()
        return (0.5 * ((2 * log_ratio).exp() + distance.square() - 1) - log_ratio).sum(-1)

    def divergence_from_prior(self) -> Tensor:
        """KL(self || N(0, I))."""
        return self.divergence_from(Gaussian(torch.zeros(()), torch.zeros(())))

    def at(self, noise: Tensor) -> Tensor:
        """The sample that standard normal ``noise`` stands for."""
        return self.mean + self.log_scale.exp() * noise


@register_surrogate
class PartialVAE(Surrogate):
    name = "partial_vae"
    label = "partial VAE"
    settings_type = PartialVAESettings
    settings: PartialVAESettings
    cases_per_batch = 256

    centre: Tensor  # (features,) the networks see (x - centre) / scale
    scale: Tensor
    prediction_noise: Tensor  # (samples, latent), shared by all cases
    utility_noise: Tensor  # (utility samples, latent + 1)

    @classmethod
    def check_can_handle(cls, problem: Problem) -> None:
        super().check_can_handle(problem)
        check_one_target(problem.task, "The partial VAE of eddi")

    def __init__(self, problem: Problem, settings: PartialVAESettings | None = None) -> None:
        super().__init__(problem, settings)
        settings = self.settings
        features = problem.n_features
        self.classifies = isinstance(problem.task, Classification)
        self.target_size = problem.task.n_outputs if problem.task.supervised else 0
        # A weighted squared error is the log-likelihood of a Gaussian with this deviation.
        self.target_noise = (2 * settings.target_weight) ** -0.5
        self.identity = nn.Parameter(randomness.randn(features, settings.identity))
        self.presence = nn.Parameter(randomness.randn(features, settings.identity))
        self.slope = layers.Linear(settings.identity, settings.embedding)
        self.offset = layers.Linear(settings.identity, settings.embedding)
        self.target = layers.Linear(max(self.target_size, 1), settings.embedding)
        self.encoder = mlp([settings.embedding, *settings.encoder, 2 * settings.latent])
        self.decoder = mlp([settings.latent, *settings.decoder, features + self.target_size])
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("prediction_noise", balanced_noise(settings.samples, settings.latent))
        utility_noise = balanced_noise(settings.utility_samples, settings.latent + 1)
        self.register_buffer("utility_noise", utility_noise)

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        return [{"steps": min(5 * rows, 2000)}]

    # The networks

    def _tokens(self, standardised: Tensor) -> Tensor:
        """(..., features, embedding): one shared ReLU layer on (x_i, x_i e_i, b_i)."""
        offset = self.offset(self.presence)
        slope = self.slope(self.identity)
        return torch.addcmul(offset, standardised[..., None], slope).relu_()

    def _embedding(self, values: Tensor, known: Tensor) -> Tensor:
        """The sum of the known features' tokens."""
        tokens = self._tokens((values - self.centre) / self.scale)
        return (known.float()[:, None] @ tokens)[:, 0]

    def _target_token(self, y: Tensor) -> Tensor:
        if self.classifies:
            code = nn.functional.one_hot(y, self.target_size).float()
        else:
            code = y[..., None]
        return 4 * self.target(code).relu()

    def _balanced(self, embedding: Tensor) -> Tensor:
        """A sum of tokens grows with the set. This keeps its pattern, and damps its size."""
        size = embedding.mean(-1, keepdim=True)
        return (embedding - size) * (1 + size).rsqrt() + 0.1 * size.log1p()

    def _encode(self, embedding: Tensor) -> Gaussian:
        mean, log_scale = self.encoder(self._balanced(embedding)).chunk(2, dim=-1)
        return Gaussian(mean, log_scale.clamp(-5, 1))

    def _decode(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised features, and the target's outputs."""
        outputs = self.decoder(z)
        return outputs[..., : self.problem.n_features], outputs[..., self.problem.n_features :]

    # Reading a belief

    def _set_embedding(self, belief: Belief) -> Tensor:
        if "embedding" not in belief.scratch:
            belief.scratch["embedding"] = self._embedding(belief.values, belief.known)
        return belief.scratch["embedding"]

    def posterior(self, belief: Belief) -> Gaussian:
        """q(z | x_o)."""
        return self._encode(self._set_embedding(belief))

    def _decoded(self, belief: Belief) -> tuple[Tensor, Tensor]:
        """`_decode` of (samples, cases) draws from the posterior."""
        if "decoded" not in belief.scratch:
            z = self.posterior(belief).at(self.prediction_noise[:, None])
            belief.scratch["decoded"] = self._decode(z)
        return belief.scratch["decoded"]

    def predict(self, belief: Belief) -> Tensor:
        _, outputs = self._decoded(belief)
        return (outputs.softmax(2) if self.classifies else outputs).mean(0)

    def target_variance(self, belief: Belief) -> Tensor:
        _, outputs = self._decoded(belief)
        return outputs[..., 0].var(0, correction=0) + self.target_noise**2

    def _decoded_rows(self, belief: Belief) -> Tensor:
        """(samples, cases, features) the decoder's means, on the scale of the rows."""
        standardised, _ = self._decoded(belief)
        return standardised * self.scale + self.centre

    def impute(self, belief: Belief) -> tuple[Tensor, Tensor]:
        x = self._decoded_rows(belief)
        mean = x.mean(0)
        variance = (x - mean).square().mean(0) + (self.settings.noise * self.scale) ** 2
        return mean, variance

    def log_density(self, belief: Belief, x: Tensor) -> Tensor:
        log_scale = (self.settings.noise * self.scale).log()
        per_feature = normal_log_density(x, self._decoded_rows(belief), log_scale)
        per_sample = per_feature.where(~belief.known & ~x.isnan(), 0).sum(2)
        return per_sample.logsumexp(0) - math.log(len(per_sample))

    def utilities(self, belief: Belief) -> Tensor:
        rows_per_case = self.problem.n_features * self.settings.utility_samples
        size = max(CANDIDATE_ROWS // rows_per_case, 1)
        chunks = zip(self._set_embedding(belief).split(size), belief.known.split(size), strict=True)
        return torch.cat([self._information_reward(*chunk) for chunk in chunks])

    def _information_reward(self, embedding: Tensor, known: Tensor) -> Tensor:
        """Eq. B.3, which for reconstruction is eq. B.7."""
        problem = self.problem
        z = self._encode(embedding).at(self.utility_noise[:, None, :-1])
        x, outputs = self._decode(z)
        tokens = self._tokens(x).mul_(~known[..., None])  # (samples, cases, features, embedding)
        tokens = problem.group_sums(tokens, axis=2)

        def expected_shift(held: Tensor) -> Tensor:
            """How far each group is expected to move q(z), given the embedding of what is held."""
            held = held[..., None, :]
            return self._encode(held + tokens).divergence_from(self._encode(held)).mean(0)

        if not problem.task.supervised:
            return expected_shift(embedding)
        y = self._drawn_target(outputs, self.utility_noise[:, None, -1:])
        reward = expected_shift(embedding) - expected_shift(embedding + self._target_token(y))
        # The estimate can be negative. This keeps its order, and gives a positive gain.
        return nn.functional.softplus(reward, beta=50).clamp_min(1e-30)

    def _drawn_target(self, outputs: Tensor, noise: Tensor) -> Tensor:
        """(samples, cases) y from the decoder's ``outputs``, at standard normal ``noise``."""
        if not self.classifies:
            return (outputs + self.target_noise * noise)[..., 0]
        cumulative = outputs.softmax(2).cumsum(2)[..., :-1]
        return (cumulative < torch.special.ndtr(noise)).sum(2)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        self.centre = train.x.nanmean(0).nan_to_num()
        variance = (train.x - self.centre).square().nanmean(0).nan_to_num()
        if self.problem.image_shape:  # one scale, or the nearly blank border would be magnified
            variance = variance.mean().expand_as(variance)
        self.scale = variance.where(variance > 0, 1).sqrt()
        self.history = minimise(
            self,
            lambda: self._loss(train.draw(self.settings.batch)),
            lambda: self._loss(valid.draw(2048)),
            steps=self.settings.steps,
            learning_rate=self.settings.learning_rate,
        )

    def _loss(self, rows: Rows) -> Tensor:
        """Minus the evidence lower bound of the entries that a random mask keeps."""
        problem = self.problem
        settings = self.settings
        measured = ~rows.x.isnan()
        kept = problem.per_feature(mostly_small_subsets(len(rows), problem.n_groups)) & measured
        values = rows.x.nan_to_num()
        embedding = self._embedding(values, kept)
        if problem.task.supervised:
            target_shown = randomness.rand(len(rows)) < 0.5
            embedding = embedding + target_shown[:, None] * self._target_token(rows.y)
        posterior = self._encode(embedding)
        x, outputs = self._decode(posterior.at(randomness.randn_like(posterior.mean)))

        standardised = (values - self.centre) / self.scale
        misfit = 0.5 * ((standardised - x) / settings.noise).square()
        weight = kept + settings.hidden_weight * (measured & ~kept)
        loss = (misfit * weight).sum(1) + posterior.divergence_from_prior()
        if problem.task.supervised:
            target_loss = problem.task.output_loss(outputs, rows.y, values, kept)
            loss = loss + settings.target_weight * target_loss
        return loss.mean()
