"""GENEX's classifier, which can score many changes to its input at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from afakit._predictors.masked_network import MaskedNetwork


class WeightedInput(NamedTuple):
    """What the classifier reads. A weight takes the place of a mask."""

    values: Tensor  # (cases, features), finite
    weight: Tensor  # (cases, features): 1 if real, 0 if absent, in between if generated


class Branch(NamedTuple):
    """One term of an objective, and what its input would become for any changed group."""

    share: Tensor  # (cases,) the weight of each case's loss
    before: WeightedInput
    after: WeightedInput


class _BranchAtFirstLayer(NamedTuple):
    """What the exact scoring of a `Branch` takes over from its estimate."""

    share: Tensor
    hidden: Tensor  # (cases, width) the first layer's output before any change
    difference: Tensor  # (cases, 2 * features) of its input, were every group changed
    objective: Tensor  # before any change


class BatchClassifier(MaskedNetwork):
    @property
    def _first_layer(self) -> nn.Linear:
        layer = self.layers[0]
        assert isinstance(layer, nn.Linear)
        return layer

    def _channels(self, inputs: WeightedInput) -> Tensor:
        values = self.problem.spread(inputs.values)
        return torch.cat([values * inputs.weight, inputs.weight], dim=1)

    def logits(self, inputs: WeightedInput) -> Tensor:
        return self.layers(self._channels(inputs))

    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.problem.task.output_loss(logits, y, logits, logits)

    @contextmanager
    def narrowed(self, features: Tensor) -> Iterator[None]:
        """Inside the block, inputs hold only the masked ``features``, which is much quicker."""
        first = self._first_layer
        columns = features.repeat(2)  # a value and a weight for each
        whole_weight = first.weight
        first.weight = nn.Parameter(whole_weight.detach()[:, columns])
        try:
            yield
        finally:
            whole_weight.data[:, columns] = first.weight.data
            first.weight = whole_weight

    def best_change(
        self,
        branches: Sequence[Branch],
        y: Tensor,
        candidates: Tensor,
        price: Tensor,
        shortlist: int,
    ) -> tuple[int, float]:
        """The candidate group whose change lowers the objective most per price, and by how much.

        The first layer is linear, so a gradient estimates every change in two matrix products.
        The ``shortlist`` best estimates are then computed exactly, in one batch.
        """
        estimate, prepared = self._estimated_changes(branches, y)
        estimate = self.problem.per_price(estimate, price)
        count = min(shortlist, int(candidates.sum()))
        groups = estimate.masked_fill(~candidates, torch.inf).argsort()[:count]
        gain = self.problem.per_price(-self._exact_changes(prepared, y, groups), price[groups])
        return int(groups[gain.argmax()]), float(gain.max())

    def _estimated_changes(
        self, branches: Sequence[Branch], y: Tensor
    ) -> tuple[Tensor, list[_BranchAtFirstLayer]]:
        """(groups,) how the objective moves with each group's change, to first order."""
        first = self._first_layer
        later_layers = self.layers[1:]
        per_channel = torch.zeros(2 * self.problem.n_features)
        prepared = []
        for share, before, after in branches:
            channels = self._channels(before)
            hidden = first(channels).detach().requires_grad_()
            with torch.enable_grad():
                objective = (share * self.losses(later_layers(hidden), y)).mean()
                (gradient,) = torch.autograd.grad(objective, hidden)
            difference = self._channels(after) - channels
            per_channel += ((gradient @ first.weight) * difference).sum(0).detach()
            prepared.append(
                _BranchAtFirstLayer(share, hidden.detach(), difference, objective.detach())
            )
        return self.problem.group_sums(per_channel.view(2, -1)).sum(0), prepared

    @torch.no_grad()
    def _exact_changes(
        self, branches: list[_BranchAtFirstLayer], y: Tensor, groups: Tensor
    ) -> Tensor:
        """How the objective moves with the change of each of these numbered ``groups``."""
        later_layers = self.layers[1:]
        one_hot = groups[:, None] == torch.arange(self.problem.n_groups)
        channels = self.problem.per_feature(one_hot).repeat(1, 2)
        used = channels.any(0)
        # (groups, used channels, width): for each group, the first layer on its channels alone.
        weights = self._first_layer.weight.T[used] * channels[:, used, None]
        change = torch.zeros(len(groups))
        for share, hidden, difference, objective in branches:
            logits = later_layers(hidden + difference[:, used] @ weights).flatten(0, 1)
            losses = self.losses(logits, y.repeat(len(groups))).view(len(groups), -1)
            change += (share * losses).mean(1) - objective
        return change
