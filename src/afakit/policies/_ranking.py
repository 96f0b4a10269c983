"""The shared part of policies that rank the groups and buy the best: their predictor."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core.budgeting import affordable_prefix, earliest
from afakit._core.environment import ROUNDING, View, affordable, check_request, with_pending
from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._predictors.network import (
    VALIDATION_COPIES,
    MaskedBatches,
    MaskedNetwork,
    NetworkSettings,
)
from afakit._predictors.stack import Stack
from afakit._sizes import (
    LARGE_TABLE,
    MIN_ROWS_TO_STACK,
    has_many_labelled_images,
    is_tabular,
    is_wide,
    jitter_for,
    network_bins_for,
    network_width_for,
    too_small_to_tune,
)
from afakit._training import randomness
from afakit._training.randomness import mostly_small_subsets
from afakit.policies._base import final_predictions
from afakit.policies._stop_search import PolicyWithStopRule, negligible_gain


class Choice(NamedTuple):
    """What `RankingPolicy.choose` returns.

    Attributes
    ----------
    request : bool Tensor of shape (cases, groups)
        What to buy next, out of ``view.available``. A case with an empty row stops.
    gain : Tensor of shape (cases,), optional
        What the request promises per unit of price, so not negative. The stopping rule may read it.

    Examples
    --------
    >>> from afakit.policies import Choice
    >>> def choose(self, belief, view):
    ...     value = belief.utilities * view.available
    ...     return Choice(view.best(value), value.amax(1))
    """

    request: Tensor
    gain: Tensor | None = None


def fill_order(choose: Callable[[View], Choice], view: View, max_rounds: int) -> Choice:
    """Add the policy's next choices to its first, until this round's share of the money is gone.

    No result is back yet, so each choice is made on what was known before the order.
    """
    money = torch.minimum(view.remaining, view.cost_of(~view.asked))
    share = money / (max_rounds - view.rounds).clamp_min(1)
    order, first_gain = choose(view)
    added, pending = order, view
    while added.any():
        check_request(pending, added)
        pending = with_pending(pending, added)
        in_reach = pending.available & affordable(pending.price, share - view.cost_of(order))
        if not in_reach[added.any(1)].any():
            break  # a choice is slow to work out, and none could fit
        request, gain = choose(pending)
        fits = added.any(1) & (view.cost_of(order | request) <= share + ROUNDING)
        if gain is not None:
            fits &= gain > negligible_gain(view.problem)
        added = request & fits[:, None]
        order = order | added
    return Choice(order, first_gain)


NETWORK_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)  # of a blend with the surrogate
MAX_TREE_CELLS = 10_000_000  # rows times features times trees per round
MIN_TREE_ROWS = 12_000
MAX_REPLAYED_BUDGETS = 12
LARGE_NETWORK = {
    "network_layers": 3,
    "network_width": 192,
    "network_batch": 512,
    "mask_rows": 30_000,
    "random_share": 0.4,
}


class RankingSettings(NetworkSettings):
    """The settings of a `RankingPolicy`'s predictor. Subclass it to add settings of your own.

    Examples
    --------
    >>> from afakit.policies import RankingSettings
    >>> class MySettings(RankingSettings):
    ...     temperature: float = 1.0
    >>> MySettings(network_steps=0).temperature
    1.0
    """

    # Training rows that are replayed to find the subsets that the network will be shown.
    mask_rows: PositiveInt = 10_000
    # Lays those subsets over any training rows, so that a few replayed rows are enough.
    fresh_rows: bool = False
    # The share of the network's training rows that show any subset, and not one of the policy's.
    random_share: float = Field(0.0, ge=0, le=1)
    # Joins the surrogate, the network and any trees by fitted weights. Needs a target.
    stacked: bool = False
    # Rounds of boosted trees in that stack.
    tree_rounds: NonNegativeInt = 0
    # Partial copies of training rows that the trees are fitted on.
    tree_rows: PositiveInt = 24_000


class _Replay(NamedTuple):
    """A policy's choices alone, so that the evaluator can replay them without a predictor."""

    policy: "RankingPolicy"
    problem: Problem
    surrogate: Surrogate

    def decide(self, belief: Belief, view: View) -> Decision:
        return Decision(self.policy._next_order(belief, view).request, torch.zeros(len(belief), 1))


class RankingPolicy(PolicyWithStopRule):
    """A policy that only says what to buy next. It inherits a predictor and a stopping rule.

    A subclass implements `choose`. The predictor is the surrogate, a network trained on the
    subsets that the policy buys, or a combination chosen on validation rows. Under ``max_rounds``,
    `choose` is called again and again to fill each order.

    It has the parameters and attributes of `Policy`, and its settings are `RankingSettings`.
    A subclass that learns something overrides ``fit``, and ends it with
    ``super().fit(train, valid)``.

    Attributes
    ----------
    reads_belief : bool, default=True
        Whether `choose` looks at the belief or at values. Training is quicker if it does not.

    Examples
    --------
    >>> from afakit import AcquisitionClassifier, datasets
    >>> from afakit.policies import Choice, RankingPolicy
    >>> class Cheapest(RankingPolicy):
    ...     reads_belief = False
    ...
    ...     def choose(self, belief, view):
    ...         return Choice(self.by_rank(-view.price, view))
    >>> data = datasets.load("breast_cancer")
    >>> model = AcquisitionClassifier(Cheapest, costs={"worst area": 0.5})
    >>> model.fit(data.X[::3], data.y[::3]).start().next().features
    ('worst area',)
    """

    settings_type: ClassVar[type[RankingSettings]] = RankingSettings
    settings: RankingSettings
    predicts_from_any_subset = True
    reads_belief = True
    network_share: Tensor

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.network: MaskedNetwork | None = None
        self.stack: Stack | None = None
        if self.settings.network_steps:
            self.network = MaskedNetwork(problem, self.settings)
        if self.settings.stacked and problem.task.supervised:
            self.stack = Stack(problem, with_trees=self.settings.tree_rounds > 0)
        self.register_buffer("network_share", torch.tensor(0.0))

    @classmethod
    def settings_without_stack(cls, problem: Problem, rows: int) -> dict[str, Any]:
        """Cheaper than `default_settings`: enough for a baseline in a report."""
        # The mixtures for images, and for completing wide rows, need no network's help.
        completes_wide_rows = is_wide(problem) and not problem.task.supervised
        mixture_suffices = completes_wide_rows or has_many_labelled_images(problem, rows)
        needs_network = not (too_small_to_tune(rows) or mixture_suffices)
        return {
            "network_steps": _network_steps(rows) if needs_network else 0,
            "network_width": network_width_for(problem),
            "network_learning_rate": 0.006,
            "network_dropout": 0,
            "jitter": jitter_for(problem, rows),
            "random_share": 0.3,
            "mask_rows": 3000 if is_wide(problem) else 10_000,
        }

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        plain = cls.settings_without_stack(problem, rows)
        if not is_tabular(problem) or rows < MIN_ROWS_TO_STACK:
            return plain
        stacked = {
            "stacked": True,
            "network_steps": _network_steps(rows),
            "network_learning_rate": 0.01,
            "network_bins": network_bins_for(problem, rows),
            "jitter": jitter_for(problem, rows) or 0.05,
            "random_share": 0.15,
        }
        if rows >= LARGE_TABLE and not is_wide(problem):
            stacked |= LARGE_NETWORK
        return plain | stacked | _tree_settings(problem, rows)

    # Buying

    @abstractmethod
    def choose(self, belief: Belief, view: View) -> Choice:
        """What each case should buy next, out of ``view.available``."""

    def by_rank(self, scores: Tensor, view: View) -> Tensor:
        """The request for the available group with the highest of the (cases, groups) scores.

        In time order, it is the earliest of the best groups that the budget covers.
        """
        if not self.problem.time_order:
            return view.best(scores)
        return earliest(affordable_prefix(view, scores, view.available))

    def _next_order(self, belief: Belief, view: View) -> Choice:
        def choose(pending: View) -> Choice:
            return self._choose_for_order(belief, pending, ordered=pending.asked & ~view.asked)

        if self.problem.max_rounds is None:
            return choose(view)
        return fill_order(choose, view, self.problem.max_rounds)

    def _choose_for_order(self, belief: Belief, view: View, ordered: Tensor) -> Choice:
        """What to add to an order that holds these (cases, groups). `choose` need not know them."""
        choice = self.choose(belief, view)
        if not isinstance(choice, Choice):
            raise TypeError(f"{type(self).__name__}.choose must return Choice(request).")
        if choice.gain is not None and (choice.gain < 0).any():
            raise ValueError(
                f"The gain of {type(self).__name__}.choose is negative. It must be a utility per "
                "unit of price, or None."
            )
        return choice

    def propose(self, belief: Belief, view: View) -> Decision:
        request, gain = self._next_order(belief, view)
        prediction = self.predict(belief, view)
        return Decision(request, prediction, self.problem.task.risk(prediction, belief), gain)

    @property
    def plans_for_budget(self) -> bool:
        return super().plans_for_budget or self._plans_steps

    @property
    def _plans_steps(self) -> bool:
        """Whether `by_rank` spreads the budget over time."""
        return self.problem.time_order and not self.reads_belief

    # Predicting

    def predictions_by_budget(self, rows: Rows, budgets: Sequence[float]) -> list[Tensor]:
        """With no stopping rule to read it, the predictor need only run after the last purchase."""
        if self.plans_for_budget:
            traces = [evaluate(self._replay(), rows, budget) for budget in budgets]
        else:
            longest = evaluate(self._replay(), rows, max(budgets))
            traces = [longest.capped(budget) for budget in budgets]
        pairs = zip(traces, budgets, strict=True)
        return [final_predictions(self, trace, rows, budget) for trace, budget in pairs]

    def _replay(self) -> _Replay:
        return _Replay(self, self.problem, self._surrogate_for_choices())

    def _surrogate_for_choices(self) -> Surrogate:
        return self.surrogate if self.reads_belief else Surrogate(self.problem)

    def predict(self, belief: Belief, view: View) -> Tensor:
        # In time order, greedy replays itself to choose its prior before the stack is fitted.
        if self.stack is None or not self.stack.weights.numel():
            return self._blend(belief, float(self.network_share))
        outputs = self.stack(self._opinions(belief), belief.values, belief.known)
        return self.problem.task.from_outputs(outputs, belief.values, belief.known)

    def _opinions(self, belief: Belief) -> list[Tensor]:
        opinions = [self.problem.task.to_outputs(belief.prediction)]
        if self.network is not None:
            opinions.append(self.network(belief.values, belief.known))
        return opinions

    def _blend(self, belief: Belief, share: float) -> Tensor:
        if self.network is None or share == 0:
            return belief.prediction
        task = self.problem.task
        outputs = self.network(belief.values, belief.known)
        if share < 1:
            outputs = share * outputs + (1 - share) * task.to_outputs(belief.prediction)
        return task.from_outputs(outputs, belief.values, belief.known)

    def describe(self) -> dict[str, str]:
        if self.stack is not None:
            return {"predictor": "stack"}
        share = float(self.network_share)
        names = {0.0: "surrogate", 1.0: "network"}
        return {"predictor": names.get(share, f"{share:.0%} network")}

    # Training the predictor

    def fit(self, train: Rows, valid: Rows) -> None:
        if self.network is None and self.stack is None:
            return
        checks = self._with_random_subsets(valid)(VALIDATION_COPIES)
        self._fit_members(train, checks)
        self._join_members(self._hide_rest(*checks), len(valid))

    def _fit_members(self, train: Rows, checks: tuple[Rows, Tensor]) -> None:
        grows_trees = self.stack is not None and self.stack.trees is not None
        if self.network is None and not grows_trees:
            return
        batches = self._with_random_subsets(train)
        if self.network is not None:
            self.network.fit(batches, checks)
        if self.stack is not None and grows_trees:
            count = min(self.settings.tree_rows, 20 * len(train))
            self.stack.fit_trees(
                train=self._hide_rest(*batches(count)),
                valid=self._hide_rest(*checks),
                rounds=self.settings.tree_rounds,
                copies=max(count / len(train), 1),
            )

    def _join_members(self, copies: Rows, cases: int) -> None:
        """On partial ``copies`` of so many validation ``cases``."""

        @torch.no_grad()
        def gathered(read: Callable[[Belief], list[Tensor]]) -> list[Tensor]:
            batches = copies.x.split(self.surrogate.cases_per_batch)
            readings = [read(self.surrogate.given(batch)) for batch in batches]
            return [torch.cat(parts) for parts in zip(*readings, strict=True)]

        if self.stack is not None:
            self.stack.fit_weights(gathered(self._opinions), copies, cases)
            return
        blends = gathered(lambda belief: [self._blend(belief, s) for s in NETWORK_SHARES])
        losses = torch.stack([self.problem.task.loss(blend, copies.y).sum() for blend in blends])
        self.network_share = torch.tensor(NETWORK_SHARES[int(losses.argmin())])

    def _hide_rest(self, rows: Rows, groups: Tensor) -> Rows:
        return Rows(rows.x.where(self.problem.per_feature(groups), math.nan), rows.y)

    def _with_random_subsets(self, source: Rows) -> MaskedBatches:
        """The policy's own `subsets` of these rows, and the `random_share` of any subsets."""
        own = self.subsets(source)

        def draw(count: int) -> tuple[Rows, Tensor]:
            rows, groups = own(count)
            others = (randomness.rand(count) < self.settings.random_share).nonzero()[:, 0]
            whole = randomness.rand(len(others), 1) < 1 / 3
            groups[others] = mostly_small_subsets(len(others), self.problem.n_groups) | whole
            if len(source) > self.settings.mask_rows:  # these need no replay, so any row will do
                fresh = source.draw(len(others))
                rows.x[others], rows.y[others] = fresh.x, fresh.y
            return rows, groups

        return draw if self.settings.random_share else own

    def _replayed_budgets(self) -> list[float]:
        """In time order or in a few rounds, the plan depends on the budget. Several are tried."""
        most = self.goal.max_budget
        count = 1
        if self._plans_steps or self.problem.max_rounds is not None:
            count = max(min(self.problem.n_groups, math.ceil(most), MAX_REPLAYED_BUDGETS), 1)
        return [most * (number + 1) / count for number in range(count)]

    def subsets(self, rows: Rows) -> MaskedBatches:
        """Draws rows, each with what the policy held after a random one of its steps."""
        # A policy that ignores values is cheap to replay, and its subsets suit any row.
        tied_to_rows = self.reads_belief or rows.free is not None
        tied_to_rows &= not self.settings.fresh_rows
        if self.reads_belief:
            replayed = rows.at_most(self.settings.mask_rows)
        elif tied_to_rows:
            replayed = rows
        else:
            replayed = rows.draw(min(self.settings.mask_rows, 2 * len(rows)))
        traces = [evaluate(self._replay(), replayed, budget) for budget in self._replayed_budgets()]
        bought_at = torch.cat([trace.bought_at for trace in traces])
        rounds = torch.cat([trace.rounds for trace in traces])

        def draw(count: int) -> tuple[Rows, Tensor]:
            paths = randomness.randint(len(rounds), (count,))
            # A few steps past the end give the final subset, which is scored most, more weight.
            reach = (2 if self._plans_steps else 1) * rounds[paths] + 1
            step = (randomness.rand(count) * reach).long()
            batch = replayed[paths % len(replayed)] if tied_to_rows else rows.draw(count)
            return batch, bought_at[paths] <= step[:, None]

        return draw


def _network_steps(rows: int) -> int:
    return min(300 + rows // 3, 5000)


def _tree_settings(problem: Problem, rows: int) -> dict[str, int]:
    """Boosting grows a tree for each class in every round, and reads them all at every step."""
    outputs = problem.task.n_outputs
    trees_per_round = outputs if outputs > 2 else 1
    affordable_rows = MAX_TREE_CELLS // (max(problem.n_features, 40) * trees_per_round)
    tree_rows = max(16_000, 4 * rows)
    if affordable_rows < max(MIN_TREE_ROWS, min(rows, 100_000)):
        return {"tree_rounds": 0}
    return {"tree_rounds": 100, "tree_rows": min(tree_rows, affordable_rows, 100_000)}
