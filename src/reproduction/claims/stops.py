"""Whether each agent stops by itself, and spends less at a higher α: ``stops.csv``."""

import pandas as pd

from reproduction.results.report import RUN, Report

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
