"""A decision tree as a policy: a case buys the features on its own path."""

import itertools
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.environment import Environment, View, affordable, one_group
from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.shopping import earliest, outstanding
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.training import BestCheckpoint
from afakit.policies._base import Policy, register
from afakit.policies._tree.growing import Grower, Growth, Node, pruned

LEFT, RIGHT, NO_VALUE = range(3)
# A gap is rare at a split if at most this share of the split's cases lacked the value. The branch
# for a missing value was then grown on too few rows to trust.
RARE_GAP = 0.1
# The last step of a series often tells most, but a tree that buys it first can buy nothing else.
# Validation rows choose among these values of ``Growth.patience``.
PATIENCES = (0.0, 1.0, 3.0)
MOST_GROWN_ENTRIES = 2_000_000  # rows times features times classes, which the time follows


class Progress(NamedTuple):
    """How far each case has come down the tree."""

    at_leaf: Tensor  # (cases,) it holds all that its path asks for
    met_rare_gap: Tensor  # (cases,) it lacked a value that few validation cases lacked
    groups_read: Tensor  # (cases, groups) that the splits behind it have looked at


class TreeSettings(Settings):
    """A tuple lists candidates. Validation rows choose among all their combinations."""

    # The most splits on one path.
    depth: PositiveInt = 12
    # The fewest training rows in a branch.
    fewest_rows: PositiveInt = 3
    # The share of its price that a split is charged while the tree grows. Pruning charges it all.
    price_weights: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1)] = (0.0, 0.3, 1.0)
    # What a split must save in the training rows' summed loss, beyond its price, to be kept.
    split_penalties: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1)] = (
        2,
        4,
        8,
        16,
        32,
    )
    # Rows' worth of pull on a node's prediction towards its parent's. A clear jump gets less.
    shrinkage: PositiveFloat = 3.0
    # The tree is grown on a sample of at most this many rows.
    most_rows: PositiveInt = 20_000


@register
class DecisionTree(Policy):
    """Grown and pruned for the loss plus alpha times the expected spend (eq. 1)."""

    name = "tree"
    label = "Decision tree"
    settings_type = TreeSettings
    settings: TreeSettings
    tasks = ("classification", "regression")
    needs_surrogate = False
    trains_per_alpha = True

    # One entry per node. The root is the first, and a leaf is its own child.
    feature: Tensor
    threshold: Tensor
    branches: Tensor  # (nodes, 3)
    predictions: Tensor  # (nodes, outputs)
    shares: Tensor  # (nodes,) of the validation cases, that pass through each

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        for name in ("feature", "threshold", "branches", "predictions", "shares"):
            self.register_buffer(name, torch.empty(0))

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        entries_per_row = problem.n_features * max(problem.task.n_outputs, 3)
        return {"most_rows": min(max(MOST_GROWN_ENTRIES // entries_per_row, 1000), 20_000)}

    @property
    def stops_itself(self) -> bool:
        return True

    def describe(self) -> dict[str, str]:
        return {"predictor": "tree"}

    def _path(self, view: View) -> Tensor:
        """(cases, depth + 1) each case's nodes. It stays at a leaf, or before a purchase."""
        problem = self.problem
        came_back_empty = view.asked & ~problem.any_in_group(view.known)
        blocked = _waiting_for(view, came_back_empty)
        settled = problem.per_feature(view.asked | blocked)
        cases = torch.arange(len(settled))
        path = [torch.zeros_like(cases)]
        for _ in range(self.settings.depth):
            node = path[-1]
            feature = self.feature[node]
            side = torch.where(view.values[cases, feature] > self.threshold[node], RIGHT, LEFT)
            side = side.masked_fill(~view.known[cases, feature], NO_VALUE)
            path.append(self.branches[node, side].where(settled[cases, feature], node))
        return torch.stack(path, dim=1)

    def _reached(self, view: View) -> Tensor:
        """(cases,) the last node of each case's path."""
        return self._path(view)[:, -1]

    def progress(self, view: View) -> Progress:
        path = self._path(view)
        before, after = path[:, :-1], path[:, 1:]
        moved = before != after

        lacked_value = moved & (after == self.branches[before, NO_VALUE])
        is_rare = self.shares[after] <= RARE_GAP * self.shares[before]

        groups = torch.tensor(self.problem.group_of)[self.feature[before]]
        reads = torch.zeros_like(view.asked, dtype=torch.long).scatter_add(1, groups, moved.long())

        last = path[:, -1]
        return Progress(
            at_leaf=self.branches[last, LEFT] == last,
            met_rare_gap=(lacked_value & is_rare).any(1),
            groups_read=reads > 0,
        )

    def decide(self, belief: Belief, view: View) -> Decision:
        node = self._reached(view)
        is_split = self.branches[node, LEFT] != node
        group = torch.tensor(self.problem.group_of)[self.feature[node]]
        wanted = one_group(group, self.problem.n_groups) & is_split[:, None]
        needed = outstanding(view, wanted[:, None])[:, 0] | (wanted & view.available)
        # A prerequisite is no use to a case that cannot afford what it leads to.
        in_reach = affordable(view.cost_of(needed)[:, None], view.remaining)
        return Decision(earliest(needed & view.available & in_reach), self.predictions[node])

    def fit(self, train: Rows, valid: Rows) -> None:
        settings = self.settings
        train = train.at_most(settings.most_rows)
        least_gain = min(settings.split_penalties)
        best = BestCheckpoint(self)
        patiences = PATIENCES if self.problem.time_order else (0.0,)
        for weight, patience in itertools.product(settings.price_weights, patiences):
            growth = Growth(
                depth=settings.depth,
                fewest_rows=settings.fewest_rows,
                least_gain=least_gain,
                shrinkage=settings.shrinkage,
                price_weight=weight,
                patience=patience,
            )
            grown = Grower(self.problem, self.goal, train, growth).grow()
            for penalty in sorted(settings.split_penalties, reverse=True):  # ties go to the smaller
                self._adopt(pruned(grown, self.goal.alpha, penalty)[0])
                best.offer(-self.validation_return(valid))
        best.restore()
        self.shares = self._shares_of(valid)

    def _shares_of(self, rows: Rows) -> Tensor:
        asked = evaluate(self, rows, self.goal.max_budget).asked
        ends = self._reached(Environment(self.problem, rows.x, asked).view)
        shares = torch.bincount(ends, minlength=len(self.feature)) / len(rows)
        for node, children in reversed(list(enumerate(self.branches.tolist()))):
            if children[LEFT] != node:  # children come after their parent
                shares[node] += shares[children].sum()
        return shares

    def _adopt(self, root: Node) -> None:
        nodes = [root]
        branches = []
        for number, node in enumerate(nodes):  # the list grows, a level at a time
            first = len(nodes)
            branches.append([first, first + 1, first + 2] if node.children else [number] * 3)
            nodes += node.children
        self.feature = torch.tensor([max(node.feature, 0) for node in nodes])
        self.threshold = torch.tensor([node.threshold for node in nodes])
        self.branches = torch.tensor(branches)
        self.predictions = torch.stack([node.prediction for node in nodes])


def _waiting_for(view: View, empty: Tensor) -> Tensor:
    """(cases, groups) that are ``empty``, or need such a group and are not in hand themselves."""
    problem = view.problem
    if not problem.requires:
        return empty
    lacking = ~problem.any_in_group(view.known)
    blocked = empty
    while (more := ~problem.unlocked_by(~blocked) & lacking & ~blocked).any():
        blocked = blocked | more
    return blocked
