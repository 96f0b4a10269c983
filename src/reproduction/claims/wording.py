"""Rows of the ledger in a reader's words and units."""

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from reproduction.claims.fairness import SHORTFALL
from reproduction.claims.headlines import overall
from reproduction.claims.ledger import OTHER_SURROGATE, UNTESTED
from reproduction.claims.training_effects import LOG_TIME
from reproduction.specs.report import Looks

LOG_RMSE = "log of the RMSE ratio"
SHARES = ("accuracy", "F1", "AUROC")
TRAINED_LESS = "Trained for less than by the authors"
OWN_ENCODER = re.compile(r".* has the faster \w+ encoder")
FASTER_ENCODER = "An agent has a simpler, faster encoder than in its paper (the ledger names it)"
STAND_IN = "A mixture model stands in for the paper's surrogate"

Row = Any  # of the ledger, from `itertuples`


class Scale(NamedTuple):
    """The unit in which the effects of one measure are shown."""

    measure: str  # as in the ledger

    @property
    def name(self) -> str:
        if self.measure.startswith(SHARES):
            name = f"{self.measure}, in points"
        elif self.measure.startswith(LOG_RMSE):
            name = f"{self.measure.replace(LOG_RMSE, 'fall in RMSE')}, in %"
        else:
            name = self.measure.replace(LOG_TIME, "times as fast")
        return name[0].upper() + name[1:]

    def of(self, effect: float) -> float:
        """An interval over few seeds can be wider than what is possible, so it is cut there."""
        if self.measure.startswith(SHARES):
            return 100 * min(max(effect, -1), 1)
        if self.measure.startswith(LOG_RMSE):
            return -100 * math.expm1(-effect)
        if self.measure.startswith(LOG_TIME):
            return 2**effect
        if self.measure.startswith("share"):
            return min(max(effect, -0.5), 0.5)
        return effect

    def text(self, effect: float) -> str:
        shown = self.of(effect)
        if self.measure.startswith(LOG_TIME):
            return f"{shown:.1f}"
        decimals = 1 if self.measure.startswith((*SHARES, LOG_RMSE)) else 3
        if round(shown, decimals) == 0:  # a verdict may turn on its sign
            decimals += 1
        return f"{shown:+z.{decimals}f}"

    def with_interval(self, row: Row) -> str:
        return f"{self.text(row.effect)} ({self.text(row.low)} to {self.text(row.high)})"

    def needed(self, row: Row) -> str | None:
        """For a claim that is not simply one of a positive effect."""
        if math.isfinite(row.below):
            return f"The claim needs {self.text(row.above)} to {self.text(row.below)}"
        return f"The claim needs more than {self.text(row.above)}" if row.above else None


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def datasets_of(row: Row, looks: Looks) -> str:
    """A pooled row has several. A row of the peer figures also says whom it met there."""
    titles = listed(looks.title(name) for name in row.dataset.split())
    return f"{titles} ({row.peer})" if hasattr(row, "peer") else titles


def sentences_in(cell: object) -> list[str]:
    """Those of a row's reason or note."""
    return cell.split("; ") if isinstance(cell, str) and cell else []


def short_reasons(rows: pd.DataFrame) -> list[str]:
    """Why these rows are untested, without the numbers that differ from row to row."""
    reasons = [reason for cell in rows.reason for reason in sentences_in(cell)]
    return list(dict.fromkeys(reason.partition(": ")[0] for reason in reasons))


def short_notes(rows: pd.DataFrame) -> list[str]:
    """Each note of these rows once. Shortfalls in training count as one, and so do encoders."""
    notes = [note for cell in rows.note for note in sentences_in(cell)]
    notes = [TRAINED_LESS if SHORTFALL.fullmatch(note) else note for note in notes]
    notes = [FASTER_ENCODER if OWN_ENCODER.fullmatch(note) else note for note in notes]
    if (rows.configuration == OTHER_SURROGATE).any():
        notes.append(STAND_IN)
    return list(dict.fromkeys(notes))


def _as_number(amount: str) -> int:
    return int(amount.rstrip("k").replace(",", ""))


def shortfalls(rows: pd.DataFrame) -> list[str]:
    """How much less than by their authors the models were trained. Like ones share a line."""
    notes = [SHORTFALL.fullmatch(note) for cell in rows.note for note in sentences_in(cell)]
    by_target: dict[str, list[re.Match[str]]] = {}
    for found in filter(None, notes):
        by_target.setdefault(f"{found['authors']} {found['unit']}", []).append(found)
    lines = []
    for target, alike in by_target.items():
        names = list(dict.fromkeys(found["who"] for found in alike))
        who = listed(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} other agents"
        amounts = sorted((found["ours"] for found in alike), key=_as_number)
        span = " to ".join(dict.fromkeys([amounts[0], amounts[-1]]))
        lines.append(f"{who} had {span} of {target}")
    return lines


def _evidence(row: Row) -> str:
    sentences: list[str | None] = [*sentences_in(row.reason)]
    if row.verdict != UNTESTED:
        scale = Scale(row.measure)
        sentences = [f"{scale.name}: {scale.with_interval(row)}", scale.needed(row), *sentences]
    return ". ".join(filter(None, sentences)) + "."


def finding(rows: pd.DataFrame, looks: Looks) -> str:
    """One claim as an item of a Markdown list, from the rows that its headline counts."""
    head = f"- {rows.claim.iloc[0]}: **{overall(rows.verdict)}**"
    if len(rows) == 1:
        (row,) = rows.itertuples()
        return f"{head} on {datasets_of(row, looks)}. {_evidence(row)}"
    lines = [f"{head}."]
    for row in rows.itertuples():
        verdict = row.verdict if row.verdict in ("holds", "fails") else f"is {row.verdict}"
        lines.append(f"    - On {datasets_of(row, looks)} it {verdict}. {_evidence(row)}")
    return "\n".join(lines)
