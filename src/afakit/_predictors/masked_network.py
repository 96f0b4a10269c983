"""A perceptron that predicts from any subset of a row."""

from collections.abc import Callable

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._problem import Problem, Rows
from afakit._settings import Settings
from afakit._training import minimise

# Gives a batch of the requested size, and the (cases, groups) that it shows.
MaskedBatches = Callable[[int], tuple[Rows, Tensor]]


class NetworkSettings(Settings):
    network_steps: NonNegativeInt = 2000  # 0 predicts with the surrogate alone
    network_width: PositiveInt = 128
    network_rate: PositiveFloat = 3e-3
    network_dropout: float = Field(0.1, ge=0, lt=1)
    jitter: NonNegativeFloat = (
        0.0  # noise on training rows, against learning a small table by heart
    )
    network_batch: PositiveInt = 256


class MaskedNetwork(nn.Module):
    """Reads (x * mask, mask)."""

    def __init__(self, problem: Problem, settings: NetworkSettings) -> None:
        super().__init__()
        self.problem, self.settings = problem, settings
        width, dropout = settings.network_width, settings.network_dropout
        self.layers = nn.Sequential(
            nn.Linear(2 * problem.n_features, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Dropout(dropout),
            nn.Linear(width, problem.task.n_outputs),
        )

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        # Pixels lie in [0, 1]; spread to [-2, 2], they train as fast as standardised columns.
        spread = (4 * values - 2) * known if self.problem.image_shape else values
        outputs: Tensor = self.layers(torch.cat([spread, known.float()], dim=1))
        return outputs

    def shown(self, rows: Rows, groups: Tensor) -> tuple[Tensor, Tensor]:
        known = self.problem.per_feature(groups) & ~rows.x.isnan()
        return rows.x.where(known, 0), known

    def fit(self, train: MaskedBatches, valid: tuple[Rows, Tensor]) -> None:
        def loss(rows: Rows, groups: Tensor) -> Tensor:
            values, known = self.shown(rows, groups)
            if self.training and self.settings.jitter:
                values = values + self.settings.jitter * torch.randn_like(values) * known
            return self.problem.task.output_loss(self(values, known), rows.y, values, known).mean()

        minimise(
            self,
            lambda: loss(*train(self.settings.network_batch)),
            lambda: loss(*valid),
            steps=self.settings.network_steps,
            rate=self.settings.network_rate,
            weight_decay=0.05,
            checks=16,
        )
