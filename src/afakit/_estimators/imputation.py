"""Filling the gaps of past records, so that a policy learns as if every order had come back.

Who was tested was somebody's choice, which often followed the outcome. A model that saw which cells
are empty would learn that choice, and the policy is about to replace it. So each gap gets a random
draw from what similar rows with the same target had: imputation by chained equations (van Buuren
and Groothuis-Oudshoorn 2011). That is sound if testing followed the target and recorded values.

Draws multiply whatever chance put among a column's few values. So a column that was seldom measured
is linked to others only on clear evidence, and validation and test rows draw it from their own
values, which cannot confirm that chance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import chdtri
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

from afakit._core.problem import Problem, Rows
from afakit._core.tasks import Classification
from afakit._preprocessing.prepare import Prepared
from afakit._sizes import is_tabular
from afakit._training.optimiser import report_progress

SWEEPS = 4
MANY_GAPS = 0.1  # for each donor. A column with fewer is drawn in the last sweep alone
USUALLY_MEASURED = 0.7  # the share of values from which training rows donate to held-out rows
MIN_DONORS = 4  # rows with a value. With fewer, the gaps stay
MAX_DONORS = 4000
MAX_SURVEYED_ROWS = 20_000
MAX_PREDICTORS = 20  # other columns that a column is drawn from
CLEAR = 3.0  # standard errors of a correlation
FALSE_LINKS = 0.02  # the chance that any seldom measured column is linked to the target in error
CLEAR_TARGET_WEIGHT = 4.0  # spares a clear link most of the ridge's shrinkage
MIN_LEAF = 15  # donors among which a draw is made
TREES = 6
MAX_LEVELS = 20  # a column with no more values than this only gets those
PENALTIES = np.logspace(-1, 5, 13)
COLUMNS_AT_ONCE = 256


class Sources(NamedTuple):
    """What one column is drawn from."""

    target_weight: float  # 0 if the target plays no part
    columns: np.ndarray
    is_discrete: bool


def completed(data: Prepared, seed: int) -> Prepared:
    """The data without the gaps that say nothing. Held-out rows shape no training row."""
    problem = data.problem
    parts = {"train": data.train, "valid": data.valid, "test": data.test}
    gaps = {name: _gaps_to_fill(problem, rows).cpu().numpy() for name, rows in parts.items()}
    if not (is_tabular(problem) and any(own.any() for own in gaps.values())):
        return data
    is_category = np.array(problem.n_categories or [0] * problem.n_features) > 0
    sources = sources_of(data.train.x.cpu().numpy(), _targets(problem, data.train), is_category)
    has_value = ~data.train.x.isnan().cpu().numpy()
    is_usual = has_value.mean(0) >= USUALLY_MEASURED
    for number, (name, rows) in enumerate(parts.items()):
        to_fill, donates = gaps[name], ~rows.x.isnan().cpu().numpy()
        if not to_fill.any():
            continue
        every = rows
        if name != "train":
            every = parts["train"].joined(rows)
            to_fill = np.concatenate([np.zeros_like(has_value), to_fill])
            donates = np.concatenate([has_value & is_usual, donates & ~is_usual])
        rng = np.random.default_rng([seed, number])
        x = impute(every.x.cpu().numpy(), _targets(problem, every), to_fill, donates, sources, rng)
        parts[name] = replace(rows, x=torch.as_tensor(x[-len(rows) :]))
    return replace(data, train=parts["train"], valid=parts["valid"], test=parts["test"])


def _targets(problem: Problem, rows: Rows) -> np.ndarray:
    """(rows, targets or classes), standardised."""
    y = rows.y.cpu().numpy()
    if isinstance(problem.task, Classification):
        y = np.eye(problem.task.n_outputs, dtype=np.float32)[y]
    y = y.reshape(len(y), -1)
    return (y - y.mean(0)) / y.std(0).clip(0.1)


def _gaps_to_fill(problem: Problem, rows: Rows) -> torch.Tensor:
    """A gap stays if it is an answer, or if the policy has no say in whether there is a value."""
    is_free = problem.costs_nothing if rows.free is None else problem.costs_nothing | rows.free
    return rows.x.isnan() & ~problem.per_feature(is_free) & ~problem.gap_is_informative


def sources_of(x: np.ndarray, targets: np.ndarray, is_category: np.ndarray) -> list[Sources]:
    """For each column: the target, and the columns that are most correlated with it given that.

    Where most values would be draws, a link must be clear, or it would confirm itself.
    """
    step = max(len(x) // MAX_SURVEYED_ROWS, 1)
    x, design = x[::step], np.column_stack([targets[::step], np.ones(len(x[::step]))])
    has_value = ~np.isnan(x)
    is_seldom = has_value.mean(0) < 0.5
    residuals = np.zeros(x.shape)
    weights, is_discrete = [], []
    for column, rows in enumerate(has_value.T):
        values = x[rows, column].astype(float)
        slopes, _, rank, _ = np.linalg.lstsq(design[rows], values)
        residuals[rows, column] = values - design[rows] @ slopes
        levels = len(np.unique(values))
        explained = 1 - residuals[rows, column].var() / values.var() if levels > 1 else 0
        chance = chdtri(max(rank - 1, 1), FALSE_LINKS / max(is_seldom.sum(), 1))
        is_clear = explained * len(values) > chance
        weights.append(CLEAR_TARGET_WEIGHT if is_clear else float(not is_seldom[column]))
        is_discrete.append(is_category[column] or levels <= min(MAX_LEVELS, len(values) / 2))
    related = _related(residuals, has_value.astype(float))
    return list(map(Sources, weights, related, is_discrete))


def _related(residuals: np.ndarray, has_value: np.ndarray) -> Iterator[np.ndarray]:
    squares = np.square(residuals)
    for start in range(0, residuals.shape[1], COLUMNS_AT_ONCE):
        own = slice(start, start + COLUMNS_AT_ONCE)
        together = has_value[:, own].T @ has_value
        sizes = (squares[:, own].T @ has_value) * (has_value[:, own].T @ squares)
        evidence = abs(residuals[:, own].T @ residuals) * np.sqrt(together / sizes.clip(1e-18))
        for column, (shared, strength) in enumerate(zip(together, evidence, strict=True), start):
            helps = (strength > CLEAR) | (shared > shared[column] / 2)
            helps[column] = False
            order = np.argsort(-strength, kind="stable")
            yield order[helps[order]][:MAX_PREDICTORS]


def impute(
    x: np.ndarray,
    targets: np.ndarray,
    to_fill: np.ndarray,
    donates: np.ndarray,
    sources: Sequence[Sources],
    rng: np.random.Generator,
) -> np.ndarray:
    """A copy of ``x`` with draws in the cells ``to_fill``, from those that ``donates`` marks."""
    to_fill = to_fill & (donates.sum(0) >= MIN_DONORS)
    gaps_per_donor = to_fill.sum(0) / donates.sum(0).clip(1)
    filled = np.nan_to_num(x)  # scaled columns are centred
    for sweep in range(SWEEPS):
        report_progress("the gaps", sweep / SWEEPS)
        is_last = sweep == SWEEPS - 1
        for column in np.flatnonzero(gaps_per_donor > (0 if is_last else MANY_GAPS)).tolist():
            weight, others, is_discrete = sources[column]
            donors = rng.permutation(np.flatnonzero(donates[:, column]))[:MAX_DONORS]
            gaps = np.flatnonzero(to_fill[:, column])
            given, wanted = (
                np.column_stack([weight * targets[rows], filled[np.ix_(rows, others)]])
                for rows in (donors, gaps)
            )
            values = x[donors, column]
            filled[gaps, column] = _draws(given, values, wanted, is_discrete, is_last, rng)
    return np.where(to_fill, filled, x)


def _draws(
    given: np.ndarray,
    values: np.ndarray,
    wanted: np.ndarray,
    is_discrete: bool,
    local: bool,
    rng: np.random.Generator,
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
    if local and len(values) >= 2 * MIN_LEAF:
        inputs = np.column_stack([given, fitted]), np.column_stack([wanted, predicted])
        donor = _leaf_mates(inputs[0], values, inputs[1], rng)
    residuals = (values - fitted)[donor]
    if is_discrete:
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
    trees = min(TREES, len(wanted))
    forest = ExtraTreesRegressor(trees, min_samples_leaf=MIN_LEAF, random_state=rng.integers(2**31))
    forest.fit(given, values)
    tree_of = rng.integers(trees, size=len(wanted))
    donor = np.zeros(len(wanted), int)
    for number in np.unique(tree_of):
        tree, rows = forest.estimators_[number], tree_of == number
        leaves, own = tree.apply(given), tree.apply(wanted[rows])
        by_leaf = np.argsort(leaves, kind="stable")
        first, end = (np.searchsorted(leaves[by_leaf], own, side) for side in ("left", "right"))
        donor[rows] = by_leaf[rng.integers(first, end)]
    return donor
