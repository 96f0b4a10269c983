"""What a notebook draws with."""

from pathlib import Path

import matplotlib.pyplot as plt
from IPython.display import Image, Markdown, display

from afakit._reports.style import use_style
from reproduction.claims.ledger import read_ledger
from reproduction.plots import findings, verdicts
from reproduction.plots.captions import save_with_caption
from reproduction.plots.figures import COMPANION, FIGURES, draw, draw_companion
from reproduction.plots.shown import OTHER_EFFECTS, OTHER_EFFECTS_TITLE, Shown, counted_in
from reproduction.results.report import Report
from reproduction.specs.report import Contents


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
        _display(path, title, findings.under_figure(shown, picture))

        path = self.folder / f"{name}{COMPANION}.png"
        if companion := draw_companion(shown, path):
            sentences = findings.under_companion(shown, companion)
            _display(path, f"{title}, with our additions", sentences)

    def show_other_effects(self) -> None:
        """Of the claims that have no figure in their paper."""
        claims = counted_in(self.ledger, OTHER_EFFECTS)
        measured = claims.dropna(subset="effect")
        if measured.empty:
            display(Markdown("This tier measures none of these claims."))
            return
        use_style()
        figure = verdicts.effects(measured, self.report.looks, width=10)
        path = self.folder / f"{OTHER_EFFECTS}.png"
        save_with_caption([figure], f"{OTHER_EFFECTS_TITLE}. {verdicts.KEY}", path)
        plt.close(figure)
        _display(path, OTHER_EFFECTS_TITLE, findings.of_claims(claims, self.report.looks))
