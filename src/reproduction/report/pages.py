"""The Markdown pages of a report. Their text is in ``templates/``."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import jinja2
import pandas as pd

from reproduction.claims import wording
from reproduction.claims.ledger import MIXED, OF_ROWS, verdicts
from reproduction.figures.catalogue import COMPANION, EXTENDED, FIGURES
from reproduction.report import spend, summary
from reproduction.report.readable import readable
from reproduction.report.tables import TABLE_D2_DATASET
from reproduction.specs.report import Looks, PagesSpec

FRONT_PAGE = "README.md"
PAGES = (FRONT_PAGE, "ledger.md", "figures.md", "appendix.md")
TITLES = {name: drawing.title for name, drawing in FIGURES.items()}
YOURS = "yours/"  # starts the names of the files of a run that is shown beside the report


def anchor(heading: str) -> str:
    """As a git host makes it."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def link_to_figure(name: str) -> str:
    return f"figures.md#{anchor(TITLES[name.removesuffix(COMPANION)])}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "anchor": anchor,
    "cell": lambda text: text.replace("|", "\\|"),
    "listed": wording.listed,
}


def _table(files: Mapping[str, Path], name: str) -> pd.DataFrame | None:
    return pd.read_csv(files[name]) if name in files else None


def _link_to_docs(folder: str) -> str | None:
    """None outside the checkout, where a link would name a path of this machine."""
    if not Path(folder).resolve().is_relative_to(Path.cwd()):
        return None
    return Path(os.path.relpath("docs", folder)).as_posix()


def pages(
    ledger: pd.DataFrame,
    files: Mapping[str, Path],
    spec: PagesSpec,
    looks: Looks,
    target: str | None = None,
) -> dict[str, str]:
    """The text of each page, by its file's name. They link only to what is among ``files``.

    They are for the published folder ``target``, or else become the HTML of the report's own.
    """
    judged = verdicts(ledger)
    yours = _table(files, f"{YOURS}verdicts.csv")
    shared = {
        "spec": spec,
        "looks": looks,
        "files": files,
        "is_published": target is not None,
        "docs": _link_to_docs(target or spec.folder),
        "ledger": ledger,
        "verdicts": judged,
        "verdict_of": dict(zip(judged.claim, judged.verdict, strict=True)),
        "yours": None if yours is None else dict(zip(yours.claim, yours.verdict, strict=True)),
        "of_claims": (*OF_ROWS[:2], MIXED, *OF_ROWS[2:]),
        "rewards_dataset": TABLE_D2_DATASET,
        "table": lambda name: _table(files, f"tables/{name}.csv"),
        "jobs": _table(files, "jobs.csv"),
        "readable": readable,
        "titles": TITLES,
        "link_to_figure": link_to_figure,
        "companion": COMPANION,
        "extended": EXTENDED,
        "spend": spend,
        "summary": summary,
        "wording": wording,
    }
    texts = {name: TEMPLATES.get_template(f"{name}.j2").render(shared) for name in PAGES}
    return {name: text.strip() + "\n" for name, text in texts.items()}
