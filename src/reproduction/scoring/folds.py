"""Scoring the policy of each fold, and pooling the folds' cases into one result.

A run without cross-validation has a single fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from afakit._core.evaluator import Trace
from reproduction.fitting.rows import rows_for, units_for
from reproduction.fitting.stored import TrainedPolicy
from reproduction.scoring.cases import Columns, ScoredPoint, TableRow, concatenated
from reproduction.scoring.operating_points import operating_points
from reproduction.specs.fitting import AUTO, OWN_STOP
from reproduction.specs.scoring import ScoreSpec

EXAMPLES = 32  # test rows kept whole, for figures
SEEDS_PER_RUN = 1000  # each point's control has a seed of its own, and none has the run's


@dataclass
class ScoredFold:
    examples: Columns
    valid_units: Tensor
    test_units: Tensor
    points: dict[str, ScoredPoint] = field(default_factory=dict)  # by name
    replay_of: dict[str, int] = field(default_factory=dict)  # each point's place in `replays`
    replays: list[Columns] = field(default_factory=list)

    def keep_steps(self, point: str, trace: Trace) -> None:
        """Points that are cuts of one replay share its stored steps."""
        for number, replay in enumerate(self.replays):
            if replay["bought_at"] is trace.bought_at:
                self.replay_of[point] = number
                return
        self.replay_of[point] = len(self.replays)
        # A completed row for every step of every case would fill gigabytes.
        kept = slice(None) if trace.problem.task.supervised else slice(EXAMPLES)
        predictions = trace.predictions[kept].half()
        self.replays.append({"bought_at": trace.bought_at, "predictions": predictions})


def score_fold(spec: ScoreSpec, trained: TrainedPolicy, data: Path) -> ScoredFold:
    fit, policy = spec.fit, trained.policy
    surrogate = policy.surrogate if policy.needs_surrogate else None
    valid = rows_for(fit, data, "valid", surrogate)
    test = rows_for(fit, data, "test", surrogate)
    examples = {"x": test.x[:EXAMPLES], "y": test.y[:EXAMPLES]}
    fold = ScoredFold(examples, units_for(fit, data, "valid"), units_for(fit, data, "test"))
    as_trained = bool(fit.settings.get(OWN_STOP)) if fit.policy == AUTO else policy.trains_per_alpha
    points = operating_points(trained, valid, test, fit.budgets, spec.alphas, fit.seed, as_trained)
    for seed, point in enumerate(points, start=SEEDS_PER_RUN * (fit.seed + 1)):
        fold.points[point.name] = ScoredPoint.of(trained, point, valid, test, seed)
        fold.keep_steps(point.name, point.test)
    return fold


def _pooled_steps(replays: Sequence[Columns]) -> Columns:
    steps = max(replay["predictions"].shape[1] for replay in replays)

    def padded(predictions: Tensor) -> Tensor:
        return torch.nn.functional.pad(predictions, (0, 0, 0, steps - predictions.shape[1]))

    pooled = concatenated([one | {"predictions": padded(one["predictions"])} for one in replays])
    if len(pooled["predictions"]) < len(pooled["bought_at"]):  # only examples were kept
        pooled["predictions"] = pooled["predictions"][:EXAMPLES]
    return pooled


def _under(prefix: str, columns: Columns) -> Columns:
    return {f"{prefix}/{name}": values for name, values in columns.items()}


def pool(folds: Sequence[ScoredFold]) -> tuple[list[TableRow], Columns]:
    """The table rows of the points that every fold has, and the arrays behind them."""
    names = [name for name in folds[0].points if all(name in fold.points for fold in folds)]
    if not names:
        raise ValueError("The policies of the folds have no operating point in common.")
    examples = concatenated([fold.examples for fold in folds])
    arrays = {f"examples/{name}": values[:EXAMPLES] for name, values in examples.items()}
    arrays["units/validation"] = torch.cat([fold.valid_units for fold in folds])
    arrays["units/test"] = torch.cat([fold.test_units for fold in folds])

    rows: list[TableRow] = []
    traces: dict[tuple[int, ...], int] = {}  # by the replay of each fold
    for number, name in enumerate(names):
        replays = tuple(fold.replay_of[name] for fold in folds)
        if replays not in traces:
            traces[replays] = len(traces)
            steps = _pooled_steps([fold.replays[fold.replay_of[name]] for fold in folds])
            arrays |= _under(f"trace{traces[replays]}", steps)
        point = ScoredPoint.pooled([fold.points[name] for fold in folds])
        arrays |= _under(f"point{number}", point.test)
        arrays |= _under(f"validation{number}", point.valid)
        place: TableRow = {"point": number, "trace": traces[replays]}
        rows += [row | place for row in point.table_rows(arrays["units/test"])]
    return rows, arrays
