"""GENEX's generator: a beta-VAE that draws a whole row from any part of it."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._predictors.sampler import PartialRows
from afakit._training import randomness
from afakit._training.layers import mlp
from afakit._training.optimiser import minimise
from afakit.policies._papers.genex_classifier import Cases, Guesses, columns_of, starts_with_extras
from afakit.surrogates._continuous import normal_log_density
from afakit.surrogates._partial_vae import Gaussian

VALIDATION_COPIES = 1024  # partial copies of validation rows


class GeneratorSettings(Settings):
    # It reads the queried features as well as the start, as in the authors' code. In their summary
    # of the paper it reads only the start.
    generator_reads_queried: bool = True
    # Scale a generated value by the share of its variance that the generator gets right.
    shrink_generated: bool = False
    # Steps of gradient descent for the generator.
    generator_steps: PositiveInt = 1500
    # Its hidden width.
    generator_width: PositiveInt = 128
    # The least deviation of its decoder's likelihood.
    generator_noise: PositiveFloat = 0.2
    # The size of its latent variable.
    latent: PositiveInt = 16
    # The weight of the KL term in its loss.
    beta: NonNegativeFloat = 1.0


def _as_gaussian(encoding: Tensor) -> Gaussian:
    mean, log_scale = encoding.chunk(2, dim=1)
    return Gaussian(mean, log_scale.clamp(-6, 1))


class BetaVAE(nn.Module):
    def __init__(self, problem: Problem, settings: GeneratorSettings) -> None:
        super().__init__()
        self.problem = problem
        self.settings = settings
        width = settings.generator_width
        self.encoder = mlp([2 * problem.n_features, width, width, 2 * settings.latent], nn.SiLU)
        self.decoder = mlp([settings.latent, width, problem.n_features], nn.SiLU)
        # Learned per feature, so that one that cannot be guessed does not drown out one that can.
        self.spread = nn.Parameter(torch.zeros(problem.n_features))

    def posterior(self, values: Tensor, known: Tensor, features: Tensor | None = None) -> Gaussian:
        """Of rows that hold only the masked ``features``, or by default all."""
        first = self.encoder[0]
        assert isinstance(first, nn.Linear)
        weight = first.weight if features is None else columns_of(first.weight, features.repeat(2))
        mask = known.float()
        hidden = nn.functional.linear(torch.cat([values * mask, mask], dim=1), weight, first.bias)
        return _as_gaussian(self.encoder[1:](hidden))

    def forward(
        self, values: Tensor, known: Tensor, noise: Tensor, features: Tensor | None = None
    ) -> Tensor:
        """x' given x[known], at standard normal ``noise`` that broadcasts to (cases, latent)."""
        latent = self.posterior(values, known, features).at(noise)
        if features is None:
            return self.decoder(latent)
        last = self.decoder[-1]
        assert isinstance(last, nn.Linear)
        hidden = self.decoder[:-1](latent)
        return nn.functional.linear(hidden, last.weight[features], last.bias[features])

    def loss(self, batch: PartialRows) -> Tensor:
        """The error of the whole row's reconstruction from the shown groups, plus beta KL."""
        measured = ~batch.rows.x.isnan()
        x = batch.rows.x.nan_to_num()
        posterior = self.posterior(x, batch.known)
        drawn = self.decoder(posterior.at(randomness.randn_like(posterior.mean)))
        log_scale = (self.settings.generator_noise + (5 * self.spread - 1).exp()).log()
        divergence = posterior.divergence_from_prior()
        misfit = -(normal_log_density(x, drawn, log_scale) * measured).sum(1)
        return (misfit + self.settings.beta * divergence).mean()

    def fit(self, train: Rows, valid: Rows, budget: float) -> None:
        """On any conditional. If it is only ever given the start, half of its rows show that."""
        only_start = 0.05 if self.settings.generator_reads_queried else 0.5
        sampler, held_out = (
            starts_with_extras(self.problem, rows, budget, only_start) for rows in (train, valid)
        )
        checks = held_out.draw(VALIDATION_COPIES)
        minimise(
            self,
            lambda: self.loss(sampler.draw(128)),
            lambda: self.loss(checks),
            steps=self.settings.generator_steps,
            learning_rate=4e-3,
        )

    # Training and use both go through the methods below, so they give the generator the same.

    def given(self, start: Tensor, queried: Tensor) -> Tensor:
        """The mask of what it reads, once these features have been queried."""
        return start | queried if self.settings.generator_reads_queried else start

    def noise_for(self, cases: Cases) -> Tensor:
        return randomness.randn(len(cases), self.settings.latent)

    @torch.no_grad()
    def draw(self, cases: Cases, queried: Tensor, noise: Tensor | None = None) -> Tensor:
        """One x' for each case that has queried the masked features."""
        known = cases.measured & self.given(cases.start, queried)
        noise = self.noise_for(cases) if noise is None else noise
        return self(cases.x, known, noise, cases.features)

    def as_guesses(self, drawn: Tensor, mask: Tensor, trust: Tensor) -> Guesses:
        values = self.problem.spread(drawn)
        return Guesses(values * trust if self.settings.shrink_generated else values, mask, trust)


def explained_variance(drawn: Tensor, cases: Cases) -> Tensor:
    """(features,) the share of each feature's variance that the ``drawn`` rows get right."""
    measured = cases.measured.float()
    mean = (cases.x * measured).sum(0) / measured.sum(0)
    error, variation = (((guess - cases.x) * measured).square().sum(0) for guess in (drawn, mean))
    return (1 - error / variation).nan_to_num().clamp(0, 1)
