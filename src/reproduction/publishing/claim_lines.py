"""The front page's tables of claims: one line each, under its verdict."""

from pathlib import Path

import pandas as pd

from reproduction.claims.effects import CURVES_CROSS
from reproduction.claims.headlines import by_claim, overall
from reproduction.claims.ledger import UNTESTED
from reproduction.claims.wording import (
    TRAINED_LESS,
    Row,
    Scale,
    datasets_of,
    listed,
    short_notes,
    short_reasons,
    shortfalls,
)
from reproduction.plots.shown import FIGURE_OF
from reproduction.publishing import markdown
from reproduction.publishing.figures_page import file_of
from reproduction.specs.report import Looks

# By headline verdict: the heading for a paper's claims, and for our own.
HEADINGS = {
    "holds": ("Reproduced", "Holds"),
    "fails": ("Not reproduced", "Fails"),
    "mixed": ("Mixed", "Mixed"),
    "inconclusive": ("Inconclusive", "Inconclusive"),
    UNTESTED: ("Untested", "Untested"),
}


def _effect(row: Row, alone: bool, looks: Looks) -> str:
    """Several data sets leave no room for their intervals."""
    scale = Scale(row.measure)
    number = scale.with_interval(row) if alone else scale.text(row.effect)
    if row.verdict in ("holds", "fails"):
        number = f"**{number}**"
    remark = " (the curves cross)" if row.reason == CURVES_CROSS else ""
    return f"{number} on {datasets_of(row, looks)}{remark}"


def _evidence(rows: pd.DataFrame, looks: Looks) -> str:
    tested, untested = rows[rows.verdict != UNTESTED], rows[rows.verdict == UNTESTED]
    sentences = []
    for measure, own in tested.groupby("measure", sort=False):
        effects = [_effect(row, len(tested) == 1, looks) for row in own.itertuples()]
        sentences.append(f"{Scale(measure).name}: {', '.join(effects)}")
        if needed := Scale(measure).needed(own.iloc[0]):
            sentences.append(needed)
    if len(untested):
        where = listed(datasets_of(row, looks) for row in untested.itertuples())
        sentences.append(f"Untested on {where}: {'; '.join(short_reasons(untested))}")
    return ". ".join(sentences)


def _claim(rows: pd.DataFrame, folder: Path) -> str:
    """With a link to its figure."""
    source, text = rows.source.iloc[0], rows.claim.iloc[0]
    place = source.partition(", ")[2]
    if file := file_of(folder, FIGURE_OF[source, text]):
        return f"{text} ([{place or 'figure'}]({file}))"
    return f"{text} ({place})" if place else text


def claim_tables(ledger: pd.DataFrame, folder: Path, looks: Looks, *, ours: bool) -> list[str]:
    """For one paper's rows of the ledger. The notes are numbered, since many claims share one."""
    claims = by_claim(ledger)
    numbers: dict[str, int] = {}
    parts = []
    for verdict, headings in HEADINGS.items():
        lines = []
        for rows in claims:
            if overall(rows.verdict) == verdict:
                notes = [numbers.setdefault(note, len(numbers) + 1) for note in short_notes(rows)]
                marks = ", ".join(map(str, sorted(notes)))
                lines.append([_claim(rows, folder), _evidence(rows, looks), marks])
        if lines:
            heading = f"### {headings[ours]} ({len(lines)})"
            table = markdown.table(("Claim", "Effect", "Notes"), lines)
            if verdict == "inconclusive":
                table = markdown.folded("Show these claims", table)
            parts += [heading, table]

    footnotes = []
    for note, number in numbers.items():
        detail = f": {'; '.join(shortfalls(pd.concat(claims)))}" if note == TRAINED_LESS else ""
        footnotes.append(f"{number}. {note}{detail}.")
    if footnotes:
        label = "Show the notes. Each is about one or more of a claim's data sets"
        parts.append(markdown.folded(label, "\n".join(footnotes)))
    return parts
