"""GSMRL's main result at a glance: its verdict against each rival, on each kind of task."""

import pandas as pd

from reproduction.claims.headlines import headlines
from reproduction.claims.statements import BASELINES, GSMRL, MAIN_RESULTS
from reproduction.plots.shown import figure_of
from reproduction.publishing import markdown
from reproduction.publishing.claim_lines import HEADINGS
from reproduction.publishing.figures_page import TITLES


def main_results(ledger: pd.DataFrame) -> list[str]:
    verdicts = {(row.source, row.claim): row.verdict for row in headlines(ledger).itertuples()}
    by_task: dict[str, dict[object, str]] = {}
    for claim in MAIN_RESULTS:
        verdict = verdicts.get((claim.source, claim.text))
        if claim.ours == GSMRL and verdict is not None:
            task = TITLES[str(figure_of(claim))]
            by_task.setdefault(task, {})[claim.rival] = HEADINGS[verdict][0]
    if not by_task:
        return []
    header = ["Task", *(f"Against {name}" for name in BASELINES)]
    lines = [
        [task, *(against.get(rival, "") for rival in BASELINES.values())]
        for task, against in by_task.items()
    ]
    return [
        "The paper's main claim is that GSMRL beats all three at equal cost, or in Figure 9 that "
        "it matches them. We found:",
        markdown.table(header, lines),
    ]
