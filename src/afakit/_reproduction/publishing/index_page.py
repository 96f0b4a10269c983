"""The index of a published report, in Markdown."""

from pathlib import Path

import pandas as pd

from afakit._reproduction.claims.headlines import headlines
from afakit._reproduction.claims.ledger import VERDICTS
from afakit._reproduction.plots.figures import FIGURES

TITLE = "# Results of the"


def _table(rows: pd.DataFrame) -> str:
    lines = [list(rows.columns), ["---"] * rows.shape[1], *rows.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _verdicts(claims: pd.DataFrame) -> str:
    """A line per claim, with its headline verdict and the count of its data sets."""
    counts = [
        ", ".join(f"{verdict} ({row[verdict]})" for verdict in VERDICTS if row[verdict])
        for _, row in claims.iterrows()
    ]
    table = claims[["source", "claim", "verdict", "configuration"]]
    return _table(table.assign(**{"by data set": counts}))


def index_page(folder: Path, tier: str, notebooks: tuple[str, ...]) -> str:
    drawn = [name for name in FIGURES if (folder / f"figures/{name}.png").exists()]
    tables = sorted(path.stem for path in folder.glob("tables/*.csv"))
    sections = [
        f"{TITLE} {tier} tier",
        "The pipeline writes this folder. [curves.csv](curves.csv) has every score, "
        "[claims.csv](claims.csv) every verdict, [jobs.csv](jobs.csv) the time and memory of each "
        "job, and [provenance.json](provenance.json) the commit, packages, hardware and data.",
        "## Notebooks",
        "\n".join(f"- [{name}](notebooks/{name}.ipynb)" for name in notebooks),
        "## Figures",
        "\n".join(f"- [{FIGURES[name].title}](figures/{name}.png)" for name in drawn),
        "## Tables",
        "\n".join(f"- [{name}](tables/{name}.csv)" for name in tables),
    ]
    if (folder / "claims.csv").exists():
        sections += [
            "## Verdicts",
            "Each claim has one verdict, over its data sets. A claim is untested where its rival "
            "does not beat random order or has not finished learning. Each row of "
            "[claims.csv](claims.csv) has the effect, its interval, any such reason, and how much "
            "less than in the papers each method was trained. Ours are claims of neither paper.",
        ]
        claims = headlines(pd.read_csv(folder / "claims.csv"))
        for title, own in claims.groupby(claims.source.str.partition(",")[0], sort=False):
            sections += [f"### {title}", _verdicts(own)]
    return "\n\n".join(sections) + "\n"
