"""ACFlow's coupling stack for images, after RealNVP."""

import math

import torch
from torch import Tensor, nn

from afakit._training import layers, randomness
from afakit.surrogates._acflow.transforms import (
    Conditioner,
    Context,
    Coupling,
    Stack,
    Transform,
    tanh,
)

MARGIN = 0.05  # keeps the logits of black and white pixels finite


class Logit(Transform):
    """Shrinks [0, 1] by the margin on both sides, and takes logits."""

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        shrunk = (MARGIN + (1 - 2 * MARGIN) * x).clamp(1e-4, 1 - 1e-4)
        log_slope = math.log(1 - 2 * MARGIN) - shrunk.log() - (-shrunk).log1p()
        return shrunk.logit().where(context.query > 0, x), (log_slope * context.query).sum(3)

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        return ((z.sigmoid() - MARGIN) / (1 - 2 * MARGIN)).where(context.query > 0, z)


class ResidualConditioner(nn.Module):
    """A two-block ResNet on the image, with squares of side ``fold`` squeezed into channels."""

    def __init__(self, shape: tuple[int, ...], classes: int, width: int, fold: int) -> None:
        super().__init__()
        self.shape = shape
        self.fold = fold
        self.first = layers.Conv2d(4 * fold**2, width, 3, padding=1)
        self.label = nn.Parameter(0.5 * randomness.randn(classes, width))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.ReLU(),
                layers.Conv2d(width, width, 3, padding=1),
                nn.ReLU(),
                layers.Conv2d(width, width, 3, padding=1),
            )
            for _ in range(2)
        )
        self.last = layers.Conv2d(width, 2 * fold**2, 1, bias=False)
        nn.init.zeros_(self.last.weight)

    def forward(self, context: Context, values: Tensor) -> Tensor:
        *planes, label = torch.broadcast_tensors(
            values, context.given, context.known, context.query, context.label[..., None]
        )
        images = torch.stack(planes, dim=3).reshape(-1, 4, *self.shape)
        hidden = self.first(nn.functional.pixel_unshuffle(images, self.fold))
        label_embedding = self.label[label[..., 0].flatten()]
        hidden = hidden + label_embedding[..., None, None]
        for block in self.blocks:
            hidden = hidden + block(hidden)
        outputs = nn.functional.pixel_shuffle(self.last(hidden.relu()), self.fold)
        return outputs.reshape(*label.shape[:3], -1)


class DenseCoupling(Transform):
    """A `Coupling` of fixed halves, which reads only one half and computes only the other."""

    changed: Tensor  # the numbers of the columns
    unchanged: Tensor

    def __init__(self, network: Conditioner, changes: Tensor) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("changed", changes.nonzero()[:, 0], persistent=False)
        self.register_buffer("unchanged", (~changes).nonzero()[:, 0], persistent=False)

    def _terms(self, values: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        """The log-scale and the shift of the changed half: zero where it is not queried."""
        read = _columns(values, self.unchanged) * _columns(context.query, self.unchanged)
        outputs = torch.cat([self.changed, self.changed + values.shape[3]])
        log_scale, shift = self.network.in_part(context, read, self.unchanged, outputs).chunk(2, 3)
        query = _columns(context.query, self.changed)
        return tanh(log_scale) * query, shift * query

    def _with_changed(self, values: Tensor, half: Tensor) -> Tensor:
        values = values.expand(*half.shape[:3], -1)
        return values.scatter(3, self.changed.expand_as(half), half)

    def forward(self, x: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        log_scale, shift = self._terms(x, context)
        half = torch.addcmul(shift, _columns(x, self.changed), log_scale.exp())
        return self._with_changed(x, half), log_scale.sum(3)

    def inverse(self, z: Tensor, context: Context) -> Tensor:
        log_scale, shift = self._terms(z, context)
        return self._with_changed(z, (_columns(z, self.changed) - shift) / log_scale.exp())


def _columns(values: Tensor, numbers: Tensor) -> Tensor:
    return values.gather(3, numbers.expand(*values.shape[:3], -1))


def image_stack(
    shape: tuple[int, ...], classes: int, width: int, scales: int, convolutional: bool, logits: bool
) -> Stack:
    """Per scale, checkerboard couplings and then channel couplings; at the last, checkerboards.

    A convolutional stack has three of each (four at the last scale). A dense one, which a CPU can
    afford to query, has two checkerboards per scale.
    """
    if convolutional and any(side % 2 ** (scales - 1) for side in shape):
        raise ValueError(f"A {shape} image cannot be halved for {scales} scales. Use fewer blocks.")
    columns = math.prod(shape)
    row = torch.arange(columns) // shape[1]
    column = torch.arange(columns) % shape[1]
    layers: list[Transform] = [Logit()] if logits else []
    for scale in range(scales):
        fold = 2**scale
        checkerboard = (row // fold + column // fold) % 2
        if not convolutional:
            for side in (0, 1):
                dense = Conditioner(columns, classes, width, 2 * columns, reads_values=True)
                layers.append(DenseCoupling(dense, checkerboard == side))
            continue
        if scale == scales - 1:
            splits = [(checkerboard, fold)] * 4
        else:
            # After one more squeeze, alternate rows of squares are the two halves of the channels.
            channel_halves = row // fold % 2
            splits = [(checkerboard, fold)] * 3 + [(channel_halves, 2 * fold)] * 3
        for number, (halves, squeeze) in enumerate(splits):
            network = ResidualConditioner(shape, classes, width * fold, squeeze)
            layers.append(Coupling(network, number % 2, halves))
    return Stack(layers)
