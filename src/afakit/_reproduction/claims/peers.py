"""The default policy against the strongest of its peers on each data set."""

import math
from collections.abc import Iterator

import pandas as pd

from afakit._reproduction.claims.effects import Effect, at_equal_cost, by_return
from afakit._reproduction.claims.intervals import verdict
from afakit._reproduction.claims.ledger import COLUMNS, PAPER, Row
from afakit._reproduction.claims.papers import OUR_OWN
from afakit._reproduction.results.report import Report
from afakit._reproduction.specs.fitting import AUTO


def against_the_strongest(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows like the ledger's. The strongest peer is the one over which our lead is least.

    A peer's hard budgets meet ours, and its stops meet our stops.
    """
    table: list[Row] = []
    for dataset, own in rows[rows.budget_kind != "all"].groupby("dataset", sort=False):
        table += _on_one_dataset(report, str(dataset), own)
    return pd.DataFrame(table, columns=COLUMNS)


def _on_one_dataset(report: Report, dataset: str, rows: pd.DataFrame) -> Iterator[Row]:
    ours = rows[rows.method == AUTO]
    peers = rows[rows.surrogate != AUTO].groupby(["method", "surrogate"])
    leads = {
        run: at_equal_cost(report, ours[ours.budget_kind.isin(theirs.budget_kind)], theirs)
        for run, theirs in peers
        if ours.budget_kind.isin(theirs.budget_kind).any()
    }
    measured = [run for run, lead in leads.items() if lead.interval.is_measured]
    if measured:
        strongest = min(measured, key=lambda run: leads[run].interval.effect)
        whom = "the best peer at equal cost"
        yield _row(report, dataset, strongest[0], whom, leads[strongest])

    # A peer that is cheaper than all our stops may be the strongest, so it must not drop out.
    for method, surrogate in sorted(leads.keys() - measured):
        theirs = report.rows(dataset=dataset, method=method, surrogate=surrogate)
        lead = by_return(report, report.rows(dataset=dataset, method=AUTO), theirs)
        if lead.interval.is_measured:
            yield _row(report, dataset, method, "a peer at another cost", lead)


def _row(report: Report, dataset: str, rival: str, whom: str, lead: Effect) -> Row:
    label, peer = (report.looks.of(method).label for method in (AUTO, rival))
    return {
        "source": OUR_OWN,
        "claim": f"{label} beats {whom} ({peer})",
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
