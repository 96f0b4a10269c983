"""The papers' figures by name: how each is drawn, and its caption."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from afakit._plots import batches, curves, images, studies
from afakit._plots.report import Report, provenance
from afakit._plots.style import finish, label, use_style
from afakit._settings import unknown_name

BARS = "Bars are 95% intervals."


@dataclass(frozen=True)
class Shown:
    """The results behind one figure."""

    report: Report
    rows: pd.DataFrame  # of the headline metric
    units: dict[str, str]  # what cost counts, by data set

    @property
    def unit(self) -> str:
        return next(iter(self.units.values()))

    def of_kind(self, kind: str) -> pd.DataFrame:
        return self.rows[self.rows.budget_kind == kind]

    def example(self, method: str) -> pd.Series:
        """The method's run at the lowest α, on a mixture if there is one."""
        rows = self.of_kind("soft")
        rows = rows[rows.method == method].assign(flow=rows.surrogate == "acflow")
        return rows.sort_values(["flow", "alpha", "seed"]).iloc[0]


Drawn = tuple[Figure, pd.DataFrame, str]  # with the rows that it shows, and a note for the caption


def _pictures(shown: Shown, method: str, draw: Callable[[images.ImageCases], Figure]) -> Drawn:
    row = shown.example(method)
    cases = images.ImageCases.load(shown.report, row)
    below = "The orange bar is the true class." if cases.classes else "Below is the inpainting."
    note = f"{label(method, row.surrogate)}, α = {row.alpha:g}, on test cases taken in order."
    return draw(cases), row.to_frame().T, f"{note} {images.KEY} {below}"


def _process(method: str, cases: range) -> Callable[[Shown], Drawn]:
    return partial(_pictures, method=method, draw=partial(images.acquisition_process, shown=cases))


def _frequencies(shown: Shown) -> Drawn:
    rows = [shown.example(method) for method in ("gsmrl", "greedy")]
    named = {}
    for row in rows:
        title = f"{label(row.method, row.surrogate)}\nα = {row.alpha:g}, {row.mean_cost:.1f} pixels"
        named[title] = images.ImageCases.load(shown.report, row)
    return images.frequencies(named), pd.DataFrame(rows), "Greedy has a tuned stop."


def _curves(shown: Shown) -> Drawn:
    rows, note = shown.rows, f"{BARS} On the right, each point is one α. Dashed lines use ACFlow."
    if (rows.method == "jafa").any():
        note += " claims.csv says how much less than in its paper each baseline was trained."
    if (rows.missing == "imputed").any():
        note += " In the imputed protocol, the paper's, each method fills the gaps first."
    if (rows.task == "reconstruction").any():
        note += " The error is over the features that were not bought."
    return curves.quality_against_cost(rows, shown.units), rows, note


def _peers(shown: Shown) -> Drawn:
    rows = shown.rows[shown.rows.budget_kind != "soft"]
    note = f"{BARS} Hard budgets. Hollow crosses are published figures; all else was measured here."
    return studies.against_peers(rows, shown.units), rows, note


def _agents(shown: Shown) -> Drawn:
    note = (
        f"{BARS} Each point is one α. All start from scratch, with the same transitions and cap. "
        "An agent at the cap has not learned to stop, and one near zero cost has given up buying."
    )
    return curves.one_panel(shown.rows, shown.unit, "the policy stops"), shown.rows, note


def _rewards(shown: Shown) -> Drawn:
    runs = shown.rows[["dataset", "method", "surrogate"]].drop_duplicates()
    note = (
        "A moving mean over a tenth of the run, with a 95% band. These are training rewards, not "
        "scores: actions are sampled, and an agent with two predictors is charged the smaller "
        "loss. A flat line is an agent that stops at once."
    )
    return curves.training_curves(shown.report.training.merge(runs)), shown.rows, note


def _static_or_dynamic(shown: Shown) -> Drawn:
    rows = shown.of_kind("hard")
    note = f"{BARS} Every policy predicts with its surrogate. Fixed orders come from training rows."
    return curves.one_panel(rows, shown.unit, "hard budget"), rows, note


def _stopping(shown: Shown) -> Drawn:
    rows = shown.rows[(shown.rows.budget_kind == "hard") | (shown.rows.method == "gsmrl")]
    rows = rows[rows.surrogate.isin(rows.surrogate[rows.method == "gsmrl_no_stop"])]
    note = f"{BARS} GSMRL stops by itself, so its cost is a mean. The others spend a hard budget."
    return curves.one_panel(rows, shown.unit, "with and without the stop action"), rows, note


def _seeds(shown: Shown) -> Drawn:
    note = (
        "Small dots are GSMRL's seeds, and its bars their standard deviation on both axes. "
        "The baselines have tuned stops, and bars for 95% intervals."
    )
    return studies.seeds(shown.of_kind("soft"), shown.unit), shown.of_kind("soft"), note


def _action_spaces(shown: Shown) -> Drawn:
    rows = shown.rows[shown.rows.surrogate != "acflow"]
    rows = shown.rows if "gsmrl" not in set(rows.method) else rows
    rows = rows[(rows.budget_kind == "hard") | (rows.method != "greedy")]
    sizes = {name: shown.report.n_groups(name) for name in shown.units}
    note = f"{BARS} Greedy spends a hard budget. An agent flat at chance always names one class."
    return studies.action_spaces(rows, sizes), rows, note


def _batches(draw: Callable[[Report, list[str]], Figure], note: str) -> Callable[[Shown], Drawn]:
    return lambda shown: (draw(shown.report, list(shown.units)), shown.rows, note)


_examples = partial(_pictures, method="gsmrl", draw=images.examples)
FALLBACK = "The fallback may exceed each plan's budget."
FIGURES: dict[str, tuple[str, Callable[[Shown], Drawn]]] = {
    "fig1": ("Figure 1. Classifying an image, pixel by pixel", _process("gsmrl", range(1))),
    "fig2": ("Figure 2. Recognising an image, pixel by pixel", _process("gsmrl", range(1))),
    "fig4": ("Figure 4. What the agent bought to classify", _examples),
    "fig5": ("Figure 5. What the agent bought to inpaint", _examples),
    "fig6": ("Figure 6. Classification of tables", _curves),
    "fig7": ("Figure 7. Regression on tables", _curves),
    "fig8": ("Figure 8. Classification of time series", _curves),
    "fig9": ("Figure 9. Reconstruction of tables", _curves),
    "fig10": ("Figure 10. Classification of images", _curves),
    "fig11": ("Figure 11. Medical diagnosis", _curves),
    "fig12": ("Figure 12. Reconstruction of images", _curves),
    "fig13": ("Figure 13. Other model-based approaches", _agents),
    "fig14": ("Figure 14. Intermediate rewards and side information", _agents),
    "fig15": ("Figure 15. Rewards during training", _rewards),
    "fig16": ("Figure 16. Static against dynamic acquisition", _static_or_dynamic),
    "fig17": ("Figure 17. With and without the stop action", _stopping),
    "figD1": ("Figure D.1. GSMRL classifying", _process("gsmrl", range(1, 5))),
    "figD2": ("Figure D.2. Greedy classifying", _process("greedy", range(1, 5))),
    "figD3": ("Figure D.3. GSMRL inpainting", _process("gsmrl", range(1, 5))),
    "figD4": ("Figure D.4. Greedy inpainting", _process("greedy", range(1, 5))),
    "figD5": ("Figure D.5. Acquisition frequency when classifying", _frequencies),
    "figD6": ("Figure D.6. Acquisition frequency when inpainting", _frequencies),
    "figD7": ("Figure D.7. Sensitivity to the seed", _seeds),
    "figD8": ("Figure D.8. Small and large action spaces", _action_spaces),
    "genex": (
        "GENEX. Accuracy against query cost",
        _batches(batches.accuracy_against_queries, BARS),
    ),
    "genex_ablations": ("GENEX. Ablations", _batches(batches.ablations, f"{BARS} {FALLBACK}")),
    "genex_threshold": (
        "GENEX. The confidence threshold",
        _batches(batches.threshold_sweep, f"Each line is one plan, for the first seed. {FALLBACK}"),
    ),
    "peers_images": ("afakit against its peers, on images", _peers),
    "peers_tables": ("afakit against its peers, on tables", _peers),
    "curves": ("Quality against cost", _curves),
}


def draw(name: str, report: Report, entry: dict[str, Any], path: Path) -> None:
    """``entry`` is the plan's account of the figure. A run that it needs and lacks is an error."""
    if name not in FIGURES:
        raise unknown_name("figure", name, FIGURES)
    units, methods = entry["units"], entry["methods"]
    for dataset in units:
        for method in methods:
            report.rows(dataset=dataset, method=method)
    rows = report.rows(dataset=list(units), method=methods + entry["optional"], metric="headline")
    # The stop that is tuned for Table D.2 belongs to no α. GENEX's plans have none either.
    priced = (rows.budget_kind != "soft") | rows.alpha.notna() | rows.method.str.startswith("genex")
    use_style()
    title, drawing = FIGURES[name]
    figure, used, note = drawing(Shown(report, rows[priced], units))
    finish(figure, f"{title}. {provenance(used)} {note}", path)
    plt.close(figure)


class Gallery:
    """What a notebook draws with."""

    def __init__(self, report: str, folder: str, shown: dict[str, dict[str, Any]]) -> None:
        self.report, self.folder, self._shown = Report(report), Path(folder), shown

    def datasets(self, name: str) -> list[str]:
        if name not in self._shown:
            raise LookupError(
                f"This tier names no data sets for {name}. See figures in params.yaml."
            )
        return list(self._shown[name]["units"])

    def show(self, name: str) -> Any:
        from IPython.display import Image

        self.datasets(name)
        draw(name, self.report, self._shown[name], path := self.folder / f"{name}.png")
        return Image(path.read_bytes(), alt=FIGURES[name][0])
