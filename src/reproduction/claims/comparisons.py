"""Comparisons that are no claims: a user's method with all others, and afakit with its peers."""

from collections.abc import Iterable, Iterator

import pandas as pd

from reproduction.claims.ledger import CONTRADICTED, REPRODUCED, Row, as_frame, verdict
from reproduction.claims.measures import (
    Effect,
    along_curves,
    at_highest_cost,
    by_return,
    lead_over_control,
    preferring,
)
from reproduction.results import RUN, Report
from reproduction.specs.fitting import AUTO, NONE

RIVAL = ["rival_arm", "rival", "rival_surrogate"]
COLUMNS = [*RUN, *RIVAL, "measure", "effect", "low", "high", "seeds", "verdict"]
BETTER, WORSE, INCONCLUSIVE, NOT_MEASURED = "better", "worse", "inconclusive", "not measured"
FIXED_ORDERS = ("forward", "cascade")
AT_EQUAL_COST = "at equal mean cost"
WORST_FIRST = (WORSE, INCONCLUSIVE, BETTER)


def _outcome(effect: Effect) -> str:
    if not effect.interval.is_measured:
        return NOT_MEASURED
    return {REPRODUCED: BETTER, CONTRADICTED: WORSE}.get(verdict(effect.interval, 0), INCONCLUSIVE)


def _effects(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, Effect]:
    """All that can be measured between the two. If nothing can, one effect that says so."""
    if (theirs.budget_kind == "all").all():
        return {"at the highest cost of each": at_highest_cost(report, ours, theirs)}
    curves = preferring("hard", ours), preferring("hard", theirs)
    at_cost = {AT_EQUAL_COST: along_curves(report, *curves)}
    tried = at_cost | {"at equal α": by_return(report, ours, theirs)}
    return {how: effect for how, effect in tried.items() if effect.interval.is_measured} or at_cost


def comparisons(report: Report, methods: Iterable[str], rivals: Iterable[str] = ()) -> pd.DataFrame:
    """``comparisons.csv``. An effect is the method's lead. By default all others are rivals."""
    curves = report.curves
    rows = curves[curves.method.isin(list(rivals) or curves.method)]
    table = []
    for run, ours in curves[curves.method.isin(list(methods))].groupby(RUN):
        dataset, _, method, _ = run
        others = rows[(rows.dataset == dataset) & (rows.method != method)]
        for rival, theirs in others.groupby(RUN[1:]):
            for how, effect in _effects(report, ours, theirs).items():
                measure = f"{effect.metric} {how}"
                table.append([*run, *rival, measure, *effect.interval, _outcome(effect)])
    return pd.DataFrame(table, columns=COLUMNS)


def against_fixed_orders(report: Report) -> pd.DataFrame:
    """``fixed_orders.csv``: the default policy on each table that has one of these rivals."""
    table = comparisons(report, [AUTO], FIXED_ORDERS)
    kept = table.measure.str.endswith(AT_EQUAL_COST)
    return table.loc[kept, ["dataset", "rival", *COLUMNS[-6:]]].reset_index(drop=True)


def against_the_strongest(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows like the ledger's, which set afakit against its strongest peer on each data set.

    That peer gives us the worst outcome, and then the least lead. A peer's hard budgets meet ours,
    and its stops meet our stops.
    """
    table: list[Row] = []
    for _, own in rows[rows.budget_kind != "all"].groupby("dataset", sort=False):
        for _, ours in own[own.surrogate == AUTO].groupby("method"):
            table += _on_one_dataset(report, ours, own[own.surrogate != AUTO])
    return as_frame(table)


def _on_one_dataset(report: Report, ours: pd.DataFrame, peers: pd.DataFrame) -> Iterator[Row]:
    def whole(rows: pd.DataFrame) -> pd.DataFrame:
        return report.rows(**rows[RUN].iloc[0])

    def row(whom: str, theirs: pd.DataFrame, effect: Effect) -> Row:
        dataset, arm, method, _ = ours[RUN].iloc[0]
        claim = f"{report.looks.of(method).label} against {whom}"
        about = (claim, NONE, NONE, dataset, arm, method, theirs.method.iloc[0], _outcome(effect))
        is_random = not lead_over_control(report, whole(theirs)).low > 0
        return Row(*about, *effect.interval, effect.metric, rival_no_better_than_random=is_random)

    at_cost: list[Row] = []
    apart: list[Row] = []
    for _, theirs in peers.groupby(RUN):
        leads = [
            along_curves(report, ours[ours.budget_kind == kind], theirs[theirs.budget_kind == kind])
            for kind in sorted(set(theirs.budget_kind) & set(ours.budget_kind))
        ]
        measured = [lead for lead in leads if lead.interval.is_measured]
        at_cost += [row("its strongest peer", theirs, lead) for lead in measured]
        # A peer that is cheaper than all our stops may be the strongest, so it must not drop out.
        if len(measured) < len(leads):
            lead = by_return(report, whole(ours), whole(theirs))
            apart.append(row("a peer at another cost", theirs, lead))
    if at_cost:
        yield min(at_cost, key=lambda one: (WORST_FIRST.index(one.verdict), one.effect))
    yield from apart
