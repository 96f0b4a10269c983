"""The default policy against the strongest of its peers on each data set."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from reproduction.claims.effects import Effect, at_equal_cost, by_return, meet_in_cost
from reproduction.claims.fairness import FAILS_CONTROL, Run
from reproduction.claims.ledger import COLUMNS, PAPER, UNTESTED, Row
from reproduction.claims.papers import OUR_OWN
from reproduction.results.report import Report
from reproduction.specs.fitting import AUTO

WORST_FIRST = ("fails", "inconclusive", "holds")


class Comparison(NamedTuple):
    rival: Run
    curve: str  # the rival's curve, as the figure's legend names it
    lead: Effect


def against_the_strongest(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows like the ledger's, each with the name of its ``peer``.

    The strongest peer gives us the worst verdict, and then the least lead. A peer's hard budgets
    meet ours, and its stops meet our stops.
    """
    table: list[Row] = []
    for dataset, own in rows[rows.budget_kind != "all"].groupby("dataset", sort=False):
        peers = own[own.surrogate != AUTO]
        for _, ours in own[own.surrogate == AUTO].groupby("method"):
            table += _on_one_dataset(report, str(dataset), ours, peers)
    return pd.DataFrame(table, columns=[*COLUMNS, "peer"])


def _standing(meeting: Comparison) -> tuple[int, float]:
    verdict, _ = meeting.lead.judged()
    return WORST_FIRST.index(verdict), meeting.lead.interval.effect


def _lead_at_equal_cost(
    report: Report, ours: pd.DataFrame, theirs: pd.DataFrame, budget_kind: str
) -> Effect | None:
    """None if the two share no cost under this kind of budget."""
    own, rival = (rows[rows.budget_kind == budget_kind] for rows in (ours, theirs))
    if not meet_in_cost(report, own, rival):
        return None
    lead = at_equal_cost(report, own, rival)
    return lead if lead.interval.is_measured else None


def _on_one_dataset(
    report: Report, dataset: str, ours: pd.DataFrame, peers: pd.DataFrame
) -> Iterator[Row]:
    method = ours.method.iloc[0]
    at_cost: list[Comparison] = []
    apart: list[Comparison] = []
    for (peer, surrogate), theirs in peers.groupby(["method", "surrogate"]):
        rival = Run(report, report.rows(dataset=dataset, method=peer, surrogate=surrogate))
        kinds = sorted(set(theirs.budget_kind) & set(ours.budget_kind))
        leads = {kind: _lead_at_equal_cost(report, ours, theirs, kind) for kind in kinds}
        for kind, lead in leads.items():
            if lead is not None:
                is_second_curve = kind == "soft" and (theirs.budget_kind == "hard").any()
                curve = f"{rival.label}, tuned stop" if is_second_curve else rival.label
                at_cost.append(Comparison(rival, curve, lead))
        # A peer that is cheaper than all our stops may be the strongest, so it must not drop out.
        if None in leads.values():
            every_own = report.rows(dataset=dataset, method=method)
            apart.append(Comparison(rival, rival.label, by_return(report, every_own, rival.rows)))

    if at_cost:
        yield _row(report, dataset, method, "the best peer run here", min(at_cost, key=_standing))
    for meeting in apart:
        yield _row(report, dataset, method, "a peer at another cost", meeting)


def _judged(meeting: Comparison) -> tuple[str, str]:
    if not meeting.lead.interval.is_measured:
        return UNTESTED, "It needs a cost or an α in common"
    verdict, reason = meeting.lead.judged()
    # Beating a peer that has not learned shows nothing. Failing to beat it is still worth knowing.
    if verdict == "holds" and not meeting.rival.passes_control:
        return UNTESTED, FAILS_CONTROL.format(meeting.rival.label)
    return verdict, reason


def _row(report: Report, dataset: str, method: str, whom: str, meeting: Comparison) -> Row:
    label, lead = report.looks.of(method).label, meeting.lead
    verdict, reason = _judged(meeting)
    return {
        "source": OUR_OWN,
        "claim": f"{label} beats {whom}",
        "dataset": dataset,
        "configuration": PAPER,
        "verdict": verdict,
        "reason": reason,
        **lead.interval._asdict(),
        "measure": lead.measure,
        "above": 0.0,
        "below": math.inf,
        "method": method,
        "rival": meeting.rival.method,
        "peer": meeting.curve,
    }
