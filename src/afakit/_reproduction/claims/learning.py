"""How long a run trained, and whether it was still learning at the end: ``learning.csv``."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._reproduction.results.report import RUN, Report

FLAT_SHARE = 0.05  # of the whole gain
FEWEST_LATE_CHECKS = 4  # with fewer, a bend in the curve would pass for noise

History = list[dict[str, Any]]


class Learning(NamedTuple):
    cpu_seconds: float  # of training one policy and its surrogate, with all their folds
    transitions: float | None  # this and the rest are None where they do not apply
    agent_is_flat: bool | None
    surrogate_steps: float | None
    surrogate_is_flat: bool | None


def is_flat(trained: np.ndarray, scores: np.ndarray) -> bool:
    """Whether a validation curve, in which higher is better, has stopped rising.

    A line is fitted to the second half of training. The curve is flat if that line gains at most
    5% of what all of training gained, plus two standard errors for the noise of the checks.
    """
    middle = np.abs(trained - trained[-1] / 2).argmin()
    late, late_scores = trained[middle:], scores[middle:]
    if len(late) < FEWEST_LATE_CHECKS:
        return False
    position = (late - late.mean()) / (late[-1] - late[0])  # so that the slope is the gain
    late_gain = position @ late_scores / (position @ position)
    residuals = late_scores - late_scores.mean() - late_gain * position
    standard_error = np.sqrt(residuals @ residuals / (len(late) - 2) / (position @ position))
    whole_gain = scores.max() - scores[0]
    return bool(late_gain <= FLAT_SHARE * whole_gain + 2 * standard_error + 1e-9)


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
