"""The figures of scored rows, each with its interval. docs/judging.md lists the JSON keys."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score, roc_auc_score

from afakit._core.tasks import Classification
from afakit._reports.outcomes import class_names
from afakit._reports.scoring import Scored
from afakit._stats.intervals import (
    Interval,
    auroc_interval,
    f1_interval,
    rmse_interval,
    share_interval,
)
from afakit._tables.schema import Schema

Entry = dict[str, Any]


class Estimate(NamedTuple):
    value: float | None
    interval: Interval | None = None


def share(hits: np.ndarray, unit: np.ndarray) -> Estimate:
    return Estimate(float(hits.mean()) if len(hits) else None, share_interval(hits, unit))


def accuracy(scored: Scored) -> Estimate:
    return share(scored.answer == scored.truth, scored.unit)


def recall(scored: Scored, label: int) -> Estimate:
    among = scored.truth == label
    return share(scored.answer[among] == label, scored.unit[among])


def precision(scored: Scored, label: int) -> Estimate:
    among = scored.answer == label
    return share(scored.truth[among] == label, scored.unit[among])


def error_cost(scored: Scored, costs: tuple[float, ...]) -> Estimate:
    """The mean over cases. A label that the model does not know costs 1, as an unnamed one does."""
    by_class = np.array([*costs, 1.0])
    lost = by_class[scored.truth] * (scored.answer != scored.truth)
    most = by_class.max()
    # As a share of the greatest cost, it lies between 0 and 1.
    low, high = share_interval(lost / most, scored.unit) or (0, 1)
    return Estimate(float(lost.mean()), (float(low * most), float(high * most)))


def rmse(scored: Scored, columns: slice = slice(None)) -> Estimate:
    errors = (scored.answer - scored.truth)[:, columns].astype(float)
    squares = np.nansum(np.square(errors), axis=1)
    counts = (~np.isnan(errors)).sum(1)
    value = float(np.sqrt(squares.sum() / max(counts.sum(), 1)))
    return Estimate(value, rmse_interval(squares, counts, scored.unit))


def _f1_of(scored: Scored, label: int) -> Estimate:
    true, said = scored.truth == label, scored.answer == label
    value = float(f1_score(true, said, zero_division=0))
    return Estimate(value, f1_interval(true, said, scored.unit))


def _f1(scored: Scored, n_classes: int, positive: int | None) -> dict[str, Estimate]:
    if n_classes == 2:
        assert positive is not None
        return {"f1": _f1_of(scored, positive)}
    y, labels = scored.truth, scored.answer
    counted = np.union1d(y[y >= 0], labels)
    mean = Estimate(float(f1_score(y, labels, labels=counted, average="macro", zero_division=0)))
    if positive is None:
        return {"f1": mean}
    return {"f1": mean, "positive_f1": _f1_of(scored, positive)}


def _auroc(scored: Scored) -> Estimate:
    """The mean over the classes that occur, each against the rest. It needs two."""
    assert scored.probabilities is not None
    y = scored.truth
    present = np.unique(y)
    if len(present) < 2:
        return Estimate(None)
    known = present[present >= 0]
    areas = [roc_auc_score(y == label, scored.probabilities[:, label]) for label in known]
    value = round(float(np.mean(areas)), 12)  # so that the order of a sum does not show
    if len(present) > 2:
        return Estimate(value)
    return Estimate(value, auroc_interval(value, y == present[0], scored.unit))


def _entry(estimates: dict[str, Estimate]) -> Entry:
    values = {name: estimate.value for name, estimate in estimates.items()}
    return values | {"intervals": {name: estimate.interval for name, estimate in estimates.items()}}


def _of_classes(
    schema: Schema, task: Classification, scored: Scored, positive: int | None
) -> Entry:
    names = class_names(schema)
    if positive is None and len(names) == 2:
        positive = 1
    estimates = {
        "accuracy": accuracy(scored),
        **_f1(scored, len(names), positive),
        "auroc": _auroc(scored),
    }
    if task.error_costs:
        estimates["error_cost"] = error_cost(scored, task.error_costs)
    if scored.covered is not None and scored.size is not None:
        estimates["coverage"] = share(scored.covered, scored.unit)
        estimates["mean_set_size"] = Estimate(float(scored.size.mean()))
    counts = confusion_matrix(scored.truth, scored.answer, labels=[*range(len(names)), -1])[:, :-1]
    classes = [
        {"class": name, "rows": int(counts[label].sum())}
        | _entry({"recall": recall(scored, label), "precision": precision(scored, label)})
        for label, name in enumerate(names)
    ]
    return _entry(estimates) | {
        "positive": None if positive is None else names[positive],
        "classes": classes,
        "confusion": (counts if counts[-1].any() else counts[:-1]).tolist(),
    }


def _of_target(scored: Scored, place: int) -> dict[str, Estimate]:
    truth, answer = scored.truth[:, place], scored.answer[:, place]
    varies = np.ptp(truth) > 0 and np.ptp(answer) > 1e-6 * np.ptp(truth)
    estimates = {
        "rmse": rmse(scored, slice(place, place + 1)),
        "correlation": Estimate(float(np.corrcoef(truth, answer)[0, 1]) if varies else None),
    }
    if scored.covered is not None and scored.size is not None:
        estimates["coverage"] = share(scored.covered[:, place], scored.unit)
        estimates["mean_width"] = Estimate(float(scored.size[:, place].mean()))
    return estimates


def summary(
    schema: Schema, targets: list[str], scored: Scored, budget: float | None, positive: int | None
) -> Entry:
    """One entry of ``--json``."""
    entry = {
        "budget": budget,
        "mean_cost": round(float(scored.cost.mean()), 9),
        "max_cost": round(float(scored.cost.max()), 9),
        "rows": len(scored.cost),
    }
    task = schema.problem.task
    if isinstance(task, Classification):
        return entry | _of_classes(schema, task, scored, positive)
    if len(targets) == 1:
        return entry | _entry(_of_target(scored, 0))
    entry |= _entry({"rmse": rmse(scored)})
    if not targets:
        return entry
    by_target = [
        {"target": name} | _entry(_of_target(scored, place)) for place, name in enumerate(targets)
    ]
    return entry | {"targets": by_target}
