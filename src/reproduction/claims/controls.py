"""Whether a method beats its control, random order with its own predictor: ``controls.csv``."""

from typing import Literal

import numpy as np
import pandas as pd

from reproduction.claims.bootstrap import RESAMPLES, scores
from reproduction.claims.intervals import NOT_MEASURED, Interval, over_cases_and_seeds
from reproduction.results.report import RUN, Report

Side = Literal["validation", "test"]
Leads = tuple[Interval, Interval]  # in the headline metric, and in the task's loss

LEAD_COLUMNS = [
    f"{side}{metric}_{end}"
    for side in ("validation", "test")
    for metric in ("", "_loss")
    for end in ("lead", "low", "high")
]
COLUMNS = [*RUN, "passes", "points", "seeds", "metric", *LEAD_COLUMNS]


def _points(run: pd.DataFrame) -> pd.DataFrame:
    """A point at which every case bought nothing or everything cannot differ from its control.

    Hard budgets are preferred, since under them only the order can earn a lead, and not the stop.
    """
    if (run.budget_kind == "hard").any():
        run = run[run.budget_kind == "hard"]
    return run[(run.metric == run.headline) & (run.validation_bought_part > 0)]


def _leads_at(report: Report, point: pd.Series, side: Side) -> np.ndarray:
    """(2, samples)."""
    cases = report.arrays(point, "validation" if side == "validation" else "point")
    units = report.units(point, side)
    leads = [
        scores(metric, cases[metric], units) - scores(metric, cases[f"control_{metric}"], units)
        for metric in (point.headline, "loss")
    ]
    return np.stack(leads)


def leads_over_control(report: Report, run: pd.DataFrame, side: Side) -> Leads:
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
    return pd.DataFrame(table, columns=COLUMNS)
