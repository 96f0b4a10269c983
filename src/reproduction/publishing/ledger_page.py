"""The page with every row of the ledger."""

import math
from pathlib import Path

import pandas as pd

from reproduction.claims.headlines import counted, overall
from reproduction.claims.ledger import read_ledger
from reproduction.claims.wording import Row, Scale, datasets_of, sentences_in
from reproduction.publishing import markdown
from reproduction.specs.report import Looks, PublishSpec

LEDGER_PAGE = "ledger.md"
HEADER = ("Data set", "Compared", "Verdict", "Effect (95% interval)", "Seeds", "Remarks")
RULES = """\
Back to [the report](README.md). The same rows are in [claims.csv](claims.csv).

An effect is the lead of the claim's method. Its interval is paired between the two methods. It
covers the test cases and, where there are several, the seeds. The intervals are not corrected for
their number.

- A row **holds** if its interval lies above zero, **fails** if it lies below, and is otherwise
  **inconclusive**. A claim that two methods are comparable, or as good, has a margin around zero.
- An effect at equal cost is a mean over the points of two curves. If each method is clearly ahead
  at one of them, the curves cross, and a claim to lead cannot hold.
- A row is **untested** if the comparison would be unfair or cannot be made. Most often the rival
  does not beat its control, which is random order with the rival's own predictor.
- A claim's verdict counts the rows in bold: those in the paper's configuration or, if there are
  none, those on another surrogate. It is untested if most of them are, and **mixed** if one holds
  and another fails. Otherwise it holds, or fails, if most tested rows do."""


def _compared(row: Row, looks: Looks) -> str:
    sides = [(row.method, row.surrogate), (row.rival, row.rival_surrogate)]
    return " against ".join(looks.label(*side) for side in sides if isinstance(side[0], str))


def _line(row: Row, counts: bool, looks: Looks) -> list[str]:
    effect = seeds = ""
    if not math.isnan(row.effect):
        scale = Scale(row.measure)
        effect = f"{scale.name}: {scale.with_interval(row)}"
        effect += f". {needed}" if (needed := scale.needed(row)) else ""
        seeds = f"{row.seeds:g}"
    reasons = [f"**{reason}.**" for reason in sentences_in(row.reason)]
    notes = [f"{note}." for note in sentences_in(row.note)]
    verdict = f"**{row.verdict}**" if counts else row.verdict
    remarks = " ".join(reasons + notes)
    return [datasets_of(row, looks), _compared(row, looks), verdict, effect, seeds, remarks]


def _claim(rows: pd.DataFrame, looks: Looks) -> list[str]:
    deciding = counted(rows)
    lines = [_line(row, row.Index in deciding.index, looks) for row in rows.itertuples()]
    return [f"### {rows.claim.iloc[0]}: {overall(deciding.verdict)}", markdown.table(HEADER, lines)]


def ledger_page(folder: Path, spec: PublishSpec, looks: Looks) -> str:
    parts = [RULES]
    for source, of_source in read_ledger(folder).groupby("source", sort=False):
        parts.append(f"## {source}")
        for _, rows in of_source.groupby("claim", sort=False):
            parts += _claim(rows, looks)
    return markdown.page(f"# The ledger of the {spec.tier} tier", spec.caveat, parts)
