"""The teacher: a cross-fitted blend of four models of the target, given a whole row.

There is one copy for each fold, which has not seen that fold's rows. The copies' predictions of
those rows set the weights of the blend. The weights need not sum to one, so they also calibrate it.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics.pairwise import rbf_kernel

from afakit._training.optimiser import report_progress

MAX_TREES = 1000  # boosted ones, over all classes
MAX_ROUNDS = 300
PATIENCE = 25
MAX_BINS = 8000  # over all features
FOREST_ROWS = 60_000  # rows times trees
FOREST_TREES = (12, 40)  # the fewest and the most
KERNEL_CENTRES = 400
KERNEL_PENALTIES = (3.0, 0.3, 0.03)
LINEAR_PENALTIES = (30.0, 8.0, 2.0, 0.5, 0.12)
FOCUSES = (0.4, 2.0)  # powers of the relevance: for many columns that tell, and for a few
FREE_COLUMNS = 20  # the freedom of a linear model adds up to that of so many columns
STRAIGHT, BENT = 1.2, 1.2  # the scales of a column's own term, and of all its pieces together
PRIOR_ROWS = 5  # rows' worth of pull towards equal weights
MIN_WEIGHT = 0.02

# From a fold's number and some rows to (rows, outputs) logits or targets, by that fold's copy.
Member = Callable[[int, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Table:
    x: np.ndarray  # (rows, features) without gaps
    y: np.ndarray  # (rows, outputs) one-hot classes, or standardised targets
    fold: np.ndarray  # (rows,) numbers from 0
    classifies: bool

    @property
    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each: the numbers of the rows outside it, and of those in it."""
        inside = (self.fold == number for number in range(self.fold.max() + 1))
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in inside]

    @property
    def blind_outputs(self) -> np.ndarray:
        if not self.classifies:
            return self.y.mean(0)
        return np.log((self.y.sum(0) + 0.5) / len(self.y))

    def prediction(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs, axis=-1) if self.classifies else outputs

    def losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The log loss, or half the squared error. Both have the gradient `prediction` - y."""
        if self.classifies:
            return -(y * log_softmax(outputs, axis=-1)).sum(-1)
        return np.square(outputs - y).sum(-1) / 2

    def out_of_fold(self, member: Member) -> np.ndarray:
        outputs = np.zeros_like(self.y)
        for number, (_, rows) in enumerate(self.folds):
            outputs[rows] = member(number, self.x[rows])
        return outputs

    def loss_of(self, member: Member) -> float:
        return float(self.losses(self.out_of_fold(member), self.y).mean())


class Teacher(NamedTuple):
    predict: Member  # class probabilities, or targets
    out_of_fold: np.ndarray  # (rows, outputs) likewise
    relevance: np.ndarray  # (folds, features) each copy's shares of importance
    cuts: dict[tuple[int, float], float]  # by feature and threshold: its share of the trees' gain
    nats: float  # what a whole row tells about its target


def fit_teacher(table: Table, rng: np.random.Generator) -> Teacher:
    report_progress("the teacher", 0)
    boosters = _boost(table, int(rng.integers(2**31)))
    forests = _forests(table, int(rng.integers(2**31)))
    report_progress("the teacher", 0.5)
    relevance = np.array(
        [
            _shares(sum(each.feature_importance("gain") for each in own))
            + _shares(forest.feature_importances_)
            for own, forest in zip(boosters, forests, strict=True)
        ]
    ) / np.float32(2)
    members = [
        _boosted_member(table, boosters),
        _forest_member(table, forests),
        *(_best_of(table, _linear_members(table, relevance**focus)) for focus in FOCUSES),
        _best_of(table, _kernel_members(table, relevance, rng)),
    ]
    outputs = np.stack([table.out_of_fold(member) for member in members], axis=-1)
    weights, bias = _blend(table, outputs)

    def predict(fold: int, x: np.ndarray) -> np.ndarray:
        blended = np.tile(bias, (len(x), 1))
        for member, weight in zip(members, weights, strict=True):
            if weight:
                blended += weight * member(fold, x)
        return table.prediction(blended).astype(np.float32)

    blended = outputs @ weights + bias
    loss, blind = (table.losses(each, table.y).mean() for each in (blended, table.blind_outputs))
    # A number is soon learned, however precise. So it counts as half a nat at most.
    nats = blind - loss if table.classifies else (1 - loss / max(blind, 1e-9)) / 2
    out_of_fold = table.prediction(blended).astype(np.float32)
    return Teacher(predict, out_of_fold, relevance, _cuts(boosters[0]), max(float(nats), 0))


def _shares(amounts: Any) -> np.ndarray:
    positive = np.asarray(amounts, np.float32).clip(0) + 1e-9
    return positive / positive.sum()


def _blend(table: Table, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A weight for each member and a bias for each output, from (rows, outputs, members)."""
    blind = table.blind_outputs
    evidence = outputs.astype(float) - blind[:, None]
    members = outputs.shape[2]
    prior = np.r_[np.full(members, 1 / members), np.zeros_like(blind)]
    # Squared errors have no natural scale, so for them the pull is in units of the least noise.
    noise = 1.0 if table.classifies else np.square(outputs - table.y[..., None]).mean((0, 1)).min()

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        blended = evidence @ point[:members] + blind + point[members:]
        errors = table.prediction(blended) - table.y
        gradient = np.r_[np.einsum("ro,rom->m", errors, evidence), errors.sum(0)]
        pull = PRIOR_ROWS * noise * (point - prior)
        return table.losses(blended, table.y).sum() + pull @ (point - prior), gradient + 2 * pull

    bounds = [(0, None)] * members + [(None, None)] * len(blind)
    point = minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = np.where(point[:members] > MIN_WEIGHT, point[:members], 0)
    return weights, point[members:] + blind * (1 - weights.sum())


def _best_of(table: Table, members: Iterator[Member]) -> Member:
    """Of ever more flexible models, the last that lowers the loss out of fold."""
    best = next(members)
    lowest = table.loss_of(best)
    for member in members:
        if (loss := table.loss_of(member)) >= lowest:
            break
        best, lowest = member, loss
    return best


# Boosted trees


def _boost(table: Table, seed: int) -> list[list[lightgbm.Booster]]:
    """For each fold: one model of the class, or one for each target."""
    rows, outputs = table.y.shape
    objective: dict[str, Any] = {"objective": "l2"}
    labels = list(table.y.T.copy())
    if table.classifies:
        many = {"objective": "multiclass", "num_class": outputs}
        objective = many if outputs > 2 else {"objective": "binary"}
        labels = [table.y.argmax(1)]
    rounds = int(np.clip(MAX_TREES // outputs, 10, MAX_ROUNDS))
    options = objective | {
        "learning_rate": float(np.clip(10 / rounds, 0.1, 0.3)),
        "num_leaves": int(np.clip(rows // 100, 6, 24)),
        "min_data_in_leaf": int(np.clip(rows**0.5 / 4, 1, 8)),
        "min_data_in_bin": 1,
        "max_bin": int(np.clip(MAX_BINS // table.x.shape[1], 15, 255)),
        "lambda_l2": 2,
        "feature_fraction_bynode": 0.5,
        "feature_pre_filter": False,
        "seed": seed,
        "num_threads": 1,
        "force_col_wise": True,
        "verbose": -1,
    }
    by_label = []
    for label in labels:
        folds: Any = lightgbm.cv(
            options,
            lightgbm.Dataset(table.x, label),
            rounds,
            folds=table.folds,
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
            return_cvbooster=True,
        )["cvbooster"]
        by_label.append(folds.boosters)
    return [list(own) for own in zip(*by_label, strict=True)]


def _boosted_member(table: Table, boosters: list[list[lightgbm.Booster]]) -> Member:
    def outputs(fold: int, x: np.ndarray) -> np.ndarray:
        raw = np.column_stack(
            [np.asarray(each.predict(x, raw_score=True, num_threads=1)) for each in boosters[fold]]
        )
        # Two classes share one tree, which gives their log-odds.
        return raw if raw.shape[1] == table.y.shape[1] else np.hstack([-raw, raw]) / 2

    return outputs


def _cuts(boosters: list[lightgbm.Booster]) -> dict[tuple[int, float], float]:
    """From the first trees, which find the sharpest thresholds."""
    gains: Counter[tuple[int, float]] = Counter()
    for booster in boosters:
        rounds = max(30 // booster.num_model_per_iteration(), 1)
        nodes = [tree["tree_structure"] for tree in booster.dump_model(rounds)["tree_info"]]
        for node in nodes:  # the list grows
            if "split_gain" in node:
                gains[node["split_feature"], node["threshold"]] += node["split_gain"]
                nodes += [node["left_child"], node["right_child"]]
    total = max(gains.total(), 1e-9)
    return {cut: gain / total for cut, gain in gains.most_common()}


# Extremely randomised trees


def _forests(table: Table, seed: int) -> list[ExtraTreesRegressor]:
    """On one-hot classes, the squared error is Gini's impurity."""
    rows, features = table.x.shape
    y = table.y if table.y.shape[1] > 1 else table.y[:, 0]
    return [
        ExtraTreesRegressor(
            int(np.clip(FOREST_ROWS // rows, *FOREST_TREES)),
            min_samples_leaf=1 if table.classifies else 2,
            max_features=min(1 / 3, 2 / features**0.5),
            random_state=seed ^ number,
        ).fit(table.x[rest], y[rest])
        for number, (rest, _) in enumerate(table.folds)
    ]


def _forest_member(table: Table, forests: list[ExtraTreesRegressor]) -> Member:
    def outputs(fold: int, x: np.ndarray) -> np.ndarray:
        mean = forests[fold].predict(x).reshape(len(x), -1)
        return np.log(mean + 0.02 / mean.shape[1]) if table.classifies else mean

    return outputs


# An additive model, and a kernel machine


def _linear_members(table: Table, relevance: np.ndarray) -> Iterator[Member]:
    """Logistic or ridge regression on each column and its pieces, with falling penalties.

    Columns that the trees found relevant are penalised less. All folds are fitted at once.
    """
    rows, features = table.x.shape
    pieces = int(np.clip(rows**0.5 / 6, 3, 8))
    edges = np.quantile(table.x, np.linspace(0, 1, pieces + 1), axis=0, method="nearest").T
    widths = np.diff(edges)
    column, piece = np.nonzero(widths)
    sizes = (BENT / np.sqrt(np.bincount(column)[column])).astype(np.float32)

    def ramps(x: np.ndarray) -> np.ndarray:
        return ((x[:, column] - edges[column, piece]) / widths[column, piece]).clip(0, 1) * sizes

    centre = ramps(table.x).mean(0)

    def design(x: np.ndarray) -> np.ndarray:
        return np.column_stack([ramps(x) - centre, STRAIGHT * x, np.ones(len(x), np.float32)])

    terms = design(table.x)
    shape = (terms.shape[1], len(relevance), table.y.shape[1])
    teaches = (table.fold != np.arange(len(relevance))[:, None]).astype(np.float32).T
    freedom = relevance * min(features, FREE_COLUMNS) / relevance.sum(1, keepdims=True)
    scales = np.vstack([np.sqrt(freedom.T[column]), np.sqrt(freedom.T), np.ones(len(relevance))])
    scales = scales[..., None].astype(np.float32)
    blind = table.blind_outputs.astype(np.float32)

    y = np.asfortranarray(table.y)[:, None]

    def objective(point: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        weights = point.astype(np.float32).reshape(shape) * scales
        # (rows, folds, outputs), with the rows adjacent in memory, which makes sums quick.
        outputs = np.tensordot(weights, terms, (0, 1)).transpose(2, 0, 1) + blind
        errors = (table.prediction(outputs) - y) * teaches[..., None]
        gradient = np.tensordot(terms, errors, (0, 0)) * scales
        loss = (table.losses(outputs, y) * teaches).sum(dtype=float)
        return loss + penalty * point @ point / 2, gradient.ravel() + penalty * point

    def member(weights: np.ndarray) -> Member:
        return lambda fold, x: design(x) @ weights[:, fold] + blind

    point = np.zeros(shape).ravel()
    for penalty in LINEAR_PENALTIES:
        penalty *= 1 if table.classifies else 4  # as the loss is four times as curved
        point = minimize(
            objective, point, (penalty,), jac=True, method="L-BFGS-B", options={"maxiter": 25}
        ).x
        yield member(point.astype(np.float32).reshape(shape) * scales)


def _kernel_members(
    table: Table, relevance: np.ndarray, rng: np.random.Generator
) -> Iterator[Member]:
    """Kernel ridge regression on a sample of centres, with falling penalties."""
    scales = distance_scales(table.x, relevance)
    centres = [
        table.x[rng.permutation(rest)[:KERNEL_CENTRES]] * scale
        for (rest, _), scale in zip(table.folds, scales, strict=True)
    ]

    def similarities(fold: int, x: np.ndarray) -> np.ndarray:
        return rbf_kernel(x * scales[fold], centres[fold], gamma=0.5)

    systems = []
    for fold, (rest, _) in enumerate(table.folds):
        terms = similarities(fold, table.x[rest]).astype(float)
        roughness = rbf_kernel(centres[fold].astype(float), gamma=0.5) + 1e-4 * np.eye(len(terms.T))
        systems.append((terms.T @ terms, roughness, terms.T @ (table.y[rest] - table.y.mean(0))))
    steepness = table.y.shape[1] + 2 if table.classifies else 1  # from shares to logits

    def member(penalty: float) -> Member:
        weights = [
            steepness * solve(gram + penalty * roughness, moments, assume_a="pos")
            for gram, roughness, moments in systems
        ]
        return lambda fold, x: similarities(fold, x) @ weights[fold] + table.blind_outputs

    return map(member, KERNEL_PENALTIES)


def distance_scales(x: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """By these factors, each column counts in a distance by its share of the ``relevance``."""
    return np.sqrt(relevance) / x.std(0).clip(0.3)
