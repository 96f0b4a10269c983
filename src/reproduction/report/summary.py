"""The ledger cut down to what the front page and DVC show."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from reproduction.claims import wording
from reproduction.claims.ledger import MIXED, OF_ROWS, verdicts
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


def lead(row: wording.Row) -> str:
    """A row's effect and interval, in few words."""
    effect, low, high = map(wording.scale_of(row.metric).text, (row.effect, row.low, row.high))
    return f"{effect} ({low} to {high}) {UNITS.get(row.metric, row.metric)}"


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
