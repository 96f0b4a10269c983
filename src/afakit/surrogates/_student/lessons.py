"""What the student learns from: made-up rows that the teacher labels, and the real ones.

In a made-up row each cell comes from one real row or, half of the time, from one of its neighbours.
So a small table gives as many rows as a network needs, and none that it could learn by heart.
"""

from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from afakit._core.problem import Problem, Rows
from afakit._core.tasks import Classification
from afakit.surrogates._student.teacher import Table, Teacher, distance_scales, fit_teacher

FOLDS = 5
MAX_TAUGHT_CELLS = 120_000  # rows times outputs that the teacher is fitted on
MAX_REAL_ROWS = 200_000
MAX_FEATURES = 128  # that the student reads
NEIGHBOURS = 15
NEIGHBOURHOOD = 2000  # rows among which they are sought
MADE_UP_ROWS = 18_000
ROWS_FOR_EQUAL_SHARES = 8000  # with so many real rows, half of the lessons are real


class Lessons(NamedTuple):
    x: np.ndarray  # (lessons, features read)
    y: np.ndarray  # (lessons, outputs) class probabilities, or targets
    chance: np.ndarray  # (lessons,) of being drawn


class TrainingData(NamedTuple):
    features: np.ndarray  # the numbers of those that the student reads
    scales: np.ndarray  # (features read,) at which the student sees them
    real: np.ndarray  # (rows, features read)
    blind: Lessons  # that owe nothing to the validation rows, but for the blend's few numbers
    whole: Lessons
    cuts: list[tuple[int, float, float]]  # a place among the features read, a threshold, its share
    nats: float  # what all rows together tell about their targets
    noise: float  # the teacher's squared error out of fold


def _folds(train: Rows, valid: Rows, rng: np.random.Generator) -> np.ndarray:
    """The validation rows are fold 0. The others keep units whole, and spread the targets."""
    units = train.units.cpu().numpy()
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    y = train.y.reshape(len(train), -1)[:, 0].cpu().numpy()
    in_order = np.lexsort((rng.random(len(first)), y[first]))
    return np.r_[1 + np.argsort(in_order)[unit_of] % (FOLDS - 1), np.zeros(len(valid), int)]


def _sample(fold: np.ndarray, y: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of at most so many rows, in which each fold and class keeps its share."""
    order = rng.permutation(len(fold))
    by_kind = order[np.lexsort((y[order], fold[order]))]
    return np.sort(by_kind[np.linspace(0, len(fold) - 1, min(most, len(fold))).astype(int)])


def _features_to_read(problem: Problem, relevance: np.ndarray) -> np.ndarray:
    """Of too many: in turn the most relevant, and the most relevant for its price."""
    price = problem.per_feature(problem.first_price).cpu().numpy()
    values = (relevance, relevance / (price + 1e-3 * price.max() + 1e-12))
    ranks = np.minimum(*(np.argsort(np.argsort(-value, kind="stable")) for value in values))
    return np.sort(np.argsort(ranks, kind="stable")[:MAX_FEATURES])


def _scales(problem: Problem, relevance: np.ndarray) -> np.ndarray:
    """A free feature is always in hand, so many that say nothing would drown what is bought."""
    is_free = problem.per_feature(problem.costs_nothing).cpu().numpy()
    return np.where(is_free, np.sqrt(relevance / relevance.max()), 1).astype(np.float32)


def _made_up(x: np.ndarray, places: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """So many rows like ``x``, whose neighbours are those with the nearest ``places``."""
    parts = []
    for block in np.array_split(rng.permutation(len(x)), -(-len(x) // NEIGHBOURHOOD)):
        size = -(-count * len(block) // len(x))
        own = np.arange(size) % len(block)
        distances = euclidean_distances(places[block[:size]], places[block], squared=True)
        near = min(NEIGHBOURS, len(block) // 4)
        neighbours = np.argpartition(distances, near, axis=1)[:, : near + 1]
        choice = rng.integers(2 * (near + 1), size=(size, x.shape[1]), dtype=np.int8)
        source = np.where(
            choice > near, own[:, None], neighbours[own[:, None], choice.clip(0, near)]
        )
        parts.append(np.take_along_axis(x[block], source, axis=0))
    return np.concatenate(parts)


def _lessons(made_up: list[tuple[np.ndarray, ...]], x: np.ndarray, y: np.ndarray) -> Lessons:
    real_share = len(x) / (len(x) + ROWS_FOR_EQUAL_SHARES)
    every_x, every_y = map(np.concatenate, zip(*made_up, (x, y), strict=True))
    chance = np.full(len(every_x), (1 - real_share) / (len(every_x) - len(x)), np.float32)
    chance[-len(x) :] = real_share / len(x)
    return Lessons(every_x, every_y, chance)


def _taught_by(
    teacher: Teacher, table: Table, x: np.ndarray, features: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, ...]]:
    """For each fold: made-up rows and their labels, from the other folds alone."""
    made_up: list[tuple[np.ndarray, ...]] = []
    scales = distance_scales(table.x, teacher.relevance)
    for fold, (rest, _) in enumerate(table.folds):
        places = table.x[rest] * scales[fold]
        if not table.classifies:  # or swapping cells would weaken their link with the target
            places = np.hstack([places, table.y[rest]])
        count = MADE_UP_ROWS // (FOLDS + 1) * (1 if fold else 2)
        rows = _made_up(x[rest], places, count, rng)
        made_up.append((rows[:, features], teacher.predict(fold, np.nan_to_num(rows))))
    return made_up


def prepare_training_data(problem: Problem, train: Rows, valid: Rows, seed: int) -> TrainingData:
    rng = np.random.default_rng(seed)
    task, rows = problem.task, train.joined(valid)
    classifies = isinstance(task, Classification)
    fold, labels = _folds(train, valid, rng), rows.y.reshape(len(rows), -1).cpu().numpy()
    kept = _sample(fold, labels[:, 0], MAX_REAL_ROWS, rng)
    x, labels, fold = rows.x.cpu().numpy()[kept], labels[kept], fold[kept]
    y = np.eye(task.n_outputs, dtype=np.float32)[labels[:, 0]] if classifies else labels

    taught = _sample(fold, labels[:, 0], MAX_TAUGHT_CELLS // max(task.n_outputs, 6), rng)
    own_fold = np.unique(fold[taught], return_inverse=True)[1]
    table = Table(np.nan_to_num(x[taught]), y[taught], own_fold, classifies)
    teacher = fit_teacher(table, rng)
    features = _features_to_read(problem, teacher.relevance[0])
    made_up = _taught_by(teacher, table, x[taught], features, rng)

    # A real label is noisy, and the teacher's is biased. Half of each is better than either.
    softened = y.copy()
    softened[taught] = (y[taught] + teacher.out_of_fold) / 2
    x, is_train = x[:, features], fold > 0
    place_of = {feature: place for place, feature in enumerate(features.tolist())}
    return TrainingData(
        features=features,
        scales=_scales(problem, teacher.relevance[0])[features],
        real=x,
        blind=_lessons(made_up[:1], x[is_train], y[is_train]),
        whole=_lessons(made_up, x, softened),
        cuts=[
            (place_of[at], cut, share)
            for (at, cut), share in teacher.cuts.items()
            if at in place_of
        ],
        nats=teacher.nats * len(x),
        noise=float(np.square(teacher.out_of_fold - table.y).sum(1).mean()),
    )
