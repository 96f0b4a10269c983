"""The front page of a published report, in Markdown."""

import os
from collections import Counter
from pathlib import Path

import pandas as pd

from reproduction.claims.headlines import headlines
from reproduction.claims.ledger import UNTESTED, read_ledger
from reproduction.claims.papers import OUR_OWN, PAPERS, Paper
from reproduction.claims.statements import CLAIMS
from reproduction.claims.wording import listed, shortfalls
from reproduction.publishing import markdown
from reproduction.publishing.claim_lines import HEADINGS, claim_tables
from reproduction.publishing.figures_page import FIGURES_PAGE, in_place
from reproduction.publishing.ledger_page import LEDGER_PAGE
from reproduction.publishing.main_results import main_results
from reproduction.publishing.rewards_table import rewards_table
from reproduction.publishing.summary import summary
from reproduction.specs.report import Looks, PublishSpec

TITLE = "# Results of the"
KEY_FIGURES = {
    "GSMRL": ("fig10", "fig14"),
    "GENEX": ("genex",),
    OUR_OWN: ("peers_images", "peers_tables"),
}
INTRODUCTION = (
    "In active feature acquisition, each feature of a case has a price. A policy decides which to "
    "buy, when to stop, and what to predict. This report tests the claims of two papers on it. "
    "GSMRL is an agent that learns to buy with the help of a generative model, its *surrogate*. "
    "GENEX orders one batch. Their rivals are JAFA, an agent with no surrogate, and two greedy "
    "policies, EDDI and surrogate-greedy. Every verdict and effect on this page is computed from "
    "this run's results."
)
HOW_TO_READ = (
    "On one data set, a claim *holds* or *fails* if its 95% interval decides. It is *reproduced* "
    "if it holds on most of those that could be tested and fails on none, and *not reproduced* the "
    "other way round. It is *mixed* if data sets disagree, and otherwise *inconclusive*. A data "
    "set is *untested* if the two methods cannot be compared fairly there: above all, if the rival "
    "does not beat its *control*, which buys in random order. So is a claim, if most of its data "
    "sets are. An effect is the lead of the claim's method over its rival, and is bold where it "
    "decides. At equal cost it is a mean over the points of their curves. If the curves clearly "
    f"cross, the claim cannot hold. **[The full ledger]({LEDGER_PAGE})** has every interval."
)


def _rows_of(ledger: pd.DataFrame, name: str) -> pd.DataFrame:
    return ledger.loc[[source.startswith(name) for source in ledger.source]]


def _scoreboard(ledger: pd.DataFrame) -> str:
    lines = []
    for paper in PAPERS:
        counts = Counter(headlines(_rows_of(ledger, paper.name)).verdict)
        stated = sum(claim.source.startswith(paper.name) for claim in CLAIMS)
        numbers = [stated, *(counts[verdict] for verdict in HEADINGS), stated - counts.total()]
        lines.append([f"[{paper.name}](#{paper.name.lower()})", *map(str, numbers)])
    header = ["Paper", "Claims", *(heading for heading, _ in HEADINGS.values()), "Not in this tier"]
    if all(line[-1] == "0" for line in lines):
        return markdown.table(header[:-1], [line[:-1] for line in lines])
    return markdown.table(header, lines)


def _weight(ledger: pd.DataFrame) -> str:
    """How far the verdicts can be trusted."""
    untested = (ledger.verdict == UNTESTED).sum()
    tested = ledger[ledger.verdict != UNTESTED]
    sentences = [f"Of the ledger's {len(ledger)} comparisons, {untested} could not be tested."]
    if single := (tested.seeds == 1).sum():
        sentences.append(
            f"Of the others, {single} rest on one seed, so their intervals leave out the noise of "
            "training."
        )
    if shortfalls(ledger):
        sentences.append(
            "Models had less training than in the papers, so verdicts may differ at full size."
        )
    return " ".join(sentences)


def _further_reading(spec: PublishSpec) -> str:
    if not Path(spec.target).resolve().is_relative_to(Path.cwd()):
        return ""  # a link back to the checkout would name a path of this machine
    docs = Path(os.path.relpath("docs", spec.target)).as_posix()
    return (
        f"[Results and claims]({docs}/results.md) weighs the `laptop` tier's verdicts, and "
        f"[the glossary]({docs}/glossary.md) has every method and term."
    )


def _section(paper: Paper, ledger: pd.DataFrame, folder: Path, looks: Looks) -> list[str]:
    first, *others = (in_place(folder, name) for name in KEY_FIGURES[paper.name])
    is_gsmrl = paper.name == "GSMRL"
    return [
        f"## {paper.name}",
        f"*{paper.title}.* {paper.authors}.",
        paper.proposal,
        paper.limits,
        *(main_results(ledger) if is_gsmrl else []),
        first,
        *(rewards_table(folder, looks) if is_gsmrl else []),
        *claim_tables(_rows_of(ledger, paper.name), folder, looks, ours=False),
        *others,
    ]


def _own_section(ledger: pd.DataFrame, folder: Path, looks: Looks) -> list[str]:
    parts = [in_place(folder, name) for name in KEY_FIGURES[OUR_OWN]]
    parts += claim_tables(_rows_of(ledger, OUR_OWN), folder, looks, ours=True)
    if not any(parts):
        return []
    about = (
        "Neither paper makes these comparisons. They give the simple policies a stop too, and "
        'test our own changes. "afakit" is the policy that the toolkit runs by default. '
        "GDFS (Covert et al., 2023) is a network that is trained to choose greedily."
    )
    return ["## Beyond the papers", about, *parts]


def _the_rest(spec: PublishSpec) -> list[str]:
    lines = [f"- [Every figure]({FIGURES_PAGE}), and [every verdict]({LEDGER_PAGE})."]
    if spec.notebooks:
        notebooks = listed(f"[{name}](notebooks/{name}.ipynb)" for name in spec.notebooks)
        lines.append(f"- The notebooks say under each figure what we found: {notebooks}.")
    lines += [
        "- [curves.csv](curves.csv) has every score, [claims.csv](claims.csv) every verdict, and "
        "[tables/](tables) the other tables.",
        "- [jobs.csv](jobs.csv) has the time and memory of each job, and "
        "[provenance.json](provenance.json) the commit, packages, hardware and data.",
    ]
    return ["## Everything else", "\n".join(lines)]


def index_page(folder: Path, spec: PublishSpec, looks: Looks) -> str:
    ledger = read_ledger(folder)
    parts = [INTRODUCTION, _scoreboard(ledger), summary(ledger), _further_reading(spec)]
    if len(ledger):
        parts += [_weight(ledger), HOW_TO_READ]
    for paper in PAPERS:
        parts += _section(paper, ledger, folder, looks)
    parts += _own_section(ledger, folder, looks)
    return markdown.page(f"{TITLE} {spec.tier} tier", spec.caveat, parts + _the_rest(spec))
