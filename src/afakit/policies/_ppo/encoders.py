"""Encoders that turn one token per feature, and a summary of the case, into one vector."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from afakit._core import networks, randomness
from afakit._core.networks import mlp

HEADS = 4
INDUCING_POINTS = 16


class FlatEncoder(nn.Module):
    """All tokens side by side, through a perceptron: cheap on wide inputs."""

    def __init__(
        self, tokens: int, token_size: int, summary_size: int, width: int, depth: int, size: int
    ) -> None:
        super().__init__()
        self.tokens = networks.Linear(tokens * token_size, width)
        self.summary = networks.Linear(summary_size, width, bias=False)
        self.rest = nn.Sequential(nn.ReLU(), mlp([width] * depth + [size]))

    def forward(self, tokens: Tensor, summary: Tensor) -> Tensor:
        return self.rest(self.tokens(tokens.flatten(1)) + self.summary(summary))


class _AttentionBlock(nn.Module):
    """The multihead attention block of Lee et al. (2019), without layer normalisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = networks.Linear(width, width)
        self.key_and_value = networks.Linear(width, 2 * width)
        self.feed_forward = networks.Linear(width, width)

    def forward(self, queries: Tensor, members: Tensor) -> Tensor:
        # Learned queries are the same for every case, and come as a batch of one.
        cases = max(len(queries), len(members))

        def heads(part: Tensor) -> Tensor:
            return part.unflatten(2, (HEADS, -1)).transpose(1, 2).expand(cases, -1, -1, -1)

        query = self.query(queries)
        key, value = self.key_and_value(members).chunk(2, dim=2)
        attended = scaled_dot_product_attention(heads(query), heads(key), heads(value))
        mixed = query + attended.transpose(1, 2).flatten(2)
        return mixed + torch.relu(self.feed_forward(mixed))


class _InducedBlock(nn.Module):
    """Members talk through a few inducing points, at a cost linear in their number."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.points = nn.Parameter(randomness.randn(1, INDUCING_POINTS, width))
        self.gather = _AttentionBlock(width)
        self.scatter = _AttentionBlock(width)

    def forward(self, members: Tensor) -> Tensor:
        return self.scatter(members, self.gather(self.points, members))


class SetTransformer(nn.Module):
    """Induced attention blocks, then attention pooling with one seed."""

    def __init__(
        self, tokens: int, token_size: int, summary_size: int, width: int, depth: int, size: int
    ) -> None:
        super().__init__()
        if width % HEADS:
            raise ValueError(f"The set transformer's width must be a multiple of {HEADS}.")
        # One linear layer on (token, one-hot index, summary), split into its three terms.
        self.token = networks.Linear(token_size, width)
        self.index = nn.Parameter(0.5 * randomness.randn(tokens, width))
        self.summary = networks.Linear(summary_size, width, bias=False)
        self.blocks = nn.Sequential(*(_InducedBlock(width) for _ in range(depth)))
        self.seed = nn.Parameter(randomness.randn(1, 1, width))
        self.pool = _AttentionBlock(width)
        self.out = networks.Linear(width, size)

    def forward(self, tokens: Tensor, summary: Tensor) -> Tensor:
        members = torch.relu(self.token(tokens) + self.index + self.summary(summary)[:, None])
        pooled = self.pool(self.seed, self.blocks(members))[:, 0]
        return self.out(pooled)


ENCODERS = {"flat": FlatEncoder, "set_transformer": SetTransformer}
