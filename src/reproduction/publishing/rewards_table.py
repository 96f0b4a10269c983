"""GSMRL's Table D.2 on the front page, with the paper's figures beside ours."""

from pathlib import Path

import pandas as pd

from reproduction.claims.papers import TABLE_D2_CAVEAT, TABLE_D2_DATASET
from reproduction.claims.wording import Row
from reproduction.publishing import markdown
from reproduction.specs.report import Looks

FILE = "tables/tableD2.csv"
ADDED = ("auto", "gsmrl", "static", "random")  # shown below the paper's methods


def _line(row: Row) -> list[str]:
    return [
        row.method,
        "" if pd.isna(row.paper) else f"{row.paper:.4f}",
        f"{row.reward:.4f} ({row.low:.3f} to {row.high:.3f})",
        f"{row.accuracy:.3f}",
        f"{row.mean_cost:.1f}",
    ]


def rewards_table(folder: Path, looks: Looks) -> list[str]:
    if not (folder / FILE).exists():
        return []
    rewards = pd.read_csv(folder / FILE)
    dataset = rewards.dataset.iloc[0]
    theirs, ours = looks.title(TABLE_D2_DATASET), looks.title(dataset)
    about = (
        "The normalised reward is the accuracy minus the share of the features bought. Here "
        "greedy and EDDI may stop too, which they may not in Figure 10. Validation rows chose "
        "where each method stops."
    )
    if dataset != TABLE_D2_DATASET:
        about += f" **The two columns cannot be compared: this tier does not run {theirs}.**"
    header = ("Method", f"Paper, {theirs}", f"Here, {ours} (95% interval)", "Accuracy", "Bought")
    shown = rewards[rewards.paper.notna() | rewards["name"].isin(ADDED)]
    return [
        "### Table D.2, beside the paper's",
        about,
        markdown.table(header, map(_line, shown.itertuples())),
        f"{TABLE_D2_CAVEAT} Rows without a figure from the paper are our additions, and "
        f"[tableD2.csv]({FILE}) has more.",
    ]
