"""ACFlow's conditional transforms (Li, Akbar and Oliva 2020).

Values have the shape (cases, classes, samples, columns). A transform changes only the queried
columns, and ignores the others. `forward` maps data to latent, and gives the log-determinant.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from afakit._training import layers, randomness
from afakit._training.layers import mlp


class Context(NamedTuple):
    """What a transform is conditioned on. The first three have the shape (cases, 1, 1, columns)."""

    given: Tensor  # the known values, and zero elsewhere
    known: Tensor  # 0 or 1
    query: Tensor  # 0 or 1
    label: Tensor  # (cases or 1, classes, 1)


def tanh(x: Tensor) -> Tensor:
    """Through the sigmoid, which a CPU computes several times faster."""
    return torch.rsub((-2 * x).sigmoid_(), 1, alpha=2)  # 1 - 2 sigmoid(-2x)


class Tanh(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return tanh(x)


def bounded(log_scale: Tensor) -> Tensor:
    """Squeezed smoothly into (-3, 3), so that its exponential cannot overflow."""
    return 3 * tanh(log_scale / 3)


class Conditioner(nn.Module):
    """A two-layer tanh network of the context, and perhaps of some values. It starts at zero."""

    def __init__(
        self, columns: int, classes: int, width: int, outputs: int, reads_values: bool = False
    ) -> None:
        super().__init__()
        self.context = layers.Linear(3 * columns, width)
        self.label = nn.Parameter(0.5 * randomness.randn(classes, width))
        self.values = layers.Linear(columns, width, bias=False) if reads_values else None
        self.rest = mlp([width, width, outputs], Tanh, zero_output=True)

    def _embedded(self, context: Context) -> Tensor:
        inputs = torch.cat([context.given, context.known, context.query], dim=3)
        return self.context(inputs) + self.label[context.label]

    def forward(self, context: Context, values: Tensor | None = None) -> Tensor:
        hidden = self._embedded(context)
        if self.values is not None:
            hidden = hidden + self.values(values)
        return self.rest(tanh(hidden))

    def in_part(self, context: Context, values: Tensor, columns: Tensor, outputs: Tensor) -> Tensor:
        """Some ``outputs`` of `forward`, from the ``values`` of some ``columns``. Others are 0."""
        middle, activation, last = self.rest
        assert self.values is not None
        assert isinstance(last, nn.Linear)
        hidden = self._embedded(context) + linear(values, self.values.weight[:, columns])
        hidden = activation(middle(tanh(hidden)))
        return linear(hidden, last.weight[outputs], last.bias[outputs])


class Transform(nn.Module):
    """An invertible map of the queried columns."""

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        raise NotImplementedError


class _ScaleAndShift(Transform):
    """z = x exp(s) + t, where s and t do not depend on the columns that they change."""

    def terms(self, values: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        """s and t, which are zero for the columns that stay as they are."""
        raise NotImplementedError

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        log_scale, shift = self.terms(x, context)
        return torch.addcmul(shift, x, log_scale.exp()), log_scale.sum(3)

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        log_scale, shift = self.terms(z, context)
        return (z - shift) * (-log_scale).exp()


class Affine(_ScaleAndShift):
    """Every queried column is scaled and shifted by a function of the context alone."""

    def __init__(self, columns: int, classes: int, width: int) -> None:
        super().__init__()
        self.network = Conditioner(columns, classes, width, 2 * columns)

    def terms(self, values: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        log_scale, shift = self.network(context).chunk(2, dim=3)
        return bounded(log_scale) * context.query, shift * context.query


class Coupling(_ScaleAndShift):
    """One half of the queried columns is scaled and shifted by a function of the other."""

    halves: Tensor | None

    def __init__(self, network: nn.Module, side: int, halves: Tensor | None = None) -> None:
        """``halves`` gives each column's side. By default, queried columns alternate."""
        super().__init__()
        self.network = network
        self.side = side
        self.register_buffer("halves", halves, persistent=False)

    def terms(self, values: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        halves = context.query.cumsum(3) % 2 if self.halves is None else self.halves
        changed = context.query * (halves == self.side)
        unchanged = context.query - changed
        log_scale, shift = self.network(context, values * unchanged).chunk(2, dim=3)
        return tanh(log_scale) * changed, shift * changed


class Linear(Transform):
    """z = x L U + t, from the triangles of W0 + A(c) B(c) on the queried rows and columns."""

    def __init__(self, columns: int, classes: int, width: int, rank: int = 2) -> None:
        super().__init__()
        self.rank = rank
        self.network = Conditioner(columns, classes, width, (2 * rank + 1) * columns)
        self.base = nn.Parameter(torch.zeros(columns, columns))
        # With both factors at zero, neither would ever get a gradient.
        self.right = nn.Parameter(0.1 * randomness.randn(rank, columns))

    def _terms(self, context: Context) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The rows of A's transpose and of B, then t, and the logarithm of U's diagonal."""
        parts = self.network(context)[:, :, 0].unflatten(2, (2 * self.rank + 1, -1))
        left, right, shift = parts.split(self.rank, dim=2)
        right = right + self.right
        # The diagonal is held as its logarithm, so it can never cross zero.
        log_diagonal = tanh(self.base.diagonal() + (left * right).sum(2, keepdim=True))
        return left, right, shift * context.query, log_diagonal * context.query

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        """It builds no case's matrices: a triangle of A B acts on a row through running sums."""
        query = context.query
        left, right, shift, log_diagonal = self._terms(context)
        left, right = left[:, :, None], right[:, :, None]  # the same for every sample

        # Times L, whose diagonal is 1: each column gains from the later ones.
        queried = x * query
        weighted = queried[..., None, :] * left
        from_later = weighted.sum(4, keepdim=True) - weighted.cumsum(4)
        x = x + query * (queried @ self.base.tril(-1) + (from_later * right).sum(3))

        # Times U: each column is scaled, and gains from the earlier ones.
        queried = x * query
        weighted = queried[..., None, :] * left
        from_earlier = weighted.cumsum(4) - weighted
        mixed = query * (queried @ self.base.triu(1) + (from_earlier * right).sum(3))
        return x * log_diagonal.exp() + mixed + shift, log_diagonal.sum(3)

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        query = context.query
        left, right, shift, log_diagonal = self._terms(context)
        matrix = (self.base + left.mT @ right) * (query.mT * query)
        # Multiplying by a mask is several times quicker than taking each matrix's triangle.
        below = torch.ones(matrix.shape[2:]).tril(-1)
        above = below.T.contiguous()
        lower = torch.addcmul(torch.eye(len(below)), matrix, below)
        upper = torch.addcmul(torch.diag_embed(log_diagonal[:, :, 0].exp()), matrix, above)
        inner = torch.linalg.solve_triangular(upper, z - shift, upper=True, left=False)
        return torch.linalg.solve_triangular(lower, inner, upper=False, left=False)


class LeakyReLU(Transform):
    """Its slope below zero is learned, and starts near 1."""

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
    """Transforms applied one after another."""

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
            network = Conditioner(columns, classes, width, 2 * columns, reads_values=True)
            layers.append(Coupling(network, side))
    layers.append(Affine(columns, classes, width))
    return Stack(layers)
