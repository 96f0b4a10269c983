"""A decision tree as a policy: its splits, its growth under prices, and the walk down it."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.budgeting import earliest, outstanding
from afakit._core.environment import ROUNDING, Environment, View, affordable, one_group, still_ahead
from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import TINY, Classification, Task
from afakit._training.optimiser import BestCheckpoint
from afakit.policies._base import Policy, register
from afakit.policies._fitting import fit_policy

MAX_ENTRIES = 2_000_000  # rows times features times classes, that are scored at once
MIN_ROWS_TO_AGREE = 3  # fewer rows say nothing of their noise
ALPHA_RANGE = 100  # for a mean budget, alpha is sought within this factor of the goal's
BISECTIONS = 6


class Splits(NamedTuple):
    gain: Tensor  # (features,) the fall in the rows' summed loss; minus infinity if none is allowed
    threshold: Tensor  # (features,)


def statistics(task: Task, y: Tensor) -> Tensor:
    """(rows, size) numbers whose sums over some rows give their best prediction and its loss."""
    if isinstance(task, Classification):
        return (torch.eye(task.n_outputs) * task.weights()).double()[y]
    targets = y.reshape(len(y), task.n_outputs)
    return torch.column_stack([torch.ones(len(y)), targets, targets.square().sum(1)]).double()


def _times_log(counts: Tensor) -> Tensor:
    """`torch.xlogy` is several times slower."""
    return counts.clamp_min(0) * counts.clamp_min(TINY).log()


def summed_loss(task: Task, sums: Tensor) -> Tensor:
    """(...,) the loss of the best constant prediction, from (..., size) sums of `statistics`."""
    if isinstance(task, Classification):
        return _times_log(sums.sum(-1)) - _times_log(sums).sum(-1)
    count, totals, squares = sums[..., 0], sums[..., 1:-1], sums[..., -1]
    return squares - totals.square().sum(-1) / count.clamp_min(TINY)


def shrunk_prediction(task: Task, sums: Tensor, parent: Tensor, parent_rows: float) -> Tensor:
    """A node's prediction, pulled towards its parent's as if by up to so many more rows."""
    if isinstance(task, Classification):
        return ((sums + parent_rows * parent) / (sums.sum() + parent_rows)).float()
    count, totals = sums[0], sums[1:-1]
    if not count:
        return parent
    # Rows that agree on a value far from the parent's show a jump, which the pull would blunt.
    noise = summed_loss(task, sums).clamp_min(0) / count
    jump = (totals / count - parent).square().sum()
    pull = parent_rows * noise / torch.maximum(noise, jump).clamp_min(TINY)
    if count < MIN_ROWS_TO_AGREE:
        pull = torch.tensor(parent_rows)
    return ((totals + pull * parent) / (count + pull)).float()


def best_splits(task: Task, x: Tensor, stats: Tensor, fewest_rows: int) -> Splits:
    """Each split sends a row left, right, or down a third branch if it has no value."""
    width = max(MAX_ENTRIES // stats.numel(), 1)
    parts = [_best_of_columns(task, part, stats, fewest_rows) for part in x.split(width, dim=1)]
    return Splits(*map(torch.cat, zip(*parts, strict=True)))


def _best_of_columns(task: Task, x: Tensor, stats: Tensor, fewest_rows: int) -> Splits:
    values, order = x.T.sort(dim=1, stable=True)  # NaN comes last
    measured = ~values.isnan()
    on_left = torch.arange(1, len(x) + 1)
    n_measured = measured.sum(1, keepdim=True)
    next_value = values.roll(-1, dims=1)
    parts_values = (values < next_value) & (n_measured - on_left >= fewest_rows)
    # All values may also go left, so that the split only asks whether there is one.
    parts_gaps = (on_left == n_measured) & (len(x) - n_measured >= fewest_rows)
    allowed = (parts_values | parts_gaps) & (on_left >= fewest_rows)

    left = (stats[order] * measured[..., None]).cumsum(1)
    all_measured, total = left[:, -1], stats.sum(0)
    column, last = allowed.nonzero(as_tuple=True)  # few, where a column has few values
    left = left[column, last]
    loss = torch.full(allowed.shape, math.inf, dtype=stats.dtype)
    loss[column, last] = summed_loss(task, left) + summed_loss(task, all_measured[column] - left)
    loss += summed_loss(task, total - all_measured)[:, None]
    gain, place = (summed_loss(task, total) - loss).max(1)
    midpoints = (values + next_value) / 2
    midpoints = midpoints.where(midpoints < next_value, values)  # rounding may reach the next
    thresholds = midpoints.masked_fill(parts_gaps, torch.finfo(x.dtype).max)
    return Splits(gain, thresholds.gather(1, place[:, None])[:, 0])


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
        self._prices_by_path: dict[tuple[bool, ...], Tensor] = {}
        self._stats = statistics(problem.task, train.y)
        blocked = _out_of_reach(self._chains, ~problem.any_in_group(~train.x.isnan()))
        blocked |= _out_of_reach(self._chains, problem.lacks_required(train.x.isnan()))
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
        return self._chains & ~paid & ~self._problem.free_after(~still_ahead(paid[None])[0])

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
        for_sale = (ahead & ~self._problem.costs_nothing).long()  # a free column comes anyway
        skipped = (for_sale.cumsum(0) - for_sale).masked_fill(~ahead, 0)
        return (1 - skipped / for_sale.sum().clamp_min(1)) ** self._growth.patience

    def _node(self, rows: Tensor, path: _Path, parent: Tensor) -> Node:
        problem, growth = self._problem, self._growth
        stats = self._stats[rows]
        sums = stats.sum(0)
        prediction = shrunk_prediction(problem.task, sums, parent, growth.shrinkage)
        leaf = Node(len(rows), prediction, float(summed_loss(problem.task, sums)))
        too_few = len(rows) < 2 * growth.fewest_rows
        if too_few or path.depth == growth.depth or leaf.loss <= growth.least_gain:
            return leaf

        if (held := tuple(path.paid.tolist())) not in self._prices_by_path:
            self._prices_by_path[held] = problem.per_feature(self._prices(path.paid))
        prices = self._prices_by_path[held]
        features = prices.isfinite().nonzero()[:, 0]
        if not len(features):
            return leaf
        splits = best_splits(problem.task, self._x[rows][:, features], stats, growth.fewest_rows)
        # A split need not repay its price at once, since later ones use its feature for nothing.
        charge = growth.price_weight * self._goal.alpha * len(rows) * prices[features]
        score = splits.gain
        if growth.patience:
            score = score * problem.per_feature(self._discounts(path.paid))[features]
        score = score - charge
        score = score.masked_fill(splits.gain <= growth.least_gain, -math.inf)
        best = int(score.argmax())
        if score[best] == -math.inf:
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


LEFT, RIGHT, NO_VALUE = range(3)
# A gap is rare at a split if at most this share of the split's cases lacked the value. The branch
# for a missing value was then grown on too few rows to trust.
RARE_GAP = 0.1
# The last step of a series often tells most, but a tree that buys it first can buy nothing else.
# Validation rows choose among these values of ``Growth.patience``.
PATIENCES = (0.0, 1.0, 3.0)
MAX_GROWN_ENTRIES = 2_000_000  # rows times features times classes, which the time follows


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
    reads_gaps_as_values = False  # each split has a branch for them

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
        return {"most_rows": min(max(MAX_GROWN_ENTRIES // entries_per_row, 1000), 20_000)}

    @property
    def stops_itself(self) -> bool:
        return True

    def describe(self) -> dict[str, str]:
        return {"predictor": "tree"}

    def _path(self, view: View) -> Tensor:
        """(cases, depth + 1) each case's nodes. It stays at a leaf, or before a purchase."""
        problem = self.problem
        never_came = problem.per_feature(view.asked) & ~view.known
        is_closed = view.asked | problem.lacks_required(never_came)
        blocked = _waiting_for(view, is_closed & ~problem.any_in_group(view.known))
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

    def can_predict(self, view: View) -> Tensor:
        """A tree reads only its own path, so a case must hold all that this asks for."""
        node = self._reached(view)
        return self.branches[node, LEFT] == node

    def can_serve(self, view: View) -> Tensor:
        """Not after a rare gap, nor if the case is held up with values that the tree ignores.

        Only a model of format 2 asks, since only there does a tree have a backup.
        """
        problem = self.problem
        path = self._path(view)
        before, after, last = path[:, :-1], path[:, 1:], path[:, -1]
        moved = before != after
        lacked_value = moved & (after == self.branches[before, NO_VALUE])
        is_rare = self.shares[after] <= RARE_GAP * self.shares[before]

        groups = torch.tensor(problem.group_of)[self.feature[before]]
        reads = torch.zeros_like(view.asked, dtype=torch.long).scatter_add(1, groups, moved.long())
        # Free values and prerequisites do not count: the tree's own cases hold them.
        unread = problem.any_in_group(view.known) & (reads == 0)
        unread &= ~problem.costs_nothing & ~problem.prerequisites.any(0)
        is_held_up = (self.branches[last, LEFT] != last) & ~self._request(last, view).any(1)
        return ~(lacked_value & is_rare).any(1) & ~(is_held_up & unread.any(1))

    def decide(self, belief: Belief, view: View) -> Decision:
        node = self._reached(view)
        return Decision(self._request(node, view), self.predictions[node])

    def _request(self, node: Tensor, view: View) -> Tensor:
        is_split = self.branches[node, LEFT] != node
        group = torch.tensor(self.problem.group_of)[self.feature[node]]
        wanted = one_group(group, self.problem.n_groups) & is_split[:, None]
        needed = outstanding(view, wanted[:, None])[:, 0] | (wanted & view.available)
        # A prerequisite is no use to a case that cannot afford what it leads to.
        in_reach = affordable(view.cost_of(needed)[:, None], view.remaining)
        return earliest(needed & view.available & in_reach)

    def fit(self, train: Rows, valid: Rows) -> None:
        settings = self.settings
        train = train.at_most(settings.most_rows)
        least_gain = min(settings.split_penalties)
        best, offered = BestCheckpoint(self), set()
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
                splits = (*self.feature.tolist(), *self.threshold.tolist())
                if splits not in offered:  # other settings often leave the same tree
                    offered.add(splits)
                    best.offer(-self.validation_return(valid))
        best.restore()
        self.shares = self._shares_of(valid)

    def within(self, mean_budget: float, train: Rows, valid: Rows) -> Policy:
        """Of the trees for other alphas that keep to this mean spend, that of the lowest loss."""
        goal, train = self.goal, train.at_most(self.settings.most_rows)

        def grown(alpha: float, cap: float) -> Policy:
            own_goal = replace(goal, alpha=alpha, max_budget=cap)
            other = fit_policy(type(self), self.settings, self.problem, own_goal, train, valid)
            other.goal = goal  # a model's policies share one
            return other

        traces = {}
        low, high = goal.alpha / ALPHA_RANGE, goal.alpha * ALPHA_RANGE
        for attempt in range(BISECTIONS):
            alpha = (low * high) ** 0.5
            candidate = grown(alpha, goal.max_budget) if attempt else self
            trace = evaluate(candidate, valid, goal.max_budget)
            if trace.cost.mean() <= mean_budget + ROUNDING:
                traces[candidate], high = trace, alpha
            else:
                low = alpha
        # A tree that never spends more than the mean keeps to it too, and may use it better.
        capped = grown(goal.alpha / ALPHA_RANGE, min(mean_budget, goal.max_budget))
        traces[capped] = evaluate(capped, valid, goal.max_budget)
        return max(traces, key=lambda tree: float(traces[tree].returns(valid.y, 0).mean()))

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
