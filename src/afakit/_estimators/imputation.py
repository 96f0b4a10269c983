"""Filling the gaps of past records, so that a policy learns as if every order had come back.

Who was tested was somebody's choice, which often followed the outcome. A model that saw which cells
are empty would learn that choice, and the policy is about to replace it. So each gap gets a random
draw from what similar rows with the same target had: imputation by chained equations (van Buuren
and Groothuis-Oudshoorn 2011). That is sound if testing followed the target and recorded values.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

from afakit._core.problem import Problem, Rows
from afakit._core.tasks import Classification
from afakit._preprocessing.prepare import Prepared
from afakit._sizes import is_tabular
from afakit._training.optimiser import report_progress

SWEEPS = 4
MAX_DONORS = 4000  # rows with a value, that a column's model is fitted on
MAX_PREDICTORS = 20  # other columns that it reads
MIN_LEAF = 15  # donors among which a draw is made
CLEAR = 3.0  # standard errors of a correlation
TREES = 6
MAX_LEVELS = 20  # a column with no more values than this only gets those
PENALTIES = np.logspace(-1, 5, 13)

PreparedT = TypeVar("PreparedT", bound=Prepared)


def completed(data: PreparedT, seed: int) -> PreparedT:
    """The data without the gaps that say nothing. Only training rows shape the draws."""
    problem = data.problem
    parts = (data.train, data.valid, data.test)
    to_fill = torch.cat([_gaps_to_fill(problem, rows) for rows in parts]).cpu().numpy()
    if not (is_tabular(problem) and to_fill.any()):
        return data
    x = torch.cat([rows.x for rows in parts]).cpu().numpy()
    y = torch.cat([rows.y for rows in parts]).cpu().numpy()
    if isinstance(problem.task, Classification):
        y = np.eye(problem.task.n_outputs, dtype=np.float32)[y]
    x = impute(x, y.reshape(len(x), -1), to_fill, len(data.train), np.random.default_rng(seed))
    filled = torch.as_tensor(x).split([len(rows) for rows in parts])
    train, valid, test = (replace(rows, x=own) for rows, own in zip(parts, filled, strict=True))
    return replace(data, train=train, valid=valid, test=test)


def _gaps_to_fill(problem: Problem, rows: Rows) -> torch.Tensor:
    """A gap stays if it is an answer, or if the policy has no say in whether there is a value."""
    is_free = problem.costs_nothing if rows.free is None else problem.costs_nothing | rows.free
    return rows.x.isnan() & ~problem.per_feature(is_free) & ~problem.gap_is_informative


def impute(
    x: np.ndarray, targets: np.ndarray, to_fill: np.ndarray, n_train: int, rng: np.random.Generator
) -> np.ndarray:
    """A copy of ``x`` with draws in the cells ``to_fill``. The first ``n_train`` rows donate."""
    has_value = ~np.isnan(x[:n_train])
    to_fill = to_fill & has_value.any(0)
    targets = (targets - targets[:n_train].mean(0)) / targets[:n_train].std(0).clip(0.1)
    filled = np.nan_to_num(x)  # scaled columns are centred
    related = _related(x[:n_train], targets[:n_train])
    for sweep in range(SWEEPS):
        report_progress("the gaps", sweep / SWEEPS)
        for column in np.flatnonzero(to_fill.any(0)):
            donors = rng.permutation(np.flatnonzero(has_value[:, column]))[:MAX_DONORS]
            gaps = np.flatnonzero(to_fill[:, column])
            given, wanted = (
                np.column_stack([targets[rows], filled[np.ix_(rows, related[column])]])
                for rows in (donors, gaps)
            )
            values = x[donors, column]
            filled[gaps, column] = _draws(given, values, wanted, sweep == SWEEPS - 1, rng)
    return np.where(to_fill, filled, x)


def _related(x: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """For each column, those that help to fill it: the most correlated, given the target.

    One that was seldom measured beside it must be clearly correlated. Most of its values there are
    draws themselves, so a chance correlation would confirm itself from sweep to sweep.
    """
    step = max(len(x) // (5 * MAX_DONORS), 1)
    x, targets = x[::step], np.column_stack([targets[::step], np.ones(len(x[::step]))])
    has_value = ~np.isnan(x)
    residuals = np.zeros(x.shape)
    for column, rows in enumerate(has_value.T):
        slopes = np.linalg.lstsq(targets[rows], x[rows, column])[0]
        residuals[rows, column] = x[rows, column] - targets[rows] @ slopes
    together = has_value.T.astype(float) @ has_value
    squares = np.square(residuals).T @ has_value
    correlation = np.abs(residuals.T @ residuals) / np.sqrt(squares * squares.T).clip(1e-9)
    evidence = correlation * np.sqrt(together)
    helps = (evidence > CLEAR) | (together > together.diagonal()[:, None] / 2)
    np.fill_diagonal(helps, False)
    by_evidence = np.argsort(-evidence, axis=1, kind="stable")
    return [
        order[own[order]][:MAX_PREDICTORS] for order, own in zip(by_evidence, helps, strict=True)
    ]


def _draws(
    given: np.ndarray, values: np.ndarray, wanted: np.ndarray, local: bool, rng: np.random.Generator
) -> np.ndarray:
    """For each row of ``wanted``: a line's prediction, plus the residual of one donor.

    A ``local`` donor shares a leaf with the row, which keeps the thresholds and interactions that a
    line misses.
    """
    levels = np.unique(values)
    if len(levels) == 1:
        return np.full(len(wanted), levels[0])
    line = RidgeCV(PENALTIES).fit(given, values)
    fitted, predicted = line.predict(given), line.predict(wanted)
    donor = rng.integers(len(values), size=len(wanted))
    if local:
        inputs = np.column_stack([given, fitted]), np.column_stack([wanted, predicted])
        donor = _leaf_mates(inputs[0], values, inputs[1], rng)
    residuals = (values - fitted)[donor]
    if len(levels) <= min(MAX_LEVELS, len(values) / 2):
        return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, predicted + residuals)]
    # A donor that is used often would leave a spike, which a model could learn. Noise blurs it.
    uses = np.bincount(donor)[donor]
    noise = np.std(values - fitted) * rng.standard_normal(len(wanted))
    blur = (1 - 1 / uses) * len(values) ** -0.2
    drawn = predicted + np.sqrt(1 - blur**2) * residuals + blur * noise
    return drawn.clip(levels[0], levels[-1])


def _leaf_mates(
    given: np.ndarray, values: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each row of ``wanted``, a random row of ``given`` in the same leaf of a random tree."""
    forest = ExtraTreesRegressor(TREES, min_samples_leaf=MIN_LEAF, random_state=rng.integers(2**31))
    forest.fit(given, values)
    tree_of = rng.integers(TREES, size=len(wanted))
    donor = np.zeros(len(wanted), int)
    for number in np.unique(tree_of):
        tree, rows = forest.estimators_[number], tree_of == number
        leaves, own = tree.apply(given), tree.apply(wanted[rows])
        by_leaf = np.argsort(leaves, kind="stable")
        first, end = (np.searchsorted(leaves[by_leaf], own, side) for side in ("left", "right"))
        donor[rows] = by_leaf[rng.integers(first, end)]
    return donor
