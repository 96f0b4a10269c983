"""A perceptron that predicts from any subset of a row."""

from collections.abc import Callable, Iterator

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core import networks, randomness
from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.training import minimise

BATCHES_PER_DRAW = 8
# Gives a batch of the requested size, and the (cases, groups) that it shows.
MaskedBatches = Callable[[int], tuple[Rows, Tensor]]


class NetworkSettings(Settings):
    network_steps: NonNegativeInt = 2000  # 0 predicts with the surrogate alone
    network_width: PositiveInt = 128
    network_learning_rate: PositiveFloat = 3e-3
    network_dropout: float = Field(0.1, ge=0, lt=1)
    # Noise on training rows, against learning a small table by heart.
    jitter: NonNegativeFloat = 0.0
    network_batch: PositiveInt = 256


class MaskedNetwork(nn.Module):
    """Reads (x * mask, mask)."""

    def __init__(self, problem: Problem, settings: NetworkSettings) -> None:
        super().__init__()
        self.problem, self.settings = problem, settings
        width, dropout = settings.network_width, settings.network_dropout
        self.layers = nn.Sequential(
            networks.Linear(2 * problem.n_features, width),
            nn.SiLU(),
            networks.Linear(width, width),
            nn.SiLU(),
            networks.Dropout(dropout),
            networks.Linear(width, problem.task.n_outputs),
        )

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        spread = self.problem.spread(values) * known if self.problem.image_shape else values
        outputs: Tensor = self.layers(torch.cat([spread, known.float()], dim=1))
        return outputs

    def shown(self, rows: Rows, groups: Tensor) -> tuple[Tensor, Tensor]:
        known = self.problem.per_feature(groups) & ~rows.x.isnan()
        return rows.x.where(known, 0), known

    def fit(self, train: MaskedBatches, valid: tuple[Rows, Tensor]) -> None:
        size, jitter = self.settings.network_batch, self.settings.jitter

        def batches() -> Iterator[tuple[Tensor, ...]]:
            while True:  # several at a time, since drawing a small one is mostly overhead
                rows, groups = train(BATCHES_PER_DRAW * size)
                values, known = self.shown(rows, groups)
                if jitter:
                    values = values + jitter * randomness.randn_like(values) * known
                yield from zip(*(part.split(size) for part in (values, known, rows.y)), strict=True)

        def loss(values: Tensor, known: Tensor, y: Tensor) -> Tensor:
            return self.problem.task.output_loss(self(values, known), y, values, known).mean()

        drawn, checks = batches(), self.shown(*valid)
        minimise(
            self,
            lambda: loss(*next(drawn)),
            lambda: loss(*checks, valid[0].y),
            steps=self.settings.network_steps,
            learning_rate=self.settings.network_learning_rate,
            weight_decay=0.05,
            checks=16,
        )
