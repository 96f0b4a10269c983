"""A perceptron that predicts from any subset of a row."""

from collections.abc import Iterator

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core.problem import Problem
from afakit._core.settings import Settings
from afakit._predictors.base import Predictor, register
from afakit._predictors.sampler import PartialRows, Sampler
from afakit._training import layers, randomness
from afakit._training.binning import quantile_edges
from afakit._training.optimiser import minimise


class PiecewiseCode(nn.Module):
    """For each feature, whether it is known, and how far its value fills each of its bins.

    It is the piecewise-linear encoding of Gorishniy et al. (2022).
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


WEIGHT_DECAY = 0.05
ROWS_FOR_KNOTS = 8192
BATCHES_PER_DRAW = 8  # drawing one small batch is mostly overhead


class NetworkSettings(Settings):
    # Steps of gradient descent for the predictor network. 0 predicts with the surrogate alone.
    network_steps: NonNegativeInt = 2000
    # The width of its hidden layers.
    network_width: PositiveInt = 128
    # The number of those layers.
    network_layers: PositiveInt = 2
    # It reads each value piecewise-linearly over so many bins. With 0 it reads the value itself.
    network_bins: NonNegativeInt = 0
    # At its first step. It then falls along a cosine.
    network_learning_rate: PositiveFloat = 3e-3
    # The dropout before its last layer.
    network_dropout: float = Field(0.1, ge=0, lt=1)
    # Noise on training rows, against learning a small table by heart.
    jitter: NonNegativeFloat = 0.0
    # Rows per step.
    network_batch: PositiveInt = 256


@register
class MaskedNetwork(Predictor):
    """Reads (x * mask, mask), or a piecewise-linear code of them."""

    name = "network"
    settings: NetworkSettings

    def __init__(self, problem: Problem, settings: NetworkSettings) -> None:
        super().__init__(problem, settings)
        width = settings.network_width
        self.code: PiecewiseCode | None = None
        if settings.network_bins:
            self.code = PiecewiseCode(problem.n_features, settings.network_bins)
        inputs = 2 * problem.n_features if self.code is None else self.code.size
        hidden = layers.mlp([inputs, *[width] * settings.network_layers], nn.SiLU)
        self.layers = nn.Sequential(
            *hidden,
            nn.SiLU(),
            layers.Dropout(settings.network_dropout),
            layers.Linear(width, problem.task.n_outputs),
        )

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        if self.code is not None:
            return self.layers(self.code(values, known))
        if self.problem.image_shape:
            values = self.problem.spread(values) * known
        return self.layers(torch.cat([values, known.float()], dim=1))

    def noisy_inputs(self, batch: PartialRows) -> tuple[Tensor, Tensor, Tensor]:
        """The arguments of `loss` for training rows."""
        values = batch.values
        if self.settings.jitter:
            values = values + self.settings.jitter * randomness.randn_like(values) * batch.known
        return values, batch.known, batch.rows.y

    def _endless_batches(self, train: Sampler) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        size = self.settings.network_batch
        while True:
            values, known, y = self.noisy_inputs(train.draw(BATCHES_PER_DRAW * size))
            yield from zip(values.split(size), known.split(size), y.split(size), strict=True)

    def fit(self, train: Sampler, valid: PartialRows) -> None:
        if self.code is not None and not self.code.is_fitted:
            self.code.fit(train.draw(ROWS_FOR_KNOTS).rows.x)
        batches = self._endless_batches(train)
        valid_values = valid.values
        minimise(
            self,
            lambda: self.loss(*next(batches)),
            lambda: self.loss(valid_values, valid.known, valid.rows.y),
            steps=self.settings.network_steps,
            learning_rate=self.settings.network_learning_rate,
            weight_decay=WEIGHT_DECAY,
            checks=16,
        )
