"""A mixture of factor analysers: its posterior given any subset of a row, and EM.

Component k draws z ~ N(0, I), then x ~ N(centre_k + loadings_k z, diag(noise_k)).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core import randomness
from afakit._core.training import require_finite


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
        rank, precision = self.loadings.shape[2], 1 / self.noise
        complete = bool(known.all())
        mask = (known[:1] if complete else known).to(x.dtype)
        inner = (mask @ (self.outer_loadings() * precision[..., None])).unflatten(2, (rank, rank))
        factor = torch.linalg.cholesky(inner + torch.eye(rank))
        covariance = torch.cholesky_inverse(factor)
        scaled = self.loadings * precision[..., None]
        pull = torch.einsum("nd,kdr->knr", x, scaled) - mask @ (scaled * self.centre[..., None])
        latent = pull @ covariance[:, 0] if complete else (covariance @ pull[..., None])[..., 0]
        constants = self.centre.square() * precision + (2 * math.pi * self.noise).log()
        distance = precision @ x.square().T - 2 * (self.centre * precision) @ x.T
        distance = distance + constants @ mask.T - (pull * latent).sum(2)
        half_log_det = factor.diagonal(dim1=2, dim2=3).log().sum(2)
        return Posterior(
            self.log_share[:, None] - 0.5 * distance - half_log_det, latent, covariance
        )


def _initial(x: Tensor, components: int, rank: int, floor: float) -> FactorAnalysers:
    """Centres from a few rounds of k-means, with small random loadings."""
    filled = x.where(~x.isnan(), x.nanmean(0).nan_to_num())
    if not len(filled):
        filled = torch.zeros(1, x.shape[1])
    centre = filled[randomness.randperm(len(filled)).repeat(components)[:components]]
    for _ in range(5):
        nearest = torch.cdist(filled, centre).argmin(1)
        sizes = torch.bincount(nearest, minlength=components)[:, None] + 1
        centre = centre.index_add(0, nearest, filled) / sizes
    noise = ((filled - centre[nearest]).square().mean(0) + floor).expand(components, -1)
    loadings = 0.3 * noise.sqrt()[..., None] * randomness.randn(components, x.shape[1], rank)
    return FactorAnalysers(
        torch.full((components,), -math.log(components)), centre, loadings, noise
    )


def fit_factor_analysers(
    x: Tensor, components: int, rank: int, *, rounds: int, floor: float, smoothing: float
) -> FactorAnalysers:
    """EM on rows in which NaN is missing. Each component is drawn to its start by a few rows."""
    start = model = _initial(x, components, rank, floor)
    complete = not x.isnan().any()
    for _ in range(rounds if len(x) else 0):
        # Sufficient statistics for regressing each column on (z, 1).
        gram = torch.zeros(components, 1 if complete else x.shape[1], rank + 1, rank + 1)
        cross = torch.zeros(components, x.shape[1], rank + 1)
        squares, sizes = torch.zeros(components, x.shape[1]), torch.zeros(components)
        for chunk in x.split(1024):
            known, values = ~chunk.isnan(), chunk.nan_to_num()
            log_joint, latent, covariance = model.posterior(values, known)
            weight = log_joint.log_softmax(0).clamp_min(-30).exp()
            design = torch.nn.functional.pad(latent, (0, 1), value=1.0)
            spread = torch.nn.functional.pad(covariance, (0, 1, 0, 1))
            weighted = design * weight[..., None]
            if complete:
                gram += (weighted.mT @ design)[:, None] + spread * weight.sum(1)[
                    :, None, None, None
                ]
            else:
                second = (design[..., :, None] * design[..., None, :] + spread) * weight[
                    ..., None, None
                ]
                gram += torch.einsum("nd,knrs->kdrs", known.float(), second)
            cross += torch.einsum("nd,knr->kdr", values, weighted)
            squares += weight @ values.square()
            sizes += weight.sum(1)
        gram += smoothing * torch.eye(rank + 1)
        cross[..., -1] += smoothing * start.centre
        squares += smoothing * (start.centre.square() + start.noise)
        solution = (torch.linalg.inv(gram) @ cross[..., None])[..., 0]
        noise = ((squares - (solution * cross).sum(2)) / gram[..., -1, -1]).clamp_min(floor)
        share = (sizes + 1 / components) / (len(x) + 1)
        require_finite(solution, "A parameter of the Gaussian mixture")
        model = FactorAnalysers(share.log(), solution[..., -1], solution[..., :-1], noise)
    return model
