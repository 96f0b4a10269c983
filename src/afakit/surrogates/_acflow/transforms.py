"""ACFlow's conditional transforms (Li, Akbar and Oliva 2020).

Values have the shape (cases, classes, samples, columns). A transform changes only the queried
columns, and ignores the others. `forward` maps data to latent, and gives the log-determinant.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from afakit._core import networks, randomness
from afakit._core.networks import mlp


class Context(NamedTuple):
    given: Tensor  # (cases, 1, 1, columns) the conditioning values, zero elsewhere
    known: Tensor  # likewise, as 0 or 1
    query: Tensor  # likewise
    label: Tensor  # (cases or 1, classes, 1)


class Conditioner(nn.Module):
    """A two-layer tanh network of the context, and perhaps of some values. It starts at zero."""

    def __init__(
        self, columns: int, classes: int, width: int, outputs: int, reads_values: bool = False
    ) -> None:
        super().__init__()
        self.context = networks.Linear(3 * columns, width)
        self.label = nn.Parameter(0.5 * randomness.randn(classes, width))
        self.values = networks.Linear(columns, width, bias=False) if reads_values else None
        self.rest = mlp([width, width, outputs], nn.Tanh, zero_output=True)

    def forward(self, context: Context, values: Tensor | None = None) -> Tensor:
        hidden = self.context(torch.cat(context[:3], dim=3)) + self.label[context.label]
        if self.values is not None:
            hidden = hidden + self.values(values)
        return self.rest(hidden.tanh())


class Transform(nn.Module):
    def inverse(self, z: Tensor, context: Context) -> Tensor:
        raise NotImplementedError


class _ScaleAndShift(Transform):
    """z = x exp(s) + t, where s and t do not depend on the columns that they change."""

    def terms(self, values: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        log_scale, shift = self.terms(x, context)
        return torch.addcmul(shift, x, log_scale.exp()), log_scale.sum(3)

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        log_scale, shift = self.terms(z, context)
        return (z - shift) * (-log_scale).exp()


class Affine(_ScaleAndShift):
    def __init__(self, columns: int, classes: int, width: int) -> None:
        super().__init__()
        self.network = Conditioner(columns, classes, width, 2 * columns)

    def terms(self, values: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        log_scale, shift = self.network(context).chunk(2, dim=3)
        return 3 * (log_scale / 3).tanh() * context.query, shift * context.query


class Coupling(_ScaleAndShift):
    """One half of the queried columns is scaled and shifted by a function of the other."""

    halves: Tensor | None

    def __init__(self, network: nn.Module, side: int, halves: Tensor | None = None) -> None:
        """``halves`` gives each column's side. By default, queried columns alternate."""
        super().__init__()
        self.network, self.side = network, side
        self.register_buffer("halves", halves, persistent=False)

    def terms(self, values: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        halves = context.query.cumsum(3) % 2 if self.halves is None else self.halves
        changed = context.query * (halves == self.side)
        log_scale, shift = self.network(context, values * (context.query - changed)).chunk(2, dim=3)
        return log_scale.tanh() * changed, shift * changed


class Linear(Transform):
    """z = x L U + t, from the triangles of W0 + A(c) B(c) on the queried rows and columns."""

    def __init__(self, columns: int, classes: int, width: int, rank: int = 2) -> None:
        super().__init__()
        self.rank = rank
        self.network = Conditioner(columns, classes, width, (2 * rank + 1) * columns)
        self.base = nn.Parameter(torch.zeros(columns, columns))
        # With both factors at zero, neither would ever get a gradient.
        self.right = nn.Parameter(0.1 * randomness.randn(rank, columns))

    def _factors(self, context: Context) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        query = context.query
        parts = self.network(context)[:, :, 0].unflatten(2, (2 * self.rank + 1, -1))
        left, right, shift = parts.split(self.rank, dim=2)
        matrix = (self.base + left.mT @ (right + self.right)) * (query.mT * query)
        # The diagonal is held as its logarithm, so it can never cross zero.
        log_diagonal = matrix.diagonal(dim1=2, dim2=3).tanh()
        below = torch.ones(matrix.shape[2:]).tril(-1)  # masking is several times quicker than tril
        lower = torch.addcmul(torch.eye(len(below)), matrix, below)
        upper = torch.addcmul(torch.diag_embed(log_diagonal.exp()), matrix, below.T.contiguous())
        return lower, upper, shift * query, log_diagonal.sum(2, keepdim=True)

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        lower, upper, shift, log_det = self._factors(context)
        return x @ lower @ upper + shift, log_det

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        lower, upper, shift, _ = self._factors(context)
        inner = torch.linalg.solve_triangular(upper, z - shift, upper=True, left=False)
        return torch.linalg.solve_triangular(lower, inner, upper=False, left=False)


class LeakyReLU(Transform):
    def __init__(self) -> None:
        super().__init__()
        self.slope_logit = nn.Parameter(torch.tensor(5.0))

    def _log_slope(self, values: Tensor, context: Context) -> Tensor:
        return nn.functional.logsigmoid(self.slope_logit) * context.query * (values < 0)

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        log_slope = self._log_slope(x, context)
        return x * log_slope.exp(), log_slope.sum(3)

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        return z * (-self._log_slope(z, context)).exp()


class Stack(Transform):
    def __init__(self, layers: list[Transform]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        total = x.new_zeros(())
        for layer in self.layers:
            x, log_det = layer(x, context)
            total = total + log_det
        return x, total

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        for layer in reversed(self.layers):
            assert isinstance(layer, Transform)
            z = layer.inverse(z, context)
        return z


def table_stack(columns: int, classes: int, width: int, blocks: int) -> Stack:
    """Affine; then blocks of linear, leaky ReLU and a pair of couplings; then affine."""
    layers: list[Transform] = [Affine(columns, classes, width)]
    for _ in range(blocks):
        layers += [Linear(columns, classes, width), LeakyReLU()]
        for side in (0, 1):
            layers.append(Coupling(Conditioner(columns, classes, width, 2 * columns, True), side))
    return Stack([*layers, Affine(columns, classes, width)])
