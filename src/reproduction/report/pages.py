"""The Markdown pages of a published report. Their text is in ``templates/``."""

import os
from pathlib import Path

import jinja2
import pandas as pd

from reproduction.claims import wording
from reproduction.claims.ledger import OF_ROWS, verdicts
from reproduction.figures.catalogue import COMPANION, FIGURES
from reproduction.report.tables import TABLE_D2_DATASET
from reproduction.specs.report import Looks, PublishSpec

PAGES = ("README.md", "ledger.md", "figures.md")
TITLES = {name: drawing.title for name, drawing in FIGURES.items()}


def _rewards(folder: Path) -> pd.DataFrame | None:
    """Table D.2, if the tier made it."""
    file = folder / "tables/tableD2.csv"
    return pd.read_csv(file) if file.exists() else None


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
    environment.globals |= {
        "spec": spec,
        "looks": looks,
        "ledger": ledger,
        "verdicts": verdicts(ledger),
        "of_rows": OF_ROWS,
        "rewards_dataset": TABLE_D2_DATASET,
        "rewards": _rewards(folder),
        "docs": _link_to_docs(spec.target),
        "drawn": {path.stem for path in folder.glob("figures/*.png")},
        "titles": TITLES,
        "companion": COMPANION,
        "wording": wording,
    }
    return {name: environment.get_template(f"{name}.j2").render().strip() + "\n" for name in PAGES}
