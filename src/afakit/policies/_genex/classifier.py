"""GENEX's classifier, which can score many changes to its input at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from afakit._predictors.masked_network import MaskedNetwork


class Branch(NamedTuple):
    """One term of an objective, and how its input would move with any changed group."""

    share: Tensor  # (cases,) the weight of each case's loss
    hidden: Tensor  # (cases, width) the first layer's output before any change
    difference: Tensor  # (cases, 2 * features that may change) of its input, were all changed


class BatchClassifier(MaskedNetwork):
    """Its input is that of `classifier_inputs`."""

    @property
    def _first_layer(self) -> nn.Linear:
        layer = self.layers[0]
        assert isinstance(layer, nn.Linear)
        return layer

    def _first_weights(self, features: Tensor) -> Tensor:
        """The first layer's weights on the masked ``features``: for each, a value and a mask."""
        weight = self._first_layer.weight
        return weight if features.all() else weight[:, features.repeat(2)]

    def hidden(self, inputs: Tensor, features: Tensor) -> Tensor:
        """The first layer's output, for ``inputs`` that hold only the masked ``features``."""
        return nn.functional.linear(inputs, self._first_weights(features), self._first_layer.bias)

    def logits_from(self, hidden: Tensor) -> Tensor:
        return self.layers[1:](hidden)

    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.problem.task.output_loss(logits, y, logits, logits)

    @contextmanager
    def narrowed(self, features: Tensor) -> Iterator[None]:
        """Inside the block, inputs hold only the masked ``features``, which trains much quicker."""
        first = self._first_layer
        whole_weight = first.weight
        first.weight = nn.Parameter(self._first_weights(features).detach().clone())
        try:
            yield
        finally:
            whole_weight.data[:, features.repeat(2)] = first.weight.data
            first.weight = whole_weight

    @torch.no_grad()
    def best_change(
        self,
        branches: Sequence[Branch],
        y: Tensor,
        features: Tensor,
        candidates: Tensor,
        price: Tensor,
        shortlist: int,
    ) -> tuple[int, float]:
        """The candidate group whose change lowers the objective most per price, and by how much.

        The branches' differences cover the masked ``features``. The first layer is linear, so a
        gradient estimates every change of the first branch in one matrix product. For the
        ``shortlist`` best, the whole objective is then computed exactly, in one batch.
        """
        problem = self.problem
        groups = candidates.nonzero()[:, 0]
        if len(groups) > shortlist:
            estimate = problem.per_price(self._estimated_changes(branches[0], y, features), price)
            groups = groups[estimate[groups].argsort()[:shortlist]]
        changes = [self._exact_changes(branch, y, features, groups) for branch in branches]
        gain = -problem.per_price(torch.stack(changes).sum(0), price[groups])
        return int(groups[gain.argmax()]), float(gain.max())

    def _estimated_changes(self, branch: Branch, y: Tensor, features: Tensor) -> Tensor:
        """(groups,) how the branch's loss moves with each group's change, to first order."""
        hidden = branch.hidden.detach().requires_grad_()
        with torch.enable_grad():
            loss = branch.share @ self.losses(self.logits_from(hidden), y)
            (gradient,) = torch.autograd.grad(loss, hidden)
        per_input = ((gradient.T @ branch.difference) * self._first_weights(features)).sum(0)
        per_feature = torch.zeros(self.problem.n_features)
        per_feature[features] = per_input.view(2, -1).sum(0)
        return self.problem.group_sums(per_feature, axis=0)

    def _exact_changes(self, branch: Branch, y: Tensor, features: Tensor, groups: Tensor) -> Tensor:
        """How the branch's loss moves with the change of each of these numbered ``groups``."""
        one_hot = groups[:, None] == torch.arange(self.problem.n_groups)
        inputs_of_group = self.problem.per_feature(one_hot)[:, features].repeat(1, 2)
        # (groups, most inputs): the positions of each group's inputs, padded with others.
        is_own, positions = inputs_of_group.float().topk(int(inputs_of_group.sum(1).max()))
        weights = self._first_weights(features).T[positions] * is_own[:, :, None]
        difference = branch.difference[:, positions].transpose(0, 1)
        logits = self.logits_from(torch.baddbmm(branch.hidden, difference, weights))
        after = self.losses(logits.flatten(0, 1), y.repeat(len(groups))).view(len(groups), -1)
        before = self.losses(self.logits_from(branch.hidden), y)
        return (after - before) @ branch.share
