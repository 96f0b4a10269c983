"""GENEX's classifier, which can score many changes to its input at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from afakit._predictors.masked_network import MaskedNetwork


class Shown(NamedTuple):
    values: Tensor  # (cases, features), finite
    weight: Tensor  # (cases, features): 1 if real, 0 if absent, in between if generated


class Branch(NamedTuple):
    """One term of an objective, and what its input would become for any changed group."""

    share: Tensor  # (cases,) the weight of each case's loss
    before: Shown
    after: Shown


class BatchClassifier(MaskedNetwork):
    def _channels(self, shown: Shown) -> Tensor:
        values = self.problem.spread(shown.values)
        return torch.cat([values * shown.weight, shown.weight], dim=1)

    def logits(self, shown: Shown) -> Tensor:
        return self.layers(self._channels(shown))

    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.problem.task.output_loss(logits, y, logits, logits)

    @contextmanager
    def narrowed(self, features: Tensor) -> Iterator[None]:
        """Inside the block, inputs hold only the masked ``features``, which is much quicker."""
        first, columns = self.layers[0], features.repeat(2)
        assert isinstance(first, nn.Linear)
        whole, first.weight = first.weight, nn.Parameter(first.weight.detach()[:, columns])
        try:
            yield
        finally:
            whole.data[:, columns] = first.weight.data
            first.weight = whole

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
        problem, first, rest = self.problem, self.layers[0], self.layers[1:]
        assert isinstance(first, nn.Linear)
        estimate, prepared = torch.zeros(2 * problem.n_features), []
        for share, before, after in branches:
            channels = self._channels(before)
            hidden = first(channels).detach().requires_grad_()
            with torch.enable_grad():
                objective = (share * self.losses(rest(hidden), y)).mean()
                (slope,) = torch.autograd.grad(objective, hidden)
            difference = self._channels(after) - channels
            estimate += ((slope @ first.weight) * difference).sum(0).detach()
            prepared.append((share, hidden.detach(), difference, objective.detach()))

        estimate = problem.per_price(problem.group_sums(estimate.view(2, -1)).sum(0), price)
        groups = estimate.masked_fill(~candidates, torch.inf).argsort()[
            : min(shortlist, int(candidates.sum()))
        ]
        members = problem.per_feature(groups[:, None] == torch.arange(problem.n_groups)).repeat(
            1, 2
        )
        used, change = members.any(0), torch.zeros(len(groups))
        with torch.no_grad():
            weights = first.weight.T[used] * members[:, used, None]  # (shortlist, columns, width)
            for share, hidden, difference, objective in prepared:
                logits = rest(hidden + difference[:, used] @ weights).flatten(0, 1)
                losses = self.losses(logits, y.repeat(len(groups))).view(len(groups), -1)
                change += (share * losses).mean(1) - objective
        gain = problem.per_price(-change, price[groups])
        return int(groups[gain.argmax()]), float(gain.max())
