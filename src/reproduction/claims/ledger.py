"""The table of verdicts: one row per claim, data set and configuration."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from afakit._core.settings import unknown_name
from reproduction.claims.claim import Claim, Side
from reproduction.claims.fairness import Run, notes, objections
from reproduction.claims.intervals import Interval
from reproduction.claims.statements import CLAIMS
from reproduction.results.report import RUN, Report

LEDGER_FILE = "claims.csv"
UNTESTED = "untested"
VERDICTS = ("holds", "fails", "inconclusive", UNTESTED)
# The papers' methods on the paper's surrogates, the same on another surrogate, and our variant.
PAPER, OTHER_SURROGATE, OURS = "paper", "other surrogate", "ours"
COLUMNS = [
    *("source", "claim", "dataset", "configuration", "verdict", "reason"),
    *Interval._fields,
    *("measure", "above", "below", "method", "surrogate", "encoder", "rival", "rival_surrogate"),
    "note",
]

Roles = dict[str, list[str]]
Row = dict[str, object]


class Comparison(NamedTuple):
    """On one data set. A claim without a rival has our run in both places."""

    ours: Run
    rival: Run


def _meetings(runs: list[Run], claim: Claim, dataset: str, rivals_on: str) -> Iterator[Comparison]:
    def runs_of(side: Side, method: str | None, on: str) -> list[Run]:
        found = [run for run in runs if (run.dataset, run.method) == (on, method)]
        return [run for run in found if side.on_others or run.surrogate == side.surrogate]

    for method in (claim.ours.method, claim.our_variant):
        for ours in runs_of(claim.ours, method, dataset):
            if claim.rival is None:
                yield Comparison(ours, ours)
                continue
            for rival in runs_of(claim.rival, claim.rival.method, rivals_on):
                if not claim.same_surrogate or rival.surrogate == ours.surrogate:
                    yield Comparison(ours, rival)


def _configuration(claim: Claim, meeting: Comparison) -> str:
    if meeting.ours.method != claim.ours.method:
        return OURS
    for side, run in zip((claim.ours, claim.rival), meeting, strict=True):
        if side is not None and side.surrogate not in (None, run.surrogate):
            return OTHER_SURROGATE
    return PAPER


def _points(side: Side | None, runs: Iterable[Run]) -> pd.DataFrame:
    rows = pd.concat([run.rows for run in runs])
    if side is None or side.budget_kind is None:
        return rows
    return rows[rows.budget_kind == side.budget_kind]


def _joined(sentences: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(sentences))


def _judged(report: Report, claim: Claim, meetings: list[Comparison]) -> Row:
    """One meeting, or for a pooled claim one on each data set."""
    ours, rivals = zip(*meetings, strict=True)
    effect = claim.measure(report, _points(claim.ours, ours), _points(claim.rival, rivals))
    reasons = [reason for meeting in meetings for reason in objections(claim, *meeting)]
    if not effect.interval.is_measured:
        reasons.append("It needs a cost or an α in common, or more seeds")
    if reasons:
        verdict, reason = UNTESTED, _joined(reasons)
    else:
        verdict, reason = effect.judged(claim.above, claim.below)
    return {
        "dataset": " ".join(run.dataset for run in ours),
        "configuration": _configuration(claim, meetings[0]),
        "verdict": verdict,
        "reason": reason,
        **effect.interval._asdict(),
        "measure": effect.measure,
        "method": ours[0].method,
        "surrogate": ours[0].surrogate,
        "encoder": ours[0].distinct("encoder"),
        "rival": rivals[0].method if claim.rival else None,
        "rival_surrogate": rivals[0].surrogate if claim.rival else None,
        "note": _joined(note for one in meetings for note in notes(claim, *one, effect.measure)),
    }


def _not_run(claim: Claim, dataset: str) -> Row:
    methods = " and ".join(side.method for side in (claim.ours, claim.rival) if side)
    reason = f"It needs a run of {methods}" + (" on one surrogate" if claim.same_surrogate else "")
    return {"dataset": dataset, "configuration": PAPER, "verdict": UNTESTED, "reason": reason}


def _rows(report: Report, runs: list[Run], claim: Claim, roles: Roles) -> Iterator[Row]:
    pools: dict[tuple[str, ...], list[Comparison]] = {}
    for dataset in roles[claim.role]:
        for rivals_on in roles[claim.rival_role] if claim.rival_role else [dataset]:
            meetings = list(_meetings(runs, claim, dataset, rivals_on))
            if not any(meeting.ours.method == claim.ours.method for meeting in meetings):
                yield _not_run(claim, dataset)
            for meeting in meetings:
                if claim.pooled:
                    names = (meeting.ours.method, meeting.ours.surrogate, meeting.rival.surrogate)
                    pools.setdefault(names, []).append(meeting)
                else:
                    yield _judged(report, claim, [meeting])
    yield from (_judged(report, claim, meetings) for meetings in pools.values())


def read_ledger(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / LEDGER_FILE, dtype={"dataset": str, "reason": str, "note": str})


def ledger(report: Report, roles: Roles) -> pd.DataFrame:
    """``roles`` must name the data sets of every role, if only as an empty list, or be empty."""
    if not roles:
        return pd.DataFrame(columns=COLUMNS)
    known = {claim.role for claim in CLAIMS}
    if unknown := sorted(roles.keys() - known):
        raise unknown_name("role", unknown[0], known)
    if missing := sorted(known - roles.keys()):
        raise ValueError(f"config/claims.yaml lacks {', '.join(missing)}.")
    runs = [Run(report, rows) for _, rows in report.curves.groupby(RUN)]
    table = []
    for claim in CLAIMS:
        about = {"source": claim.source, "claim": claim.text}
        bounds = {"above": claim.above, "below": claim.below}
        table += [about | bounds | row for row in _rows(report, runs, claim, roles)]
    return pd.DataFrame(table, columns=COLUMNS)
