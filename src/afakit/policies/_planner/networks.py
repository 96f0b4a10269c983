"""The planner's networks, which read each known value piecewise-linearly."""

import torch
from torch import Tensor, nn

from afakit._core.environment import View
from afakit._core.networks import mlp
from afakit._core.problem import Problem
from afakit.surrogates._binning import quantile_edges

MONEY_LEVELS = 16


class PiecewiseCode(nn.Module):
    """For each feature, whether it is known, and how far its value fills each of its bins.

    A linear layer on this code sums one learned piecewise-linear map per known feature.
    """

    knots: (
        Tensor  # (features, bins + 1) in rising order; a feature with few values repeats its last
    )

    def __init__(self, features: int, bins: int) -> None:
        super().__init__()
        self.size = features * (bins + 1)
        self.register_buffer("knots", torch.linspace(-1, 1, bins + 1).repeat(features, 1))

    def fit(self, x: Tensor) -> None:
        bins = self.knots.shape[1] - 1
        lowest = x.nan_to_num(torch.inf).amin(0).nan_to_num(posinf=0)[:, None]
        highest = x.nan_to_num(-torch.inf).amax(0).nan_to_num(neginf=0)[:, None]
        edges = quantile_edges(x, bins)
        edges = nn.functional.pad(edges, (0, bins - edges.shape[1]), value=torch.inf)
        self.knots = torch.cat([lowest, edges.minimum(highest)], dim=1)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        widths = self.knots.diff(dim=1)
        filled = ((values[..., None] - self.knots[:, :-1]) / widths.clamp_min(1e-6)).clamp_(0, 1)
        centred = (filled - 0.5) * (widths > 0)
        mask = known[..., None].float()
        return torch.cat([mask, centred * mask], dim=2).flatten(1)


class ValueNetwork(nn.Module):
    """What each group is worth buying now, with all that the money left could buy after it."""

    def __init__(self, problem: Problem, code_size: int, hidden: list[int], most: float) -> None:
        super().__init__()
        self._most = max(most, 1e-9)
        inputs = code_size + 2 * problem.n_groups + MONEY_LEVELS
        self.layers = mlp([inputs, *hidden, problem.n_groups], nn.SiLU, zero_output=True)

    def forward(self, code: Tensor, view: View) -> Tensor:
        """(cases, groups). What is on offer shows the rules, and exactly what the money covers."""
        share_left = (view.remaining / self._most).clamp(0, 1).float()
        # The root gives finer levels to the last few purchases.
        levels = share_left.sqrt()[:, None] * MONEY_LEVELS - torch.arange(MONEY_LEVELS)
        state = [code, view.asked.float(), view.available.float(), levels.clamp(0, 1)]
        return self.layers(torch.cat(state, dim=1))
