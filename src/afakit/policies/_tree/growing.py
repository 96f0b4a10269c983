"""Growing a tree under the rules of buying, and pruning it for loss plus alpha times spend."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core.environment import ROUNDING, still_ahead
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.tasks import Classification
from afakit.policies._tree.splits import best_splits, shrunk_prediction, statistics, summed_loss


@dataclass(frozen=True)
class Node:
    rows: int  # of the training set
    prediction: Tensor
    loss: float  # summed over those rows, if they stop here
    feature: int = -1
    threshold: float = 0.0
    price: float = 0.0  # of what this split needs and the path has not bought
    children: tuple["Node", ...] = ()  # at most the threshold, above it, no value


class Growth(NamedTuple):
    depth: int
    fewest_rows: int  # in a branch
    least_gain: float  # in the summed loss
    shrinkage: float  # rows' worth of pull towards the parent's prediction
    price_weight: float  # the share of its price that a split is charged while the tree grows
    patience: float  # in time order, how strongly a split is discounted for the steps that it skips


class _Path(NamedTuple):
    paid: Tensor  # (groups,)
    depth: int


def _out_of_reach(chains: Tensor, has_no_value: Tensor) -> Tensor:
    """(cases, groups) that cannot be had, since they or one of their prerequisites has no value."""
    return has_no_value.float() @ chains.float().T > 0


class Grower:
    def __init__(self, problem: Problem, goal: Goal, train: Rows, growth: Growth) -> None:
        self._problem = problem
        self._goal = goal
        self._growth = growth
        self._chains = problem.chains
        self._stats = statistics(problem.task, train.y)
        blocked = _out_of_reach(self._chains, ~problem.any_in_group(~train.x.isnan()))
        self._x = train.x.masked_fill(problem.per_feature(blocked), math.nan)

    def grow(self) -> Node:
        task = self._problem.task
        blind = torch.zeros(1)
        if isinstance(task, Classification):
            blind = torch.full((task.n_outputs,), 1 / task.n_outputs)
        nothing = torch.zeros(self._problem.n_groups, dtype=torch.bool)
        return self._node(torch.arange(len(self._x)), _Path(nothing, 0), blind)

    def _to_buy(self, paid: Tensor) -> Tensor:
        """(groups, groups): what a split on each group would add to the path's purchases."""
        return self._chains & ~paid & ~self._problem.is_free

    def _prices(self, paid: Tensor) -> Tensor:
        """(groups,) the price of a split on each group. It is infinite if a rule forbids it."""
        problem = self._problem
        to_buy = self._to_buy(paid)
        total = problem.cost_of(to_buy | paid)
        allowed = total <= self._goal.max_budget + ROUNDING
        if problem.time_order:
            allowed &= ~(to_buy & ~still_ahead(paid[None])).any(1)
        if problem.max_rounds is not None:  # each group is an order of its own
            allowed &= to_buy.sum(1) + paid.sum() <= problem.max_rounds
        return (total - problem.cost_of(paid)).masked_fill(~allowed, math.inf)

    def _discounts(self, paid: Tensor) -> Tensor:
        """(groups,) the factor on a split's gain. In time order, a skipped step is lost."""
        ahead = still_ahead(paid[None])[0] & ~self._problem.is_free
        skipped = (ahead.cumsum(0) - 1).masked_fill(~ahead, 0)
        return (1 - skipped / ahead.sum().clamp_min(1)) ** self._growth.patience

    def _node(self, rows: Tensor, path: _Path, parent: Tensor) -> Node:
        problem, growth = self._problem, self._growth
        stats = self._stats[rows]
        sums = stats.sum(0)
        prediction = shrunk_prediction(problem.task, sums, parent, growth.shrinkage)
        leaf = Node(len(rows), prediction, float(summed_loss(problem.task, sums)))
        too_few = len(rows) < 2 * growth.fewest_rows
        if too_few or path.depth == growth.depth or leaf.loss <= growth.least_gain:
            return leaf

        prices = problem.per_feature(self._prices(path.paid))
        features = prices.isfinite().nonzero()[:, 0]
        if not len(features):
            return leaf
        splits = best_splits(problem.task, self._x[rows][:, features], stats, growth.fewest_rows)
        # A split need not repay its price at once, since later ones use its feature for nothing.
        charge = growth.price_weight * self._goal.alpha * len(rows) * prices[features]
        discounts = problem.per_feature(self._discounts(path.paid))[features]
        merit = splits.gain * discounts - charge
        merit = merit.masked_fill(splits.gain <= growth.least_gain, -math.inf)
        best = int(merit.argmax())
        if merit[best] == -math.inf:
            return leaf

        feature, threshold = int(features[best]), float(splits.threshold[best])
        paid = path.paid | self._to_buy(path.paid)[problem.group_of[feature]]
        values = self._x[rows, feature]
        branches = (values <= threshold, values > threshold, values.isnan())
        onward = _Path(paid, path.depth + 1)
        children = tuple(self._node(rows[branch], onward, prediction) for branch in branches)
        price = float(prices[feature])
        return replace(leaf, feature=feature, threshold=threshold, price=price, children=children)


def pruned(node: Node, alpha: float, split_penalty: float) -> tuple[Node, float]:
    """The subtree with the least sum of loss, alpha times spend and penalties, and that sum."""
    if not node.children:
        return node, node.loss
    children, totals = zip(
        *(pruned(child, alpha, split_penalty) for child in node.children), strict=True
    )
    total = sum(totals) + alpha * node.price * node.rows + split_penalty
    if total < node.loss:
        return replace(node, children=children), total
    return Node(node.rows, node.prediction, node.loss), node.loss
