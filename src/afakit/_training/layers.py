"""Torch's layers with their usual initialisation, but drawing from afakit's own generator."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from afakit._training.randomness import generator


def _initialise_affine(weight: Tensor, bias: Tensor | None) -> None:
    nn.init.kaiming_uniform_(weight, a=math.sqrt(5), generator=generator())
    if bias is not None:
        bound = 1 / math.sqrt(weight[0].numel())
        nn.init.uniform_(bias, -bound, bound, generator=generator())


def _initialise_recurrent(layer: nn.LSTMCell | nn.GRU) -> None:
    bound = 1 / math.sqrt(layer.hidden_size)
    for weight in layer.parameters():
        nn.init.uniform_(weight, -bound, bound, generator=generator())


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        _initialise_affine(self.weight, self.bias)


class Conv2d(nn.Conv2d):
    def reset_parameters(self) -> None:
        _initialise_affine(self.weight, self.bias)


class Embedding(nn.Embedding):
    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, generator=generator())


class LSTMCell(nn.LSTMCell):
    def reset_parameters(self) -> None:
        _initialise_recurrent(self)


class GRU(nn.GRU):
    def reset_parameters(self) -> None:
        _initialise_recurrent(self)


class Dropout(nn.Dropout):
    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return inputs
        kept = torch.empty_like(inputs).bernoulli_(1 - self.p, generator=generator())
        return inputs * kept.div_(1 - self.p)


def mlp(
    sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU, *, zero_output: bool = False
) -> nn.Sequential:
    """A perceptron with a linear last layer, which starts at zero if ``zero_output``."""
    *hidden, last = (Linear(before, after) for before, after in itertools.pairwise(sizes))
    if zero_output:
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    layers: list[nn.Module] = []
    for layer in hidden:
        layers += [layer, activation()]
    return nn.Sequential(*layers, last)
