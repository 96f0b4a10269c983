"""The figures and pages of the laptop tier, on made-up scores for all the runs that it plans."""

import itertools
import re
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from made_up_tier import made_up_report
from matplotlib.colors import to_rgb
from projects import plan_of

from afakit._stats import bootstrap
from reproduction.claims.ledger import as_frame, ledger, verdicts
from reproduction.claims.wording import evidence, scale_of
from reproduction.figures import captions, catalogue
from reproduction.figures.shown import Shown
from reproduction.report import appendix, gallery, reasons
from reproduction.report.pages import pages
from reproduction.report.readable import as_html, as_latex
from reproduction.report.spend import spend_for_same_quality
from reproduction.report.tables import agents, normalised_rewards
from reproduction.results import RUN, write_table

# These need images, or each case's probabilities, which made-up scores lack.
OF_CASES = {"fig1", "fig2", "fig4", "fig5", "genex_threshold", *(f"figD{n}" for n in range(1, 7))}
OF_SCORES = [name for name in catalogue.FIGURES if name not in {*OF_CASES, "curves"}]
FOUR_METHODS = {"GSMRL", "Greedy", "JAFA", "EDDI"}
ROUND_MARKERS = {"o", "h", "H", "8", "p"}

pytestmark = pytest.mark.slow


class Picture(NamedTuple):
    plot: plt.Figure
    caption: str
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
    return ledger(report, plan.tables.spec.claims)


@pytest.fixture(scope="module")
def pictures(plan, report, claims):
    saved, found = [], {}
    with pytest.MonkeyPatch.context() as patch, plt.rc_context():
        patch.setattr(catalogue, "save_with_caption", lambda *given: saved.append(given[:2]))
        for name in OF_SCORES:
            shown = Shown.of(name, report, claims, plan.lone_figures[name].spec.contents)
            rows = catalogue.draw(shown, None, None)
            found[name] = Picture(*saved.pop(), gallery.under_figure(shown, rows))
            if catalogue.draw_companion(shown, None, None):
                found[name + catalogue.COMPANION] = Picture(
                    *saved.pop(), gallery.under_companion(shown)
                )
    return found


@pytest.fixture(scope="module")
def files(tmp_path_factory, report, claims):
    """The tables that the pages quote, and the name of every figure."""
    tables = {
        "tables/tableD2.csv": normalised_rewards(report, "mnist16"),
        "tables/same_quality.csv": spend_for_same_quality(report),
        "tables/purchases_and_head.csv": appendix.purchases_and_head(report, claims),
        "tables/follow_ups.csv": reasons.follow_ups(report, claims),
        "tables/adaptivity.csv": reasons.adaptivity(report, claims),
        "tables/setup.csv": appendix.setup(report),
        "tables/processor_time.csv": appendix.processor_time(report),
        "jobs.csv": report.jobs,
    }
    folder = tmp_path_factory.mktemp("files")
    figures = {f"figures/{name}.png": folder / f"{name}.png" for name in catalogue.FIGURES}
    return {name: write_table(table, folder / name) for name, table in tables.items()} | figures


def test_a_papers_figure_has_the_papers_methods_and_ours_are_in_its_companion(pictures):
    for number in range(6, 13):
        assert set(pictures[f"fig{number}"].labels) == FOUR_METHODS
        added = set(pictures[f"fig{number}_companion"].labels) - FOUR_METHODS
        assert {"Fixed order", "Random order"} <= added
    for name in OF_SCORES:
        if name.startswith("fig"):
            assert not re.search(
                "mixture|ours", str([pictures[name].labels, pictures[name].caption])
            )
            assert "shallow ACFlow" in pictures[name].caption
    for name in ("peers_images", "peers_tables", "peers_planning"):
        assert "afakit" in pictures[name].labels


def lines_by_label(figure):
    entries = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries[label] = handle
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


def test_a_colour_has_one_meaning_and_a_method_one_colour(plan):
    looks = plan.tables.spec.looks.methods
    assert {look.label: look.colour for look in looks.values()}.items() == {
        (look.label, look.colour) for look in looks.values()
    }
    alike = {"random_batch": "random", "fixed_batch": "static"}
    meanings = {(look.colour, looks[alike.get(name, name)].label) for name, look in looks.items()}
    assert len(meanings) == len(dict(meanings))


def test_every_picture_has_few_panels_and_a_short_caption(pictures):
    for name, picture in pictures.items():
        assert len(picture.plot.axes) <= (6 if name.startswith("peers_tables") else 4), name
        assert len(captions.lines_of(picture.caption)) <= 3, name


def test_every_row_of_every_claim_is_measured_on_five_seeds(plan, claims):
    rows = claims[claims.arm == "paper"]
    assert set(rows.seeds) == {5}
    assert len(verdicts(claims)) == len(plan.config.claims.claims) <= 16
    assert set(claims.arm) == {"paper", "strong_rivals", "exact_surrogate"}


def test_the_effect_of_every_row_is_stated_under_its_picture(claims, pictures):
    for row in claims[claims.figure != "tableD2"].itertuples():
        name = row.figure + catalogue.COMPANION * (row.arm != "paper")
        assert evidence(row) in pictures[name].sentences


def test_the_appendix_has_the_tiers_limits_and_its_tables(plan, report, claims, files, tmp_path):
    checked = report.curves[RUN].drop_duplicates()
    checked = checked.assign(passes=checked.dataset != "pendigits", metric="accuracy")
    checked = checked.assign(effect=0.01, low=-0.01, high=0.03)
    failed = write_table(
        appendix.failed_controls(report, checked), tmp_path / "failed_controls.csv"
    )
    files = files | {"tables/failed_controls.csv": failed}
    page = pages(claims, files, plan.report[-1].spec, report.looks)["appendix.md"]
    assert "piloted" in page
    assert "| MNIST 16×16 | 100 | 5 |" in page
    assert "| Pen digits | The paper's protocol | JAFA |  | 80,000 | +1.0 (-1.0 to" in page
    assert "| Random order |" not in page
    split = pd.read_csv(files["tables/purchases_and_head.csv"]).iloc[0]
    first = claims[(claims.dataset == split.dataset) & (claims.rival == "greedy")].iloc[0]
    assert split.lead == pytest.approx(100 * first.effect, abs=0.051)


def test_under_each_figure_stands_the_papers_claim_and_what_we_found(pictures):
    for name in OF_SCORES:
        is_ours = name.startswith(("peers", "rounds", "genex_start"))
        assert ("**The paper claims**" in pictures[name].sentences) != is_ours
        assert "**We found**" in pictures[name].sentences


def test_the_front_page_has_a_line_for_each_claim_with_its_verdict(plan, report, claims, files):
    page = pages(claims, files, plan.report[-1].spec, report.looks)["README.md"]
    judged = verdicts(claims)
    for claim in judged.itertuples():
        (line,) = (line for line in page.splitlines() if line.startswith(f"| [{claim.claim}]"))
        rows = claims[(claims.claim == claim.claim) & (claims.arm == "paper")]
        first = next(rows.itertuples())
        assert f"| **{claim.verdict}**" in line
        found = re.findall(r"(\d+) (for|against|tied|unclear)\b", line)
        counts = {word: int(count) for count, word in found}
        assert counts.get("unclear", 0) == claim.undecided
        assert counts.get("for", 0) == claim.reproduced
        assert counts.get("against", 0) == claim.contradicted
        assert sum(counts.values()) == len(rows)
        assert f"| {scale_of(first.metric).text(first.effect)} (" in line
        assert re.search(rf"- \*\*{claim.verdict.capitalize()}:.*“{re.escape(claim.claim)}”", page)
    assert set(judged.verdict) >= {"reproduced", "contradicted", "mixed"}
    assert "mean little" not in page


@pytest.mark.parametrize("every_claim_is_mixed", [False, True])
def test_the_front_page_has_at_most_1500_words(plan, report, claims, files, every_claim_is_mixed):
    if every_claim_is_mixed:  # each then names where it fails
        is_first = ~claims.duplicated(["claim", "arm"])
        claims = claims.assign(verdict=np.where(is_first, "contradicted", "reproduced"))
    spec = plan.report[-1].spec
    page = pages(claims, files, spec, report.looks, spec.target)["README.md"]
    assert len(page.split()) <= 1500
    assert page.count("![") == 5
    assert re.findall("^## (.*)", page, re.MULTILINE)[:5] == [
        *("GSMRL", "GENEX", "The claims", "The main figures", "What the other arms add")
    ]


def test_the_front_page_counts_the_leads_of_another_arm_on_the_same_rows(plan, report, claims):
    is_other = claims.arm == "exact_surrogate"
    claims = claims.assign(low=np.where(is_other, 0.1, -0.2), high=np.where(is_other, 0.2, -0.1))
    page = pages(claims, {}, plan.report[-1].spec, report.looks)["README.md"]
    (line,) = (line for line in page.splitlines() if line.startswith("**Exact"))
    rows = is_other.sum()
    assert list(map(int, re.findall(r"\d+", line))) == [rows, 3, rows, 0, 0, rows]


def test_a_further_question_is_measured_as_a_claim_would_be(plan, report, claims):
    asked = reasons.follow_ups(report, claims).set_index(["method", "rival"])
    assert len(asked.index.unique()) == len(reasons.QUESTIONS)
    claim = plan.tables.spec.claims.claims["both_help"]
    rows = [claim.rows[0].model_copy(update={"method": "gsmrl_no_side"})]
    alone = {"claims": {"asked": claim.model_copy(update={"rows": rows})}}
    judged = ledger(report, plan.tables.spec.claims.model_copy(update=alone)).iloc[0]
    assert [judged.effect] == asked.effect[[("gsmrl_no_side", "gsmrl_neither")]].tolist()


@pytest.mark.parametrize(
    ("low", "high", "said"), [(0.1, 0.3, "leads"), (-0.3, -0.1, "trails"), (-0.1, 0.1, "shows no")]
)
def test_the_front_pages_reasons_follow_the_results(
    plan, report, claims, files, tmp_path, low, high, said
):
    asked = pd.read_csv(files["tables/follow_ups.csv"]).assign(low=low, high=high)
    files = files | {"tables/follow_ups.csv": write_table(asked, tmp_path / "follow_ups.csv")}
    claims = claims.copy()
    claims.loc[claims.metric == "buckets", ["low", "high"]] = low, high
    page = pages(claims, files, plan.report[-1].spec, report.looks)["README.md"]
    assert f"prediction, an agent {said}" in page
    assert f"buckets' sizes, it {said}" in page


def test_a_table_is_shown_in_words_and_a_users_text_stays_text(report):
    table = pd.DataFrame(
        {"dataset": "mnist16", "method": ["gsmrl_paper", "<b>5%_&"], "alpha": [0.02, np.nan]}
    )
    cells = BeautifulSoup(as_html(table, report.looks), "html.parser").select("td")
    first, second = ["MNIST 16×16", "GSMRL", "0.02"], ["MNIST 16×16", "<b>5%_&", ""]
    assert [cell.text for cell in cells] == first + second
    latex = as_latex(table, report.looks)
    assert latex.isascii()
    assert r"MNIST 16$\times$16 & $<$b$>$5\%\_\& &  \\" in latex


def test_two_agents_with_one_label_are_not_taken_for_seeds_of_one(report, monkeypatch):
    curves = report.curves.assign(transitions=report.curves.transitions.clip(upper=1))
    monkeypatch.setattr(report, "curves", curves)
    assert agents(report, "mnist16").seeds.max() == 5


def test_a_tier_without_claims_or_figures_still_has_its_pages(plan, report):
    made = pages(as_frame([]), {}, plan.report[-1].spec, report.looks)
    assert all(page.startswith("# ") and "\n\n\n" not in page for page in made.values())


def test_a_report_outside_the_checkout_does_not_link_back_to_it(plan, report, claims, files):
    spec = plan.report[-1].spec
    inside, outside = (
        pages(claims, files, spec, report.looks, target)["README.md"]
        for target in (spec.target, "../report")
    )
    assert "(../../docs/glossary.md)" in inside
    assert "docs/glossary.md" not in outside


def test_table_d2_sets_the_papers_figures_beside_the_papers_methods(plan, report, claims, files):
    page = pages(claims, files, plan.report[-1].spec, report.looks)["figures.md"]
    rewards = report.rows(
        dataset="mnist16", arm="paper", method="gsmrl_paper", metric="normalised_reward"
    )
    ours = rewards.groupby("seed").value.max().mean()
    stated = re.search(r"\| GSMRL \(shallow ACFlow\) \| 0.7998 \| (\S+)", page)[1]
    assert float(stated) == pytest.approx(ours, abs=1e-4)
    assert "| Greedy (shallow ACFlow) | 0.7038 |" in page
    assert "cannot be compared:" not in page


def test_the_demos_pages_say_that_its_scores_mean_little(report, claims, tmp_path):
    table = write_table(normalised_rewards(report, "grid"), tmp_path / "tableD2.csv")
    files = {"tables/tableD2.csv": table}
    spec = plan_of("demo").report[-1].spec
    made = pages(claims, files, spec, report.looks)
    assert "cannot be compared:" in made["figures.md"]
    assert "piloted" not in made["appendix.md"]  # that is a limit of another tier
    for page in made.values():
        assert spec.caveat in page.splitlines()[2]


def test_the_ledger_page_has_every_row(plan, report, claims, files):
    page = pages(claims, files, plan.report[-1].spec, report.looks)["ledger.md"]
    stated = re.findall(r"\| (reproduced|contradicted|no difference|undecided)\b", page)
    assert sorted(stated) == sorted(claims.verdict[claims.arm == "paper"])
    assert page.count(" against ") == len(claims)
