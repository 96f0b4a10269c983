"""The page with every figure of a published report."""

from pathlib import Path

from reproduction.plots.figures import COMPANION, FIGURES
from reproduction.plots.shown import OTHER_EFFECTS, OTHER_EFFECTS_TITLE
from reproduction.publishing import markdown
from reproduction.specs.report import PublishSpec

FIGURES_PAGE = "figures.md"
TITLES = {name: drawing.title for name, drawing in FIGURES.items()}
TITLES[OTHER_EFFECTS] = OTHER_EFFECTS_TITLE


def file_of(folder: Path, name: str | None) -> str | None:
    file = f"figures/{name}.png"
    return file if (folder / file).exists() else None


def in_place(folder: Path, name: str) -> str:
    """Nothing, if the tier did not draw it."""
    file = file_of(folder, name)
    return f"![{TITLES[name]}]({file})" if file else ""


def figures_page(folder: Path, spec: PublishSpec) -> str:
    parts = ["Back to [the report](README.md)."]
    for name, title in TITLES.items():
        if picture := in_place(folder, name):
            parts += [f"## {title}", picture]
        if companion := file_of(folder, name + COMPANION):
            parts.append(f"[With our additions]({companion})")
    return markdown.page(f"# The figures of the {spec.tier} tier", spec.caveat, parts)
