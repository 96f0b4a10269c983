"""The figures and pages of the laptop tier, on made-up scores for all the runs that it plans."""

import itertools
import re
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from made_up_tier import made_up_report
from matplotlib.colors import to_rgb
from matplotlib.container import ErrorbarContainer
from projects import plan_of

from afakit._stats import bootstrap
from reproduction.claims.claims import CLAIMS, OTHER_EFFECTS
from reproduction.claims.ledger import ledger
from reproduction.claims.wording import headlines, scale_of, shown_name, with_interval
from reproduction.figures import catalogue
from reproduction.figures.shown import Shown
from reproduction.report import gallery
from reproduction.report.pages import pages, standings
from reproduction.report.tables import normalised_rewards
from reproduction.results import write_table

# These need images, or each case's probabilities, which made-up scores lack.
OF_CASES = {"fig1", "fig2", "fig4", "fig5", "genex_threshold", *(f"figD{n}" for n in range(1, 7))}
OF_SCORES = [name for name in catalogue.FIGURES if name not in {*OF_CASES, "curves"}]
FOUR_METHODS = {"GSMRL (ACFlow)", "Greedy (ACFlow)", "JAFA", "EDDI (partial VAE)"}
ROUND_MARKERS = {"o", "h", "H", "8", "p"}
FIGURE_OF = {(claim.source, claim.text): claim.figure for claim in CLAIMS}

pytestmark = pytest.mark.slow


class Picture(NamedTuple):
    plot: plt.Figure
    effects: plt.Figure | None
    claims: pd.DataFrame
    sentences: str

    @property
    def labels(self):
        return [text.get_text() for text in self.plot.legends[0].texts]


@pytest.fixture(scope="module")
def plan():
    return plan_of("laptop")


@pytest.fixture(scope="module")
def report(plan, tmp_path_factory):
    return made_up_report(plan, tmp_path_factory.mktemp("laptop"))


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    weights = bootstrap._weights()[:21]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bootstrap, "_weights", lambda: weights)
        yield


@pytest.fixture(scope="module")
def claims(plan, report):
    return ledger(report, plan.tables.spec.roles)


@pytest.fixture(scope="module")
def pictures(plan, report, claims):
    saved, found = [], {}
    with pytest.MonkeyPatch.context() as patch, plt.rc_context():
        patch.setattr(catalogue, "save_with_caption", lambda parts, *_: saved.append(parts))
        for name in OF_SCORES:
            shown = Shown.of(name, report, claims, plan.lone_figures[name].spec.contents)
            for suffix, draw, say in [
                ("", catalogue.draw, gallery.under_figure),
                (catalogue.COMPANION, catalogue.draw_companion, gallery.under_companion),
            ]:
                if drawn := draw(shown, None):
                    plot, effects = [*saved.pop(), None][:2]
                    found[name + suffix] = Picture(plot, effects, drawn.claims, say(shown, drawn))
    return found


@pytest.fixture
def folder(tmp_path, report):
    write_table(normalised_rewards(report, "mnist16"), tmp_path / "tables/tableD2.csv")
    return tmp_path


def test_a_papers_figure_has_the_papers_methods_and_ours_are_in_its_companion(pictures):
    for number in range(6, 13):
        assert set(pictures[f"fig{number}"].labels) == FOUR_METHODS
        added = set(pictures[f"fig{number}_companion"].labels) - FOUR_METHODS
        assert {"Greedy (mixture)", "Fixed order (mixture)", "Random order (mixture)"} <= added
    for name in OF_SCORES:
        if name.startswith("fig") and name != "figD8":  # there a mixture stands in, by name
            assert not re.search("mixture|ours", " ".join(pictures[name].labels))
    for name in ("peers_images", "peers_tables", "peers_planning"):
        assert "afakit" in pictures[name].labels


def lines_by_label(figure):
    entries = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries[label] = handle.lines[0] if isinstance(handle, ErrorbarContainer) else handle
    return entries


def look_alike(first, second):
    """Two entries must differ in two ways that the eye can tell."""
    distance = np.linalg.norm(np.subtract(to_rgb(first.get_color()), to_rgb(second.get_color())))
    markers = {first.get_marker(), second.get_marker()}
    differences = [
        distance > 0.25,
        distance > 0.6,
        len(markers) > 1 and not markers <= ROUND_MARKERS,
        first.get_linestyle() != second.get_linestyle(),
        first.get_fillstyle() != second.get_fillstyle(),
    ]
    return sum(differences) < 2


def test_no_two_legend_entries_look_alike(pictures):
    alike = set()
    for picture in pictures.values():
        lines = lines_by_label(picture.plot)
        assert list(lines) == picture.labels
        for first, second in itertools.combinations(lines, 2):
            if look_alike(lines[first], lines[second]):
                alike.add((first, second))
    assert not alike


def test_every_panel_names_its_data_set_in_words(plan, pictures):
    assert plan.config.titles.keys() == plan.config.datasets.keys()
    for name, picture in pictures.items():
        datasets = plan.config.figures[name.removesuffix(catalogue.COMPANION)].datasets
        titles = tuple(plan.config.titles[dataset] for dataset in datasets)
        for axes in picture.plot.axes:
            assert axes.get_title().startswith(titles), name


def test_no_bar_leaves_its_range(pictures):
    ends = {"Test accuracy": [], "Test AUROC": [], "Test return": []}
    for axes in (axes for picture in pictures.values() for axes in picture.plot.axes):
        for bars in (bars for drawn in axes.containers for bars in drawn.lines[2]):
            ends[axes.get_ylabel().partition(" (")[0]] += [
                y for _, y in np.vstack(bars.get_segments())
            ]
    assert max(ends["Test accuracy"]) == pytest.approx(1)  # some bars reach it, and are cut
    assert max(ends["Test AUROC"]) <= 1 + 1e-6
    assert max(ends["Test return"]) <= 1e-6


def test_the_effect_behind_every_verdict_is_plotted_and_stated(claims, pictures):
    plotted = set()
    for picture in pictures.values():
        measured = picture.claims.dropna(subset="effect")
        for row in measured.itertuples():
            scale = scale_of(row.quantity)
            (axes,) = (
                axes
                for axes in picture.effects.axes
                if axes.get_xlabel() == shown_name(row.quantity)
            )
            bars = [list(line.get_xdata()) for line in axes.lines]
            assert [scale.of(row.low), scale.of(row.high)] in bars
            assert row.verdict == "untested" or with_interval(row) in picture.sentences
            plotted.add((row.source, row.claim))
    with_a_figure = {claim for claim, figure in FIGURE_OF.items() if figure != OTHER_EFFECTS}
    assert plotted >= with_a_figure


def test_under_each_figure_stands_the_papers_claim_and_our_verdict(claims, pictures):
    for name in OF_SCORES:
        is_ours = name.startswith(("peers", "rounds"))
        assert ("**The paper claims**" in pictures[name].sentences) != is_ours
        assert "**We found**" in pictures[name].sentences
    verdicts = set()
    for claim in headlines(claims).itertuples():
        if (figure := FIGURE_OF[claim.source, claim.claim]) in pictures:
            assert f"{claim.claim}: **{claim.verdict}**" in pictures[figure].sentences
            verdicts.add(claim.verdict)
    assert verdicts >= {"holds", "fails", "mixed"}


def lines_by_heading(page):
    """Each claim's line, with the heading that it stands under."""
    found = {}
    for section in page.split("\n### ")[1:]:
        heading, *lines = section.splitlines()
        for line in lines:
            claim = re.sub(r" \((Fig|Table|Sec)\b.*", "", line.removeprefix("| ").split(" | ")[0])
            found[claim] = (heading.partition(" (")[0], line)
    return found


def test_the_front_page_has_a_line_for_each_claim_under_its_verdict(plan, report, claims, folder):
    page = pages(claims, folder, plan.report[-1].spec, report.looks)["README.md"]
    lines = lines_by_heading(page)
    headings = {"holds": {"Reproduced", "Holds"}, "fails": {"Not reproduced", "Fails"}}
    judged = headlines(claims)
    assert len(judged) == len(CLAIMS)
    for claim in judged.itertuples():
        assert lines[claim.claim][0] in headings.get(claim.verdict, {claim.verdict.capitalize()})
    of_genex = judged[judged.source == "GENEX"].verdict
    counts = [len(of_genex), (of_genex == "holds").sum(), (of_genex == "fails").sum()]
    assert "| [GENEX](#genex) | {} | {} | {} |".format(*counts) in page

    row = claims[claims.claim == "Surrogate-greedy beats EDDI"].iloc[0]
    assert f"**{100 * row.effect:+.1f} (" in lines[row.claim][1]
    assert "-5.0 to +5.0" in lines["GSMRL is comparable to JAFA in reconstructing tables"][1]
    marks = lines["GSMRL beats EDDI in diagnosis"][1].split(" | ")[-1]
    number = re.search(r"^(\d+)\. Gaps were filled", page, re.MULTILINE)[1]
    assert number in re.findall(r"\d+", marks)
    assert re.search("JAFA .*80k .*5,000k", page)
    assert "mean little" not in page


def test_the_main_results_give_a_verdict_for_each_task_and_rival(plan, report, claims, folder):
    of_regression = claims.source == "GSMRL, Fig. 7"
    verdicts = claims.rival.map({"jafa": "holds", "eddi": "fails", "greedy": "untested"})
    changed = claims.assign(verdict=claims.verdict.mask(of_regression, verdicts))
    page = pages(changed, folder, plan.report[-1].spec, report.looks)["README.md"]
    assert "| Task | Against JAFA | Against EDDI | Against surrogate-greedy |" in page
    assert "| Figure 7. Regression on tables | Reproduced | Not reproduced | Untested |" in page


def test_the_summary_counts_the_data_sets_against_each_rival(claims):
    on_images = claims.source == "GSMRL, Fig. 10"
    in_regression = claims.source == "GSMRL, Fig. 7"
    changed = claims.assign(verdict="untested", curves_cross=False)
    changed.loc[on_images, "verdict"] = "holds"
    changed.loc[in_regression & (claims.rival == "jafa"), "verdict"] = "fails"
    changed.loc[claims.source == "GSMRL, Fig. 9", "verdict"] = "fails"  # to be comparable
    counts = standings(changed)
    # Untested are four tables, two series, two kinds of PhysioNet and the inpainting.
    assert +counts["GSMRL"]["JAFA"] == {"holds": 1, "fails": 2, "untested": 9}
    assert +counts["GSMRL"]["EDDI"] == {"holds": 1, "untested": 11}
    assert "GENEX" not in counts


@pytest.mark.parametrize("verdict", ["fails", "inconclusive"])
def test_the_summary_calls_neither_of_two_crossing_curves_behind(claims, verdict):
    counts = standings(claims.assign(verdict=verdict, curves_cross=True))
    assert +counts["GSMRL"]["JAFA"] == {"crossing": 12}


def test_the_summary_counts_where_a_mixture_stands_in(claims):
    counts = standings(claims.assign(verdict="fails", curves_cross=False))
    assert counts["GENEX"]["surrogate-greedy"] == {"fails": 4, "stand-ins": 4}


def test_a_tier_without_claims_or_figures_still_has_its_pages(plan, report, tmp_path):
    made = pages(ledger(report, {}), tmp_path, plan.report[-1].spec, report.looks)
    assert all(page.startswith("# ") and "\n\n\n" not in page for page in made.values())


def test_a_report_outside_the_checkout_does_not_link_back_to_it(plan, report, claims, folder):
    spec = plan.report[-1].spec
    assert "(../../docs/glossary.md)" in pages(claims, folder, spec, report.looks)["README.md"]
    outside = spec.model_copy(update={"target": "../report"})
    assert "docs/glossary.md" not in pages(claims, folder, outside, report.looks)["README.md"]


def test_table_d2_sets_the_papers_figures_beside_the_papers_methods(plan, report, claims, folder):
    page = pages(claims, folder, plan.report[-1].spec, report.looks)["README.md"]
    rewards = report.rows(dataset="mnist16", method="gsmrl_paper", metric="normalised_reward")
    ours = rewards.groupby("seed").value.max().mean()
    assert f"| GSMRL (ACFlow) | 0.7998 | {ours:.4f} (" in page
    assert "| Greedy (ACFlow) | 0.7038 |" in page
    assert "| afakit |  |" in page
    assert "cannot be compared:" not in page


def test_the_demos_pages_say_that_its_scores_mean_little(report, claims, folder):
    write_table(normalised_rewards(report, "grid"), folder / "tables/tableD2.csv")
    spec = plan_of("demo").report[-1].spec
    front = pages(claims, folder, spec, report.looks)["README.md"]
    assert "cannot be compared:" in front
    for page in (front, pages(claims, folder, spec, report.looks)["ledger.md"]):
        assert spec.caveat in page.splitlines()[2]


def test_the_ledger_page_has_every_row(plan, report, claims, folder):
    page = pages(claims, folder, plan.report[-1].spec, report.looks)["ledger.md"]
    verdicts = re.findall(r"\| \**(holds|fails|inconclusive|untested)\** \|", page)
    assert sorted(verdicts) == sorted(claims.verdict)
