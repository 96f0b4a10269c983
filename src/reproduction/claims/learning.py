"""How long a run trained, and whether it was still learning at the end: ``learning.csv``."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reproduction.results.report import RUN, Report

FLAT_SHARE = 0.02
MIN_CHECKS = 2  # in the last third of training, and before it

History = list[dict[str, Any]]


class Learning(NamedTuple):
    cpu_seconds: float  # of training one policy and its surrogate, with all their folds
    transitions: float | None  # this and the rest are None where they do not apply
    agent_is_flat: bool | None
    surrogate_steps: float | None
    surrogate_is_flat: bool | None


def is_flat(trained: np.ndarray, scores: np.ndarray) -> bool:
    """Whether a validation curve, in which higher is better, has stopped rising.

    It has if the last third of training improved on the best earlier check by at most 2% of that
    check's size. The untrained model is no such check.
    """
    is_late = trained > 0.7 * trained[-1]  # a check comes a little after it is due
    earlier, late = scores[(trained > 0) & ~is_late], scores[is_late]
    if min(len(earlier), len(late)) < MIN_CHECKS:
        return False
    return bool(late.max() - earlier.max() <= FLAT_SHARE * abs(earlier.max()))


def _mean_is_flat(histories: Sequence[History], amount: str, score: str, sign: int) -> bool | None:
    """Of the mean curve over seeds, folds and values of α."""
    curves = []
    for history in histories:
        checks = [(entry[amount], sign * entry[score]) for entry in history if score in entry]
        if checks:
            trained, scores = np.array(checks, float).T
            curves.append((trained / max(trained[-1], 1), scores))
    if not curves:
        return None
    progress = curves[0][0]
    return is_flat(progress, np.mean([np.interp(progress, *curve) for curve in curves], axis=0))


def _most(histories: Sequence[History], amount: str) -> float | None:
    amounts = [entry[amount] for history in histories for entry in history if amount in entry]
    return max(amounts, default=None)


def _by_fold(history: History) -> list[History]:
    folds = sorted({entry["fold"] for entry in history})
    return [[entry for entry in history if entry["fold"] == fold] for fold in folds]


def learning_of(report: Report, run: pd.DataFrame) -> Learning:
    seconds = []
    agents: list[History] = []
    surrogates: dict[str, History] = {}  # by file, since the agents of one seed share theirs
    for _, row in run.drop_duplicates("file").iterrows():
        manifest = report.manifest(row)
        fitted = {file: report.manifest_in(file) for file in manifest["surrogate_files"]}
        seconds.append(sum(one["usage"]["fit_cpu_seconds"] for one in [manifest, *fitted.values()]))
        agents += _by_fold(manifest["history"])
        surrogates |= {file: one["history"] for file, one in fitted.items()}
    models = list(surrogates.values())
    return Learning(
        cpu_seconds=float(np.mean(seconds)),
        transitions=_most(agents, "transitions"),
        agent_is_flat=_mean_is_flat(agents, "transitions", "validation_return", sign=1),
        surrogate_steps=_most(models, "steps"),
        surrogate_is_flat=_mean_is_flat(models, "steps", "validation_loss", sign=-1),
    )


def learning(report: Report) -> pd.DataFrame:
    rows = [[*names, *learning_of(report, run)] for names, run in report.curves.groupby(RUN)]
    return pd.DataFrame(rows, columns=[*RUN, *Learning._fields])
