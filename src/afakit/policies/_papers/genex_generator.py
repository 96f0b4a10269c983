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
from afakit.policies._papers.genex_classifier import starts_with_extras
from afakit.surrogates._continuous import normal_log_density
from afakit.surrogates._partial_vae import Gaussian

VALIDATION_COPIES = 1024  # partial copies of validation rows


class GeneratorSettings(Settings):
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

    def posterior(self, values: Tensor, known: Tensor) -> Gaussian:
        return _as_gaussian(self.encoder(torch.cat([values * known, known], dim=1)))

    def forward(self, values: Tensor, known: Tensor, noise: Tensor) -> Tensor:
        """x' given x[O], at standard normal ``noise`` that broadcasts to (cases, latent)."""
        return self.decoder(self.posterior(values, known).at(noise))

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
        """On any conditional, but half of the time on the one that is used: the row given x[O]."""
        sampler, held_out = (
            starts_with_extras(self.problem, rows, budget, only_start=0.5)
            for rows in (train, valid)
        )
        checks = held_out.draw(VALIDATION_COPIES)
        minimise(
            self,
            lambda: self.loss(sampler.draw(128)),
            lambda: self.loss(checks),
            steps=self.settings.generator_steps,
            learning_rate=4e-3,
        )

    @torch.no_grad()
    def draw(self, x: Tensor, start: Tensor) -> Tensor:
        """One x' for each whole row of ``x``, from the masked (features,) ``start`` alone."""
        # All other inputs are zero, so the first layer needs only the start's few columns.
        first = self.encoder[0]
        assert isinstance(first, nn.Linear)
        shown = x[:, start]
        inputs = torch.cat([shown.nan_to_num(), ~shown.isnan()], dim=1)
        hidden = nn.functional.linear(inputs, first.weight[:, start.repeat(2)], first.bias)
        posterior = _as_gaussian(self.encoder[1:](hidden))
        return self.decoder(posterior.at(randomness.randn_like(posterior.mean)))


def explained_variance(generated: Tensor, x: Tensor) -> Tensor:
    """(features,) the share of each feature's variance that the generated rows get right."""
    error = (generated - x).square().nansum(0)
    variation = (x - x.nanmean(0)).square().nansum(0)
    return (1 - error / variation).nan_to_num().clamp(0, 1)
