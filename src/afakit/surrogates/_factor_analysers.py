"""A mixture of factor analysers: its posterior given any subset of a row, and EM.

Component k draws z ~ N(0, I), then x ~ N(centre_k + loadings_k z, diag(noise_k)).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._training import randomness
from afakit._training.optimiser import require_finite
from afakit._training.sums import add_at

KMEANS_ROUNDS = 5
CHUNK = 1024  # rows in one pass of the E step


class Posterior(NamedTuple):
    log_joint: Tensor  # (components, cases) log p(component, x_o)
    latent: Tensor  # (components, cases, rank) E[z | x_o]
    covariance: Tensor  # (components, cases, rank, rank); one case stands for all if none has gaps


class FactorAnalysers(NamedTuple):
    log_share: Tensor  # (components,)
    centre: Tensor  # (components, columns)
    loadings: Tensor  # (components, columns, rank)
    noise: Tensor  # (components, columns) variances

    def outer_loadings(self) -> Tensor:
        """(components, columns, rank * rank)."""
        return (self.loadings[..., :, None] * self.loadings[..., None, :]).flatten(2)

    def posterior(self, x: Tensor, known: Tensor) -> Posterior:
        """Condition (cases, columns) rows, zero where unknown, by Woodbury's identity."""
        rank = self.loadings.shape[2]
        precision = 1 / self.noise
        # The covariance depends on the mask alone, so rows without gaps share one.
        complete = bool(known.all())
        mask = (known[:1] if complete else known).to(x.dtype)

        # With W the known columns' loadings and P their precisions, Cov(z) = (I + W' P W)^-1.
        information = mask @ (self.outer_loadings() * precision[..., None])
        factor = torch.linalg.cholesky(information.unflatten(2, (rank, rank)) + torch.eye(rank))
        covariance = torch.cholesky_inverse(factor)

        # E[z] = Cov(z) W' P (x - centre).
        scaled_loadings = self.loadings * precision[..., None]
        projected_x = torch.einsum("nd,kdr->knr", x, scaled_loadings)
        projected = projected_x - mask @ (scaled_loadings * self.centre[..., None])
        if complete:
            latent = projected @ covariance[:, 0]
        else:
            latent = (covariance @ projected[..., None])[..., 0]

        # The square (x - centre)' P (x - centre) is expanded, so that it takes matrix products.
        constants = self.centre.square() * precision + (2 * math.pi * self.noise).log()
        distance = precision @ x.square().T - 2 * (self.centre * precision) @ x.T
        distance = distance + constants @ mask.T - (projected * latent).sum(2)
        half_log_det = factor.diagonal(dim1=2, dim2=3).log().sum(2)
        log_joint = self.log_share[:, None] - 0.5 * distance - half_log_det
        return Posterior(log_joint, latent, covariance)


class _Statistics(NamedTuple):
    """Expected sufficient statistics for regressing each column on (z, 1), per component."""

    gram: Tensor  # (components, columns, rank + 1, rank + 1); one column stands for all if no gaps
    cross: Tensor  # (components, columns, rank + 1)
    squares: Tensor  # (components, columns)
    sizes: Tensor  # (components,) rows


def _initial(x: Tensor, components: int, rank: int, floor: float) -> FactorAnalysers:
    """Centres from a few rounds of k-means, with small random loadings."""
    filled = x.where(~x.isnan(), x.nanmean(0).nan_to_num())
    if not len(filled):
        filled = torch.zeros(1, x.shape[1])
    seeds = randomness.randperm(len(filled)).repeat(components)[:components]
    centre = filled[seeds]
    for _ in range(KMEANS_ROUNDS):
        nearest = torch.cdist(filled, centre).argmin(1)
        sizes = torch.bincount(nearest, minlength=components)[:, None] + 1
        centre = add_at(centre, 0, nearest, filled) / sizes
    residual_variance = (filled - centre[nearest]).square().mean(0)
    noise = (residual_variance + floor).expand(components, -1)
    loadings = 0.3 * noise.sqrt()[..., None] * randomness.randn(components, x.shape[1], rank)
    log_share = torch.full((components,), -math.log(components))
    return FactorAnalysers(log_share, centre, loadings, noise)


def _e_step(model: FactorAnalysers, x: Tensor, complete: bool) -> _Statistics:
    components, columns, rank = model.loadings.shape
    gram = torch.zeros(components, 1 if complete else columns, rank + 1, rank + 1)
    cross = torch.zeros(components, columns, rank + 1)
    squares = torch.zeros(components, columns)
    sizes = torch.zeros(components)
    for chunk in x.split(CHUNK):
        known = ~chunk.isnan()
        values = chunk.nan_to_num()
        log_joint, latent, covariance = model.posterior(values, known)
        # The floor keeps denormal numbers, which are slow, out of the matrix products.
        responsibility = log_joint.log_softmax(0).clamp_min(-30).exp()
        chunk_sizes = responsibility.sum(1)
        design = torch.nn.functional.pad(latent, (0, 1), value=1.0)
        design_covariance = torch.nn.functional.pad(covariance, (0, 1, 0, 1))
        weighted = design * responsibility[..., None]
        if complete:
            outer = (weighted.mT @ design)[:, None]
            gram += outer + design_covariance * chunk_sizes[:, None, None, None]
        else:
            outer = design[..., :, None] * design[..., None, :]
            second_moment = (outer + design_covariance) * responsibility[..., None, None]
            gram += torch.einsum("nd,knrs->kdrs", known.float(), second_moment)
        cross += torch.einsum("nd,knr->kdr", values, weighted)
        squares += responsibility @ values.square()
        sizes += chunk_sizes
    return _Statistics(gram, cross, squares, sizes)


def _around(pooled: FactorAnalysers, start: FactorAnalysers) -> FactorAnalysers:
    """Each component gets the spread of the one ``pooled`` component, and keeps its own centre."""
    loadings = pooled.loadings.expand_as(start.loadings)
    return start._replace(loadings=loadings, noise=pooled.noise.expand_as(start.noise))


def fit_factor_analysers(
    x: Tensor,
    components: int,
    rank: int,
    *,
    rounds: int,
    floor: float,
    smoothing: float,
    pooled: FactorAnalysers | None = None,
) -> FactorAnalysers:
    """EM on rows in which NaN is missing. No variance falls below ``floor``.

    Given a ``pooled`` fit of one component, each starts from its loadings and is pulled back there.
    """
    start = _initial(x, components, rank, floor)
    if not len(x):
        return start
    if pooled is None:
        prior = start._replace(loadings=torch.zeros_like(start.loadings))
    else:
        start = prior = _around(pooled, start)
    prior_solution = torch.cat([prior.loadings, prior.centre[..., None]], dim=2)
    complete = not x.isnan().any()
    model = start
    for _ in range(rounds):
        gram, cross, squares, sizes = _e_step(model, x, complete)

        # Each component also sees ``smoothing`` imaginary rows from the prior.
        gram += smoothing * torch.eye(rank + 1)
        cross += smoothing * prior_solution
        squares += smoothing * (prior_solution.square().sum(2) + prior.noise)

        # The M step is least squares: the slopes are the loadings, and the intercept the centre.
        solution = (torch.linalg.inv(gram) @ cross[..., None])[..., 0]
        require_finite(solution, "A parameter of the Gaussian mixture")
        residual = squares - (solution * cross).sum(2)
        share = (sizes + 1 / components) / (len(x) + 1)
        model = FactorAnalysers(
            log_share=share.log(),
            centre=solution[..., -1],
            loadings=solution[..., :-1],
            noise=(residual / gram[..., -1, -1]).clamp_min(floor),
        )
    return model
