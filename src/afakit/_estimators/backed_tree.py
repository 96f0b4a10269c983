"""A tree has no second choice of test, so another policy takes the cases that it cannot serve."""

import torch
from torch import Tensor

from afakit._core.environment import View
from afakit._core.evaluator import Decision
from afakit._core.problem import Rows
from afakit._core.surrogate import Belief
from afakit.policies._base import Policy
from afakit.policies._tree import DecisionTree


class BackedTree(Policy):
    """The tree, unless a case has a rare gap, or is held up with values that the tree ignores."""

    def __init__(self, tree: DecisionTree, backup: Policy) -> None:
        super().__init__(tree.problem, tree.goal, backup.surrogate)
        self.tree = tree
        self.backup = backup

    def fit(self, train: Rows, valid: Rows) -> None:
        raise TypeError("Both its policies are fitted already.")

    def decide(self, belief: Belief, view: View) -> Decision:
        own = self.tree.decide(belief, view)
        progress = self.tree.progress(view)
        is_held_up = ~own.request.any(1) & ~progress.at_leaf
        holds_more = self._holds_unread_values(view, progress.groups_read)
        is_lost = progress.met_rare_gap | (is_held_up & holds_more)
        if not is_lost.any():
            return own
        other = self.backup.decide(belief, view)
        return Decision(
            torch.where(is_lost[:, None], other.request, own.request),
            torch.where(is_lost[:, None], other.prediction.float(), own.prediction),
        )

    def _holds_unread_values(self, view: View, groups_read: Tensor) -> Tensor:
        """(cases,). Free values and prerequisites do not count: the tree's own cases hold them."""
        problem = self.problem
        is_prerequisite = problem.prerequisites.any(0)
        unread = problem.any_in_group(view.known) & ~groups_read
        return (unread & ~problem.is_free & ~is_prerequisite).any(1)
