"""What a notebook shows: each figure, with what its paper claims and what we found."""

from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import Image, Markdown, display

from reproduction.claims import wording
from reproduction.claims.ledger import read_ledger
from reproduction.figures.catalogue import COMPANION, EXTENDED, FIGURES, draw, draw_companion
from reproduction.figures.observations import at_highest_cost
from reproduction.figures.shown import Shown
from reproduction.report.readable import as_html
from reproduction.results import Report
from reproduction.specs.report import Contents, Looks

NOT_JUDGED = "This tier has none of the data sets on which that is judged."


def _display(path: Path, title: str, sentences: str) -> None:
    picture = Image(path.read_bytes(), alt=title, metadata={"figure": path.stem})
    display(picture, Markdown(sentences))


def _show_tables_in_words(looks: Looks) -> None:
    shell: Any = get_ipython()
    if shell is not None:  # a notebook also runs as a plain script
        formatter = shell.display_formatter.formatters["text/html"]
        formatter.for_type(pd.DataFrame, lambda table: as_html(table, looks))


class Gallery:
    """Once there is one, the notebook shows each table in a reader's words."""

    def __init__(self, report: str, folder: str, shown: dict[str, object]) -> None:
        self.report = Report.load(report)
        self.ledger = read_ledger(Path(report))
        self.folder = Path(folder)
        self._contents = {name: Contents.model_validate(entry) for name, entry in shown.items()}
        _show_tables_in_words(self.report.looks)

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
        rows = draw(shown, path, path.with_suffix(".pdf"))
        title = FIGURES[name].title
        _display(path, title, under_figure(shown, rows))

        path = self.folder / f"{name}{COMPANION}.png"
        if draw_companion(shown, path, path.with_suffix(".pdf")):
            _display(path, f"{title}, {EXTENDED}", under_companion(shown))

    def show_effects(self, name: str) -> None:
        """Those of a table, which has no picture to hold them."""
        if len(rows := self.ledger[self.ledger.figure == name]):
            display(Markdown(of_claims(rows, self.report.looks)))


def of_claims(rows: pd.DataFrame, looks: Looks) -> str:
    """Rows of the ledger as a Markdown list, each under its claim."""
    lines = ["**We found** the following. Each effect has its 95% interval in brackets.\n"]
    for claim, own in rows.groupby("claim", sort=False):
        lines.append(f"- {claim}")
        lines += [f"    - {wording.finding(row, looks)}" for row in own.itertuples()]
    return "\n".join(lines)


def _of_observations(sentences: list[str]) -> str:
    return "\n".join(["**We found** the following.\n", *(f"- {one}" for one in sentences)])


def under_figure(shown: Shown, rows: pd.DataFrame) -> str:
    drawing = FIGURES[shown.name]
    claimed = "This comparison is ours, so neither paper claims anything of it."
    if drawing.paper_claims is not None:
        claimed = f"**The paper claims** that {drawing.paper_claims}."
    if len(claims := shown.claims()):
        return f"{claimed}\n\n{of_claims(claims, shown.looks)}"
    if drawing.observe is None and drawing.paper_claims is not None:
        claimed += f" {NOT_JUDGED}"
    observed = (drawing.observe or at_highest_cost)(shown, rows)
    return f"{claimed}\n\n{_of_observations(observed)}"


def under_companion(shown: Shown) -> str:
    claimed = "This second picture is our addition, and gives no verdict."
    claims = shown.claims(in_its_arm=False)
    return f"{claimed}\n\n{of_claims(claims, shown.looks)}" if len(claims) else claimed
