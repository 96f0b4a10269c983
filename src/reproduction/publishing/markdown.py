"""The little Markdown that the published pages need."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = [[cell.replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def folded(label: str, text: str) -> str:
    """Closed until the reader opens it."""
    return f"<details>\n<summary>{label}</summary>\n\n{text}\n\n</details>"


def page(title: str, caveat: str | None, parts: Iterable[str]) -> str:
    """A part that is empty is left out."""
    warning = f"> **{caveat}**" if caveat else ""
    return "\n\n".join(filter(None, [title, warning, *parts])) + "\n"
