"""Boosted trees: fitted by scikit-learn, then kept and read as plain arrays."""

import math
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.tasks import Classification, Task, has_several_targets
from afakit._predictors.base import Predictor, register
from afakit._predictors.sampler import PartialRows, Sampler
from afakit._training import randomness

CHECKED_ROWS = 32
FIELDS = ("feature", "threshold", "missing_left", "branches", "value", "roots", "prior")


def _boosted(task: Task, rows: Rows, **options: Any) -> Any:
    """scikit-learn's histogram gradient boosting, fitted on rows in which NaN is unknown."""
    # Slow to import, and a loaded model does without it.
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.multioutput import MultiOutputRegressor

    x = rows.x.cpu().numpy()
    y = rows.y.cpu().numpy()
    x = np.where(np.isnan(x).all(0), 0, x)  # a column with no value cannot be binned
    seed = int(randomness.randint(2**31, ()))
    options = {"early_stopping": False, "random_state": seed} | options
    if has_several_targets(task):
        return MultiOutputRegressor(HistGradientBoostingRegressor(**options)).fit(x, y)
    if not isinstance(task, Classification):
        return HistGradientBoostingRegressor(**options).fit(x, y)
    # A class that these rows lack gets one row, so that it keeps its output.
    absent = np.setdiff1d(np.arange(task.n_outputs), y)
    x = np.concatenate([x, x[np.zeros_like(absent)]])
    y = np.concatenate([y, absent])
    weights = task.weights().cpu().numpy()[y] if task.class_weight else None
    return HistGradientBoostingClassifier(**options).fit(x, y, sample_weight=weights)


@register
class Trees(Predictor):
    """All nodes of all trees lie along one axis. A leaf is both of its own children."""

    feature: Tensor  # (nodes,)
    threshold: Tensor  # (nodes,) the largest value that goes left
    missing_left: Tensor  # (nodes,)
    branches: Tensor  # (2 * nodes,) the left and the right child of each
    value: Tensor  # (nodes,)
    roots: Tensor  # (rounds, trees per round)
    prior: Tensor  # (trees per round,)

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__(problem, settings)
        self.task = problem.task
        for name in FIELDS:
            self.register_buffer(name, torch.empty(0))

    def fit(self, train: Sampler, valid: PartialRows) -> None:
        count = min(self.settings.tree_rows, 20 * len(train.rows))
        copies = max(count / len(train.rows), 1)  # of each case, which are not as much evidence
        self.grow(
            train.draw(count).with_rest_hidden(),
            valid.with_rest_hidden(),
            max_iter=self.settings.tree_rounds,
            learning_rate=0.12,
            max_bins=32,
            max_features=0.3,
            min_samples_leaf=math.ceil(8 * copies),
            l2_regularization=5 * copies,
        )

    def grow(self, train: Rows, valid: Rows, **options: Any) -> float:
        """Boost with scikit-learn's ``options``, and return the best validation loss.

        In both sets of rows NaN is unknown.
        """
        self._adopt(_boosted(self.task, train, **options), train.x)
        return self._keep_best_rounds(valid)

    def _adopt(self, model: Any, x: Tensor) -> None:
        """Copy a scikit-learn model, and check on the rows ``x`` that the copy predicts the same.

        scikit-learn has no public view of its nodes, so a new release may lay them out otherwise.
        """
        try:
            self._copy_nodes(model)
            same = self._agrees_with(model, x[:CHECKED_ROWS])
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            same = False
        if not same:
            raise RuntimeError(
                f"afakit cannot read the boosted trees of scikit-learn {version('scikit-learn')}. "
                "Upgrade afakit, or install an earlier scikit-learn."
            )

    def _agrees_with(self, model: Any, x: Tensor) -> bool:
        rows = x.cpu().numpy()
        classifies = isinstance(self.task, Classification)
        expected = model.predict_proba(rows) if classifies else model.predict(rows)
        copied = self.task.from_outputs(self(x, ~x.isnan()), x, x)
        return np.allclose(copied.cpu().numpy(), expected.reshape(len(x), -1), atol=1e-3)

    def _copy_nodes(self, model: Any) -> None:
        # Several targets have a model each. Their trees share a round, as those of classes do.
        models = model.estimators_ if has_several_targets(self.task) else [model]
        rounds = list(zip(*(part._predictors for part in models), strict=True))
        trees = [tree.nodes for in_round in rounds for of_model in in_round for tree in of_model]
        priors = np.concatenate([part._baseline_prediction.ravel() for part in models])
        sizes = [len(tree) for tree in trees]
        nodes = np.concatenate(trees)
        roots = np.cumsum([0, *sizes[:-1]])
        # scikit-learn numbers each tree's nodes from its own root.
        children = np.stack([nodes["left"], nodes["right"]], axis=1) + roots.repeat(sizes)[:, None]
        itself = np.arange(len(nodes))[:, None]
        children = np.where(nodes["is_leaf"][:, None], itself, children)
        arrays = {
            "feature": nodes["feature_idx"].astype(np.int64),
            "threshold": nodes["num_threshold"].copy(),
            "missing_left": nodes["missing_go_to_left"].astype(bool),
            "branches": children.astype(np.int64).ravel(),
            "value": nodes["value"].astype(np.float32),
            "roots": roots.reshape(len(rounds), -1),
            "prior": priors.astype(np.float32),
        }
        for name, array in arrays.items():
            setattr(self, name, torch.as_tensor(array))

    def _leaf_values(self, x: Tensor) -> Tensor:
        """(cases, rounds, trees per round). One path for each case and tree descends at once."""
        cells = x.double().flatten()
        node = self.roots.flatten().repeat(len(x))
        paths = torch.arange(len(node))
        row_start = paths // self.roots.numel() * x.shape[1]
        leaves = torch.empty_like(node)
        while len(node):
            for _ in range(3):  # levels between removals of the paths that have ended
                cell = cells.take(row_start + self.feature.take(node))
                goes_left = cell <= self.threshold.take(node)
                goes_left |= cell.isnan() & self.missing_left.take(node)
                node = self.branches.take(2 * node + ~goes_left)
            leaves[paths] = node
            is_leaf = self.branches.take(2 * node) == node
            going = (~is_leaf).nonzero()[:, 0]
            node = node[going]
            paths = paths[going]
            row_start = row_start[going]
        return self.value.take(leaves).view(len(x), *self.roots.shape)

    def _outputs(self, sums: Tensor) -> Tensor:
        raw = sums + self.prior
        if raw.shape[-1] == self.task.n_outputs:
            return raw
        # Two classes share one tree, which gives their log-odds.
        return torch.cat([-raw, raw], -1) / 2

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        """(cases, outputs) raw outputs."""
        return self._outputs(self._leaf_values(values.where(known, math.nan)).sum(1))

    def _keep_best_rounds(self, valid: Rows) -> float:
        """Drop the rounds after the lowest validation loss, and return that loss."""
        losses = torch.zeros(len(self.roots))
        for cases in torch.arange(len(valid)).split(512):
            rows = valid[cases]
            staged = self._outputs(self._leaf_values(rows.x).cumsum(1)).flatten(0, 1)
            y = rows.y.repeat_interleave(len(self.roots), dim=0)
            losses += self.task.output_loss(staged, y, staged, staged).view(len(rows), -1).sum(0)
        self.roots = self.roots[: int(losses.argmin()) + 1]
        return float(losses.min()) / len(valid)
