"""Forward selection with boosted trees: one order for all cases, and one model per prefix."""

import math
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from afakit._env import ROUNDING, View, affordable_prefix, best_available
from afakit._evaluation import Decision
from afakit._policies.base import Policy
from afakit._predictors.trees import Trees, boosted
from afakit._problem import Goal, Problem, Rows
from afakit._settings import Settings
from afakit._surrogates.base import Belief, Surrogate


class ForwardSettings(Settings):
    scoring_rounds: PositiveInt = 20  # of the quick model that scores each candidate
    scored_rows: PositiveInt = 400  # with fewer validation rows, folds of the training rows join in
    tree_rounds: PositiveInt = 150  # of a prefix's model; validation rows cut it short
    leaves: tuple[PositiveInt, ...] = (6, 31)  # per tree; validation rows choose for each prefix


class ForwardSelection(Policy):
    """Each place goes to the affordable group that lowers the held-out loss most per price."""

    settings_type = ForwardSettings
    settings: ForwardSettings
    tasks = ("classification", "regression")
    needs_surrogate = False
    order: Tensor  # (places,) groups
    losses: Tensor  # (places + 1,) on validation rows, after each prefix

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        cheapest_first = problem.price[problem.price > 0].sort().values
        most = int((cheapest_first.cumsum(0) <= goal.max_budget + ROUNDING).sum())
        self.models = nn.ModuleList(Trees(problem.task) for _ in range(most + 1))
        self.register_buffer("order", torch.zeros(0, dtype=torch.long))
        self.register_buffer("losses", torch.zeros(0))

    @property
    def plans_for_budget(self) -> bool:
        return self.problem.time_order

    def describe(self) -> dict[str, str]:
        return {"predictor": "trees"}

    def _columns(self, groups: Tensor) -> Tensor:
        """The features of these groups, and of the free ones."""
        return self.problem.per_feature((self.problem.price == 0).index_fill(0, groups, True))

    def decide(self, belief: Belief, view: View) -> Decision:
        problem, task = self.problem, self.problem.task
        held = view.asked[:, self.order].cumprod(1).sum(1)
        outputs = torch.zeros(len(held), task.n_outputs)
        for size in held.unique().tolist():
            cases, columns = held == size, self._columns(self.order[:size])
            shown = (_narrowed(part[cases], columns) for part in (view.values, view.known))
            outputs[cases] = self.models[size](*shown)
        priority = torch.full((problem.n_groups,), -math.inf)
        priority[self.order] = -torch.arange(len(self.order), dtype=torch.float32)
        scores, wanted = priority.expand(len(held), -1), priority.isfinite() & ~view.asked
        planned = affordable_prefix(problem, scores, wanted, view.remaining) & view.available
        earliest = planned & (planned.cumsum(1) == 1)
        request = earliest if problem.time_order else best_available(scores, planned)
        prediction = task.from_outputs(outputs, view.values, view.known)
        risk = task.risk(prediction, belief) if task.n_outputs > 1 else self.losses[held]
        return Decision(request, prediction, risk)

    def fit(self, train: Rows, valid: Rows) -> None:
        problem, folds = self.problem, self._folds(train, valid)
        before, losses = self._score(self.order, folds), [self._fit_prefix(train, valid)]
        while True:
            left = self.goal.max_budget - problem.price[self.order].sum() + ROUNDING
            open_ = ((problem.price > 0) & (problem.price <= left)).index_fill(0, self.order, False)
            if not len(candidates := open_.nonzero()):
                break
            after = torch.tensor(
                [self._score(torch.cat([self.order, c]), folds) for c in candidates]
            )
            # Dividing a rise in the loss by the price would favour the dearest group.
            price = problem.price[candidates[:, 0]].float()
            best = ((before - after) * price ** (after - before).sign()).argmax()
            self.order, before = torch.cat([self.order, candidates[best]]), float(after[best])
            losses.append(self._fit_prefix(train, valid))
        self.losses = torch.tensor(losses)

    def _folds(self, train: Rows, valid: Rows) -> list[tuple[Rows, Rows]]:
        """Pairs of rows to fit and rows to score."""
        extra = min(math.ceil(self.settings.scored_rows / len(valid)) - 1, 3, len(train) - 1)
        fold = torch.randperm(len(train)) % 3
        # Few distinct values spare scikit-learn its search for bins, which can outlast the fit.
        train = Rows((8 * train.x).round() / 8, train.y)
        return [(train, valid), *((train[fold != k], train[fold == k]) for k in range(extra))]

    def _model(
        self, groups: Tensor, train: Rows, valid: Rows, **options: Any
    ) -> tuple[float, Trees]:
        columns, trees = self._columns(groups), Trees(self.problem.task)
        fitted, scored = (Rows(_narrowed(rows.x, columns), rows.y) for rows in (train, valid))
        options["min_samples_leaf"] = min(max(len(train) // 50, 2), 20)
        trees.adopt(boosted(self.problem.task, fitted, **options))
        return trees.keep_best_rounds(scored), trees

    def _score(self, groups: Tensor, folds: list[tuple[Rows, Rows]]) -> float:
        quick = {
            "max_iter": self.settings.scoring_rounds,
            "learning_rate": 0.3,
            "max_leaf_nodes": 8,
        }
        return sum(self._model(groups, train, valid, **quick)[0] for train, valid in folds) / len(
            folds
        )

    def _fit_prefix(self, train: Rows, valid: Rows) -> float:
        rounds = self.settings.tree_rounds
        contenders = (
            self._model(self.order, train, valid, max_iter=rounds, max_leaf_nodes=leaves)
            for leaves in self.settings.leaves
        )
        loss, self.models[len(self.order)] = min(contenders, key=lambda pair: pair[0])
        return loss


def _narrowed(x: Tensor, columns: Tensor) -> Tensor:
    """These columns, or one blank one if there are none."""
    return x[:, columns] if columns.any() else torch.zeros_like(x[:, :1])


POLICY = ForwardSelection
