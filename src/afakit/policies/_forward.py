"""Forward selection with boosted trees: one order for all cases, and one model per prefix."""

import math
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from afakit._core.budgeting import affordable_prefix, earliest
from afakit._core.environment import ROUNDING, View, best_of, still_ahead
from afakit._core.evaluator import Decision
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import Classification
from afakit._predictors.trees import Trees
from afakit._training.optimiser import report_progress
from afakit.policies._base import Policy, register

FOLDS = 3


class ForwardSettings(Settings):
    # Boosting rounds of the quick model that scores each candidate.
    scoring_rounds: PositiveInt = 20
    # With fewer validation rows than this, folds of the training rows also score the candidates.
    scored_rows: PositiveInt = 400
    # Boosting rounds of each prefix's model. Validation rows cut it short.
    tree_rounds: PositiveInt = 150
    # Candidates for the leaves per tree. Validation rows choose for each prefix.
    leaves: Annotated[tuple[Annotated[int, Field(ge=2)], ...], Field(min_length=1)] = (6, 31)
    # An order that brought no value moves a case on to the next model, which reads the gap.
    marks_gaps: bool = False


@register
class ForwardSelection(Policy):
    """Each place goes to the affordable group that lowers the held-out loss most per price."""

    name = "forward"
    label = "Forward selection with trees"
    honours = ("shared_costs",)
    settings_type = ForwardSettings
    settings: ForwardSettings
    tasks = ("classification", "regression")
    needs_surrogate = False
    takes_stop_rule = True
    order: Tensor  # (places,) groups
    losses: Tensor  # (places + 1,) on validation rows, after each prefix

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        cheapest_first = problem.price[~problem.is_free].sort().values
        longest = int((cheapest_first.cumsum(0) <= goal.max_budget + ROUNDING).sum())
        self.models = nn.ModuleList(Trees(problem) for _ in range(longest + 1))
        self.register_buffer("order", torch.zeros(0, dtype=torch.long))
        self.register_buffer("losses", torch.zeros(0))

    @property
    def plans_for_budget(self) -> bool:
        return self.problem.time_order

    def describe(self) -> dict[str, str]:
        return {"predictor": "trees"}

    def _columns(self, groups: Tensor) -> Tensor:
        """The features of these groups, and of the free ones."""
        return self.problem.per_feature(self.problem.is_free.index_fill(0, groups, True))

    def _predict_with(self, prefix: Tensor, belief: Belief) -> Tensor:
        """Each case gets the model of the first ``prefix`` groups of the order."""
        task = self.problem.task
        outputs = torch.zeros(len(prefix), task.n_outputs)
        for size in prefix.unique().tolist():
            cases = prefix == size
            columns = self._columns(self.order[:size])
            values = _narrowed(belief.values[cases], columns)
            known = _narrowed(belief.known[cases], columns)
            outputs[cases] = self.models[size](values, known)
        return task.from_outputs(outputs, belief.values, belief.known)

    def _prefix_held(self, belief: Belief, view: View) -> Tensor:
        """(cases,) the length of the order up to the last group in hand. Trees allow for gaps."""
        held = self.problem.any_in_group(belief.known)
        if self.settings.marks_gaps:
            held = held | (view.asked & ~view.free)
        return (~still_ahead(held[:, self.order])).sum(1)

    def predict(self, belief: Belief, view: View) -> Tensor:
        return self._predict_with(self._prefix_held(belief, view), belief)

    def decide(self, belief: Belief, view: View) -> Decision:
        problem = self.problem
        priority = torch.full((problem.n_groups,), -math.inf)
        priority[self.order] = -torch.arange(len(self.order), dtype=torch.float32)
        scores = priority.expand(len(belief), -1)
        wanted = priority.isfinite() & ~view.asked
        planned = affordable_prefix(view, scores, wanted) & view.available
        request = earliest(planned) if problem.time_order else best_of(scores, planned)

        prefix = self._prefix_held(belief, view)
        prediction = self._predict_with(prefix, belief)
        classifies = isinstance(problem.task, Classification)
        risk = problem.task.risk(prediction, belief) if classifies else self.losses[prefix]
        return Decision(request, prediction, risk)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        problem = self.problem
        folds = self._folds(train, valid)
        before = self._score(self.order, folds)
        losses = [self._fit_prefix(train, valid)]
        while True:
            report_progress(self.label, len(self.order) / len(self.models))
            held = problem.is_free.index_fill(0, self.order, True)
            price = problem.price_after(held)
            left = self.goal.max_budget - problem.cost_of(held)
            candidates = (~held & (price <= left + ROUNDING)).nonzero()[:, 0]
            if not len(candidates):
                break
            orders = [torch.cat([self.order, group[None]]) for group in candidates]
            after = torch.tensor([self._score(order, folds) for order in orders])
            fall = before - after
            price = price[candidates]
            # Dividing a rise in the loss by the price would favour the most expensive group.
            value = torch.where(fall > 0, problem.per_price(fall, price), fall * price.float())
            best = int(value.argmax())
            self.order = orders[best]
            before = float(after[best])
            losses.append(self._fit_prefix(train, valid))
        self.losses = torch.tensor(losses)

    def _folds(self, train: Rows, valid: Rows) -> list[tuple[Rows, Rows]]:
        """Pairs of rows to fit and rows to score. A unit's rows stay together."""
        wanted = math.ceil(self.settings.scored_rows / len(valid))
        extra = min(wanted - 1, FOLDS, len(train.units.unique()) - 1)
        fold = train.random_folds(FOLDS)
        # Few distinct values spare scikit-learn its search for bins, which can outlast the fit.
        train = Rows((8 * train.x).round() / 8, train.y)
        return [(train, valid), *train.folds(fold, extra)]

    def _model(
        self, groups: Tensor, train: Rows, valid: Rows, **options: Any
    ) -> tuple[float, Trees]:
        """Trees on these groups, after their loss on ``valid``."""
        columns = self._columns(groups)
        train = Rows(_narrowed(train.x, columns), train.y)
        valid = Rows(_narrowed(valid.x, columns), valid.y)
        leaf_size = min(max(len(train) // 50, 2), 20)
        trees = Trees(self.problem)
        return trees.grow(train, valid, min_samples_leaf=leaf_size, **options), trees

    def _score(self, groups: Tensor, folds: list[tuple[Rows, Rows]]) -> float:
        """The mean held-out loss of a quick model on these groups."""
        rounds = self.settings.scoring_rounds
        fits = (
            self._model(groups, train, valid, max_iter=rounds, learning_rate=0.3, max_leaf_nodes=8)
            for train, valid in folds
        )
        return sum(loss for loss, _ in fits) / len(folds)

    def _fit_prefix(self, train: Rows, valid: Rows) -> float:
        """Fit and keep the model for the order so far. Returns its validation loss."""
        rounds = self.settings.tree_rounds
        contenders = (
            self._model(self.order, train, valid, max_iter=rounds, max_leaf_nodes=leaves)
            for leaves in self.settings.leaves
        )
        loss, trees = min(contenders, key=lambda pair: pair[0])
        self.models[len(self.order)] = trees
        return loss


def _narrowed(x: Tensor, columns: Tensor) -> Tensor:
    """These columns, or one blank one if there are none."""
    return x[:, columns] if columns.any() else torch.zeros_like(x[:, :1])
