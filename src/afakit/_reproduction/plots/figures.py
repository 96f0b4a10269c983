"""The papers' figures by name: how each is drawn, and its caption."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from afakit._core.settings import unknown_name
from afakit._reports.style import use_style
from afakit._reproduction.plots import agents, batches, curves, images, studies
from afakit._reproduction.plots.captions import save_with_caption, what_was_measured
from afakit._reproduction.results.report import Report
from afakit._reproduction.specs.report import Contents, Looks

AGENT = "gsmrl_paper"  # whom the figures of single cases and of seeds follow
BARS = "Bars are 95% intervals."
FALLBACK = "The fallback may exceed each plan's budget."


@dataclass(frozen=True)
class Shown:
    """The results behind one figure."""

    report: Report
    rows: pd.DataFrame  # of the headline metric
    units: dict[str, str]  # what cost counts, by data set
    methods: list[str]

    @property
    def looks(self) -> Looks:
        return self.report.looks

    @property
    def unit(self) -> str:
        return next(iter(self.units.values()))

    def of_kind(self, kind: str) -> pd.DataFrame:
        return self.rows[self.rows.budget_kind == kind]

    def example(self, method: str) -> pd.Series:
        """The method's run at the lowest α, on ACFlow if there is one."""
        rows = self.of_kind("soft")
        rows = rows[rows.method == method].assign(other_surrogate=rows.surrogate != "acflow")
        return rows.sort_values(["other_surrogate", "alpha", "seed"]).iloc[0]


class Drawn(NamedTuple):
    figure: Figure
    rows: pd.DataFrame  # those that it shows
    note: str  # for the caption


class Drawing(NamedTuple):
    title: str
    draw: Callable[[Shown], Drawn]


def _pictures(shown: Shown, method: str, draw: Callable[[images.ImageCases], Figure]) -> Drawn:
    row = shown.example(method)
    cases = images.ImageCases.load(shown.report, row)
    below = "The orange bar is the true class." if cases.classes else "Below is the inpainting."
    label = shown.looks.label(method, row.surrogate)
    note = f"{label}, α = {row.alpha:g}, on test cases taken in order."
    return Drawn(draw(cases), row.to_frame().T, f"{note} {images.KEY} {below}")


def _process(method: str, cases: range) -> Callable[[Shown], Drawn]:
    return partial(_pictures, method=method, draw=partial(images.acquisition_process, shown=cases))


def _frequencies(shown: Shown) -> Drawn:
    rows = [shown.example(method) for method in (AGENT, "greedy")]
    named = {}
    for row in rows:
        label = shown.looks.label(row.method, row.surrogate)
        title = f"{label}\nα = {row.alpha:g}, {row.mean_cost:.1f} pixels"
        named[title] = images.ImageCases.load(shown.report, row)
    return Drawn(images.frequencies(named), pd.DataFrame(rows), "Greedy has a tuned stop.")


def _curves(shown: Shown) -> Drawn:
    rows = shown.rows
    note = (
        f"{BARS} On the left is the paper's comparison: a hard budget caps every case, but an "
        "agent's cost is a mean. On the right, each point is one α."
    )
    if (rows.missing == "imputed").any():
        note += " In the imputed protocol, the paper's, each method fills the gaps first."
    if (rows.task == "reconstruction").any():
        note += " The error is over the features that were not bought."
    figure = curves.quality_against_cost(rows, shown.units, shown.looks)
    return Drawn(figure, rows, note)


def _peers(shown: Shown) -> Drawn:
    rows = curves.as_in_the_paper(shown.rows)
    note = (
        f"{BARS} Hard budgets, but the tree and afakit's own stop are shown at their mean cost. "
        "Hollow crosses are published figures; all else was measured here."
    )
    figure = studies.against_peers(rows, shown.units, shown.looks)
    return Drawn(figure, rows, note)


def _rounds(shown: Shown) -> Drawn:
    rows = shown.of_kind("hard")
    budget = rows.groupby(["dataset", "method"]).budget.max().min()
    rows = rows[rows.budget == budget]
    note = f"{BARS} Every case buys at most {budget:g} {shown.unit}."
    return Drawn(studies.against_rounds(rows, shown.looks), rows, note)


def _agents(shown: Shown) -> Drawn:
    note = (
        "Each marker is one α, and each dot one seed. Bars are 95% intervals over test cases and "
        "seeds. A verdict compares the curves on the left at equal cost, or the returns on the "
        "right if the curves have no cost in common."
    )
    returns = shown.report.rows(file=list(shown.rows.file), metric="return")
    figure = agents.quality_and_return(shown.rows, returns, shown.unit, shown.looks)
    return Drawn(figure, shown.rows, note)


def _rewards(shown: Shown) -> Drawn:
    training = shown.report.training
    note = (
        "A line is the mean of the seeds, and its band their range. Above is the paper's plot, "
        "without shaping: actions are sampled, and each agent is charged its own loss. "
        "Higher rewards are judged on the validation checks below, and smoother "
        "ones on the jumps above, before their moving mean over a fiftieth of the run."
    )
    figure = agents.learning_curves(training[training.file.isin(shown.rows.file)], shown.looks)
    return Drawn(figure, shown.rows, note)


def _static_or_dynamic(shown: Shown) -> Drawn:
    rows = shown.of_kind("hard")
    note = f"{BARS} Static orders come from training rows."
    figure = curves.one_panel(rows, shown.unit, "hard budget", shown.looks)
    return Drawn(figure, rows, note)


def _stopping(shown: Shown) -> Drawn:
    rows = curves.as_in_the_paper(shown.rows)
    rows = rows[rows.surrogate.isin(rows.surrogate[rows.method == "gsmrl_no_stop"])]
    note = f"{BARS} GSMRL stops by itself, so its cost is a mean. The others spend a hard budget."
    figure = curves.one_panel(rows, shown.unit, "with and without the stop action", shown.looks)
    return Drawn(figure, rows, note)


def _seeds(shown: Shown) -> Drawn:
    note = (
        "Small dots are GSMRL's seeds, and its bars their standard deviation on both axes. "
        "The baselines have tuned stops, and bars for 95% intervals."
    )
    rows = shown.of_kind("soft")
    figure = studies.seeds(rows, AGENT, shown.unit, shown.looks)
    return Drawn(figure, rows, note)


def _action_spaces(shown: Shown) -> Drawn:
    rows = curves.as_in_the_paper(shown.rows)
    sizes = {name: shown.report.n_groups(name) for name in shown.units}
    note = f"{BARS} Greedy spends a hard budget. An agent flat at chance always names one class."
    figure = studies.action_spaces(rows, sizes, shown.looks)
    return Drawn(figure, rows, note)


def _genex(shown: Shown) -> Drawn:
    figure = batches.accuracy_against_queries(shown.report, list(shown.units), shown.methods)
    return Drawn(figure, shown.rows, BARS)


def _genex_ablations(shown: Shown) -> Drawn:
    figure = batches.ablations(shown.report, list(shown.units))
    return Drawn(figure, shown.rows, f"{BARS} {FALLBACK}")


def _genex_threshold(shown: Shown) -> Drawn:
    figure = batches.threshold_sweep(shown.report, list(shown.units))
    return Drawn(figure, shown.rows, f"Each line is one plan, for the first seed. {FALLBACK}")


_examples = partial(_pictures, method=AGENT, draw=images.examples)
FIGURES = {
    "fig1": Drawing("Figure 1. Classifying an image, pixel by pixel", _process(AGENT, range(1))),
    "fig2": Drawing("Figure 2. Recognising an image, pixel by pixel", _process(AGENT, range(1))),
    "fig4": Drawing("Figure 4. What the agent bought to classify", _examples),
    "fig5": Drawing("Figure 5. What the agent bought to inpaint", _examples),
    "fig6": Drawing("Figure 6. Classification of tables", _curves),
    "fig7": Drawing("Figure 7. Regression on tables", _curves),
    "fig8": Drawing("Figure 8. Classification of time series", _curves),
    "fig9": Drawing("Figure 9. Reconstruction of tables", _curves),
    "fig10": Drawing("Figure 10. Classification of images", _curves),
    "fig11": Drawing("Figure 11. Medical diagnosis", _curves),
    "fig12": Drawing("Figure 12. Reconstruction of images", _curves),
    "fig13": Drawing("Figure 13. Other model-based approaches", _agents),
    "fig14": Drawing("Figure 14. Intermediate rewards and side information", _agents),
    "fig15": Drawing("Figure 15. Rewards during training", _rewards),
    "fig16": Drawing("Figure 16. Static against dynamic acquisition", _static_or_dynamic),
    "fig17": Drawing("Figure 17. With and without the stop action", _stopping),
    "figD1": Drawing("Figure D.1. GSMRL classifying", _process(AGENT, range(1, 5))),
    "figD2": Drawing("Figure D.2. Greedy classifying", _process("greedy", range(1, 5))),
    "figD3": Drawing("Figure D.3. GSMRL inpainting", _process(AGENT, range(1, 5))),
    "figD4": Drawing("Figure D.4. Greedy inpainting", _process("greedy", range(1, 5))),
    "figD5": Drawing("Figure D.5. Acquisition frequency when classifying", _frequencies),
    "figD6": Drawing("Figure D.6. Acquisition frequency when inpainting", _frequencies),
    "figD7": Drawing("Figure D.7. Sensitivity to the seed", _seeds),
    "figD8": Drawing("Figure D.8. Small and large action spaces", _action_spaces),
    "genex": Drawing("GENEX. Accuracy against query cost", _genex),
    "genex_ablations": Drawing("GENEX. Ablations", _genex_ablations),
    "genex_threshold": Drawing("GENEX. The confidence threshold", _genex_threshold),
    "peers_images": Drawing("afakit against its peers, on images", _peers),
    "peers_planning": Drawing("afakit against its peers, on other papers' benchmarks", _peers),
    "peers_tables": Drawing("afakit against its peers, on tables", _peers),
    "rounds": Drawing("The same budget, in more and more orders", _rounds),
    "curves": Drawing("Quality against cost", _curves),
}


def draw(name: str, report: Report, contents: Contents, path: Path) -> None:
    """A run that the figure needs and lacks is an error."""
    if name not in FIGURES:
        raise unknown_name("figure", name, FIGURES)
    for dataset in contents.units:
        for method in contents.methods:
            report.rows(dataset=dataset, method=method)
    methods = list(dict.fromkeys(contents.methods + contents.optional))
    rows = report.rows(dataset=list(contents.units), method=methods, metric="headline")
    rows = rows[~_is_for_table_d2(rows)]
    use_style()
    title, drawing = FIGURES[name]
    drawn = drawing(Shown(report, rows, contents.units, methods))
    caption = f"{title}. {what_was_measured(drawn.rows, report.looks)} {drawn.note}"
    save_with_caption(drawn.figure, caption, path)
    plt.close(drawn.figure)


def _is_for_table_d2(rows: pd.DataFrame) -> pd.Series:
    """That stop is the one without an α, in a run whose other stops have one."""
    has_tuned_stops = rows.file.isin(rows.file[rows.alpha.notna()])
    return (rows.budget_kind == "soft") & rows.alpha.isna() & has_tuned_stops


class Gallery:
    """What a notebook draws with."""

    def __init__(self, report: str, folder: str, shown: dict[str, object]) -> None:
        self.report = Report.load(report)
        self.folder = Path(folder)
        self._contents = {name: Contents.model_validate(entry) for name, entry in shown.items()}

    def _contents_of(self, name: str) -> Contents:
        if name not in self._contents:
            raise LookupError(f"This tier has no data set of {name}. See config/figures.yaml.")
        return self._contents[name]

    def datasets(self, name: str) -> list[str]:
        return list(self._contents_of(name).units)

    def show(self, name: str) -> Any:
        from IPython.display import Image

        path = self.folder / f"{name}.png"
        draw(name, self.report, self._contents_of(name), path)
        return Image(path.read_bytes(), alt=FIGURES[name].title)
