"""Reading each known value piecewise-linearly (Gorishniy et al. 2022)."""

import torch
from torch import Tensor, nn

from afakit._core.binning import quantile_edges


class PiecewiseCode(nn.Module):
    """For each feature, whether it is known, and how far its value fills each of its bins.

    A linear layer on this code sums one learned piecewise-linear map per known feature.
    """

    # (features, bins + 1) in rising order. A feature with few values repeats its last.
    knots: Tensor

    def __init__(self, features: int, bins: int) -> None:
        super().__init__()
        self.size = features * (bins + 1)
        self.register_buffer("knots", torch.zeros(features, bins + 1))

    @property
    def is_fitted(self) -> bool:
        """Weights that were trained on these knots must keep them."""
        return bool(self.knots.any())

    def fit(self, x: Tensor) -> None:
        bins = self.knots.shape[1] - 1
        lowest = x.nan_to_num(torch.inf).amin(0).nan_to_num(posinf=0)[:, None]
        highest = x.nan_to_num(-torch.inf).amax(0).nan_to_num(neginf=0)[:, None]
        edges = quantile_edges(x, bins)
        edges = nn.functional.pad(edges, (0, bins - edges.shape[1]), value=torch.inf)
        self.knots = torch.cat([lowest, edges.minimum(highest)], dim=1)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        # Each feature's first place is for its mask. All steps work in place, for speed.
        starts = self.knots.roll(1, dims=1)
        widths = self.knots - starts
        code = values[..., None] - starts
        code.div_(widths.clamp_min(1e-6)).clamp_(0, 1)
        code.sub_(0.5).mul_((widths > 0).float())
        code[..., 0] = 1
        return code.mul_(known[..., None].float()).flatten(1)
