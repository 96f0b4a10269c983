"""The Markdown pages of a published report. Their text is in ``templates/``."""

import math
import os
from collections import Counter
from pathlib import Path

import jinja2
import pandas as pd

from reproduction.claims import claims, wording
from reproduction.claims.claims import BASELINES, CLAIMS, GSMRL, MAIN_RESULTS, OF_GENEX, Claim
from reproduction.claims.ledger import OTHER_SURROGATE, UNTESTED, by_claim, counted, overall
from reproduction.figures.catalogue import COMPANION, FIGURES, OTHER_EFFECTS_TITLE
from reproduction.specs.report import Looks, PublishSpec

PAGES = ("README.md", "ledger.md", "figures.md")
TITLES = {name: drawing.title for name, drawing in FIGURES.items()}
TITLES[claims.OTHER_EFFECTS] = OTHER_EFFECTS_TITLE
REWARDS_ADDED = ("auto", "gsmrl", "static", "random")  # in Table D.2, below the paper's methods

Judged = dict[Claim, pd.DataFrame]  # the rows that each claim's verdict counts


def _judged(ledger: pd.DataFrame) -> Judged:
    """Of the claims that this tier has."""
    stated = {(claim.source, claim.text): claim for claim in CLAIMS}
    return {stated[rows.source.iloc[0], rows.claim.iloc[0]]: rows for rows in by_claim(ledger)}


def standings(ledger: pd.DataFrame) -> dict[str, dict[str, Counter[str]]]:
    """For GSMRL and GENEX against each rival, the number of data sets with each outcome."""
    judged = _judged(ledger)
    # A claim to be comparable can fail by being ahead, so it is not counted.
    to_beat = [claim for claim in MAIN_RESULTS if claim.ours == GSMRL and claim.below == math.inf]
    found: dict[str, dict[str, Counter[str]]] = {}
    for method, stated in {"GSMRL": to_beat, "GENEX": OF_GENEX}.items():
        for name, rival in {"GSMRL": GSMRL, **BASELINES}.items():
            parts = [judged[claim] for claim in stated if claim in judged and claim.rival == rival]
            if any((rows.verdict != UNTESTED).any() for rows in parts):
                rows = pd.concat(parts)
                # Crossing curves can fail a claim to lead, but they put neither method behind.
                counts = Counter(rows.verdict.mask(rows.curves_cross, "crossing"))
                counts["stand-ins"] = int((rows.configuration == OTHER_SURROGATE).sum())
                found.setdefault(method, {})[name] = counts
    return found


def main_results(ledger: pd.DataFrame) -> dict[str, dict[str, str]]:
    """GSMRL's verdict in each of its main figures, against each rival."""
    names = {rival: name for name, rival in BASELINES.items()}
    found: dict[str, dict[str, str]] = {}
    for claim, rows in _judged(ledger).items():
        if claim in MAIN_RESULTS and claim.ours == GSMRL and claim.rival in names:
            found.setdefault(str(claim.figure), {})[names[claim.rival]] = overall(rows.verdict)
    return found


def _rewards(folder: Path) -> pd.DataFrame | None:
    """The rows of Table D.2 for the front page, if the tier made it."""
    file = folder / "tables/tableD2.csv"
    if not file.exists():
        return None
    rewards = pd.read_csv(file)
    return rewards[rewards.paper.notna() | rewards["name"].isin(REWARDS_ADDED)]


def _link_to_docs(target: str) -> str | None:
    """None outside the checkout, where a link would name a path of this machine."""
    if not Path(target).resolve().is_relative_to(Path.cwd()):
        return None
    return Path(os.path.relpath("docs", target)).as_posix()


def pages(ledger: pd.DataFrame, folder: Path, spec: PublishSpec, looks: Looks) -> dict[str, str]:
    """The text of each page, by its file's name. ``folder`` holds the figures and tables."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": lambda text: text.replace("|", "\\|"),
        "listed": wording.listed,
    }
    environment.tests["nan"] = math.isnan
    judged = _judged(ledger)
    environment.globals |= {
        "spec": spec,
        "looks": looks,
        "ledger": ledger,
        "judged": judged,
        "scores": Counter((claim.paper, overall(rows.verdict)) for claim, rows in judged.items()),
        "standings": standings(ledger),
        "main_results": main_results(ledger),
        "rewards": _rewards(folder),
        "docs": _link_to_docs(spec.target),
        "drawn": {path.stem for path in folder.glob("figures/*.png")},
        "titles": TITLES,
        "companion": COMPANION,
        "claims": claims,
        "wording": wording,
        "concat": pd.concat,
        "counted": counted,
        "overall": overall,
    }
    return {name: environment.get_template(f"{name}.j2").render().strip() + "\n" for name in PAGES}
