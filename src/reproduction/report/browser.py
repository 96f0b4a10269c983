"""The pages and the executed notebooks as HTML that needs no script and no network."""

import os
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

import jupytext
from markdown_it import MarkdownIt

from afakit._storage.files import write_text
from reproduction.report.pages import FRONT_PAGE, TEMPLATES, anchor, link_to_figure

INDEX = "index.html"
MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def _from_markdown(text: str, links: Mapping[str, str]) -> str:
    """``links`` says where the files that it names lie, as seen from the HTML page."""
    tokens = MARKDOWN.parse(text)
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            token.attrs["id"] = anchor(tokens[place + 1].content)
        for child in token.children or []:
            for attribute in child.attrs.keys() & {"href", "src"}:
                file, mark, part = str(child.attrs[attribute]).partition("#")
                child.attrs[attribute] = links.get(file, file) + mark + part
    return MARKDOWN.renderer.render(tokens, MARKDOWN.options, {})


def _picture(output: Any, links: Mapping[str, str]) -> str:
    about = output.metadata.get("image/png", {})
    source = f"data:image/png;base64,{output.data['image/png']}"
    picture = f'<img src="{source}" alt="{escape(about.get("alt", "A figure"))}">'
    if "figure" not in about:  # the notebook drew it by itself
        return picture
    back = _from_markdown(f"[Among all figures]({link_to_figure(about['figure'])})", links)
    return f'<figure id="{escape(about["figure"])}">{picture}{back}</figure>'


def _from_notebook(path: Path, links: Mapping[str, str]) -> Iterator[str]:
    """Its prose and what it shows, without its code."""
    for cell in jupytext.read(path).cells:
        if cell.cell_type == "markdown":
            yield _from_markdown(cell.source, links)
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if "image/png" in data:
                yield _picture(output, links)
            elif "text/markdown" in data:
                yield _from_markdown(data["text/markdown"], links)
            elif "text/html" in data:
                yield data["text/html"]
            else:
                yield f"<pre>{escape(output.get('text') or data.get('text/plain', ''))}</pre>"


def write_html(
    folder: Path, tier: str, pages: Mapping[str, str], files: Mapping[str, Path]
) -> list[Path]:
    """``pages`` has the Markdown of each page, and ``files`` the place of all that they name."""
    notebooks = {name: path for name, path in files.items() if name.startswith("notebooks/")}
    links = {name: Path(os.path.relpath(path, folder)).as_posix() for name, path in files.items()}
    links |= {name: f"{Path(name).stem}.html" for name in [*pages, *notebooks]}
    links[FRONT_PAGE] = INDEX
    bodies = {name: _from_markdown(text, links) for name, text in pages.items()}
    bodies |= {name: "\n".join(_from_notebook(path, links)) for name, path in notebooks.items()}
    if len({links[name] for name in bodies}) < len(bodies):
        raise ValueError("A notebook cannot be called index, ledger, figures or appendix.")

    titles = {name: Path(name).stem.replace("_", " ").capitalize() for name in bodies}
    titles[FRONT_PAGE] = "Results"
    menus = [{links[name]: titles[name] for name in names} for names in (pages, notebooks)]
    frame = TEMPLATES.get_template("frame.html.j2")
    for name, body in bodies.items():
        page = frame.render(tier=tier, title=titles[name], body=body, menus=menus, here=links[name])
        write_text(folder / links[name], page)
    return [folder / links[name] for name in bodies]
