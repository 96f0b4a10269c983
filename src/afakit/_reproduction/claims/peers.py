"""The default policy against the strongest of its peers on each data set."""

import math

import pandas as pd

from afakit._reproduction.claims.effects import at_equal_cost
from afakit._reproduction.claims.intervals import verdict
from afakit._reproduction.claims.ledger import COLUMNS, PAPER
from afakit._reproduction.claims.papers import OUR_OWN
from afakit._reproduction.results.report import Report
from afakit._reproduction.specs.fitting import AUTO


def against_the_strongest(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows like the ledger's. The strongest peer is the one over which our lead is least.

    A peer's hard budgets meet ours, and its stops meet our stops.
    """
    table = []
    for dataset, own in rows[rows.budget_kind != "all"].groupby("dataset", sort=False):
        ours = own[own.method == AUTO]
        peers = own[own.surrogate != AUTO].groupby(["method", "surrogate"])
        leads = {
            run: at_equal_cost(report, ours[ours.budget_kind.isin(theirs.budget_kind)], theirs)
            for run, theirs in peers
            if ours.budget_kind.isin(theirs.budget_kind).any()
        }
        measured = [run for run, lead in leads.items() if lead.interval.is_measured]
        if not measured:
            continue
        strongest = min(measured, key=lambda run: leads[run].interval.effect)
        lead = leads[strongest]
        rival = strongest[0]
        label, peer = (report.looks.of(method).label for method in (AUTO, rival))
        table.append(
            {
                "source": OUR_OWN,
                "claim": f"{label} beats the best peer run here ({peer})",
                "dataset": dataset,
                "configuration": PAPER,
                "verdict": verdict(lead.interval),
                **lead.interval._asdict(),
                "measure": lead.measure,
                "above": 0.0,
                "below": math.inf,
                "method": AUTO,
                "rival": rival,
            }
        )
    return pd.DataFrame(table, columns=COLUMNS)
