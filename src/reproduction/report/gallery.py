"""What a notebook shows: each figure, with what its paper claims and what we found."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, Markdown, display

from afakit._reports.style import use_style
from reproduction.claims import wording
from reproduction.claims.claims import OTHER_EFFECTS
from reproduction.claims.ledger import UNTESTED, by_claim, overall, read_ledger
from reproduction.figures.captions import EFFECTS_KEY, plot_effects, save_with_caption
from reproduction.figures.catalogue import (
    COMPANION,
    FIGURES,
    OTHER_EFFECTS_TITLE,
    Picture,
    draw,
    draw_companion,
)
from reproduction.figures.observations import at_highest_cost
from reproduction.figures.shown import Shown, counted_in
from reproduction.results import Report
from reproduction.specs.report import Contents, Looks

NOT_JUDGED = "This tier has none of the data sets on which that is judged."


def _display(path: Path, title: str, sentences: str) -> None:
    display(Image(path.read_bytes(), alt=title), Markdown(sentences))


class Gallery:
    def __init__(self, report: str, folder: str, shown: dict[str, object]) -> None:
        self.report = Report.load(report)
        self.ledger = read_ledger(Path(report))
        self.folder = Path(folder)
        self._contents = {name: Contents.model_validate(entry) for name, entry in shown.items()}

    def _contents_of(self, name: str) -> Contents:
        if name not in self._contents:
            raise LookupError(f"This tier has no data set of {name}. See config/figures.yaml.")
        return self._contents[name]

    def datasets(self, name: str) -> list[str]:
        return list(self._contents_of(name).units)

    def show(self, name: str) -> None:
        """The figure and any companion, each with what the paper claims and what we found."""
        shown = Shown.of(name, self.report, self.ledger, self._contents_of(name))
        path = self.folder / f"{name}.png"
        picture = draw(shown, path)
        title = FIGURES[name].title
        _display(path, title, under_figure(shown, picture))

        path = self.folder / f"{name}{COMPANION}.png"
        if companion := draw_companion(shown, path):
            sentences = under_companion(shown, companion)
            _display(path, f"{title}, with our additions", sentences)

    def show_other_effects(self) -> None:
        """Of the claims that have no figure in their paper."""
        claims = counted_in(self.ledger, OTHER_EFFECTS)
        measured = claims.dropna(subset="effect")
        if measured.empty:
            display(Markdown("This tier measures none of these claims."))
            return
        use_style()
        figure = plot_effects(measured, self.report.looks, width=10)
        path = self.folder / f"{OTHER_EFFECTS}.png"
        save_with_caption([figure], f"{OTHER_EFFECTS_TITLE}. {EFFECTS_KEY}", path)
        plt.close(figure)
        _display(path, OTHER_EFFECTS_TITLE, of_claims(claims, self.report.looks))


def _evidence(row: wording.Row) -> str:
    said = wording.reasons_of(row)
    if row.verdict != UNTESTED:
        effect = f"{wording.shown_name(row.quantity)}: {wording.with_interval(row)}"
        said = [effect, wording.needed(row), *said]
    return ". ".join(filter(None, said)) + "."


def finding(rows: pd.DataFrame, looks: Looks) -> str:
    """One claim as an item of a Markdown list, from the rows that its verdict counts."""
    head = f"- {rows.claim.iloc[0]}: **{overall(rows.verdict)}**"
    if len(rows) == 1:
        (row,) = rows.itertuples()
        return f"{head} on {wording.datasets_of(row, looks)}. {_evidence(row)}"
    lines = [f"{head}."]
    for row in rows.itertuples():
        verdict = row.verdict if row.verdict in ("holds", "fails") else f"is {row.verdict}"
        lines.append(f"    - On {wording.datasets_of(row, looks)} it {verdict}. {_evidence(row)}")
    return "\n".join(lines)


def of_claims(claims: pd.DataFrame, looks: Looks) -> str:
    """Each claim's verdict with its effects, and then the notes on them all."""
    parts = [
        "**We found** the following. Each effect has its 95% interval in brackets.",
        "\n".join(finding(rows, looks) for rows in by_claim(claims)),
    ]
    if notes := [wording.in_detail(note, claims) for note in wording.short_notes(claims)]:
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
    observed = (drawing.observe or at_highest_cost)(shown, picture.rows)
    return f"{claimed}\n\n{_of_observations(observed)}"


def under_companion(shown: Shown, picture: Picture) -> str:
    claimed = "This picture has comparisons that the paper does not make here."
    if len(picture.claims):
        return f"{claimed}\n\n{of_claims(picture.claims, shown.looks)}"
    added = picture.rows[~picture.rows.index.isin(shown.rows.index)]
    observed = FIGURES[shown.name].observe_companion(shown, added)
    return f"{claimed}\n\n{_of_observations(observed)}"
