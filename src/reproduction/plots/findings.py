"""The sentences under a figure, in Markdown: what the paper claims, and what we found."""

import pandas as pd

from reproduction.claims.headlines import by_claim
from reproduction.claims.wording import TRAINED_LESS, finding, short_notes, shortfalls
from reproduction.plots.figures import FIGURES, Picture
from reproduction.plots.observations import dearest_points
from reproduction.plots.shown import Shown
from reproduction.specs.report import Looks

NOT_JUDGED = "This tier has none of the data sets on which that is judged."


def of_claims(claims: pd.DataFrame, looks: Looks) -> str:
    """Each claim's verdict with its effects, and then the notes on them all."""
    parts = [
        "**We found** the following. Each effect has its 95% interval in brackets.",
        "\n".join(finding(rows, looks) for rows in by_claim(claims)),
    ]
    notes = [
        f"{note}: {'; '.join(shortfalls(claims))}" if note == TRAINED_LESS else note
        for note in short_notes(claims)
    ]
    if notes:
        parts.append(f"*Bear in mind.* {'. '.join(notes)}.")
    return "\n\n".join(parts)


def _of_observations(sentences: list[str]) -> str:
    return "\n".join(["**We found** the following.\n", *(f"- {one}" for one in sentences)])


def under_figure(shown: Shown, picture: Picture) -> str:
    drawing = FIGURES[shown.name]
    claimed = "This comparison is ours, so neither paper claims anything of it."
    if drawing.paper_claims is not None:
        claimed = f"**The paper claims** that {drawing.paper_claims}."
    if len(picture.claims):
        return f"{claimed}\n\n{of_claims(picture.claims, shown.looks)}"
    if drawing.observe is None and drawing.paper_claims is not None:
        claimed += f" {NOT_JUDGED}"
    observed = (drawing.observe or dearest_points)(shown, picture.rows)
    return f"{claimed}\n\n{_of_observations(observed)}"


def under_companion(shown: Shown, picture: Picture) -> str:
    claimed = "This picture has comparisons that the paper does not make here."
    if len(picture.claims):
        return f"{claimed}\n\n{of_claims(picture.claims, shown.looks)}"
    added = picture.rows[~picture.rows.index.isin(shown.rows.index)]
    observed = FIGURES[shown.name].observe_companion(shown, added)
    return f"{claimed}\n\n{_of_observations(observed)}"
