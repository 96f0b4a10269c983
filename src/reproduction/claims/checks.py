"""Whether a run is fit to be compared: ``controls.csv``, ``learning.csv`` and ``stops.csv``.

A method's control is random order with the method's own predictor.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from afakit._stats.bootstrap import NOT_MEASURED, RESAMPLES, Interval, over_cases_and_seeds, scores
from reproduction.results import RUN, Report

Split = Literal["validation", "test"]
Leads = tuple[Interval, Interval]  # in the headline metric, and in the task's loss

LEAD_COLUMNS = [
    f"{side}{metric}_{end}"
    for side in ("validation", "test")
    for metric in ("", "_loss")
    for end in ("lead", "low", "high")
]
CONTROL_COLUMNS = [*RUN, "passes", "points", "seeds", "metric", *LEAD_COLUMNS]


def _points(run: pd.DataFrame) -> pd.DataFrame:
    """A point at which every case bought nothing or everything cannot differ from its control.

    Hard budgets are preferred, since under them only the order can earn a lead, and not the stop.
    """
    if (run.budget_kind == "hard").any():
        run = run[run.budget_kind == "hard"]
    return run[(run.metric == run.headline) & (run.validation_bought_part > 0)]


def _leads_at(report: Report, point: pd.Series, side: Split) -> np.ndarray:
    """(2, samples)."""
    cases = report.arrays(point, "validation" if side == "validation" else "point")
    units = report.units(point, side)
    leads = [
        scores(metric, cases[metric], units) - scores(metric, cases[f"control_{metric}"], units)
        for metric in (point.headline, "loss")
    ]
    return np.stack(leads)


def leads_over_control(report: Report, run: pd.DataFrame, side: Split) -> Leads:
    """The mean over the run's points, and then over its seeds."""
    points = _points(run)
    if points.empty:
        return NOT_MEASURED, NOT_MEASURED
    by_seed = []
    for seed in run.seed.unique():
        leads = [_leads_at(report, row, side) for _, row in points[points.seed == seed].iterrows()]
        by_seed.append(np.mean(leads, axis=0) if leads else np.zeros((2, RESAMPLES + 1)))
    headline, loss = zip(*by_seed, strict=True)
    return over_cases_and_seeds(headline), over_cases_and_seeds(loss)


def passes(on_validation: Leads) -> bool:
    return any(lead.low > 0 for lead in on_validation)


def controls(report: Report) -> pd.DataFrame:
    """A row for each run that has a control."""
    table = []
    curves = report.curves
    for names, run in curves[curves.budget_kind != "all"].groupby(RUN):
        on_validation = leads_over_control(report, run, "validation")
        on_test = leads_over_control(report, run, "test")
        ends = [
            end for lead in on_validation + on_test for end in (lead.effect, lead.low, lead.high)
        ]
        about = [len(_points(run)), run.seed.nunique(), run.headline.iloc[0]]
        table.append([*names, passes(on_validation), *about, *ends])
    return pd.DataFrame(table, columns=CONTROL_COLUMNS)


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


AGENT = [*RUN, "seed", "budget"]  # names a series of agents that differ only in α


def stops(report: Report) -> pd.DataFrame:
    """A row for each trained agent with a stop action, on validation rows.

    It stops by itself if most cases stop while they could still buy. ``spends_less`` compares it
    with the agent of the next lower α, and is empty where there is none.
    """
    rows = report.curves
    is_agent = rows.file.isin(report.files_of_agents()) & (rows.budget_kind == "soft")
    agents = rows[is_agent & (rows.metric == rows.headline)].sort_values([*AGENT, "alpha"])
    change = agents.groupby(AGENT).validation_cost.diff()
    table = agents[[*AGENT, "alpha", "validation_cost", "validation_stopped_early"]]
    return table.assign(
        stops_itself=agents.validation_stopped_early > 0.5,
        spends_less=(change < 0).astype("boolean").mask(change.isna()),
    )


def checks(report: Report) -> dict[str, pd.DataFrame]:
    return {"controls": controls(report), "learning": learning(report), "stops": stops(report)}
