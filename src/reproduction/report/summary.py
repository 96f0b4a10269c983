"""The ledger cut down to what the front page and DVC show."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from reproduction.claims import wording
from reproduction.claims.ledger import MIXED, OF_ROWS, verdicts
from reproduction.figures.shown import AGENT
from reproduction.specs.scoring import PAPER

COMPARISON = ["claim", "figure", "dataset", "method", "rival"]
UNITS = {
    "accuracy": "points of accuracy",
    "f1": "points of F1",
    "auroc": "points of AUROC",
    "normalised_reward": "points of reward",
    "rmse": "% less RMSE",
    "return": "in return",
    "validation_return": "in return",
    "buckets": "% more buckets",
}


def first_rows(ledger: pd.DataFrame) -> pd.DataFrame:
    """Each claim's first row that has an effect. The configuration chose it, and no result."""
    return ledger[ledger.arm == PAPER].dropna(subset="effect").drop_duplicates("claim")


def interval(row: wording.Row) -> str:
    effect, low, high = map(wording.scale_of(row.metric).text, (row.effect, row.low, row.high))
    return f"{effect} ({low} to {high})"


def lead(row: wording.Row) -> str:
    """A row's effect and interval, with their unit."""
    return f"{interval(row)} {UNITS.get(row.metric, row.metric)}"


def side(row: wording.Row) -> int:
    """1 if the row's method clearly leads, -1 if it clearly trails, and otherwise 0."""
    return int(row.low > 0) - int(row.high < 0)


def in_both(ledger: pd.DataFrame, arm: str) -> list[tuple[wording.Row, wording.Row]]:
    """Each comparison that this arm repeats: its row under the papers' protocol, and here."""
    measured = ledger.dropna(subset="effect").drop_duplicates([*COMPARISON, "arm"])
    first, second = (
        measured[measured.arm == name].set_index(COMPARISON, drop=False) for name in (PAPER, arm)
    )
    shared = first.index.intersection(second.index, sort=False)
    return list(zip(first.loc[shared].itertuples(), second.loc[shared].itertuples(), strict=True))


class Arm(NamedTuple):
    """The `side` of each comparison that an arm repeats: under the papers' protocol, and there."""

    before: list[int]
    after: list[int]
    changed: list[tuple[wording.Row, wording.Row]]


def arm(ledger: pd.DataFrame, name: str) -> Arm:
    pairs = in_both(ledger, name)
    before, after = ([side(pair[place]) for pair in pairs] for place in range(2))
    return Arm(before, after, [pair for pair in pairs if side(pair[0]) != side(pair[1])])


# It returns None for a table that this tier lacks.
TableByName = Callable[[str], pd.DataFrame | None]


def _first(table: pd.DataFrame | None, **wanted: str) -> wording.Row | None:
    """The first row with these values."""
    rows = () if table is None else table.itertuples()
    return next((row for row in rows if wanted.items() <= row._asdict().items()), None)


class WhyGSMRL(NamedTuple):
    """The rows that explain its result against greedy. A tier may lack all but two."""

    lead: wording.Row
    parts: wording.Row  # of that lead
    over_jafa: wording.Row | None
    adaptivity: wording.Row | None
    exact_lead: wording.Row | None
    rewards: tuple[wording.Row, wording.Row] | None  # its own and greedy's, in Table D.2
    prediction_alone: wording.Row | None  # what the surrogate gives an agent with neither aid


def why_gsmrl(ledger: pd.DataFrame, tables: TableByName) -> WhyGSMRL | None:
    if (parts := _first(tables("purchases_and_head"))) is None:
        return None
    here = {"dataset": parts.dataset}
    against_greedy = here | {"method": AGENT, "rival": "greedy"}
    if (lead := _first(ledger, arm=PAPER, **against_greedy)) is None:
        return None
    measured = ledger.dropna(subset="effect")
    own, greedy = (
        _first(tables("tableD2"), arm=PAPER, name=name, **here) for name in (AGENT, "greedy")
    )
    return WhyGSMRL(
        lead,
        parts,
        _first(measured, arm=PAPER, metric=lead.metric, method=AGENT, rival="jafa", **here),
        _first(tables("adaptivity"), arm=PAPER, **here),
        _first(measured, arm="exact_surrogate", metric=lead.metric, **against_greedy),
        (own, greedy) if own and greedy else None,
        _first(tables("follow_ups"), method="gsmrl_neither", rival="ppo", **here),
    )


class WhyGenex(NamedTuple):
    """On the first data set of its claims, with leads under hard budgets. A tier may lack some."""

    dataset: str
    balance: wording.Row | None  # of its buckets, against those of k-means
    over_fixed_batch: wording.Row | None
    agent_over_fixed_batch: wording.Row | None
    over_no_generation: wording.Row | None


def why_genex(ledger: pd.DataFrame, tables: TableByName) -> WhyGenex | None:
    if (first := _first(ledger, arm=PAPER, method="genex")) is None:
        return None
    pairs = ("genex", "fixed_batch"), (AGENT, "fixed_batch"), ("genex", "genex_no_generation")
    table = tables("follow_ups")
    leads = [_first(table, dataset=first.dataset, method=one, rival=other) for one, other in pairs]
    measured = ledger.dropna(subset="effect")
    balance = _first(measured, dataset=first.dataset, rival="genex_kmeans", metric="buckets")
    return WhyGenex(first.dataset, balance, *leads) if any(leads) else None


def metrics(ledger: pd.DataFrame, names: Mapping[str, str]) -> dict[str, Any]:
    """``metrics.json``: how many claims have each verdict, and the lead in each one's first row.

    ``names`` has the name of each claim by its text.
    """
    judged = verdicts(ledger).verdict
    counts = {one.replace(" ", "_"): int((judged == one).sum()) for one in (*OF_ROWS, MIXED)}
    leads = {
        names[row.claim]: round(wording.scale_of(row.metric).of(row.effect), 4)
        for row in first_rows(ledger).itertuples()
        if math.isfinite(row.effect)
    }
    return {"claims": counts, "lead": leads}
