"""ACFlow's latent densities over the queried columns. Shapes are as in `transforms`.

Sampling takes two arrays of standard normal noise, which broadcast against the values.
"""

import torch
from torch import Tensor, nn

from afakit._training import randomness
from afakit._training.layers import GRU, Linear, mlp
from afakit.surrogates._acflow.transforms import Conditioner, Context, Tanh, bounded
from afakit.surrogates._continuous import normal_log_density

START = -1.0  # what the GRU reads before the first column


class GaussianLatent(nn.Module):
    """Independent Gaussians, whose means and scales depend on the context."""

    def __init__(self, columns: int, classes: int, width: int) -> None:
        super().__init__()
        self.network = Conditioner(columns, classes, width, 2 * columns)

    def log_density(self, z: Tensor, context: Context) -> Tensor:
        mean, log_scale = self.network(context).chunk(2, dim=3)
        per_column = normal_log_density(z, mean, bounded(log_scale))
        return (per_column * context.query).sum(3)

    def sample(self, context: Context, noise: Tensor, choice_noise: Tensor) -> Tensor:
        mean, log_scale = self.network(context).chunk(2, dim=3)
        return torch.addcmul(mean, bounded(log_scale).exp(), noise) * context.query


class AutoregressiveLatent(nn.Module):
    """A GRU reads the queried columns in turn, and gives each a mixture of Gaussians."""

    def __init__(
        self, columns: int, classes: int, width: int, components: int, layers: int
    ) -> None:
        super().__init__()
        self.context = Conditioner(columns, classes, width, width)
        self.column = nn.Parameter(0.5 * randomness.randn(columns, width))
        self.previous = Linear(1, width)
        self.recurrence = GRU(width, width, layers, batch_first=True)
        self.head = mlp([width, width, 3 * components], Tanh)

    def _queried_first(self, context: Context) -> tuple[Tensor, Tensor]:
        """The columns with the queried ones first, and an embedding of each with the context."""
        longest = max(int(context.query.sum(3).max()), 1)
        order = context.query.argsort(dim=3, descending=True, stable=True)[..., :longest]
        embeddings = self.context(context)[..., None, :] + self.column[order]
        return order, embeddings

    def _mixtures(
        self, embeddings: Tensor, previous: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Each column's log-weights, means and log-scales, and the GRU's state after the last."""
        inputs = embeddings + self.previous(previous[..., None])
        states, memory = self.recurrence(inputs.flatten(0, 2), memory)
        logits, mean, log_scale = self.head(states.view(inputs.shape) + embeddings).chunk(3, dim=4)
        return logits.log_softmax(4), mean, bounded(log_scale), memory

    def log_density(self, z: Tensor, context: Context) -> Tensor:
        order, embeddings = self._queried_first(context)
        z = z.take_along_dim(order, dim=3)
        previous = nn.functional.pad(z[..., :-1], (1, 0), value=START)
        log_weight, mean, log_scale, _ = self._mixtures(embeddings, previous)
        per_component = log_weight + normal_log_density(z[..., None], mean, log_scale)
        return (per_component.logsumexp(4) * context.query.gather(3, order)).sum(3)

    def sample(self, context: Context, noise: Tensor, choice_noise: Tensor) -> Tensor:
        """``choice_noise`` picks each column's component, and ``noise`` its value within that."""
        order, embeddings = self._queried_first(context)
        shape = (*embeddings.shape[:2], noise.shape[2])
        noise = noise.take_along_dim(order, dim=3)
        uniform = torch.special.ndtr(choice_noise).take_along_dim(order, dim=3)

        drawn = []
        previous = torch.full((*shape, 1), START)
        memory = None
        for place in range(order.shape[3]):
            here = slice(place, place + 1)
            embedding = embeddings[:, :, :, here]
            log_weight, mean, log_scale, memory = self._mixtures(embedding, previous, memory)
            cumulative = log_weight.exp().cumsum(4)[..., :-1]
            component = (cumulative < uniform[..., here, None]).sum(4, keepdim=True)
            scale = log_scale.gather(4, component)[..., 0].exp()
            previous = mean.gather(4, component)[..., 0] + scale * noise[..., here]
            drawn.append(previous)

        z = torch.zeros(*shape, context.query.shape[3])
        z = z.scatter(3, order.expand(*shape, -1), torch.cat(drawn, dim=3))
        return z * context.query
