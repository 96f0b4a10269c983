"""GENEX's generator: a beta-VAE that draws a whole row from any part of it."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core import randomness
from afakit._core.networks import mlp
from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.training import minimise
from afakit._predictors.masked_network import MaskedBatches
from afakit.surrogates._continuous import normal_log_density
from afakit.surrogates._partial_vae import Gaussian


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
        mean, log_scale = self.encoder(torch.cat([values * known, known], dim=1)).chunk(2, dim=1)
        return Gaussian(mean, log_scale.clamp(-6, 1))

    def forward(self, values: Tensor, known: Tensor, noise: Tensor) -> Tensor:
        """x' given x[O], at standard normal ``noise`` that broadcasts to (cases, latent)."""
        return self.decoder(self.posterior(values, known).at(noise))

    def loss(self, rows: Rows, groups: Tensor) -> Tensor:
        """The error of the whole row's reconstruction from the shown groups, plus beta KL."""
        measured = ~rows.x.isnan()
        x = rows.x.nan_to_num()
        posterior = self.posterior(x, self.problem.per_feature(groups) & measured)
        drawn = self.decoder(posterior.at(randomness.randn_like(posterior.mean)))
        log_scale = (self.settings.generator_noise + (5 * self.spread - 1).exp()).log()
        divergence = posterior.divergence_from_prior()
        misfit = -(normal_log_density(x, drawn, log_scale) * measured).sum(1)
        return (misfit + self.settings.beta * divergence).mean()

    def fit(self, train: MaskedBatches, valid: tuple[Rows, Tensor]) -> None:
        minimise(
            self,
            lambda: self.loss(*train(128)),
            lambda: self.loss(*valid),
            steps=self.settings.generator_steps,
            learning_rate=4e-3,
        )
