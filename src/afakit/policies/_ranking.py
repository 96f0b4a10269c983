"""The shared part of policies that rank the groups and buy the best: orders, and the predictor."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core.budgeting import affordable_prefix, earliest
from afakit._core.environment import ROUNDING, View, affordable, check_request, with_pending
from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.stop import NO_STOP, StopRule, negligible_gain
from afakit._core.surrogate import Belief, Surrogate
from afakit._predictors.base import PREDICTORS
from afakit._predictors.network import NetworkSettings
from afakit._predictors.sampler import VALIDATION_COPIES, OwnSubsets, Sampler, mostly_small
from afakit._predictors.stack import Stack
from afakit._sizes import full_predictor, plain_predictor
from afakit._training import randomness
from afakit.policies._base import Policy, budget_changes_purchases

MAX_REPLAYED_BUDGETS = 12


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
    >>> import torch
    >>> from afakit.policies import Choice
    >>> Choice(torch.tensor([[False, True]])).gain is None
    True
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
    # Fits the stack's weights even where the surrogate predicts alone, and allows trees in it.
    # Needs a target.
    stacked: bool = False
    # Rounds of boosted trees in that stack.
    tree_rounds: NonNegativeInt = 0
    # Partial copies of training rows that the trees are fitted on.
    tree_rows: PositiveInt = 24_000
    # Further members of the stack, by their names in afakit/_predictors.
    extra_predictors: tuple[str, ...] = ()

    def _members(self, supervised: bool = True) -> tuple[str, ...]:
        network = ("network",) if self.network_steps else ()
        trees = ("trees",) if self.stacked and self.tree_rounds and supervised else ()
        return (*network, *trees, *self.extra_predictors)


class _Replay(NamedTuple):
    """A policy's choices alone, so that the evaluator can replay them without a predictor."""

    policy: "RankingPolicy"
    problem: Problem
    surrogate: Surrogate
    stop_rule: StopRule = NO_STOP

    def decide(self, belief: Belief, view: View) -> Decision:
        return Decision(self.policy._next_order(belief, view).request, torch.zeros(len(belief), 1))


class RankingPolicy(Policy):
    """A policy that only says what to buy next. It inherits a predictor and a stopping rule.

    A subclass implements `choose`. The predictor joins the surrogate and a network, trained on
    the subsets that the policy buys, by weights that are fitted on validation rows. Under
    ``max_rounds``, `choose` is called again and again to fill each order.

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
    >>> class LowestPrice(RankingPolicy):
    ...     reads_belief = False
    ...
    ...     def choose(self, belief, view):
    ...         return Choice(self.by_rank(-view.price, view))
    >>> data = datasets.load("breast_cancer")
    >>> model = AcquisitionClassifier(LowestPrice, costs={"worst area": 0.5})
    >>> model.fit(data.X[::3], data.y[::3]).start().next().features
    ('worst area',)
    """

    settings_type: ClassVar[type[RankingSettings]] = RankingSettings
    settings: RankingSettings
    predicts_from_any_subset = True
    reads_belief = True
    takes_stop_rule = True

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.stack = Stack(problem, self.settings._members(problem.task.supervised), self.settings)

    @classmethod
    def parts(cls, settings: RankingSettings) -> tuple[type, ...]:
        return tuple(PREDICTORS[name] for name in settings._members())

    @classmethod
    def settings_without_stack(cls, problem: Problem, rows: int) -> dict[str, Any]:
        """Cheaper than `default_settings`: enough for a baseline in a report."""
        return plain_predictor(problem, rows)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return full_predictor(problem, rows)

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

    def decide(self, belief: Belief, view: View) -> Decision:
        request, gain = self._next_order(belief, view)
        prediction = self.predict(belief, view)
        return Decision(request, prediction, self.problem.task.risk(prediction, belief), gain)

    @property
    def plans_for_budget(self) -> bool:
        return budget_changes_purchases(self.problem) or self.problem.time_order

    # Predicting

    def _replay(self, surrogate: Surrogate) -> _Replay:
        """One that reads only the values need not update the surrogate."""
        if not self._reads_surrogate:
            surrogate = Surrogate(surrogate.problem)
        return _Replay(self, self.problem, surrogate)

    @property
    def _reads_surrogate(self) -> bool:
        return self.reads_belief

    def predict(self, belief: Belief, view: View) -> Tensor:
        return self.stack(belief)

    def describe(self) -> dict[str, str]:
        return {"predictor": "surrogate" if self.stack.is_surrogate_alone else "stack"}

    # Training the predictor

    def fit(self, train: Rows, valid: Rows) -> None:
        calibrates = self.settings.stacked and self.problem.task.supervised
        if not (self.stack.predictors or calibrates):
            return
        checks = self._sampler(valid).draw(VALIDATION_COPIES)
        if self.stack.predictors:
            sampler = self._sampler(train)
            for predictor in self.stack.predictors:
                predictor.fit(sampler, checks)
        self.stack.fit_weights(self.surrogate.blind(), checks, len(valid))

    def _sampler(self, rows: Rows) -> Sampler:
        return Sampler(
            self.problem,
            rows,
            own=self.subsets(rows),
            random=mostly_small(self.problem, whole_share=1 / 3),
            random_share=self.settings.random_share,
            redraws=len(rows) > self.settings.mask_rows,
        )

    def _replayed_budgets(self) -> list[float]:
        """In time order or in a few rounds, the plan depends on the budget. Several are tried."""
        most = self.goal.max_budget
        count = 1
        if self.problem.time_order or self.problem.max_rounds is not None:
            count = max(min(self.problem.n_groups, math.ceil(most), MAX_REPLAYED_BUDGETS), 1)
        return [most * (number + 1) / count for number in range(count)]

    def subsets(self, rows: Rows) -> OwnSubsets:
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
        replay = self._replay(self.surrogate)
        traces = [evaluate(replay, replayed, budget) for budget in self._replayed_budgets()]
        bought_at = torch.cat([trace.bought_at for trace in traces])
        rounds = torch.cat([trace.rounds for trace in traces])

        def draw(count: int) -> tuple[Rows, Tensor]:
            paths = randomness.randint(len(rounds), (count,))
            # A few steps past the end give the final subset, which is scored most, more weight.
            reach = (2 if self.problem.time_order else 1) * rounds[paths] + 1
            step = (randomness.rand(count) * reach).long()
            batch = replayed[paths % len(replayed)] if tied_to_rows else rows.draw(count)
            return batch, bought_at[paths] <= step[:, None]

        return draw
