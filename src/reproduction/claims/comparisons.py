"""Comparisons that are no claims: a user's method with all others, and afakit with its peers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from reproduction.claims.claims import OUR_OWN
from reproduction.claims.ledger import UNTESTED, Remark, Row, Run, as_frame
from reproduction.claims.measures import (
    Effect,
    against_all_features,
    at_equal_cost,
    by_return,
    meet_in_cost,
    verdict,
)
from reproduction.claims.wording import measure_name
from reproduction.results import RUN, Report
from reproduction.specs.fitting import AUTO

COLUMNS = [*RUN, "rival", "rival_surrogate", "measure", "effect", "low", "high", "verdict"]
VERDICTS = {"holds": "better", "fails": "worse", "inconclusive": "inconclusive"}
NOT_MEASURED = "not measured"
WORST_FIRST = ("fails", "inconclusive", "holds")


def _effects(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[Effect]:
    """All that can be measured between the two. If nothing can, one effect that says so."""
    if (theirs.budget_kind == "all").all():
        return [against_all_features(report, ours, theirs)]
    tried = [at_equal_cost(report, ours, theirs), by_return(report, ours, theirs)]
    return [effect for effect in tried if effect.interval.is_measured] or tried[:1]


def _verdict(effect: Effect) -> str:
    """Neither method claims to lead, so crossing curves count for neither."""
    if not effect.interval.is_measured:
        return NOT_MEASURED
    return "inconclusive" if effect.curves_cross else VERDICTS[verdict(effect.interval)]


def _rows(report: Report, method: str) -> Iterator[dict[str, object]]:
    curves = report.curves
    for run, ours in curves[curves.method == method].groupby(RUN):
        names = dict(zip(RUN, run, strict=True))
        others = curves[(curves.dataset == names["dataset"]) & (curves.method != method)]
        for (rival, surrogate), theirs in others.groupby(["method", "surrogate"]):
            for effect in _effects(report, ours, theirs):
                yield {
                    **names,
                    "rival": rival,
                    "rival_surrogate": surrogate,
                    "measure": measure_name(effect.quantity),
                    **effect.interval._asdict(),
                    "verdict": _verdict(effect),
                }


def comparisons(report: Report, methods: Iterable[str]) -> pd.DataFrame:
    """``comparisons.csv``. An effect is positive where the method leads."""
    rows = [row for method in methods for row in _rows(report, method)]
    return pd.DataFrame(rows, columns=COLUMNS)


class _Peer(NamedTuple):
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
    return as_frame(table)


def _standing(peer: _Peer) -> tuple[int, float]:
    found, _ = peer.lead.judged()
    return WORST_FIRST.index(found), peer.lead.interval.effect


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
    at_cost: list[_Peer] = []
    apart: list[_Peer] = []
    for (peer, surrogate), theirs in peers.groupby(["method", "surrogate"]):
        rival = Run(report, report.rows(dataset=dataset, method=peer, surrogate=surrogate))
        kinds = sorted(set(theirs.budget_kind) & set(ours.budget_kind))
        leads = {kind: _lead_at_equal_cost(report, ours, theirs, kind) for kind in kinds}
        for kind, lead in leads.items():
            if lead is not None:
                is_second_curve = kind == "soft" and (theirs.budget_kind == "hard").any()
                curve = f"{rival.label}, tuned stop" if is_second_curve else rival.label
                at_cost.append(_Peer(rival, curve, lead))
        # A peer that is cheaper than all our stops may be the strongest, so it must not drop out.
        if None in leads.values():
            every_own = report.rows(dataset=dataset, method=method)
            apart.append(_Peer(rival, rival.label, by_return(report, every_own, rival.rows)))

    if at_cost:
        yield _row(report, dataset, method, "the best peer run here", min(at_cost, key=_standing))
    for one in apart:
        yield _row(report, dataset, method, "a peer at another cost", one)


def _row(report: Report, dataset: str, method: str, whom: str, peer: _Peer) -> Row:
    lead = peer.lead
    found, crossing = lead.judged()
    reasons = []
    if not lead.interval.is_measured:
        reasons = [Remark("nothing_in_common")]
    # Beating a peer that has not learned shows nothing. Failing to beat it is still worth knowing.
    elif found == "holds" and not peer.rival.passes_control:
        reasons = [Remark("fails_control", peer.rival.label)]
    return Row(
        source=OUR_OWN,
        claim=f"{report.looks.of(method).label} beats {whom}",
        datasets=(dataset,),
        verdict=UNTESTED if reasons else found,
        curves_cross=crossing and not reasons,
        reasons=tuple(reasons),
        **lead.interval._asdict(),
        quantity=lead.quantity,
        method=method,
        rival=peer.rival.method,
        peer=peer.curve,
    )
