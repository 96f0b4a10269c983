"""Two checks of each run, which decide no verdict: ``controls.csv`` and ``stops.csv``."""

import pandas as pd

from afakit._stats.bootstrap import Interval
from reproduction.claims.measures import lead_over_control
from reproduction.results import RUN, Report

AGENT = [*RUN, "seed", "budget"]  # names a series of agents that differ only in α


def controls(report: Report) -> pd.DataFrame:
    """Each run's lead over random order with its own predictor."""
    table = []
    for names, run in report.curves[report.curves.budget_kind != "all"].groupby(RUN):
        lead = lead_over_control(report, run)
        table.append([*names, run.headline.iloc[0], lead.low > 0, *lead])
    return pd.DataFrame(table, columns=[*RUN, "metric", "passes", *Interval._fields])


def stops(report: Report) -> pd.DataFrame:
    """A row for each trained agent with a stop action, on validation rows.

    It stops by itself if most cases stop while they could still buy. ``spends_less`` compares it
    with the agent of the next lower α, and is empty where there is none.
    """
    rows = report.curves
    is_agent = rows.transitions.notna() & (rows.budget_kind == "soft")
    agents = rows[is_agent & (rows.metric == rows.headline)].sort_values([*AGENT, "alpha"])
    change = agents.groupby(AGENT).validation_cost.diff()
    shown = ["alpha", "validation_value", "validation_cost", "validation_stopped_early"]
    return agents[AGENT + shown].assign(
        stops_itself=agents.validation_stopped_early > 0.5,
        spends_less=(change < 0).astype("boolean").mask(change.isna()),
    )


def checks(report: Report) -> dict[str, pd.DataFrame]:
    return {"controls": controls(report), "stops": stops(report)}
