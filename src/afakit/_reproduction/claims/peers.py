"""The default policy against the strongest of its peers on each data set."""

import math
from collections.abc import Iterator

import pandas as pd

from afakit._reproduction.claims.effects import Effect, at_equal_cost, by_return, meet_in_cost
from afakit._reproduction.claims.ledger import COLUMNS, PAPER, UNTESTED, Row
from afakit._reproduction.claims.papers import OUR_OWN
from afakit._reproduction.results.report import Report
from afakit._reproduction.specs.fitting import AUTO

WORST_FIRST = ("fails", "inconclusive", "holds")


def against_the_strongest(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows like the ledger's. The strongest peer gives us the worst verdict, then the least lead.

    A peer's hard budgets meet ours, and its stops meet our stops.
    """
    table: list[Row] = []
    for dataset, own in rows[rows.budget_kind != "all"].groupby("dataset", sort=False):
        peers = own[own.surrogate != AUTO]
        for _, ours in own[own.surrogate == AUTO].groupby("method"):
            table += _on_one_dataset(report, str(dataset), ours, peers)
    return pd.DataFrame(table, columns=COLUMNS)


def _standing(lead: Effect) -> tuple[int, float]:
    verdict, _ = lead.judged()
    return WORST_FIRST.index(verdict), lead.interval.effect


def _on_one_dataset(
    report: Report, dataset: str, ours: pd.DataFrame, peers: pd.DataFrame
) -> Iterator[Row]:
    method = ours.method.iloc[0]
    at_cost: list[tuple[str, Effect]] = []
    apart: dict[tuple[str, str], Effect] = {}  # the return is the same for either kind of budget
    comparable = peers[peers.budget_kind.isin(ours.budget_kind)]
    curves = comparable.groupby(["method", "surrogate", "budget_kind"])
    for (rival, surrogate, budget_kind), theirs in curves:
        alike = ours[ours.budget_kind == budget_kind]
        if meet_in_cost(report, alike, theirs):
            lead = at_equal_cost(report, alike, theirs)
            if lead.interval.is_measured:
                at_cost.append((str(rival), lead))
                continue
        # A peer that is cheaper than all our stops may be the strongest, so it must not drop out.
        every_own = report.rows(dataset=dataset, method=method)
        every_rival = report.rows(dataset=dataset, method=rival, surrogate=surrogate)
        apart[str(rival), str(surrogate)] = by_return(report, every_own, every_rival)

    if at_cost:
        strongest, lead = min(at_cost, key=lambda meeting: _standing(meeting[1]))
        yield _row(report, dataset, method, strongest, "the best peer run here", lead)
    for (rival, _), lead in apart.items():
        yield _row(report, dataset, method, rival, "a peer at another cost", lead)


def _row(report: Report, dataset: str, method: str, rival: str, whom: str, lead: Effect) -> Row:
    label, peer = (report.looks.of(name).label for name in (method, rival))
    if lead.interval.is_measured:
        verdict, reason = lead.judged()
    else:
        verdict, reason = UNTESTED, "It needs a cost or an α in common"
    return {
        "source": OUR_OWN,
        "claim": f"{label} beats {whom} ({peer})",
        "dataset": dataset,
        "configuration": PAPER,
        "verdict": verdict,
        "reason": reason,
        **lead.interval._asdict(),
        "measure": lead.measure,
        "above": 0.0,
        "below": math.inf,
        "method": method,
        "rival": rival,
    }
