"""Scoring the policy of each fold, and pooling the folds' cases into what a run's file keeps.

A run without cross-validation has a single fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from afakit._core.evaluator import Trace
from afakit._core.problem import Rows
from reproduction.fitting.rows import rows_for
from reproduction.fitting.stored import TrainedPolicy
from reproduction.score_file import Arrays
from reproduction.scoring.cases import CONTROL, Columns, ScoredPoint, TableRow
from reproduction.scoring.operating_points import operating_points
from reproduction.specs.fitting import AUTO, OWN_STOP
from reproduction.specs.scoring import ScoreSpec

EXAMPLES = 16  # test images kept whole, for figures
SEEDS_PER_RUN = 1000  # each point's control has a seed of its own, and none has the run's


@dataclass
class ScoredFold:
    test_units: Tensor
    points: dict[str, ScoredPoint] = field(default_factory=dict)  # by name
    pictures: dict[str, Columns] = field(default_factory=dict)  # likewise


def fixed_sample(units: Tensor, count: int | None) -> Tensor:
    """(cases,) whether each is among ``count`` units, which no seed or method changes.

    A larger sample holds every smaller one, and all hold the cases that figures show.
    """
    numbers = units.cpu().numpy()
    lots = np.random.default_rng(0).random(numbers.max() + 1)
    lots[numbers[:EXAMPLES]] -= 1
    last = np.unique(lots[numbers])[:count][-1]
    return torch.as_tensor(lots[numbers] <= last)


def _pictures(trace: Trace, rows: Rows) -> Columns:
    """The first images step by step, and how many of all the images bought each pixel."""
    group_of = list(trace.problem.group_of)
    rounds = trace.rounds[:EXAMPLES]
    return {
        "images": rows.x[:EXAMPLES],
        "bought_at": trace.bought_at[:EXAMPLES, group_of],
        "rounds": rounds,
        "predictions": trace.predictions[:EXAMPLES, : int(rounds.max()) + 1],
        "buyers": trace.asked.sum(0)[group_of],
    } | ({"labels": rows.y[:EXAMPLES]} if trace.problem.task.supervised else {})


def score_fold(spec: ScoreSpec, trained: TrainedPolicy, data: Path) -> ScoredFold:
    fit, policy = spec.fit, trained.policy
    surrogate = policy.surrogate if policy.needs_surrogate else None
    valid = rows_for(fit, data, "valid", surrogate)
    test = rows_for(fit, data, "test", surrogate)
    test = test[fixed_sample(test.units, spec.test_rows)]
    fold = ScoredFold(test.units)
    as_trained = bool(fit.settings.get(OWN_STOP)) if fit.policy == AUTO else policy.trains_per_alpha
    points = operating_points(trained, valid, test, fit.budgets, spec.alphas, fit.seed, as_trained)
    for seed, point in enumerate(points, start=SEEDS_PER_RUN * (fit.seed + 1)):
        fold.points[point.name] = ScoredPoint.of(trained, point, valid, test, seed)
        if spec.details and policy.problem.image_shape:
            fold.pictures[point.name] = _pictures(point.test, test)
    return fold


def _kept(point: ScoredPoint, headline: str, spec: ScoreSpec) -> Columns:
    """Of each test case. A tally becomes its numerators and, unless all are 1, its denominators."""
    kept = {"cost": point.test["cost"]}
    if spec.details and "confidence" in point.test:
        # As a whole number, which the file keeps exactly.
        kept["confidence_percent"] = (100 * point.test["confidence"]).floor()
    tallies = [headline, CONTROL + headline, *spec.metrics]
    if point.alpha is not None:  # the return follows from the loss and the cost
        tallies.append("loss")
    for name in filter(point.test.__contains__, tallies):
        kept[name], denominators = point.test[name].unbind(1)
        if (denominators != 1).any():
            kept[f"{name}_denominator"] = denominators
    return kept


def pool(
    folds: Sequence[ScoredFold], headline: str, spec: ScoreSpec
) -> tuple[list[TableRow], Arrays]:
    """The table rows of the points that every fold has, and the arrays behind them."""
    names = [name for name in folds[0].points if all(name in fold.points for fold in folds)]
    if not names:
        raise ValueError("The policies of the folds have no operating point in common.")
    units = torch.cat([fold.test_units for fold in folds])
    columns = {"unit_steps": units.diff(prepend=units.new_zeros(1))}  # these compress better
    rows: list[TableRow] = []
    for number, name in enumerate(names):
        point = ScoredPoint.pooled([fold.points[name] for fold in folds])
        kept = _kept(point, headline, spec) | folds[0].pictures.get(name, {})
        columns |= {f"{number}/{column}": values for column, values in kept.items()}
        rows += [row | {"point": number} for row in point.table_rows(units)]
    return rows, {name: values.cpu().numpy() for name, values in columns.items()}
