"""The ledger cut down to what the front page and DVC show."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from reproduction.claims import wording
from reproduction.claims.ledger import (
    CONTRADICTED,
    MIXED,
    NO_DIFFERENCE,
    OF_ROWS,
    REPRODUCED,
    UNDECIDED,
    verdicts,
)
from reproduction.figures.shown import AGENT
from reproduction.specs.report import Looks
from reproduction.specs.scoring import PAPER

COMPARISON = ["claim", "figure", "dataset", "method", "rival"]
COUNTED_AS = {
    REPRODUCED: "for",
    CONTRADICTED: "against",
    NO_DIFFERENCE: "tied",
    UNDECIDED: "unclear",
}


def first_rows(ledger: pd.DataFrame) -> pd.DataFrame:
    """Each claim's first row that has an effect. The configuration chose it, and no result."""
    return ledger[ledger.arm == PAPER].dropna(subset="effect").drop_duplicates("claim")


def usual_row(ledger: pd.DataFrame) -> wording.Row | None:
    """Its metric and data set go without saying in the table of claims."""
    return _first(first_rows(ledger))


def first_leads(ledger: pd.DataFrame, usual: wording.Row, looks: Looks) -> dict[str, str]:
    """By claim, the lead in its first row. It names only what differs from the usual row."""
    leads = {}
    for row in first_rows(ledger).itertuples():
        lead = wording.interval(row) if row.metric == usual.metric else wording.lead(row)
        where = "" if row.dataset == usual.dataset else f", on {looks.title(row.dataset)}"
        leads[row.claim] = f"{lead} over *{looks.of(row.rival).label}*{where}"
    return leads


def row_counts(claim: Mapping[str, Any]) -> str:
    """Such as "4 for, 1 unclear", from a row of ``verdicts.csv``."""
    return ", ".join(f"{claim[one]} {word}" for one, word in COUNTED_AS.items() if claim[one])


def dataset_titles(rows: pd.DataFrame, looks: Looks) -> str:
    """Joined by semicolons, since a title may hold a comma."""
    return "; ".join(map(looks.title, rows.dataset.unique()))


def quoted_claim(claim: str, verdict: str, ledger: pd.DataFrame, looks: Looks) -> str:
    """One that is mixed says where it lost."""
    rows = ledger[(ledger.arm == PAPER) & (ledger.claim == claim)]
    lost = rows[rows.verdict == CONTRADICTED]
    if verdict != MIXED or lost.empty:
        return f"“{claim}”"
    if (rows.verdict == REPRODUCED).any():
        return f"“{claim}” (some losses on {dataset_titles(lost, looks)})"
    return f"“{claim}” (only ties and losses)"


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
        lead=lead,
        parts=parts,
        over_jafa=_first(
            measured, arm=PAPER, metric=lead.metric, method=AGENT, rival="jafa", **here
        ),
        adaptivity=_first(tables("adaptivity"), arm=PAPER, **here),
        exact_lead=_first(measured, arm="exact_surrogate", metric=lead.metric, **against_greedy),
        rewards=(own, greedy) if own and greedy else None,
        prediction_alone=_first(tables("follow_ups"), method="gsmrl_neither", rival="ppo", **here),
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
    lead = partial(_first, tables("follow_ups"), dataset=first.dataset)
    leads = {
        "over_fixed_batch": lead(method="genex", rival="fixed_batch"),
        "agent_over_fixed_batch": lead(method=AGENT, rival="fixed_batch"),
        "over_no_generation": lead(method="genex", rival="genex_no_generation"),
    }
    measured = ledger.dropna(subset="effect")
    balance = _first(measured, dataset=first.dataset, rival="genex_kmeans", metric="buckets")
    return WhyGenex(first.dataset, balance, **leads) if any(leads.values()) else None


def metrics(ledger: pd.DataFrame, names: Mapping[str, str]) -> dict[str, Any]:
    """``metrics.json``: how many claims have each verdict, and the lead in each one's first row.

    ``names`` has the name of each claim by its text.
    """
    judged = verdicts(ledger).verdict
    claims = {one.replace(" ", "_"): int((judged == one).sum()) for one in (*OF_ROWS, MIXED)}
    leads = {
        names[row.claim]: round(wording.scale_of(row.metric).of(row.effect), 4)
        for row in first_rows(ledger).itertuples()
        if math.isfinite(row.effect)
    }
    return {"claims": claims, "lead": leads}
