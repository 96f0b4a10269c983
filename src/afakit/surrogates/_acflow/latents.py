"""ACFlow's latent densities over the queried columns. Shapes are as in `flow_layers`.

Sampling takes two arrays of standard normal noise, which broadcast against the values.
"""

import torch
from torch import Tensor, nn

from afakit._core import networks, randomness
from afakit._core.networks import mlp
from afakit.surrogates._acflow.transforms import Conditioner, Context
from afakit.surrogates._continuous import normal_log_density


def _bounded(log_scale: Tensor) -> Tensor:
    return 3 * (log_scale / 3).tanh()


class GaussianLatent(nn.Module):
    def __init__(self, columns: int, classes: int, width: int) -> None:
        super().__init__()
        self.network = Conditioner(columns, classes, width, 2 * columns)

    def log_density(self, z: Tensor, context: Context) -> Tensor:
        mean, log_scale = self.network(context).chunk(2, dim=3)
        return (normal_log_density(z, mean, _bounded(log_scale)) * context.query).sum(3)

    def sample(self, context: Context, noise: Tensor, choice_noise: Tensor) -> Tensor:
        mean, log_scale = self.network(context).chunk(2, dim=3)
        return torch.addcmul(mean, _bounded(log_scale).exp(), noise) * context.query


class AutoregressiveLatent(nn.Module):
    """A GRU reads the queried columns in turn, and gives each a mixture of Gaussians."""

    def __init__(
        self, columns: int, classes: int, width: int, components: int, layers: int
    ) -> None:
        super().__init__()
        self.context = Conditioner(columns, classes, width, width)
        self.column = nn.Parameter(0.5 * randomness.randn(columns, width))
        self.previous = networks.Linear(1, width)
        self.recurrence = networks.GRU(width, width, layers, batch_first=True)
        self.head = mlp([width, width, 3 * components], nn.Tanh)

    def _packed(self, context: Context) -> tuple[Tensor, Tensor]:
        """The columns with the queried ones first, and what the GRU is told about each."""
        longest = max(int(context.query.sum(3).max()), 1)
        order = context.query.argsort(dim=3, descending=True, stable=True)[..., :longest]
        return order, self.context(context)[..., None, :] + self.column[order]

    def _mixtures(
        self, told: Tensor, previous: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        inputs = told + self.previous(previous[..., None])
        states, memory = self.recurrence(inputs.flatten(0, 2), memory)
        logits, mean, log_scale = self.head(states.view(inputs.shape) + told).chunk(3, dim=4)
        return logits.log_softmax(4), mean, _bounded(log_scale), memory

    def log_density(self, z: Tensor, context: Context) -> Tensor:
        order, told = self._packed(context)
        z = z.take_along_dim(order, dim=3)
        log_weight, mean, log_scale, _ = self._mixtures(
            told, nn.functional.pad(z[..., :-1], (1, 0), value=-1)
        )
        each = (log_weight + normal_log_density(z[..., None], mean, log_scale)).logsumexp(4)
        return (each * context.query.gather(3, order)).sum(3)

    def sample(self, context: Context, noise: Tensor, choice_noise: Tensor) -> Tensor:
        order, told = self._packed(context)
        shape = (*told.shape[:2], noise.shape[2])
        noise, level = (
            part.take_along_dim(order, dim=3) for part in (noise, torch.special.ndtr(choice_noise))
        )
        drawn, memory = [torch.full((*shape, 1), -1.0)], None
        for place in range(order.shape[3]):
            here = slice(place, place + 1)
            log_weight, mean, log_scale, memory = self._mixtures(
                told[:, :, :, here], drawn[-1], memory
            )
            chosen = (log_weight.exp().cumsum(4)[..., :-1] < level[..., here, None]).sum(
                4, keepdim=True
            )
            scale = log_scale.gather(4, chosen)[..., 0].exp()
            drawn.append(mean.gather(4, chosen)[..., 0] + scale * noise[..., here])
        z = torch.zeros(*shape, context.query.shape[3])
        return z.scatter(3, order.expand(*shape, -1), torch.cat(drawn[1:], dim=3)) * context.query
