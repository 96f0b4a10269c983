"""One verdict for each claim, over its rows in the ledger."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from reproduction.claims.ledger import OTHER_SURROGATE, PAPER, UNTESTED, VERDICTS

COLUMNS = ["source", "claim", "verdict", "configuration", *VERDICTS, "reason", "note"]


def overall(verdicts: Iterable[str]) -> str:
    """A claim holds if it does on most of the tested data sets and fails on none; and so fails."""
    counts = Counter(verdicts)
    tested = counts.total() - counts[UNTESTED]
    if tested < counts[UNTESTED]:
        return UNTESTED
    if counts["holds"] and counts["fails"]:
        return "mixed"
    for decided in ("holds", "fails"):
        if counts[decided] > tested / 2:
            return decided
    return "inconclusive"


def counted(rows: pd.DataFrame) -> pd.DataFrame:
    """Those in the paper's configuration. Only if there are none do other surrogates stand in."""
    in_papers = rows[rows.configuration == PAPER]
    return in_papers if len(in_papers) else rows[rows.configuration == OTHER_SURROGATE]


def by_claim(ledger: pd.DataFrame) -> list[pd.DataFrame]:
    """For each claim, the rows that its headline counts."""
    return [counted(rows) for _, rows in ledger.groupby(["source", "claim"], sort=False)]


def headlines(ledger: pd.DataFrame) -> pd.DataFrame:
    table = []
    for names, of_claim in ledger.groupby(["source", "claim"], sort=False):
        rows = counted(of_claim)
        counts = [int((rows.verdict == verdict).sum()) for verdict in VERDICTS]
        untested = rows[rows.verdict == UNTESTED]
        reasons = ". ".join(f"{row.dataset}: {row.reason}" for row in untested.itertuples())
        noted = rows[rows.note.fillna("") != ""]
        notes = ". ".join(f"{row.dataset}: {row.note}" for row in noted.itertuples())
        configuration = rows.configuration.iloc[0]
        table.append([*names, overall(rows.verdict), configuration, *counts, reasons, notes])
    return pd.DataFrame(table, columns=COLUMNS)
